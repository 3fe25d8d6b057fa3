"""Errors of the binary format that say where. Both codecs report through here."""

from __future__ import annotations

import reprlib
from collections import Counter
from collections.abc import Sequence

from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import wire
from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs._runtime.fields import Described, FieldInfo, describe

# What a codec can find wrong with a well-formed record, by the names of c/validate.h.
REASONS = {
    "MALFORMED": "the field {at} is malformed",
    "BAD_UTF8": (BAD_UTF8 := "the string {at} is not valid UTF-8"),
    "BAD_PACKED": (BAD_PACKED := "the packed numbers {at} are malformed or cut short"),
    "BAD_GROUP": (BAD_GROUP := "the group {at} is not opened and closed in order"),
    "TOO_DEEP": (TOO_DEEP := f"{limits.TOO_DEEP} {{at}}"),
    "TOO_LARGE": (TOO_LARGE := limits.TOO_LARGE),
}

Step = tuple[FieldInfo, object]
"""A field, and the index or key within it where it is a list or a map."""


def path(cls: type, steps: Sequence[Step]) -> str:
    parts = [
        f"{field.attribute}[{reprlib.repr(place)}]"
        if place is not None and (field.repeated or field.key_type)
        else field.attribute
        for field, place in steps
    ]
    if len(parts) > 12:
        parts[6:-4] = [f"({len(parts) - 10} more)"]
    return ".".join([cls.__qualname__, *parts])


def encode_error(cls: type, steps_upward: Sequence[Step], cause: object) -> EncodeError:
    return EncodeError(str(cause), path=path(cls, steps_upward[::-1]))


def decode_error(cls: type[Described], data: bytes, damage: wire.Damage) -> DecodeError:
    """Find the path to some damage. Codecs keep none, so good input pays nothing."""
    steps: list[Step] = []
    if damage.reason == TOO_LARGE:
        return DecodeError(TOO_LARGE, path=path(cls, steps))
    try:
        _descend(cls, data, 0, len(data), damage.offset, steps)
    except wire.Damage as exact:
        damage = exact
    problem = damage.reason.format(at=f"at byte {damage.offset}")
    return DecodeError(problem, path=path(cls, steps), offset=damage.offset, advice=damage.advice)


def _descend(
    cls: type[Described] | None, data: bytes, start: int, end: int, offset: int, steps: list[Step]
) -> int | None:
    """Add the steps to the record that holds `offset`. Raises if that record is malformed.

    In a group that closes before `offset`, add none and return its end. `cls` is `None` in a group
    that the schema does not know.
    """
    fields = describe(cls).by_number if cls else {}
    seen: Counter[int] = Counter()
    while start < end:
        number, wire_type, _ = wire.read_tag(data, start, end)
        field = None if wire_type == wire.END_GROUP else fields.get(number)
        if field:
            steps.append((field, None if field.key_type or field.packed else seen[number]))
        _, _, payload, stop = wire.read_record(data, start, end)
        if offset < stop:
            if field and not field.delimited and wire_type == wire.BYTES and offset >= payload:
                _enter(field, data, payload, stop, offset, steps)
            return None
        if wire_type == wire.END_GROUP:
            return stop
        if wire_type == wire.GROUP:
            inner = field.of if field and field.delimited else None
            if (after := _descend(inner, data, stop, end, offset, steps)) is None:
                return None
            stop = after
        if field:
            steps.pop()
            seen[number] += wire_type == (wire.GROUP if field.delimited else wire.BYTES)
        start = stop
    return None


def _enter(
    field: FieldInfo, data: bytes, start: int, end: int, offset: int, steps: list[Step]
) -> None:
    if not field.key_type:
        if field.type == "message":
            _descend(field.of, data, start, end, offset, steps)
        return
    while start < end:
        number, wire_type, value, stop = wire.read_record(data, start, end)
        if offset < stop:
            if (number, wire_type, field.type) == (2, wire.BYTES, "message") and offset >= value:
                _descend(field.of, data, value, stop, offset, steps)
            return
        if number == 1 and wire_type == wire.WIRE_TYPES[field.key_type]:
            if wire_type == wire.BYTES:
                steps[-1] = (field, data[value:stop].decode(errors="replace"))
            else:
                steps[-1] = (field, wire.from_bits(field.key_type, value))
        start = stop
