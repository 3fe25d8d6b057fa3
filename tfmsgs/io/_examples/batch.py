"""What `read_examples` yields."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.extras import require


@dataclasses.dataclass(frozen=True, eq=False)
class Ragged:
    """Rows of any length, kept end to end. `ragged[i]` is `values[offsets[i] : offsets[i + 1]]`.

    Attributes:
        values: All values, as float32, int64, or `bytes` objects. If no record so far has given
            the feature a type, this is an empty bool array, which joins any other unchanged.
        offsets: int64, with one entry more than there are rows.
    """

    __module__ = "tfmsgs.io"

    values: NDArray[Any]
    offsets: NDArray[np.int64]

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of values in each row."""
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> NDArray[Any]:
        row = range(len(self))[row]
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self.values[start:end] for start, end in itertools.pairwise(self.offsets.tolist()))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Ragged):
            return NotImplemented
        floats = self.values.dtype.kind == other.values.dtype.kind == "f"
        same_rows = np.array_equal(self.offsets, other.offsets)
        return same_rows and np.array_equal(self.values, other.values, equal_nan=floats)

    def tolist(self) -> list[list[Any]]:
        """Return the rows as Python lists."""
        return [row.tolist() for row in self]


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


def _to_arrow(arrow: Any, column: Ragged | NDArray[Any]) -> Any:
    if isinstance(column, Ragged):
        untyped = column.values.dtype == bool and not len(column.values)
        values = arrow.nulls(0) if untyped else _to_arrow(arrow, column.values)
        return arrow.LargeListArray.from_arrays(column.offsets, values)
    array = arrow.array(column.ravel(), arrow.large_binary() if column.dtype == object else None)
    for size in reversed(column.shape[1:]):
        array = arrow.FixedSizeListArray.from_arrays(array, size)
    return array
