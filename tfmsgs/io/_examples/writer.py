"""Tables to files of Examples."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tfmsgs import Message
from tfmsgs._runtime.errors import EncodeError, located
from tfmsgs._runtime.extras import require
from tfmsgs._runtime.lazy import public
from tfmsgs.io._examples.batch import Batch
from tfmsgs.io._examples.columns import Kind
from tfmsgs.io._examples.encoding import Column, encoded
from tfmsgs.io._examples.values import is_beyond_arrow, nans_as_nulls, values_of
from tfmsgs.io._files.locations import Location
from tfmsgs.io._files.progress import OnProgress, Progress
from tfmsgs.io._records.shards import Run, shard_paths, write_shards

_ARROW_BYTES = 2**24


class _Table(NamedTuple):
    columns: list[tuple[object, object]]
    rows: int | None
    """None where only the columns can tell."""


@public("tfmsgs.io")
def write_examples(
    path: Location, data: object, *, shards: int = 1, progress: OnProgress | None = None
) -> list[str]:
    """Write each row of a table as an Example, and return the paths of the files.

    No file appears, or is replaced, until all are written. They replace whatever was written to
    `path` with another number of shards. Missing folders are created.

    Args:
        path: A path or URL. Its suffix chooses the compression, as for `RecordWriter`.
        data: A mapping from names to columns; a pandas, Polars or Arrow table; a `Batch`; or an
            iterable of these. Integers and bools become int64, floats float32, and text UTF-8.
            A row of a list column, or of an array with more dimensions, has several values.
            A null leaves the feature out. A pandas index is a column too, unless it is of unnamed
            integers.
        shards: If more than 1, the rows are cut, in order and evenly, into `path-00000-of-00008`
            and so on.
        progress: Is called with the bytes encoded so far. The bytes in all are 0 until the end.

    Raises:
        EncodeError: A column cannot be a feature, or has a whole number, such as a time or an id,
            that float32 would change. The error names it.
    """
    paths = shard_paths(path, shards)
    counter = Progress(progress)

    def counted(runs: Iterator[Run]) -> Iterator[Run]:
        for run in runs:
            counter.advance(len(run.data))
            yield run

    write_shards(path, paths, counted(example_runs(data)), _known_rows(data))
    counter.total = counter.done
    counter.advance(0)
    return paths


def example_runs(data: object, source: str | None = None) -> Iterator[Run]:
    """Yield the rows of any `data` of `write_examples` as framed Examples. Errors name `source`."""
    kinds: dict[bytes, int] = {}
    done = 0
    for table in _tables(data):
        columns: dict[bytes, Column] = {}
        rows = table.rows
        for name, given in table.columns:
            with located(source, f"column {name!r}"):
                key, values = _key(name, columns), values_of(given)
                is_text = kinds.get(key) == Kind.bytes_list
                column = Column(key, *(nans_as_nulls(values) if is_text else values))
                rows = len(column.present) if rows is None else rows
                _check(column, rows, kinds)
            columns[column.key] = column
        yield from encoded(tuple(columns.values()), rows or 0, done)
        done += rows or 0


def _key(name: object, taken: Mapping[bytes, Column]) -> bytes:
    if not isinstance(name, str):
        raise EncodeError(f"has a name of type {type(name).__name__}", advice="name it with a str")
    try:
        key = name.encode()
    except UnicodeEncodeError:
        raise EncodeError("has a name with a lone surrogate, which UTF-8 lacks") from None
    if key in taken:
        raise EncodeError("occurs twice")
    return key


def _check(column: Column, rows: int, kinds: dict[bytes, int]) -> None:
    if len(column.present) != rows:
        raise EncodeError(f"has {len(column.present)} rows, but the others have {rows}")
    if len(column.values) and (before := kinds.setdefault(column.key, column.kind)) != column.kind:
        problem = (
            f"is a {Kind(column.kind).name}, but was a {Kind(before).name} in an earlier table"
        )
        raise EncodeError(problem, advice="give it one type in all")


def _is_pandas(data: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def _index_columns(frame: Any) -> Iterator[tuple[object, object]]:
    """Yield the levels of a pandas index, but not the mere numbers of rows, or a column's copy."""
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and (values.dtype.kind in "iu" or not len(values)):
            continue
        if name is None:
            name = "index" if frame.index.nlevels == 1 else f"level_{level}"
        if name not in frame.columns or not values.equals(sys.modules["pandas"].Index(frame[name])):
            yield name, values


def _is_arrow(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype")  # as a Series has


def _known_rows(data: Any) -> int | None:
    if isinstance(data, Mapping):
        data = next(iter(data.values()), None)
    elif not (_is_pandas(data) or _is_arrow(data)):
        return None
    # Whatever is no column will be refused by name.
    is_sized = hasattr(data, "__len__") and getattr(data, "ndim", 1) > 0
    return len(data) or None if is_sized else None


def _tables(data: Any, *, is_part: bool = False) -> Iterator[_Table]:
    if isinstance(data, Mapping):
        yield _Table(
            list(data.items()), data.num_rows if isinstance(data, Batch) and not data else None
        )
    elif _is_pandas(data):
        yield _Table([*_index_columns(data), *data.items()], len(data))
    elif hasattr(data, "get_columns") and any(map(is_beyond_arrow, data.get_columns())):
        yield _Table([(column.name, column) for column in data.get_columns()], len(data))
    elif _is_arrow(data):
        arrow = require("pyarrow", extra="arrow", purpose="Writing an Arrow or Polars table")
        for batch in arrow.RecordBatchReader.from_stream(data):
            step = max(len(batch) * _ARROW_BYTES // max(batch.nbytes, 1), 1)
            for start in range(0, len(batch), step):  # strings are copied, so a few at a time
                part = batch.slice(start, step)
                yield _Table(list(zip(part.schema.names, part.columns, strict=True)), len(part))
    elif isinstance(data, Iterable) and not (is_part or isinstance(data, str | bytes)):
        for part in data:
            yield from _tables(part, is_part=True)
    else:
        advice = "; RecordWriter writes messages" * isinstance(data, Message | bytes)
        raise TypeError(
            "data is a mapping of columns, a table, a Batch or an iterable of them, "
            f"not {type(data).__name__}{advice}"
        )
