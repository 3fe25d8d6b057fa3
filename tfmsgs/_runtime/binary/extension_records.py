"""The records of extensions among a message's unknown fields, in both of their wire forms.

An extension is decoded as the only field of a *holder* class. A message set wraps each in an item:
group 1, with the number in field 2 and the payload in field 3. Its holders' field is that field 3.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tfmsgs._runtime.binary import wire
from tfmsgs._runtime.binary.wire import BYTES, END_GROUP, GROUP, VARINT

_ITEM, _TYPE_ID, ITEM_PAYLOAD = 1, 2, 3


class Record(NamedTuple):
    number: int
    wire_type: int
    start: int
    payload: slice
    """What lies after the size, or between a group's tags."""
    end: int


def records(data: bytes, span: slice) -> Iterator[Record]:
    """Yield the records in a part of some valid bytes. A group is one record."""
    start = span.start
    while start < span.stop:
        number, wire_type, value, end = wire.read_record(data, start, span.stop)
        first, last = (value if wire_type == BYTES else end), end
        open_groups = int(wire_type == GROUP)
        while open_groups:
            last = end
            _, inner, _, end = wire.read_record(data, end, span.stop)
            open_groups += (inner == GROUP) - (inner == END_GROUP)
        yield Record(number, wire_type, start, slice(first, last), end)
        start = end


def for_holder(data: bytes, record: Record, message_set: bool) -> tuple[int | None, bytes]:
    """Return the number of the extension that a record may be of, and what its holder parses."""
    if not message_set:
        return record.number, data[record.start : record.end]
    if record.wire_type == BYTES:
        return record.number, _as_payload(data[record.payload])
    if (record.number, record.wire_type) != (_ITEM, GROUP):
        return None, b""
    # As in Google's runtimes, the first number and the first payload of an item count.
    parts = {(r.number, r.wire_type): r for r in reversed(list(records(data, record.payload)))}
    type_id, payload = parts.get((_TYPE_ID, VARINT)), parts.get((ITEM_PAYLOAD, BYTES))
    if not (type_id and payload):
        return None, b""
    return wire.read_record(data, type_id.start, type_id.end)[2], _as_payload(data[payload.payload])


def from_holder(number: int, encoded: bytes, message_set: bool) -> bytes:
    """Return the records of an extension, given the bytes of its holder."""
    if not (message_set and encoded):
        return encoded
    start = _tag(_ITEM, GROUP) + _tag(_TYPE_ID, VARINT) + wire.varint(number)
    return start + encoded + _tag(_ITEM, END_GROUP)


def by_number(data: bytes, message_set: bool) -> Iterator[tuple[int | None, bytes, bytes]]:
    """Yield `for_holder` of each record of some unknown fields, and the record itself."""
    for record in records(data, slice(0, len(data))):
        yield *for_holder(data, record, message_set), data[record.start : record.end]


def split_at(data: bytes, number: int, message_set: bool) -> tuple[bytes, bytes, bytes]:
    """Return the records before an extension's place, what its holder parses, and the others.

    Its place is before the first greater number, so that equal values give equal bytes.
    """
    before: list[bytes] = []
    own: list[bytes] = []
    after: list[bytes] = []
    for found, encoded, record in by_number(data, message_set):
        if found == number:
            own.append(encoded)
        elif own or after or (found is not None and found > number):
            after.append(record)
        else:
            before.append(record)
    return b"".join(before), b"".join(own), b"".join(after)


def _as_payload(payload: bytes) -> bytes:
    return _tag(ITEM_PAYLOAD, BYTES) + wire.varint(len(payload)) + payload


def _tag(number: int, wire_type: int) -> bytes:
    return wire.varint(number << 3 | wire_type)
