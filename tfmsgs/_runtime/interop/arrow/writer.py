"""From encoded messages to Arrow arrays, a level of the tree of columns at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfmsgs._runtime.binary import codec, wire
from tfmsgs._runtime.errors import EncodeError, wrong_type
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.interop.arrow import wire_columns
from tfmsgs._runtime.interop.arrow.arrays import (
    Array,
    Mask,
    Numbers,
    array_of,
    bits_of,
    everywhere,
    numbers_of,
    offsets_of,
    pa,
    strings_of,
)
from tfmsgs._runtime.interop.arrow.columns import (
    BILLION,
    DTYPES,
    DURATION,
    TIMESTAMP,
    Column,
    Shape,
)
from tfmsgs._runtime.interop.arrow.wire_columns import Found, Wanted
from tfmsgs._runtime.message import Message

_BATCH_BYTES = 2**24
_MOST_SECONDS = 2**63 // BILLION - 1


def table_of(messages: list[Message], cls: type[Message] | None) -> Any:
    shape = Shape(_class_of(messages, cls))
    parts = list(_parts(_encoded(messages)))
    batches = [batch_of(part, shape) for part in parts]
    schema = shape.schema()
    for index, part in enumerate(parts[:-1]):
        if batches[index].schema != schema:  # a later part has widened a column
            batches[index] = batch_of(part, shape)
    return pa.Table.from_batches(batches, schema)


def _class_of(messages: list[Message], cls: type[Message] | None) -> type[Message]:
    classes = dict.fromkeys(map(type, messages))
    if cls is None:
        if not messages:
            raise ValueError("there is no message to take the columns from; give `type`")
        cls = type(messages[0])
    for each in (cls, *classes):
        if not issubclass(each, Message) or describe(each) is not describe(cls):
            if each not in classes:
                raise TypeError(f"{each.__qualname__} is not a tfmsgs message")
            row = list(map(type, messages)).index(each)
            wanted = describe(cls).full_name if issubclass(cls, Message) else "a tfmsgs message"
            raise TypeError(f"row {row}: expected {wanted}, got {wrong_type(messages[row])}")
    return cls


def _encoded(messages: list[Message]) -> list[bytes]:
    records: list[bytes] = []
    try:
        records.extend(map(codec.encode, messages))
    except EncodeError as error:
        raise error._with(path=f"row {len(records)}: {error.path}") from None
    return records


def _parts(records: list[bytes]) -> Iterator[list[bytes]]:
    """Cut the rows, so that 32 bits hold every offset of a part."""
    ends = np.fromiter(map(len, records), np.int64, len(records)).cumsum()
    start = 0
    while start < len(records):
        limit = ends[start] - len(records[start]) + _BATCH_BYTES
        stop = max(start + 1, int(ends.searchsorted(limit, "right")))
        yield records[start:stop]
        start = stop


def batch_of(records: Sequence[bytes], shape: Shape) -> Any:
    """Return a record batch of messages that the codec wrote. It may widen the shape."""
    offsets = offsets_of(np.fromiter(map(len, records), np.int32, len(records)))
    spans = np.stack([offsets[:-1], offsets[1:]], axis=1)
    arrays = _Writer(b"".join(records), shape).members(shape.root, spans, everywhere(len(records)))
    return pa.RecordBatch.from_arrays(arrays, schema=shape.schema())


class _Unknown(Exception):
    """Some of the messages, or of their maps' entries, hold what the schema does not know."""


