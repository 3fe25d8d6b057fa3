"""Examples or SequenceExamples as a Parquet table, with a column for each feature."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.binary import wire
from tfmsgs._runtime.errors import EncodeError
from tfmsgs.io._examples import parquet_notes
from tfmsgs.io._examples.batch import Ragged
from tfmsgs.io._examples.cuts import Cut, FeatureChooser
from tfmsgs.io._examples.grouping import groups
from tfmsgs.io._examples.parquet_columns import leaves
from tfmsgs.io._examples.parquet_groups import pyarrow
from tfmsgs.io._examples.parquet_tables import ParquetTable
from tfmsgs.io._examples.parsers import ExampleParser, SequenceParser, Sequences
from tfmsgs.io._examples.profiles import FeatureProfile, Profile, profile
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._records.blocks import OnUnknown, Records
from tfmsgs.io._records.damage import Report
from tfmsgs.tensorflow import Example, SequenceExample

Open: TypeAlias = Callable[[], AbstractContextManager[IO[bytes]]]

_BATCH_ROWS = 2048
_BATCH_BYTES = 2**22
_BATCH_CELLS = 2**22
_ROW_GROUP_BYTES = 2**25
_ROW_GROUP_ROWS = 2**18  # nulls share their buffers, but writing spells each one out
_LONG_VALUE = 2**12
_LARGE_RECORD = 2**20
_HUGE_RECORD = 2**25  # compressing it would hold one copy too many


class _Column(NamedTuple):
    feature: str
    dtype: str | None
    depth: int
    """0 for a plain column, 1 for lists, and 2 for the lists of lists of a feature list."""
    blanks: str | None = None


class ExampleFiles(NamedTuple):
    name: str
    blocks: Callable[[], Iterator[Records]]
    """Reads them from the start."""
    report: Report | None
    on_unknown: OnUnknown
    has_sequences: bool


class _Blocks:
    """Passes over the files that keep an eye on large records, of which Arrow makes many copies."""

    def __init__(self, files: ExampleFiles) -> None:
        self._files = files
        self._latest: list[bytes] = []
        self.largest = self.size = 0
        self.empty_parts: set[str] = set()

    def __iter__(self) -> Iterator[Records]:
        self.size = 0
        return map(self._note, self._files.blocks())

    def _note(self, block: Records) -> Records:
        self._latest = block.records
        sizes = list(map(len, block.records))
        self.largest, self.size = max([self.largest, *sizes]), self.size + sum(sizes)
        if self._files.has_sequences:
            self.empty_parts.update(*map(_empty_parts, block.records))
        return block

    def drop_parsed(self) -> None:
        """A record that came alone is in the latest batch, but its readers still refer to it."""
        if len(self._latest) == 1:
            self._latest[0] = b""


def _empty_parts(record: bytes) -> Iterator[str]:
    if record.startswith(b"\n\0"):
        yield "context"
    if record.endswith(b"\x12\0"):
        with contextlib.suppress(wire.Damage):
            if len(record) in (2, wire.read_record(record, 0, len(record))[3] + 2):
                yield "feature_lists"


def write_parquet(files: ExampleFiles, open: Open, as_lists: bool) -> None:
    """A feature that never has more than one value becomes a plain column, unless `as_lists`.

    The files are read twice, as Parquet needs every column before the first row.
    """
    arrow, blocks = pyarrow(), _Blocks(files)
    type = SequenceExample if files.has_sequences else Example
    found = profile(blocks, type, files.report, files.on_unknown, statistics=False)
    columns = _columns(found, as_lists)
    if found.records and not columns:
        raise EncodeError("the Examples have no features, and a table needs one", source=files.name)
    fields = [
        arrow.field(
            name, _type(arrow, c), metadata=parquet_notes.of_column(name, c.feature, c.blanks)
        )
        for name, c in columns.items()
    ]
    notes = parquet_notes.of_sequences(sorted(blocks.empty_parts)) if files.has_sequences else None
    schema = arrow.schema(fields, notes)
    options = _encodings(columns, blocks, found.records)
    with warnings.catch_warnings(action="ignore"):  # the first pass has said it all
        write_batches(
            open, schema, _batches(files, blocks, list(columns.values()), schema), options
        )


def copy_parquet(table: ParquetTable, cut: Cut, open: Open, progress: Progress) -> None:
    """Write a part of a table, or its files as one, with the types that its columns have."""
    arrow, is_kept = pyarrow(), FeatureChooser(cut)

    def chosen(batch: Any) -> Any:
        """A struct stays whole, unless only some of its fields are kept."""
        if not (cut.only or cut.drop):
            return batch
        pairs = []
        for field, array in zip(batch.schema, batch.columns, strict=True):
            parts = list(leaves(parquet_notes.feature_name(field, batch.schema), array))
            kept = [(arrow.field(name, part.type), part) for name, part in parts if is_kept[name]]
            pairs += [(field, array)] if len(kept) == len(parts) else kept
        notes = {k: note for k, note in (batch.schema.metadata or {}).items() if k != b"pandas"}
        own = arrow.schema([field for field, _ in pairs], notes)
        return arrow.RecordBatch.from_arrays([array for _, array in pairs], schema=own)

    def fitted(batch: Any) -> Any:
        if batch.schema.equals(schema):
            return batch
        own = dict(zip(batch.schema.names, batch.columns, strict=True))
        nulls = arrow.nulls(len(batch))
        arrays = [own.get(field.name, nulls).cast(field.type) for field in schema]
        return arrow.RecordBatch.from_arrays(arrays, schema=schema)

    schemas = [chosen(arrow.RecordBatch.from_pylist([], each)).schema for each in table.schemas()]
    is_kept.finish()
    try:
        schema = arrow.unify_schemas(schemas or [arrow.schema([])], promote_options="permissive")
        write_batches(open, schema, map(fitted, map(chosen, table.batches(progress, cut))), {})
    except (arrow.ArrowInvalid, arrow.ArrowTypeError, arrow.ArrowNotImplementedError) as cause:
        problem = f"its files do not make one table: {cause}"
        raise EncodeError(
            problem, source=table.given, advice="--drop leaves a column out"
        ) from None


def write_batches(open: Open, schema: Any, batches: Iterable[Any], options: dict[str, Any]) -> None:
    writer_of, table_of = pyarrow(".parquet").ParquetWriter, pyarrow().Table.from_batches
    with open() as file, writer_of(file, schema, write_page_checksum=True, **options) as writer:
        pending: list[Any] = []
        held = 0
        for batch in batches:
            pending.append(batch)
            held += batch.get_total_buffer_size()
            del batch
            if held >= _ROW_GROUP_BYTES or sum(map(len, pending)) >= _ROW_GROUP_ROWS:
                writer.write_table(table_of(pending, schema))
                pending, held = [], 0
        if pending:
            writer.write_table(table_of(pending, schema))


def _encodings(columns: dict[str, _Column], blocks: _Blocks, count: int) -> dict[str, Any]:
    if blocks.size <= count * _LONG_VALUE and blocks.largest <= _LARGE_RECORD:
        return {}
    # A dictionary or the extremes of images would cost several copies of them, and gain nothing.
    light = [name for name, c in columns.items() if c.dtype != "bytes" and not c.depth]
    # Plain integers take eight bytes, where a record may have spent one.
    packed = {
        name + ".list.element" * c.depth: "DELTA_BINARY_PACKED"
        for name, c in columns.items()
        if c.dtype == "int64" and c.depth and blocks.largest > _LARGE_RECORD
    }
    return {
        "compression": "none" if blocks.largest > _HUGE_RECORD else "snappy",
        "use_dictionary": light,
        "write_statistics": light,
        "write_batch_size": 1,
        "column_encoding": packed or None,
    }


def _columns(found: Profile, as_lists: bool) -> dict[str, _Column]:
    columns = {
        name: _column(name, feature, found.records, as_lists)
        for name, feature in found.features.items()
    }
    for feature, steps in found.feature_lists.items():
        name = feature
        while name in columns or (name != feature and name in found.feature_lists):
            name = parquet_notes.LIST_PREFIX + name
        columns[name] = _Column(feature, steps.dtype, 2, _of_no_blanks(steps, found.records))
    return columns


def _column(name: str, feature: FeatureProfile, records: int, as_lists: bool) -> _Column:
    """A plain column could not tell an empty list from a missing feature."""
    is_list = as_lists or feature.max_length > 1 or feature.typed_blanks > 0
    blanks = _of_no_blanks(feature, records) if is_list else None
    if feature.untyped_blanks and not feature.typed_blanks:
        if is_list:
            blanks = parquet_notes.EMPTY_IS_UNTYPED
        elif feature.records + feature.untyped_blanks == records:
            blanks = parquet_notes.NULL_IS_UNTYPED
    return _Column(name, feature.dtype, int(is_list), blanks)


def _of_no_blanks(feature: FeatureProfile, records: int) -> str | None:
    """An empty list is easier to use than a null, so it stands for a missing one where it can."""
    is_free = feature.records < records and not (feature.typed_blanks or feature.untyped_blanks)
    return parquet_notes.EMPTY_IS_MISSING if is_free else None


def _batches(
    files: ExampleFiles, blocks: _Blocks, columns: list[_Column], schema: Any
) -> Iterator[Any]:
    arrow = pyarrow()
    sequences, examples = (
        SequenceParser(None, None, files.report),
        ExampleParser(None, files.report),
    )
    sequences.on_unknown = examples.on_unknown = files.on_unknown
    features = sequences.context if files.has_sequences else examples.columns

    def arranged(result: Any) -> Any:
        blocks.drop_parsed()
        both: Sequences = result if files.has_sequences else (result, {})
        context, lists = both
        arrays = []
        for column, field in zip(columns, schema, strict=True):
            part, selection = (lists, sequences.lists) if column.depth == 2 else (context, features)
            # The parser still refers to its result, and writing makes copies enough.
            values, blanks = part.pop(column.feature, None), selection.latest_blanks
            rows = np.frombuffer(blanks.get(column.feature, b""), np.int64)
            kept = None if column.blanks == parquet_notes.EMPTY_IS_MISSING else rows
            arrays.append(_array(arrow, values, field.type, context.num_rows, kept))
        return arrow.RecordBatch.from_arrays(arrays, schema=schema)

    grouped = groups(blocks, min(_BATCH_ROWS, _BATCH_CELLS // max(len(columns), 1)), _BATCH_BYTES)
    # Unlike a generator, `map` lets go of each batch before it reads the next.
    return map(arranged, (sequences if files.has_sequences else examples).parse_all(grouped))


def _type(arrow: Any, column: _Column) -> Any:
    types = {"bytes": arrow.large_binary(), "float32": arrow.float32(), "int64": arrow.int64()}
    type = types.get(column.dtype or "", arrow.null())
    for _ in range(column.depth):
        type = arrow.large_list(type)
    return type


def _array(
    arrow: Any,
    column: Ragged[Any] | None,
    type: Any,
    rows: int,
    blanks: NDArray[np.int64] | None = None,
) -> Any:
    """Fit a column to the schema: a batch knows only the features, and the types, seen so far.

    With `blanks`, a list with nothing in it is null unless its row is among them.
    """
    if arrow.types.is_large_list(type):
        column = column or Ragged(np.empty(0), np.zeros(rows + 1, np.int64))
        values = column.values
        if isinstance(values, Ragged):
            items = _array(arrow, values, type.value_type, len(values))
        else:
            items = _flat(arrow, values) if len(values) else arrow.nulls(0, type.value_type)
        is_there = None
        if blanks is not None:
            marks = column.lengths > 0
            marks[blanks] = True
            is_there = arrow.py_buffer(np.packbits(marks, bitorder="little"))
        buffers = [is_there, arrow.py_buffer(column.offsets)]
        return arrow.Array.from_buffers(type, rows, buffers, children=[items])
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
