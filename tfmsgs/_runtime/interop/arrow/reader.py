"""From Arrow arrays to encoded messages, from the leaves up. The table's own types lead."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tfmsgs._runtime.binary import codec, wire
from tfmsgs._runtime.errors import DecodeError, suggestion
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.formats.keys import fields_by_key
from tfmsgs._runtime.formats.reading import M, given_twice, quoted
from tfmsgs._runtime.interop.arrow import values, wire_columns
from tfmsgs._runtime.interop.arrow.arrays import (
    Array,
    Mask,
    Numbers,
    array_of,
    numbers_of,
    offsets_of,
    pa,
    presence_of,
)
from tfmsgs._runtime.interop.arrow.columns import DURATION, TIMESTAMP, Column, column_of
from tfmsgs._runtime.interop.arrow.values import Misfit, refuse, wrong_column
from tfmsgs._runtime.interop.arrow.wire_columns import Buffer, Given
from tfmsgs._runtime.message import Message

_BATCH_ROWS = 2**16
_UNNAMED_INDEX = "__index_level_"  # pandas stores it as a column
_LISTS = ("list", "large_list", "fixed_size_list", "list_view", "large_list_view", "map")


class _Items(NamedTuple):
    """Values as `join` takes them."""

    items: Numbers
    strings: Buffer = b""


def messages_of(table: Any, cls: type[M]) -> list[M]:
    if not (isinstance(cls, type) and issubclass(cls, Message)):
        raise TypeError(f"expected the class of a tfmsgs message, got {type(cls).__qualname__}")
    if hasattr(table, "iloc"):
        table = _from_pandas(table, cls)
    elif not isinstance(table, pa.Table):
        # Polars would otherwise give string views, which pyarrow reads only from version 18.
        table = pa.table(table.to_arrow() if hasattr(table, "to_arrow") else table)
    messages: list[M] = []
    for batch in table.to_batches(_BATCH_ROWS):
        messages += read_batch(batch, cls, len(messages))
    return messages


def _from_pandas(frame: Any, cls: type[Message]) -> Any:
    """pyarrow would take every NaN for null, and so turn a field with no presence into 0."""
    try:
        table = pa.table(frame)
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise DecodeError(str(error.args[-1]), advice=values.KEEP_TYPES) from error
    known = fields_by_key(describe(cls))
    for index, (name, series) in enumerate(frame.items()):
        if name in known and series.dtype == object:
            absent = series.isna().to_numpy()
        elif name in known and isinstance(series.dtype, np.dtype) and series.dtype.kind == "f":
            if known[name].has_presence or known[name].type not in ("float", "double"):
                continue
            absent = None
        else:
            continue
        type = table.schema.types[index]
        if not pa.types.is_null(type):
            table = table.set_column(index, name, pa.array(series.to_numpy(), type, absent))
    return table


def read_batch(batch: Any, cls: type[M], first_row: int) -> list[M]:
    """Return the messages of a record batch. Errors count rows from `first_row`."""
    members = zip(batch.schema.names, batch.columns, strict=True)
    named = [(name, array) for name, array in members if not name.startswith(_UNNAMED_INDEX)]
    try:
        offsets, data = _messages(Column("", "message", cls), len(batch), named)
    except Misfit as misfit:
        row = None if misfit.index is None else first_row + misfit.index
        raise _in_row(misfit.decode_error(cls), row) from None
    decode = codec.decode
    messages: list[M] = []
    try:
        messages.extend(decode(cls, data[start:end]) for start, end in pairwise(offsets.tolist()))
    except DecodeError as error:  # in a column of bytes
        raise _in_row(error, first_row + len(messages)) from None
    return messages


def _in_row(error: DecodeError, row: int | None) -> DecodeError:
    return error if row is None else error._with(path=f"row {row}: {error.path}")


def _joined(rows: int, fields: Sequence[Given]) -> _Items:
    in_order = sorted(fields, key=lambda given: (not given.number, given.number))
    offsets, data = wire_columns.join(rows, tuple(in_order))
    return _Items(np.frombuffer(offsets, np.int64), data)


def _messages(column: Column, rows: int, members: Sequence[tuple[str, Array]]) -> _Items:
    """Encode the columns of a table, or the members of a struct."""
    known, unknown_name = fields_by_key(describe(column.of)), column.unknown_name
    seen: dict[FieldInfo, Array] = {}
    fields: list[Given] = []
    for name, array in members:
        if name == unknown_name:
            fields += _field(Column(name, "bytes"), array)
            continue
        if name not in known:
            advice = suggestion(name, (field.name for field in describe(column.of).fields))
            raise Misfit(f"{column.of.__qualname__} has no field {quoted(name)}", advice)
        if (field := known[name]) in seen:
            raise Misfit(given_twice(field, field).problem)
        seen[field] = array
        if array.null_count < rows:
            fields += _field(column_of(field), array)
    _check_oneofs(column, fields)
    return _joined(rows, fields)


def _check_oneofs(column: Column, fields: list[Given]) -> None:
    by_number = {given.number: given for given in fields}
    for oneof in describe(column.of).oneofs.values():
        members = [(field, given) for field in oneof if (given := by_number.get(field.number))]
        if len(members) > 1:
            is_set = np.array([given.stops > given.starts for _, given in members])
            if (crowded := is_set.sum(axis=0) > 1).any():
                row = int(crowded.argmax())
                first, second = (members[i][0] for i in np.flatnonzero(is_set[:, row])[:2])
                fault = given_twice(second, first)
                raise Misfit(fault.problem, fault.advice, row)


def _field(column: Column, array: Array) -> Iterator[Given]:
    """Yield a field as `join` takes it, unless no row has it."""
    array = _plain(array)
    if array.null_count == len(array):
        return
    if column.is_list:
        yield from _list(column, array)
        return
    present = presence_of(array)
    try:
        items = _items(column, array, present)
    except Misfit as misfit:
        misfit.steps += [(column.info, None)] if column.info else []
        raise
    if column.kind == "message" and _is_flag(column, array):
        present &= numbers_of(array, "bool")
    elif not column.has_presence:
        is_string = column.wire_type == wire.BYTES
        present &= (np.diff(items.items) if is_string else items.items) != 0
    if present.any():
        yield _singular(column, items, present)


def _singular(column: Column, items: _Items, present: Mask) -> Given:
    starts = np.arange(len(present), dtype=np.int64)
    return Given(column.number, column.wire_type, False, starts, starts + present, *items)


def _plain(array: Array) -> Array:
    """Undo the encodings that only save room."""
    if isinstance(array, pa.ExtensionArray):
        return _plain(array.storage)
    if pa.types.is_dictionary(array.type):
        names = array.dictionary  # Arrow cannot take from the string views that Polars gives
        return (names.cast(pa.large_string()) if values.is_text(names) else names).take(
            array.indices
        )
    return array


def _list(column: Column, array: Array) -> Iterator[Given]:
    assert column.info
    offsets = items = None
    try:
        if not any(getattr(pa.types, f"is_{kind}")(array.type) for kind in _LISTS):
            raise wrong_column("maps" if column.is_map else "lists", array)
        if pa.types.is_map(array.type):
            array = array.view(pa.list_(array.type.field(0)))
        sizes = numbers_of(array.value_lengths().cast(pa.int64()), "int64") * presence_of(array)
        offsets = offsets_of(sizes)
        if offsets[-1]:
            items = _plain(array.flatten())
            encoded = _entries(column, items, sizes) if column.is_map else _all(column, items)
            bounds = offsets[:-1], offsets[1:]
            yield Given(column.number, column.wire_type, column.packed, *bounds, *encoded)
    except Misfit as misfit:
        place = None
        if misfit.index is not None and offsets is not None and items is not None:
            row = int(offsets.searchsorted(misfit.index, "right")) - 1
            place = misfit.index - int(offsets[row])
            if column.is_map:
                place = items.flatten()[0][misfit.index].as_py()
            misfit.index = row
        misfit.steps.append((column.info, place))
        raise


def _all(column: Column, array: Array) -> _Items:
    """Encode the items of lists, or the keys or values of maps, none of which can be absent."""
    present = presence_of(array)
    refuse(~present, lambda _: "a list or map cannot hold null")
    if column.kind == "message" and _is_flag(column, array):
        refuse(~numbers_of(array, "bool"), lambda _: "a list or map cannot hold an absent message")
    return _items(column, array, present)


def _entries(column: Column, array: Array, sizes: Numbers) -> _Items:
    if not pa.types.is_struct(array.type) or array.type.num_fields != 2:
        raise Misfit("expected a column of maps, got other lists", values.KEEP_TYPES)
    if [member.name for member in array.type] == ["value", "key"]:
        array = pa.StructArray.from_arrays(array.flatten()[::-1], ["key", "value"])
    pair = list(map(_plain, array.flatten()))
    present = presence_of(array)
    fields = [
        _singular(child, _all(child, member), present)
        for child, member in zip(column.children or (), pair, strict=True)
    ]
    if sizes.max() > 1:
        _check_keys(fields[0], sizes)
    return _joined(len(array), fields)


def _check_keys(given: Given, sizes: Numbers) -> None:
    """Refuse a key that a map has twice: the codec would keep only the last."""
    present = given.stops > given.starts
    if given.wire_type == wire.BYTES:
        keys = array_of(pa.large_binary(), present, [given.items, given.strings])
    else:
        keys = array_of(pa.binary(given.items.itemsize), present, [given.items])
    encoded = keys.dictionary_encode()
    pairs = np.repeat(np.arange(len(sizes), dtype=np.int64) * len(encoded.dictionary), sizes)
    pairs += numbers_of(encoded.indices, "int32")
    in_order = np.sort(pairs)
    if len(repeated := in_order[1:][in_order[1:] == in_order[:-1]]):
        refuse(pairs == repeated[0], lambda _: "the key is given twice")


def _is_flag(column: Column, array: Array) -> bool:
    """Whether an array only says where a message with no fields is present."""
    return bool(pa.types.is_boolean(array.type) and not describe(column.of).fields)


def _items(column: Column, array: Array, present: Mask) -> _Items:
    if column.wire_type not in (wire.BYTES, wire.GROUP):
        return _bits(column.kind, values.numbers(column, array, present))
    if column.kind == "message":
        encoded = _unfolded(column, array, present)
        if encoded is not None:
            return encoded
    if not (values.is_binary(array) or (column.kind == "string" and values.is_text(array))):
        raise wrong_column(
            {"string": "strings", "bytes": "bytes"}.get(column.kind, "structs"), array
        )
    array = array.cast(pa.large_binary())
    return _Items(numbers_of(array, "int64", extra=1), array.buffers()[2] or b"")


def _unfolded(column: Column, array: Array, present: Mask) -> _Items | None:
    """Encode messages, unless they are bytes already."""
    if pa.types.is_struct(array.type):
        names = [member.name for member in array.type]
        return _messages(column, len(array), list(zip(names, array.flatten(), strict=True)))
    if _is_flag(column, array):
        return _joined(len(array), [])
    if column.plain_type in (TIMESTAMP, DURATION) and not values.is_binary(array):
        parts = values.seconds_and_nanos(column, array, present)
        members = [array_of(pa.int64(), present, [part]) for part in parts]
        return _messages(column, len(array), list(zip(("seconds", "nanos"), members, strict=True)))
    if column.plain_type and (
        column.plain_type.endswith("BytesValue") or not values.is_binary(array)
    ):
        return _messages(column, len(array), [("value", array)])
    return None


def _bits(kind: str, numbers: Numbers) -> _Items:
    """Return numbers as unsigned ones, so that -0.0 counts as set."""
    if wire.WIRE_TYPES[kind] != wire.VARINT:
        unsigned = numbers.view(f"u{numbers.itemsize}")
        return _Items(unsigned.astype(unsigned.dtype.newbyteorder("<"), copy=False))
    wide = numbers.astype(np.int64, copy=False)
    return _Items((wide << 1 ^ wide >> 63 if kind.startswith("sint") else wide).view(np.uint64))
