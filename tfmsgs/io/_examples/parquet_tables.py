"""Parquet files as one table, in Arrow batches of bounded size."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from tfmsgs._runtime.extras import require
from tfmsgs.io._examples.cuts import WHOLE, Cut, RowChooser
from tfmsgs.io._files import lfs, locations
from tfmsgs.io._files.content import HEAD_SIZE, Content
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._records.damage import RecordError, Report

_BATCH_ROWS = 4096
_BATCH_BYTES = 2**23
# Past this size, a row group may hide enough large rows in a row to break the bound on memory.
_LARGE_GROUP = 2**25
_CAUTIOUS_ROWS = 32
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_UNNAMED_INDEX = re.compile(r"__index_level_(\d+)__")


def pyarrow(module: str = "") -> Any:
    return require(f"pyarrow{module}", extra="arrow", purpose="Parquet")


class ParquetTable(NamedTuple):
    given: str
    """The file, folder or glob that the user named."""
    contents: list[Content]
    report: Report | None = None

    def schemas(self) -> Iterator[Any]:
        """Yield that of each file. Damage is left for `batches` to tell."""
        for content, keys in zip(self.contents, self._partitions(), strict=True):
            with contextlib.suppress(RecordError), _opened(content) as (file, _):
                empty = pyarrow().RecordBatch.from_pylist([], file.schema_arrow)
                yield _completed(empty, keys, _row_numbers(file), 0).schema

    def batches(
        self,
        progress: Progress,
        cut: Cut = WHOLE,
        columns: set[str] | None = None,
    ) -> Iterator[Any]:
        """Yield the rows that `cut` keeps. Columns that are not among `columns` may be absent."""
        progress.total += sum(content.size for content in self.contents)
        chooser = RowChooser(cut)
        for content, keys in zip(self.contents, self._partitions(), strict=True):
            try:
                for batch in () if chooser.is_done else _batches(content, keys, columns, progress):
                    if rows := chooser.among(len(batch)):
                        is_all = isinstance(rows, range)
                        yield batch.slice(0, len(rows)) if is_all else batch.take(rows)
                    if chooser.is_done:
                        return
            except RecordError as error:
                if self.report is None:
                    raise
                self.report(error)

    def _partitions(self) -> list[dict[str, Any]]:
        """Spark and pandas keep a column that they partition by only in folders such as `label=3`.

        As in pyarrow, it is of integers if all its values are, and else of text.
        """
        spelt = locations.absolute_parts(self.given)
        found = []
        for content in self.contents:
            folders = enumerate(locations.absolute_parts(content.name)[:-1])
            own = (part for at, part in folders if [part] != spelt[at : at + 1])
            pairs = (part.partition("=") for part in own if "=" in part[1:])
            found.append({unquote(key): unquote(value) for key, _, value in pairs})
        arrow, typed = pyarrow(), [dict[str, Any]() for _ in found]
        for key in dict.fromkeys(key for keys in found for key in keys):
            texts = [keys.get(key, _NULL_PARTITION) for keys in found]
            values = [None if text == _NULL_PARTITION else text for text in texts]
            column = arrow.array(values, arrow.string())
            with contextlib.suppress(arrow.ArrowInvalid):
                column = column.cast(arrow.int64())
            for keys, value in zip(typed, column, strict=True):
                keys[key] = value
        return typed


@contextlib.contextmanager
def _opened(content: Content) -> Iterator[tuple[Any, Any]]:
    """Yield a `ParquetFile`, and the stream under it."""
    with content.open() as stream:
        try:
            options = {"pre_buffer": False, "page_checksum_verification": True}
            yield pyarrow(".parquet").ParquetFile(stream, buffer_size=2**20, **options), stream
        except (pyarrow().ArrowException, OSError) as cause:
            if isinstance(cause, MemoryError) or getattr(cause, "errno", None):
                raise
            problem, advice = f"cannot be read as Parquet: {' '.join(str(cause).split())}", None
            if lfs.is_pointer(content.read(HEAD_SIZE)):
                problem, advice = lfs.PROBLEM, lfs.ADVICE
            raise RecordError(content.name, None, None, problem)._with(advice=advice) from None


def _batches(
    content: Content, keys: dict[str, Any], wanted: set[str] | None, progress: Progress
) -> Iterator[Any]:
    with _opened(content) as (file, stream):
        names, numbers = file.schema_arrow.names, _row_numbers(file)
        columns = None
        if wanted is not None and not any("." in name for name in names):  # which means nesting
            columns = [name for name in names if name in wanted or _UNNAMED_INDEX.fullmatch(name)]
        rows = done = 0
        for group in range(file.num_row_groups):
            for batch in _joined(_pieces(file, stream, group, columns or None)):
                yield _completed(batch, keys, numbers, rows)
                rows += len(batch)
                progress.advance(step := content.size * rows // file.metadata.num_rows - done)
                done += step


def _row_numbers(file: Any) -> dict[str, range]:
    """pandas keeps an index of evenly spaced integers only in its notes."""
    with contextlib.suppress(ValueError, TypeError, KeyError):
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
        named = (index for index in indexes if isinstance(index, dict) and index["name"])
        ranges = {str(i["name"]): range(i["start"], i["stop"], i["step"]) for i in named}
        return {name: own for name, own in ranges.items() if len(own) == file.metadata.num_rows}
    return {}


def _completed(batch: Any, keys: dict[str, Any], numbers: dict[str, range], first: int) -> Any:
    """Add the columns that a file keeps elsewhere, and treat an index as `write_examples` does."""
    arrow, names = pyarrow(), batch.schema.names
    levels = list(filter(None, map(_UNNAMED_INDEX.fullmatch, names)))
    if not (keys or numbers or levels):
        return batch
    pairs = []
    for field, column in zip(batch.schema, batch.columns, strict=True):
        if level := _UNNAMED_INDEX.fullmatch(field.name):
            name = "index" if len(levels) == 1 else f"level_{level[1]}"
            if arrow.types.is_integer(field.type):
                continue
            field = field if name in names else field.with_name(name)
        pairs.append((field, column))
    added = {key: arrow.repeat(value, len(batch)) for key, value in keys.items()}
    for name, every in numbers.items():
        own = every[first : first + len(batch)]
        added[name] = arrow.array(np.arange(own.start, own.stop, own.step, np.int64))
    pairs += [
        (arrow.field(n, column.type), column) for n, column in added.items() if n not in names
    ]
    notes = {key: note for key, note in (batch.schema.metadata or {}).items() if key != b"pandas"}
    schema = arrow.schema([field for field, _ in pairs], notes)
    return arrow.RecordBatch.from_arrays([column for _, column in pairs], schema=schema)


def _pieces(file: Any, stream: Any, group: int, columns: list[str] | None) -> Iterator[Any]:
    """Yield a row group in pieces that stay small, however unevenly its bytes are spread."""
    facts = file.metadata.row_group(group)
    if not facts.num_rows:
        return
    left, rows_left = _varying_bytes(file, facts), facts.num_rows
    is_large = left > _LARGE_GROUP
    most = _CAUTIOUS_ROWS if is_large else _BATCH_ROWS
    most = min(most, _BATCH_BYTES // (_longest_entry(file, stream, group) + 1) + 1)
    for piece in file.iter_batches(1, [group], columns, use_threads=False):
        yield piece
        size = piece.get_total_buffer_size() + 1
        left, rows_left = left - size, rows_left - len(piece)
        # Rows like these would leave most bytes unexplained, so far larger ones lie ahead.
        is_skewed = left > max(_LARGE_GROUP, 4 * size * rows_left // len(piece)) and not columns
        fitting = 4 if is_skewed else len(piece) * _BATCH_BYTES // size + 1
        file.reader.set_batch_size(min(most, fitting, 4 * len(piece)))


def _varying_bytes(file: Any, facts: Any) -> int:
    """Return about how many bytes a row group has in strings and in lists."""
    total = 0
    for at in range(facts.num_columns):
        chunk = facts.column(at)
        if chunk.physical_type == "BYTE_ARRAY":
            total += chunk.total_uncompressed_size
        if file.schema.column(at).max_repetition_level:
            total += 8 * chunk.num_values
    return total


def _longest_entry(file: Any, stream: Any, group: int) -> int:
    """A dictionary stores a string once, however many rows have it. The first row brings it all."""
    facts, arrow = file.metadata.row_group(group), pyarrow()
    chunks = map(facts.column, range(facts.num_columns))
    paths = [
        chunk.path_in_schema
        for chunk in chunks
        if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
        if _BATCH_BYTES // _BATCH_ROWS < chunk.total_uncompressed_size <= _LARGE_GROUP
    ]
    if not paths:
        return 0
    again = pyarrow(".parquet").ParquetFile(
        stream, metadata=file.metadata, read_dictionary=paths, buffer_size=2**16, pre_buffer=False
    )
    arrays = next(again.iter_batches(1, [group], paths, use_threads=False)).columns
    longest = 0
    while arrays:
        if arrow.types.is_dictionary((array := arrays.pop()).type):
            sizes = pyarrow(".compute").binary_length(array.dictionary)
            longest = max(longest, pyarrow(".compute").max(sizes).as_py() or 0)
        elif arrow.types.is_struct(array.type):
            arrays += array.flatten()
        elif hasattr(array, "values"):
            arrays.append(array.values)
    return longest


def _joined(pieces: Iterator[Any]) -> Iterator[Any]:
    held: list[Any] = []
    rows = size = 0
    for piece in pieces:
        own = piece.get_total_buffer_size()
        if held and (rows + len(piece) > _BATCH_ROWS or size + own > _BATCH_BYTES):
            yield _emptied(held)
            rows = size = 0
        held.append(piece)
        rows, size = rows + len(piece), size + own
        del piece
        if size > _BATCH_BYTES:  # or two large rows would be held at once
            yield _emptied(held)
            rows = size = 0
    if held:
        yield _emptied(held)


def _emptied(held: list[Any]) -> Any:
    if len(held) == 1:
        return held.pop()
    (batch,) = pyarrow().Table.from_batches(held).combine_chunks().to_batches()
    held.clear()
    return batch
