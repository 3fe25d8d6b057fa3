"""What the readers of Examples yield."""

from __future__ import annotations

import dataclasses
import itertools
import operator
import reprlib
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Generic, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.extras import require
from tfmsgs.io._display import html_table

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    V = TypeVar("V", bound="NDArray[Any] | Ragged[Any]", default=NDArray[Any])
else:
    from typing import TypeVar

    V = TypeVar("V")

Column: TypeAlias = "NDArray[Any] | Ragged[Any]"

_MAX_ARRAY_TEXT = 500
_MAX_BATCH_TEXT = 1500


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Ragged(Generic[V]):
    """Rows of any length, kept end to end. `ragged[i]` is `values[offsets[i] : offsets[i + 1]]`.

    A slice of a `Ragged` is a `Ragged`, which shares the values unless the slice has a step.

    Attributes:
        values: All values, as float32, int64, or `bytes` objects; or, where the rows hold rows,
            another `Ragged`. If no record so far has given the feature a type, this is an empty
            bool array, which joins any other unchanged.
        offsets: int64, with one entry more than there are rows.
    """

    __module__ = "tfmsgs.io"

    values: V
    offsets: NDArray[np.int64]

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of values in each row."""
        return np.subtract(self.offsets[1:], self.offsets[:-1])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, row: SupportsIndex) -> V: ...
    @overload
    def __getitem__(self, row: slice) -> Ragged[V]: ...
    def __getitem__(self, row: SupportsIndex | slice) -> object:
        rows = range(len(self))[row]
        if isinstance(rows, int):
            return self.values[self.offsets[rows] : self.offsets[rows + 1]]
        if rows.step != 1:
            return _take(self, np.arange(rows.start, rows.stop, rows.step))
        offsets = self.offsets[rows.start : rows.start + len(rows) + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def __iter__(self) -> Iterator[V]:
        values: Any = self.values
        return (values[start:end] for start, end in itertools.pairwise(self.offsets.tolist()))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Ragged):
            return NotImplemented
        if not np.array_equal(self.offsets, other.offsets):
            return False
        ours, theirs = self.values, other.values
        if isinstance(ours, Ragged) or isinstance(theirs, Ragged):
            return type(ours) is type(theirs) and bool(ours == theirs)
        return np.array_equal(ours, theirs, equal_nan=ours.dtype.kind == theirs.dtype.kind == "f")

    def __repr__(self) -> str:
        return f"Ragged(values={_short(self.values)}, offsets={_short(self.offsets)})"

    def tolist(self) -> list[list[Any]]:
        """Return the rows as Python lists."""
        return [row.tolist() for row in self]

    def to_dense(
        self, fill: float | bytes = 0, length: int | Sequence[int | None] | None = None
    ) -> NDArray[Any]:
        """Return the rows as one array, each padded at its end or cut to the same length.

        Args:
            fill: What pads a short row. For bytes, 0 stands for `b""`.
            length: By default, that of the longest row. A `Ragged` of `Ragged` also takes one
                for each level, as in `(steps, None)`.
        """
        width, *inner = length if isinstance(length, Sequence) else [length]
        rows = self[:]
        lengths = rows.lengths
        width = int(lengths.max(initial=0)) if width is None else operator.index(width)
        if width < 0 or (inner and not isinstance(rows.values, Ragged)):
            raise ValueError(f"length is 0 or more, and one for each level, not {length}")
        values: Any = rows.values
        if (lengths > width).any():
            lengths = np.minimum(lengths, width)
            values = _take(values, _runs(rows.offsets[:-1], lengths))
        if isinstance(values, Ragged):
            values = values.to_dense(fill, inner or None)
        dense = _filled((len(rows), width, *values.shape[1:]), fill, values)
        dense[np.arange(width) < lengths[:, None]] = values
        return dense


def _runs(starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return `range(start, start + length)` of each pair, end to end."""
    shifts: NDArray[np.int64] = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return shifts + np.arange(len(shifts), dtype=np.int64)