class _Writer:
    """An absent message has an empty span, and all its members are null."""

    def __init__(self, data: bytes, shape: Shape) -> None:
        self.data = data
        self.shape = shape

    def members(self, column: Column, spans: Numbers, present: Mask) -> list[Array]:
        if column not in self.shape.with_unknown:
            try:
                return self.known_members(column, spans, present)
            except _Unknown:
                self.shape.widen(column, self.shape.with_unknown)
        # Only the codec says what is unknown. It writes that last.
        unknown = [
            codec.unknown_fields(codec.decode(column.of, self.data[start:end]))
            for start, end in spans.tolist()
        ]
        sizes = np.fromiter(map(len, unknown), np.int32, len(unknown))
        known = np.stack([spans[:, 0], spans[:, 1] - sizes], axis=1)
        last = strings_of(pa.binary(), sizes > 0, unknown)
        return [*self.known_members(column, known, present), last]

    def known_members(self, column: Column, spans: Numbers, present: Mask) -> list[Array]:
        children = column.children or []
        wanted = tuple(
            Wanted(c.number, c.wire_type, c.packed, c.children is None) for c in children
        )
        found = wire_columns.split(self.data, spans, wanted)
        if found is None or any(map(_has_strangers, children, found)):
            raise _Unknown
        return [self.field(c, each, present) for c, each in zip(children, found, strict=True)]

    def field(self, column: Column, found: Found | None, present: Mask) -> Array:
        if found is None:
            return self.unset(column, present)
        firsts = np.frombuffer(found[0], np.int32)
        if column.is_list:
            items = self.items(column, found, None, everywhere(firsts[-1]))
            return array_of(self.shape.type_of(column), present, [firsts], [items])
        if firsts[-1] == len(present):
            return self.items(column, found, None, present)
        is_set = firsts[1:] != firsts[:-1]
        return self.items(column, found, is_set, is_set if column.has_presence else present)

    def unset(self, column: Column, present: Mask) -> Array:
        """Return a field that no row has. Zeros that are never written take no memory."""
        type, count = self.shape.type_of(column), len(present)
        if column.has_presence or pa.types.is_null(type):
            return pa.nulls(count, type)
        is_wide = not column.is_list and DTYPES.get(column.kind, "").endswith("64")
        zeros = np.zeros(count + 1, np.int64 if is_wide else np.int32)
        if column.is_list:
            return array_of(type, present, [zeros], [pa.nulls(0, type.field(0).type)])
        if column.kind == "enum":
            return _names(column, array_of(pa.int32(), present, [zeros]))
        return array_of(type, present, [zeros] if column.kind in DTYPES else [zeros, b""])

    def items(self, column: Column, found: Found, is_set: Mask | None, present: Mask) -> Array:
        """Return the items that were found, spread over the rows that `is_set` marks."""
        firsts, items, strings = found
        if column.kind in DTYPES:
            numbers = _spread(_numbers(column.kind, items), is_set)
            type = pa.type_for_alias(DTYPES[column.kind])
            array = array_of(
                type, present, [bits_of(numbers) if column.kind == "bool" else numbers]
            )
            return _names(column, array) if column.kind == "enum" else array
        if column.children is not None:
            spans = _spread(np.frombuffer(items, np.int64), is_set).view(np.int32).reshape(-1, 2)
            return self.messages(column, spans, present)
        offsets = np.frombuffer(items, np.int32)
        if is_set is not None:
            offsets = offsets[np.frombuffer(firsts, np.int32)]
        array = array_of(self.shape.item_type(column), present, [offsets, strings])
        if column.kind == "string" and not column.utf8:
            try:
                array.validate(full=True)
            except pa.ArrowInvalid:
                self.shape.widen(column, self.shape.unfit)
                return array.view(pa.binary())
        return array

    def messages(self, column: Column, spans: Numbers, present: Mask) -> Array:
        self.shape.meet(column)
        if column.is_map:
            entries = self.known_members(column, spans, present)
            return array_of(self.shape.type_of(column).field(0).type, present, [], entries)
        members = self.members(column, spans, present)
        if self.shape.is_usual(column):
            if not members:
                return array_of(pa.bool_(), present, [bits_of(present)])
            if column.plain_type in (TIMESTAMP, DURATION):
                nanoseconds = _nanoseconds(column, *members)
                if nanoseconds is not None:
                    return array_of(self.shape.item_type(column), present, [nanoseconds])
                self.shape.widen(column, self.shape.unfit)
            elif column.plain_type:
                return members[0]
        return array_of(self.shape.item_type(column), present, [], members)


def _has_strangers(column: Column, found: Found | None) -> bool:
    """A number that a closed enum lacks is an unknown field, though it has the enum's tag."""
    if found is None or column.kind != "enum" or not describe(column.of).closed:
        return False
    return not np.isin(_numbers("enum", found[1]), list(describe(column.of).names)).all()


def _numbers(kind: str, items: Any) -> Numbers:
    dtype = np.dtype(DTYPES[kind])
    if wire.WIRE_TYPES[kind] != wire.VARINT:
        return np.frombuffer(items, dtype.newbyteorder("<")).astype(dtype, copy=False)
    bits = np.frombuffer(items, np.uint64)
    if kind.startswith("sint"):
        bits = bits >> np.uint64(1) ^ -(bits & np.uint64(1))
    return bits.view(dtype) if dtype.itemsize == bits.itemsize else bits.astype(dtype)


def _spread(values: Numbers, is_set: Mask | None) -> Numbers:
    if is_set is None:
        return values
    spread = np.zeros(len(is_set), values.dtype)
    spread[is_set] = values
    return spread


def _names(column: Column, numbers: Array) -> Array:
    encoded, known = numbers.dictionary_encode(), describe(column.of).names
    names = [known.get(n, str(n)).encode() for n in encoded.dictionary.to_pylist()]
    return strings_of(pa.string(), everywhere(len(names)), names).take(encoded.indices)


def _nanoseconds(column: Column, whole: Array, fraction: Array) -> Numbers | None:
    """Return the counts of some times, unless one would not give its two fields back."""
    seconds, nanos = numbers_of(whole, "int64"), numbers_of(fraction, "int32")
    fits = (seconds >= -_MOST_SECONDS) & (seconds <= _MOST_SECONDS)
    fits &= (nanos > -BILLION) & (nanos < BILLION)
    fits &= nanos >= 0 if column.plain_type == TIMESTAMP else np.sign(seconds) * nanos >= 0
    return seconds * BILLION + nanos if fits.all() else None
