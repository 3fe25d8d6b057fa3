"""Records of any message type as a Parquet table with the columns of `to_arrow`, and back."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tfmsgs import Message
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError, EncodeError, located
from tfmsgs._runtime.interop.arrow import reader, writer
from tfmsgs._runtime.interop.arrow.columns import TYPE_KEY, SettledError, Shape, count_columns
from tfmsgs.io._examples.grouping import groups
from tfmsgs.io._examples.parquet_tables import SAFE_ROWS
from tfmsgs.io._examples.parquet_writer import Open, write_batches
from tfmsgs.io._records.blocks import Block, Records
from tfmsgs.io._records.damage import Report

_BATCH_ROWS = 8192
_BATCH_BYTES = 2**20
_BATCH_CELLS = 2**21
_WIDE_TYPE = 256
"""Columns. Parquet's writer keeps notes on each column of each row group until the end."""
_LONG_RECORD = 2**12
_LARGE_RECORD = 2**20
_HUGE_RECORD = 2**25


def write_message_table(
    name: str,
    blocks: Callable[[], Iterator[Records]],
    type: type[Message],
    report: Report | None,
    open: Open,
) -> None:
    """Write a row for each record. In a wide type, a message that no row has gets the type null.

    `blocks` is called twice, as Parquet needs the type of every column before the first row.
    """
    shape = Shape(type)
    width = count_columns(shape.root)
    rows = min(_BATCH_ROWS, _BATCH_CELLS // width)
    count = size = largest = 0
    for group in groups(blocks(), rows, _BATCH_BYTES):
        sizes = list(map(len, group.records))
        count, size, largest = count + len(sizes), size + sum(sizes), max(largest, *sizes)
        writer.batch_of(_rewritten(group, type, report), shape)
        del group  # or two large records would be held at once
    shape.settle(prune=width > _WIDE_TYPE)

    schema = shape.schema()
    safe_rows = min(rows, _BATCH_BYTES // (largest + 1))
    schema = schema.with_metadata({**schema.metadata, SAFE_ROWS: str(safe_rows)})
    latest: list[bytes] = []

    def noted(block: Records) -> Records:
        nonlocal latest
        latest = block.records
        return block

    def batch_of(group: Records) -> Any:
        batch = writer.batch_of(_rewritten(group, type, report), shape)
        if len(latest) == 1 and latest[0] is group.records[-1]:
            latest[0] = b""  # its readers still refer to it, and writing makes copies enough
        return batch

    options: dict[str, Any] = {}
    if size > count * _LONG_RECORD or largest > _LARGE_RECORD:
        # The extremes of long values would cost several copies of them, and gain nothing.
        options["write_statistics"] = False
    if largest > _LARGE_RECORD:
        options["use_dictionary"] = False
    if largest > _HUGE_RECORD:
        options["compression"] = "none"
    with warnings.catch_warnings(action="ignore"):  # the first pass has said it all
        try:
            batches = map(batch_of, groups(map(noted, blocks()), rows, _BATCH_BYTES))
            write_batches(open, schema, batches, options)
        except SettledError:
            raise EncodeError("changed while it was read", source=name) from None


def _rewritten(group: Records, type: type[Message], report: Report | None) -> list[bytes]:
    """Return the records as the codec writes them, each field in one place."""
    try:
        return [codec.encode(codec.decode(type, record)) for record in group.records]
    except DecodeError:
        return list(map(codec.encode, group.messages(type, report)))


def stored_type(schema: Any) -> str | None:
    """Return the full name of the type whose messages a table was made from, if it says so."""
    name: bytes | None = (schema.metadata or {}).get(TYPE_KEY)
    return None if name is None else name.decode(errors="replace")


def message_blocks(name: str, batches: Iterable[Any], type: type[Message]) -> Iterator[Block]:
    """Yield a record for each row."""
    number = 0
    for batch in batches:
        with located(name):
            messages = reader.read_batch(batch, type, number)
        del batch
        records: list[bytes] = []
        try:
            records.extend(map(bytes, messages))
        except EncodeError as error:  # a required field is null
            path = f"row {number + len(records)}: {error.path}"
            raise error._with(source=name, path=path) from None
        del messages
        yield Block(name, number, None, records)
        number += len(records)
        del records  # or two large rows would be held at once
