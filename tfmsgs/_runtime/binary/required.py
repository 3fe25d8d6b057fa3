"""Finds an unset `required` field in what an encoder has just written. Both codecs call here."""

from __future__ import annotations

import contextlib
from collections import Counter

from tfmsgs._runtime.binary import error_paths, extension_records, extension_values, wire
from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs._runtime.fields import Described, FieldInfo, MessageInfo, describe


def check(cls: type[Described], data: bytes) -> None:
    """Raise `EncodeError` if a message's bytes lack a required field at any depth."""
    _Walk(cls, data).message(describe(cls), slice(0, len(data)), [])


class _Walk:
    def __init__(self, root: type[Described], data: bytes) -> None:
        self._root = root
        self._data = data

    def message(self, info: MessageInfo, span: slice, steps: list[error_paths.Step]) -> None:
        seen: Counter[FieldInfo] = Counter()
        unknown = []
        for record in extension_records.records(self._data, span):
            field = info.by_number.get(record.number)
            if field is None:
                unknown.append(self._data[record.start : record.end])
            elif record.wire_type == _wire_type(field):
                if field.type == "message" and describe(field.of)._holds_required:
                    self._child(field, seen[field], record.payload, steps)
                seen[field] += 1
        for field in info.fields:
            if field.required and not seen[field]:
                path = error_paths.path(self._root, [*steps, (field, None)])
                raise EncodeError("the field is required, but is not set", path=path)
        if unknown and info.extendable:
            with contextlib.suppress(DecodeError):  # a damaged extension counts as unknown
                self._extensions(info, b"".join(unknown), steps)

    def _child(
        self, field: FieldInfo, place: object, span: slice, steps: list[error_paths.Step]
    ) -> None:
        if field.key_type:
            entry = list(extension_records.records(self._data, span))
            expected = [(1, wire.WIRE_TYPES[field.key_type]), (2, wire.BYTES)]
            if [(part.number, part.wire_type) for part in entry] != expected:
                return  # it was kept as an unknown field
            place, span = self._key(field.key_type, entry[0]), entry[1].payload
        self.message(describe(field.of), span, [*steps, (field, place)])

    def _key(self, kind: str, record: extension_records.Record) -> object:
        if kind == "string":
            return self._data[record.payload].decode(errors="replace")
        return wire.from_bits(kind, wire.read_record(self._data, record.start, record.end)[2])

    def _extensions(self, info: MessageInfo, unknown: bytes, steps: list[error_paths.Step]) -> None:
        for _, holder in extension_values.holders(info, unknown)[0]:
            try:
                bytes(holder)
            except EncodeError as error:
                inner = (error.path or "").removeprefix(type(holder).__qualname__)
                raise error._with(path=error_paths.path(self._root, steps) + inner) from None


def _wire_type(field: FieldInfo) -> int:
    return wire.GROUP if field.delimited else wire.WIRE_TYPES[field.type]
