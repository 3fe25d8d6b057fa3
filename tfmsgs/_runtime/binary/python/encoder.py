"""From fields to bytes."""

from __future__ import annotations

import contextlib
import math

from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import error_paths, extension_values, required, values, wire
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

_LARGE_CHILD = 1024  # bytes; smaller ones cost little however often they are shared


def encode(message: Storage, sort_maps: bool = False, one_nan: bool = False, /) -> bytes:
    """Return a message's bytes, even if it lacks a required field.

    With both options, equal messages give equal bytes.
    """
    encoder = Encoder(sort_maps, one_nan, message)
    try:
        return encoder.message(message, 0)
    except _TooLarge:
        raise error_paths.encode_error(type(message), [], limits.TOO_LARGE) from None
    except (TypeError, ValueError) as error:
        raise error_paths.encode_error(type(message), encoder.steps_upward, error) from None


def serialize(message: Storage, sort_maps: bool = False, /) -> bytes:
    """Return a message's bytes for another program, which would refuse an unset required field."""
    data = encode(message, sort_maps)
    if message._tfmsgs_info._holds_required:
        required.check(type(message), data)
    return data


def canonical_unknown(message: Storage, one_nan: bool) -> bytes:
    """Return the unknown fields, with each known extension written from its value."""
    info, unknown = message._tfmsgs_info, storage.unknown_fields(message)
    if not (unknown and info.extendable):
        return unknown
    return extension_values.canonical(info, unknown, encode, one_nan)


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
    def __init__(self, sort_maps: bool, one_nan: bool, root: Storage | None = None) -> None:
        self.unmeasured = root
        self.large_children: set[int] = set()
        self.sort_maps = sort_maps
        self.one_nan = one_nan
        self.steps_upward: list[error_paths.Step] = []

    def message(self, message: Storage, depth: int) -> bytes:
        out = bytearray()
        for field, value in storage.set_fields(message):
            self.field(out, field, value, depth)
        if self.sort_maps:
            _append(out, canonical_unknown(message, self.one_nan))
        else:
            _append(out, storage.unknown_fields(message))
        if len(out) >= _LARGE_CHILD:
            self.notice_sharing(message)
        return bytes(out)

    def notice_sharing(self, child: Storage) -> None:
        """Shared children let a few objects stand for terabytes, so measure before writing them."""
        if self.unmeasured is not None and id(child) in self.large_children:
            root, self.unmeasured = self.unmeasured, None
            with contextlib.suppress(TypeError, ValueError):  # writing gives these their path
                _Measurer().message(root, 0)
        self.large_children.add(id(child))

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


class _TooLarge(Exception):
    pass


class _Measurer(Encoder):
    """Adds up the least size of a message. It visits each child once, and keeps no bytes."""

    def __init__(self) -> None:
        super().__init__(sort_maps=False, one_nan=False)
        self.total = 0
        self.sizes: dict[int, tuple[Storage, int]] = {}

    def message(self, message: Storage, depth: int) -> bytes:
        before = self.total
        if id(message) not in self.sizes:
            own = len(super().message(message, depth))
            self.sizes[id(message)] = message, own + self.total - before
        self.total = before + self.sizes[id(message)][1]
        if self.total > limits.MAX_SIZE:
            raise _TooLarge
        return b""
