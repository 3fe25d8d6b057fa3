"""Examples or SequenceExamples as a Parquet table, with a column for each feature."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from tfmsgs._operations.formats import Holds
from tfmsgs._operations.summaries.records import examples
from tfmsgs._runtime.errors import EncodeError
from tfmsgs._runtime.extras import require
from tfmsgs.io._examples.batch import Batch, Ragged, dtype_name
from tfmsgs.io._examples.grouping import groups
from tfmsgs.io._examples.parsers import ExampleParser, SequenceParser, Sequences
from tfmsgs.io._files.progress import Progress

if TYPE_CHECKING:
    from tfmsgs._operations.convert.options import Options
    from tfmsgs._operations.inputs.kinds import Input, RecordFiles
    from tfmsgs._operations.outputs import Target
    from tfmsgs.io._records.blocks import Block

_BATCH_ROWS = 2048
_BATCH_BYTES = 2**22
_BATCH_CELLS = 2**22
_ROW_GROUP_BYTES = 2**25
_LONG_VALUE = 2**12
_LARGE_RECORD = 2**20
_HUGE_RECORD = 2**25  # compressing it would hold one copy too many


class _Column(NamedTuple):
    feature: str
    dtype: str | None
    depth: int
    """0 for a plain column, 1 for lists, and 2 for the lists of lists of a feature list."""


class _Blocks:
    """Passes over the files that keep an eye on large records, of which Arrow makes many copies."""

    def __init__(self, files: RecordFiles, progress: Progress) -> None:
        self._files, self._progress = files, progress
        self._latest: list[bytes] = []
        self.largest = 0

    def __iter__(self) -> Iterator[Block]:
        return map(self._note, self._files.blocks(self._progress))

    def _note(self, block: Block) -> Block:
        self._latest = block.records
        self.largest = max(self.largest, max(map(len, block.records), default=0))
        return block

    def drop_parsed(self) -> None:
        """A record that came alone is in the latest batch, but its readers still refer to it."""
        if len(self._latest) == 1:
            self._latest[0] = b""


def write_table(source: Input, target: Target, options: Options, progress: Progress) -> None:
    """A feature that never has more than one value becomes a plain column, unless `lists`.

    The files are read twice, as Parquet needs every column before the first row.
    """
    arrow = require("pyarrow", extra="arrow", purpose="Writing Parquet")
    parquet = require("pyarrow.parquet", extra="arrow", purpose="Writing Parquet")
    files = cast("RecordFiles", source)
    if files.type is None:
        next(files.messages(Progress()), None)  # which asks for the type, unless there is no record
    size = sum(content.size for content in files.contents)
    progress.total += size
    blocks = _Blocks(files, progress)
    count, columns = _survey(files, blocks, options.lists)
    progress.total -= size
    if count and not columns:
        raise EncodeError("the Examples have no features, and a table needs one", source=files.name)

    schema = arrow.schema({name: _type(arrow, column) for name, column in columns.items()})
    rows = min(_BATCH_ROWS, _BATCH_CELLS // max(len(columns), 1))
    # A dictionary or the extremes of images would cost several copies of them, and gain nothing.
    is_heavy = size > count * _LONG_VALUE or blocks.largest > _LARGE_RECORD
    numbers = [name for name, column in columns.items() if column.dtype != "bytes"]
    light = numbers if is_heavy else True
    with (
        target.open() as file,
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


def _batches(files: RecordFiles, blocks: Iterable[Block], rows: int) -> Iterable[Sequences]:
    grouped = groups(blocks, rows, _BATCH_BYTES)
    if Holds.SEQUENCE_EXAMPLES in files.holds:
        return SequenceParser(None, None, files.report).parse_all(grouped)
    batches = ExampleParser(None, files.report).parse_all(grouped)
    # Unlike a generator, `map` lets go of each batch before it reads the next.
    return map(lambda batch: (batch, {}), batches)  # noqa: C417


def _survey(
    files: RecordFiles, blocks: Iterable[Block], lists: bool
) -> tuple[int, dict[str, _Column]]:
    """Return the number of records, and the columns by name."""
    if Holds.SEQUENCE_EXAMPLES not in files.holds:
        found = examples(blocks, files.report)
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
