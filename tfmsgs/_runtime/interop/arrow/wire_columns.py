"""One level of many messages, between their records and a buffer for each field.

These two loops are all that a table does row by row. They are the specification of c/arrow/,
and know only wire types. Varints are `uint64`, and fixed-size numbers lie as on the wire.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from tfmsgs._runtime.binary import codec, extension_records, wire
from tfmsgs._runtime.binary.wire import BYTES, END_GROUP, FIXED_SIZES, GROUP, VARINT, varint

Buffer: TypeAlias = Any
"""Anything that exports contiguous memory."""


class Wanted(NamedTuple):
    number: int
    wire_type: int
    packed: bool
    copied: bool
    """Whether strings are copied out, or only their spans noted."""


Found: TypeAlias = tuple[Buffer, Buffer, Buffer]
"""Each row's first item, and then the count of all; the items; the copied strings.

An item is a number, the start and end of a span, or an offset of the strings, which start with 0.
Counts and positions are `int32`.
"""


class Given(NamedTuple):
    """Row `i` has the items from `starts[i]` to `stops[i]`. Counts and positions are `int64`."""

    number: int
    """0 for strings that are whole records already."""
    wire_type: int
    packed: bool
    starts: Buffer
    stops: Buffer
    items: Buffer
    """Numbers, or the offsets of the strings."""
    strings: Buffer


def split_in_python(
    data: bytes, spans: Buffer, fields: tuple[Wanted, ...]
) -> list[Found | None] | None:
    """Split the valid messages at some spans. Return `None` if one has any other record."""
    bounds = memoryview(spans).cast("B").cast("i").tolist()
    places = {(f.number, BYTES if f.packed else f.wire_type): i for i, f in enumerate(fields)}
    found: dict[int, tuple[list[int], list[slice]]] = {}
    for row, span in enumerate(map(slice, bounds[::2], bounds[1::2])):
        for record in extension_records.records(data, span):
            place = places.get((record.number, record.wire_type))
            if place is None:
                return None
            if place not in found:
                found[place] = [0] * (len(bounds) // 2 + 1), []
            counts, items = found[place]
            more = _item_spans(data, record, fields[place])
            counts[row + 1] += len(more)
            items += more
    return [_found(data, f, *found[i]) if i in found else None for i, f in enumerate(fields)]


def _item_spans(data: bytes, record: extension_records.Record, field: Wanted) -> list[slice]:
    if field.wire_type in (BYTES, GROUP):
        return [record.payload]
    start = (
        record.payload.start if field.packed else wire.read_tag(data, record.start, record.end)[2]
    )
    spans = []
    while start < record.end:
        spans.append(slice(start, wire.read_number(data, start, record.end, field.wire_type)[1]))
        start = spans[-1].stop
    return spans


def _found(data: bytes, field: Wanted, counts: list[int], spans: list[slice]) -> Found:
    firsts = array("i", accumulate(counts))
    if field.wire_type == VARINT:
        return firsts, array("Q", [wire.read_varint(data, s.start, s.stop)[0] for s in spans]), b""
    if field.wire_type not in FIXED_SIZES and not field.copied:
        return firsts, array("i", [bound for s in spans for bound in (s.start, s.stop)]), b""
    joined = b"".join(data[span] for span in spans)
    if field.wire_type in FIXED_SIZES:
        return firsts, joined, b""
    return firsts, array("i", accumulate((s.stop - s.start for s in spans), initial=0)), joined


def join_in_python(rows: int, fields: tuple[Given, ...]) -> tuple[Buffer, Buffer]:
    """Return the offsets and the bytes of the messages that have these fields."""
    messages = [bytearray() for _ in range(rows)]
    for field in fields:
        ranges = zip(_numbers(field.starts, "q"), _numbers(field.stops, "q"), strict=True)
        for message, (start, stop) in zip(messages, ranges, strict=True):
            if start < stop:
                message += _records(field, [_item(field, i) for i in range(start, stop)])
    return array("q", accumulate(map(len, messages), initial=0)), b"".join(messages)


def _numbers(buffer: Buffer, format: Any) -> Sequence[int]:
    view = memoryview(buffer)
    return view.cast("B").cast(format) if view.nbytes else b""


def _item(field: Given, index: int) -> bytes:
    if field.wire_type == VARINT:
        return varint(_numbers(field.items, "Q")[index])
    if size := FIXED_SIZES.get(field.wire_type):
        return bytes(_numbers(field.items, "B")[index * size : (index + 1) * size])
    start, stop = _numbers(field.items, "q")[index : index + 2]
    return bytes(_numbers(field.strings, "B")[start:stop])


def _records(field: Given, items: list[bytes]) -> bytes:
    wire_type = field.wire_type
    if not field.number:
        return b"".join(items)
    if field.packed:
        wire_type, items = BYTES, [b"".join(items)]
    tag = varint(field.number << 3 | wire_type)
    end = varint(field.number << 3 | END_GROUP) if wire_type == GROUP else b""
    return b"".join(
        tag + (varint(len(item)) if wire_type == BYTES else b"") + item + end for item in items
    )


if TYPE_CHECKING or not codec.COMPILED:
    split, join = split_in_python, join_in_python
else:
    from tfmsgs._runtime import _native

    split, join = _native.split_columns, _native.join_columns