def _take(column: Column, rows: NDArray[np.int64]) -> Column:
    if not isinstance(column, Ragged):
        return column[rows]
    lengths = column.lengths[rows]
    values = _take(column.values, _runs(column.offsets[rows], lengths))
    return Ragged(values, np.concatenate([[0], lengths.cumsum()]))


def _filled(shape: tuple[int, ...], fill: float | bytes, values: NDArray[Any]) -> NDArray[Any]:
    dtype = values.dtype
    if is_untyped(values):
        dtype = np.dtype(
            "O" if isinstance(fill, bytes) else "f" if isinstance(fill, float) else "i8"
        )
    if dtype.kind == "O":
        fill = fill.encode() if isinstance(fill, str) else b"" if fill == 0 else fill
    elif isinstance(fill, str | bytes) or (dtype.kind != "f" and not float(fill).is_integer()):
        raise ValueError(f"the fill {fill!r} does not fit {dtype}")
    dense = np.empty(shape, dtype)
    dense.fill(fill)  # np.full would drop the NULs at the end of bytes
    return dense


def is_untyped(values: NDArray[Any]) -> bool:
    return values.dtype == bool and not len(values)


def dtype_name(values: NDArray[Any]) -> str | None:
    return None if is_untyped(values) else values.dtype.name.replace("object", "bytes")


def _short(column: object) -> str:
    """Return a `repr` that stays short, however long the rows or the bytes in them."""
    with np.printoptions(threshold=24, edgeitems=3, formatter={"object": reprlib.repr}):
        text = repr(column)
    most = _MAX_ARRAY_TEXT * (2 if isinstance(column, Ragged) else 1)
    return text if len(text) <= most else f"{text[:most]}...)"


class Batch(dict[str, Any]):
    """Some Examples by column: a dict from feature name to a `Ragged`, or an array if `Dense`.

    Attributes:
        num_rows: The number of Examples.
    """

    __module__ = "tfmsgs.io"

    num_rows: int = 0

    def to_arrow(self) -> Any:
        """Return a `pyarrow.Table` that shares this batch's numbers. Needs the extra `arrow`.

        A `Ragged` becomes a large list, and each dimension of a `Dense` a fixed-size list.
        """
        arrow = require("pyarrow", extra="arrow", purpose="Converting to Arrow")
        return arrow.table({name: _to_arrow(arrow, column) for name, column in self.items()})

    def __repr__(self) -> str:
        parts: list[str] = []
        for name, column in self.items():
            if sum(map(len, parts)) > _MAX_BATCH_TEXT:
                parts.append(f"... and {len(self) - len(parts):,} more")
                break
            parts.append(f"{repr(name)[:200]}: {_short(column)}")
        return f"{{{', '.join(parts)}}}"

    def _repr_html_(self) -> str:
        rows = ((name, *_described(column)) for name, column in self.items())
        header = ["feature", "dtype", "shape", "first row"]
        return html_table(f"Batch of {self.num_rows:,} rows", header, rows, len(self))


def _described(column: object) -> tuple[str, str, str]:
    if not isinstance(column, Ragged | np.ndarray):  # a loader may have made it a tensor
        return type(column).__name__, "", _short(column)
    values, shape = column, [str(len(column))]
    while isinstance(values, Ragged):
        values = values.values
        shape.append("ragged")
    dtype = dtype_name(values) or ""
    first = reprlib.repr(column[:1].tolist()[0]) if len(column) else ""
    return dtype, f"({', '.join([*shape, *map(str, values.shape[1:])])})", first


def _to_arrow(arrow: ModuleType, column: Column) -> object:
    if isinstance(column, Ragged):
        untyped = isinstance(column.values, np.ndarray) and is_untyped(column.values)
        values = arrow.nulls(0) if untyped else _to_arrow(arrow, column.values)
        return arrow.LargeListArray.from_arrays(column.offsets, values)
    array = arrow.array(column.ravel(), arrow.large_binary() if column.dtype == object else None)
    for size in reversed(column.shape[1:]):
        array = arrow.FixedSizeListArray.from_arrays(array, size)
    return array
