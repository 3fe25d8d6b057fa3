"""From fields to bytes."""

from __future__ import annotations

import math

from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import error_paths, values, wire
from tfmsgs._runtime.binary.python import storage
from tfmsgs._runtime.binary.python.storage import Storage
from tfmsgs._runtime.binary.values import Value
from tfmsgs._runtime.binary.wire import (
    BYTES,
    END_GROUP,
    FIXED_SIZES,
    GROUP,
    VARINT,
    WIRE_TYPES,
    varint,
)
from tfmsgs._runtime.fields import FieldInfo


def encode(message: Storage, sort_maps: bool = False, one_nan: bool = False, /) -> bytes:
    """Return a message's bytes. With both options, equal messages give equal bytes."""
    encoder = Encoder(sort_maps, one_nan)
    try:
        return encoder.message(message, 0)
    except (TypeError, ValueError) as error:
        raise error_paths.encode_error(type(message), encoder.steps_upward, error) from None


def encoded_size(message: Storage, /) -> int:
    return len(encode(message))


def _deeper(depth: int) -> int:
    if depth >= limits.MAX_DEPTH:
        raise ValueError(limits.TOO_DEEP)
    return depth + 1


def _delimited(number: int, payload: bytes | bytearray) -> bytes:
    return varint(number << 3 | BYTES) + varint(len(payload)) + payload


def _append(out: bytearray, data: bytes) -> None:
    if len(out) + len(data) > limits.MAX_SIZE:
        raise ValueError(limits.TOO_LARGE)
    out += data


class Encoder:
    def __init__(self, sort_maps: bool, one_nan: bool) -> None:
        self.sort_maps = sort_maps
        self.one_nan = one_nan
        self.steps_upward: list[error_paths.Step] = []

    def message(self, message: Storage, depth: int) -> bytes:
        out = bytearray()
        for field, value in storage.set_fields(message):
            self.field(out, field, value, depth)
        _append(out, storage.unknown_fields(message))
        return bytes(out)

    def field(self, out: bytearray, field: FieldInfo, value: Value, depth: int) -> None:
        place = None
        try:
            if field.key_type:
                entries = values.sorted_map(field, value) if self.sort_maps else dict(value)
                for place, item in entries.items():
                    entry = self.record(1, field.key_type, values.checked_key(field, place), depth)
                    entry += self.record(2, field.type, values.checked(field, item), _deeper(depth))
                    _append(out, _delimited(field.number, entry))
            elif field.packed:
                run = bytearray()
                for place, item in enumerate(list(value)):  # noqa: B007
                    run += self.number(field.type, values.checked(field, item))
                _append(out, _delimited(field.number, run))
            elif field.repeated:
                for place, item in enumerate(list(value)):  # noqa: B007
                    clean = values.checked(field, item)
                    _append(out, self.item(field, clean, depth))
            else:
                _append(out, self.item(field, value, depth))
        except (TypeError, ValueError):
            self.steps_upward.append((field, place))
            raise

    def item(self, field: FieldInfo, value: Value, depth: int) -> bytes:
        if not field.delimited:
            return self.record(field.number, field.type, value, depth)
        tag = field.number << 3
        return varint(tag | GROUP) + self.message(value, _deeper(depth)) + varint(tag | END_GROUP)

    def record(self, number: int, kind: str, value: Value, depth: int) -> bytes:
        if kind == "message":
            return _delimited(number, self.message(value, _deeper(depth)))
        if kind == "string":
            return _delimited(number, value.encode("utf-8", "surrogateescape"))
        if kind == "bytes":
            return _delimited(number, value)
        return varint(number << 3 | WIRE_TYPES[kind]) + self.number(kind, value)

    def number(self, kind: str, value: Value) -> bytes:
        if self.one_nan and value != value:
            value = math.nan
        bits, wire_type = wire.to_bits(kind, value), WIRE_TYPES[kind]
        if wire_type == VARINT:
            return varint(bits)
        return bits.to_bytes(FIXED_SIZES[wire_type], "little")
