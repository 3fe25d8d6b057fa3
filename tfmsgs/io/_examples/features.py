"""What a caller of `read_examples` may declare about features."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import operator
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tfmsgs.io._examples.batch import Ragged
from tfmsgs.io._examples.columns import DTYPES, Kind, RowError


@dataclasses.dataclass(frozen=True, init=False)
class Dense:
    """A feature with the same number of values in every record, to be read as a plain array.

    Args:
        dtype: `bytes`, float32, float64, bool or any integer type. An integer that does not
            fit is an error.
        shape: Of one row. The default is a single value.
        default: The row of a record in which the feature is missing or empty: one value for
            every place, or an array. Without it, such a record is an error.
    """

    __module__ = "tfmsgs.io"

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    default: Any

    def __init__(
        self, dtype: DTypeLike, shape: int | Sequence[int] = (), default: Any = None
    ) -> None:
        sizes = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
        if any(size < 1 for size in sizes):
            raise ValueError(f"a Dense shape has sizes of 1 or more, not {sizes}")
        checked = _checked_dtype(dtype)
        row = None if default is None else _checked_default(default, checked, sizes)
        vars(self).update(dtype=checked, shape=sizes, default=row)

    def __repr__(self) -> str:
        return (
            f"Dense(dtype={self.dtype!r}, shape={self.shape}, default={reprlib.repr(self.default)})"
        )


Features: TypeAlias = Mapping[str, Dense | DTypeLike | None] | Iterable[str]


def declarations(features: Features) -> tuple[dict[str, Kind], dict[str, Dense]]:
    """Return the kind of every feature that is asked for, and the dense ones."""
    if isinstance(features, str):
        features = [features]
    specs = features if isinstance(features, Mapping) else dict.fromkeys(features)
    kinds = {}
    for name, spec in specs.items():
        if not isinstance(name, str):
            raise TypeError(f"a feature's name is a str, not {name!r}")
        if spec is None or spec is Ragged:
            kinds[name] = Kind.none
        elif isinstance(spec, Dense):
            kinds[name] = _kind_of(spec.dtype)
        elif (dtype := _checked_dtype(spec)) in DTYPES[1:]:
            kinds[name] = _kind_of(dtype)
        else:
            raise TypeError(f"ragged feature {name!r} can be float32, int64 or bytes, not {dtype}")
    return kinds, {name: spec for name, spec in specs.items() if isinstance(spec, Dense)}


def to_dense(name: str, column: Ragged, dense: Dense) -> NDArray[Any]:
    lengths, size = column.lengths, math.prod(dense.shape)
    full = lengths == size
    wrong = ~full if dense.default is None else ~full & (lengths != 0)
    if wrong.any():
        row = int(wrong.argmax())
        if not lengths[row]:
            raise RowError(row, f"has no value for {name!r}, which is Dense with no default")
        raise RowError(
            row, f"has {lengths[row]} values for {name!r}, whose shape {dense.shape} takes {size}"
        )
    values = column.values.astype(dense.dtype, copy=False)
    if values is not column.values and dense.dtype.kind != "f":
        changed = np.flatnonzero(values != column.values)
        if len(changed):
            row, value = int(np.flatnonzero(full)[changed[0] // size]), column.values[changed[0]]
            raise RowError(row, f"has {value} for {name!r}, which does not fit {dense.dtype}")
    values = values.reshape(-1, *dense.shape)
    if full.all():
        return values
    array = np.empty((len(column), *dense.shape), dense.dtype)
    array[full] = values
    array[~full] = np.array(dense.default, dense.dtype)
    return array


def _checked_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    result = np.dtype(dtype)
    any_class = isinstance(dtype, type) and dtype not in (object, np.object_)  # numpy takes all
    if result == np.dtype(bytes) or (result.kind == "O" and not any_class):
        return np.dtype(object)  # numpy's own bytes type drops trailing NULs
    if dtype is None or not (result.kind in "biu" or result in (np.float32, np.float64)):
        raise TypeError(f"a feature is bytes, float32, float64, bool or integers, not {dtype!r}")
    return result


def _kind_of(dtype: np.dtype[Any]) -> Kind:
    return {"O": Kind.bytes_list, "f": Kind.float_list}.get(dtype.kind, Kind.int64_list)


def _checked_default(default: Any, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
    """Return a default as plain Python values, which compare and pickle simply."""
    given = np.array(default, object)
    if given.shape not in ((), shape):
        raise ValueError(f"a default is one value or has the shape {shape}, not {given.shape}")
    if any(isinstance(item, str | bytes) != (dtype.kind == "O") for item in given.flat):
        raise TypeError(f"the default {default!r} is of another type than the feature")
    if dtype.kind == "O":
        items = [item.encode() if isinstance(item, str) else item for item in given.flat]
        return np.array(items, object).reshape(given.shape).tolist()
    with contextlib.suppress(OverflowError):
        row = given.astype(dtype).tolist()
        if dtype.kind == "f" or row == given.tolist():
            return row
    raise ValueError(f"the default {default!r} does not fit {dtype}")
