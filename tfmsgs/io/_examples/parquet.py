"""Parquet tables as Examples, and the other way round, with a column for each feature."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError, EncodeError, warn_caller
from tfmsgs._runtime.extras import require
from tfmsgs.io._examples.batch import Batch, Ragged, dtype_name
from tfmsgs.io._examples.grouping import groups
from tfmsgs.io._examples.parsers import ExampleParser, SequenceParser, Sequences
from tfmsgs.io._examples.tally import tally_examples
from tfmsgs.io._examples.writer import example_runs
from tfmsgs.io._files import locations
from tfmsgs.io._files.content import Content
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._records.blocks import Block
from tfmsgs.io._records.damage import Report
from tfmsgs.io._records.shards import Run

_READ_ROWS = 4096
_READ_BYTES = 2**23
_BATCH_ROWS = 2048
_BATCH_BYTES = 2**22
_BATCH_CELLS = 2**22
_ROW_GROUP_BYTES = 2**25
_LONG_VALUE = 2**12
_LARGE_RECORD = 2**20
_HUGE_RECORD = 2**25  # compressing it would hold one copy too many


def read_parquet(name: str, contents: list[Content], progress: Progress) -> Iterator[Run]:
    """Yield each row of some files as a framed Example."""
    progress.total += sum(content.size for content in contents)
    if keys := _partition_keys(name, contents):
        warn_caller(
            f"{name}: the values of {', '.join(map(repr, keys))} in the names of its "
            "folders are not read; only columns in the files become features"
        )
    yield from example_runs(
        (table for content in contents for table in _tables(content, progress)), name
    )


def _partition_keys(source: str, contents: list[Content]) -> list[str]:
    """Spark and pandas keep a column that they partition by in folders such as `label=3` alone."""
    spelt = set(locations.absolute_parts(source))
    folders = {part for each in contents for part in locations.absolute_parts(each.name)[:-1]}
    return sorted({part.partition("=")[0] for part in folders - spelt if "=" in part})


def _tables(content: Content, progress: Progress) -> Iterator[Any]:
    arrow = require("pyarrow", extra="arrow", purpose="Reading Parquet")
    parquet = require("pyarrow.parquet", extra="arrow", purpose="Reading Parquet")
    with content.open() as stream:
        try:
            file = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            # pandas stores an index that has no name as a column.
            names = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
            rows = done = 0
            for group in range(file.num_row_groups):
                for table in _rows(file, group):
                    yield table if table.num_columns == len(names) else table.select(names)
                    rows += len(table)
                    progress.advance(step := content.size * rows // file.metadata.num_rows - done)
                    done += step
        except (arrow.ArrowException, OSError) as cause:
            if isinstance(cause, MemoryError) or getattr(cause, "errno", None):
                raise
            problem = f"cannot be read as Parquet: {' '.join(str(cause).split())}"
            raise DecodeError(problem, source=content.name) from None


def _rows(file: Any, group: int) -> Iterator[Any]:
    """Start small: the stored size says little of a large value that is repeated."""
    facts = file.metadata.row_group(group)
    most = min(_READ_ROWS, facts.num_rows * _READ_BYTES // (facts.total_byte_size + 1) + 1)
    for batch in file.iter_batches(1, [group], use_threads=False):
        yield batch
        fitting = len(batch) * _READ_BYTES // (batch.nbytes + 1) + 1
        file.reader.set_batch_size(min(most, fitting, 4 * len(batch)))


class _Column(NamedTuple):
    feature: str
    dtype: str | None
    depth: int
    """0 for a plain column, 1 for lists, and 2 for the lists of lists of a feature list."""


class ExampleFiles(NamedTuple):
    name: str
    size: int
    blocks: Callable[[], Iterator[Block]]
    """Reads them from the start."""
    report: Report | None
    has_sequences: bool


class _Blocks:
    """Passes over the files that keep an eye on large records, of which Arrow makes many copies."""

    def __init__(self, files: ExampleFiles) -> None:
        self._files = files
        self._latest: list[bytes] = []
        self.largest = 0

    def __iter__(self) -> Iterator[Block]:
        return map(self._note, self._files.blocks())

    def _note(self, block: Block) -> Block:
        self._latest = block.records
        self.largest = max(self.largest, max(map(len, block.records), default=0))
        return block

    def drop_parsed(self) -> None:
        """A record that came alone is in the latest batch, but its readers still refer to it."""
        if len(self._latest) == 1:
            self._latest[0] = b""


def write_parquet(
    files: ExampleFiles, open: Callable[[], AbstractContextManager[IO[bytes]]], as_lists: bool
) -> None:
    """A feature that never has more than one value becomes a plain column, unless `as_lists`.

    The files are read twice, as Parquet needs every column before the first row.
    """
    arrow = require("pyarrow", extra="arrow", purpose="Writing Parquet")
    parquet = require("pyarrow.parquet", extra="arrow", purpose="Writing Parquet")
    blocks = _Blocks(files)
    count, columns = _survey(files, blocks, as_lists)
    if count and not columns:
        raise EncodeError("the Examples have no features, and a table needs one", source=files.name)

    schema = arrow.schema({name: _type(arrow, column) for name, column in columns.items()})
    rows = min(_BATCH_ROWS, _BATCH_CELLS // max(len(columns), 1))
    # A dictionary or the extremes of images would cost several copies of them, and gain nothing.
    is_heavy = files.size > count * _LONG_VALUE or blocks.largest > _LARGE_RECORD
    numbers = [name for name, column in columns.items() if column.dtype != "bytes"]
    light = numbers if is_heavy else True
    with (
        open() as file,
        parquet.ParquetWriter(
            file,
            schema,
            compression="none" if blocks.largest > _HUGE_RECORD else "snappy",
            use_dictionary=light,
            write_statistics=light,
            write_batch_size=1 if is_heavy else None,
        ) as writer,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # the first pass has said it all
        pending: list[Any] = []
        held = 0
        for context, lists in _batches(files, blocks, rows):
            blocks.drop_parsed()
            arrays = [
                _array(
                    arrow,
                    (lists if c.depth == 2 else context).get(c.feature),
                    f.type,
                    context.num_rows,
                )
                for c, f in zip(columns.values(), schema, strict=True)
            ]
            pending.append(arrow.RecordBatch.from_arrays(arrays, schema=schema))
            for part in (context, lists, arrays):
                part.clear()  # the parser still refers to them, and writing makes copies enough
            if (held := held + pending[-1].get_total_buffer_size()) >= _ROW_GROUP_BYTES:
                writer.write_table(arrow.Table.from_batches(pending))
                pending, held = [], 0
        if pending:
            writer.write_table(arrow.Table.from_batches(pending))


def _batches(files: ExampleFiles, blocks: Iterable[Block], rows: int) -> Iterable[Sequences]:
    grouped = groups(blocks, rows, _BATCH_BYTES)
    if files.has_sequences:
        return SequenceParser(None, None, files.report).parse_all(grouped)
    batches = ExampleParser(None, files.report).parse_all(grouped)
    # Unlike a generator, `map` lets go of each batch before it reads the next.
    return map(lambda batch: (batch, {}), batches)  # noqa: C417


def _survey(
    files: ExampleFiles, blocks: Iterable[Block], lists: bool
) -> tuple[int, dict[str, _Column]]:
    """Return the number of records, and the columns by name."""
    if not files.has_sequences:
        found = tally_examples(blocks, files.report)
        return found["records"], {
            each["name"]: _Column(each["name"], each["dtype"], int(lists or each["max_length"] > 1))
            for each in found["features"]
        }
    count, several = 0, set()
    context: Batch = Batch()
    steps: dict[str, Ragged[Any]] = {}
    for context, steps in _batches(files, blocks, _BATCH_ROWS // 8):  # noqa: B007
        count += context.num_rows
        several |= {name for name, column in context.items() if column.lengths.max() > 1}
    # The last batch has every feature, with its type.
    columns = {
        name: _Column(name, dtype_name(column.values), int(lists or name in several))
        for name, column in context.items()
    }
    for feature, column in steps.items():
        name = feature
        while name in columns or (name != feature and name in steps):
            name = f"feature_lists.{name}"
        columns[name] = _Column(feature, dtype_name(column.values.values), 2)
    return count, columns


def _type(arrow: Any, column: _Column) -> Any:
    types = {"bytes": arrow.large_binary(), "float32": arrow.float32(), "int64": arrow.int64()}
    type = types.get(column.dtype or "", arrow.null())
    for _ in range(column.depth):
        type = arrow.large_list(type)
    return type


def _array(arrow: Any, column: Ragged[Any] | None, type: Any, rows: int) -> Any:
    """Fit a column to the schema: a batch knows only the features, and the types, seen so far."""
    if arrow.types.is_large_list(type):
        column = column or Ragged(np.empty(0), np.zeros(rows + 1, np.int64))
        values = column.values
        if isinstance(values, Ragged):
            items = _array(arrow, values, type.value_type, len(values))
        else:
            items = _flat(arrow, values) if len(values) else arrow.nulls(0, type.value_type)
        return arrow.LargeListArray.from_arrays(_flat(arrow, column.offsets), items)
    if column is None or not len(column.values):
        return arrow.nulls(rows, type)
    items = _flat(arrow, column.values)
    if len(items) == rows:
        return items
    is_present = np.packbits(column.lengths > 0, bitorder="little")
    buffers = [arrow.py_buffer(is_present), arrow.py_buffer(column.offsets)]
    return items.take(arrow.Array.from_buffers(arrow.int64(), rows, buffers))


def _flat(arrow: Any, values: NDArray[Any]) -> Any:
    """`pyarrow.array` would import pandas, and copy even a single string."""
    parts: list[Any]
    if values.dtype == object:
        ends = np.cumsum([0, *map(len, values)], dtype=np.int64)
        type, parts = arrow.large_binary(), [ends, b"".join(values)]
    else:
        type, parts = arrow.from_numpy_dtype(values.dtype), [values]
    return arrow.Array.from_buffers(type, len(values), [None, *map(arrow.py_buffer, parts)])
