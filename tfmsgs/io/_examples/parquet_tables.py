"""Parquet files as one table, in Arrow batches of bounded size."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from tfmsgs.io._examples.cuts import WHOLE, Cut, RowChooser
from tfmsgs.io._examples.parquet_groups import READING, can_be_chosen, group_batches, pyarrow
from tfmsgs.io._files import lfs, locations
from tfmsgs.io._files.content import HEAD_SIZE, Content
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._records.damage import RecordError, Report

SAFE_ROWS = b"tfmsgs.safe_rows"
"""In a file's metadata, a number of rows of which any run makes a small batch."""

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_UNNAMED_INDEX = re.compile(r"__index_level_(\d+)__")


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
            yield pyarrow(".parquet").ParquetFile(stream, **READING), stream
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
        if wanted is not None and can_be_chosen(names):
            columns = [name for name in names if name in wanted or _UNNAMED_INDEX.fullmatch(name)]
        note = (file.metadata.metadata or {}).get(SAFE_ROWS, b"")
        safe_rows = int(note) if re.fullmatch(rb"\d{1,9}", note) else 0
        rows = done = 0
        for group in range(file.num_row_groups):
            for batch in group_batches(file, stream, group, columns or None, safe_rows):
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
        added[name] = arrow.array(np.arange(own.start, own.stop, own.step, dtype=np.int64))
    pairs += [
        (arrow.field(n, column.type), column) for n, column in added.items() if n not in names
    ]
    notes = {key: note for key, note in (batch.schema.metadata or {}).items() if key != b"pandas"}
    schema = arrow.schema([field for field, _ in pairs], notes)
    return arrow.RecordBatch.from_arrays([column for _, column in pairs], schema=schema)
