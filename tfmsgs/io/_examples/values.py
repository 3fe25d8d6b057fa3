"""One column of numpy, pandas, Arrow or plain Python values, as the values of a feature."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import EncodeError
from tfmsgs.ext.features import (
    CASTS,
    EXACT_IN_FLOAT32,
    EXACT_IN_FLOAT64,
    changed_whole_number,
    would_change,
)
from tfmsgs.io._examples.batch import Ragged, is_untyped
from tfmsgs.io._examples.columns import Kind

_STRINGS = (str, bytes, bytearray, memoryview)
_INTEGERS = (int, np.integer, np.bool_)
_FLOATS = (float, np.floating)
_LISTS = (list, tuple, range, np.ndarray)
_WHAT_FITS = "a feature holds integers, floats, bytes or text, or a list of one of these"


class Values(NamedTuple):
    """An `encoding.Column` without its name."""

    kind: int
    values: NDArray[Any] | list[bytes]
    offsets: NDArray[np.int64]
    present: NDArray[np.bool_]


class RoundingError(EncodeError):
    """A number that float32 would change by more than its writer can have meant."""


def values_of(column: Any) -> Values:
    """Return a column's values, or raise an `EncodeError` for the caller to put its name to."""
    arrow, pandas = sys.modules.get("pyarrow"), sys.modules.get("pandas")
    if isinstance(column, Values):
        return column
    if isinstance(column, Ragged):
        return _from_ragged(column)
    if pandas and isinstance(column, pandas.Series | pandas.Index):
        column = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    if pandas and isinstance(column, pandas.Categorical):
        names = [*column.categories.tolist(), None]  # a null has the code -1
        return _from_cells([names[code] for code in column.codes.tolist()])
    if pandas and isinstance(column, pandas.api.extensions.ExtensionArray):
        if not (arrow and hasattr(column, "__arrow_array__")):
            return _from_cells(column.to_numpy(object, na_value=None).tolist())
        column = arrow.array(column)
    if is_beyond_arrow(column):
        return _from_cells(column.to_list())
    if hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__"):
        return _from_arrow(column)
    if hasattr(column, "__array__") and np.ndim(column):
        return _from_array(np.asanyarray(column))
    if isinstance(column, Sequence) and not isinstance(column, _STRINGS):
        return _from_cells(list(column))
    what = "a dict" if isinstance(column, Mapping) else f"one {type(column).__name__}"
    raise EncodeError(
        f"is {what}", advice="a column is a list or an array, with an entry for each row"
    )


def is_beyond_arrow(column: Any) -> bool:
    """Polars hands Arrow the addresses of Python objects, and 128-bit integers that it refuses."""
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(column, polars.Series):
        return False
    dtype = column.dtype
    while hasattr(dtype, "inner"):
        dtype = dtype.inner
    return str(dtype) in ("Object", "Int128", "UInt128")


def nans_as_nulls(column: Values) -> Values:
    """pandas gives a part of a table in which every string is missing as floats."""
    if column.kind == Kind.float_list and np.isnan(column.values).all():
        nothing = np.zeros_like(column.present)
        return _rows((Kind.none, []), nothing, nothing) if len(column.values) else column
    return column


def _unfit(what: object) -> EncodeError:
    return EncodeError(f"holds {what}, so it cannot be a feature", advice=_WHAT_FITS)


def _rows(kind_and_values: tuple[int, Any], lengths: Any, present: Any = None) -> Values:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    present = (
        np.ones(len(lengths), bool) if present is None else np.ascontiguousarray(present, bool)
    )
    return Values(*kind_and_values, offsets, present)


def _from_ragged(column: Ragged[Any]) -> Values:
    rows = column[:]
    if isinstance(rows.values, Ragged):
        raise _unfit("lists of lists")
    width = int(np.prod(rows.values.shape[1:]))
    values = (Kind.none, []) if is_untyped(rows.values) else _flat(rows.values)
    return _rows(values, rows.lengths * width)


def _from_array(array: NDArray[Any]) -> Values:
    if array.ndim == 1 and array.dtype.kind in "OT":
        return _from_cells(array.tolist())
    width = int(np.prod(array.shape[1:]))
    if not np.ma.is_masked(array):
        return _rows(_flat(np.asarray(array)), np.full(len(array), width))
    masked = np.ma.getmaskarray(array).reshape(len(array), width)
    present = ~masked.any(axis=1)
    if not masked[~present].all():
        raise _unfit("a null inside a list")
    return _rows(_flat(np.asarray(array)[present]), present * width, present)


def _from_cells(cells: list[Any]) -> Values:
    """Each cell is a null, a value or a list of values."""
    pandas = sys.modules.get("pandas")
    nulls = {type(None), *([type(pandas.NA), type(pandas.NaT)] if pandas else [])}
    types = set(map(type, cells))
    if any(issubclass(each, np.ma.MaskedArray) for each in types):
        return _from_cells(list(map(_unmasked, cells)))
    has_lists = any(issubclass(each, _LISTS) or _is_tensor(each) for each in types)
    # pandas writes a missing string or list as NaN.
    nan_is_null = has_lists or any(issubclass(each, _STRINGS) for each in types)
    present = np.ones(len(cells), bool)
    if types & nulls or (nan_is_null and any(issubclass(each, _FLOATS) for each in types)):
        present[:] = [
            type(cell) not in nulls
            and not (nan_is_null and isinstance(cell, _FLOATS) and cell != cell)
            for cell in cells
        ]
        cells = list(itertools.compress(cells, present.tolist()))
    lengths = present.astype(np.int64)
    if not has_lists:
        return _rows(_from_items(cells), lengths, present)
    rows = [
        np.asarray(cell).ravel()
        if isinstance(cell, np.ndarray) or _is_tensor(type(cell))
        else cell
        if isinstance(cell, _LISTS)
        else [cell]
        for cell in cells
    ]
    lengths[present] = list(map(len, rows))
    if len(dtypes := {getattr(row, "dtype", None) for row in rows}) == 1 and None not in dtypes:
        return _rows(_flat(np.concatenate(rows)), lengths, present)
    return _rows(_from_items(list(itertools.chain.from_iterable(rows))), lengths, present)


def _unmasked(cell: object) -> object:
    if not isinstance(cell, np.ma.MaskedArray):
        return cell
    if not np.ma.is_masked(cell):
        return np.asarray(cell)
    if not np.ma.getmaskarray(cell).all():
        raise _unfit("a null inside a list")
    return None


def _is_tensor(cls: type) -> bool:
    return hasattr(cls, "__array__") and hasattr(cls, "__len__") and not issubclass(cls, np.generic)


def _from_items(items: list[Any]) -> tuple[int, NDArray[Any] | list[bytes]]:
    types = set(map(type, items))
    if not types:
        return Kind.none, []
    if types == {bytes}:
        return Kind.bytes_list, items
    try:
        if all(issubclass(each, _STRINGS) for each in types):
            return Kind.bytes_list, [i.encode() if isinstance(i, str) else bytes(i) for i in items]
        if np.timedelta64 not in types and all(issubclass(t, _INTEGERS + _FLOATS) for t in types):
            if any(issubclass(each, _FLOATS) for each in types):
                if not all(issubclass(each, _FLOATS) for each in types):
                    _keep_whole(changed_whole_number(items))
                return _flat(np.array(items, np.float64))
            return Kind.int64_list, np.fromiter(map(int, items), np.int64, len(items))
    except OverflowError:
        raise EncodeError("holds an integer that does not fit int64") from None
    except UnicodeEncodeError:
        raise EncodeError("holds text with a lone surrogate, which UTF-8 lacks") from None
    if any(issubclass(each, _LISTS) for each in types):
        raise _unfit("lists of lists")
    if type(None) in types:
        raise _unfit("a null inside a list")
    raise _unfit(" and ".join(sorted(each.__name__ for each in types)))


def _keep_whole(changed: int | None) -> None:
    if changed is not None:
        raise RoundingError(f"holds {would_change(changed)}", advice=CASTS)


def _flat(array: NDArray[Any]) -> tuple[int, NDArray[Any] | list[bytes]]:
    array = array.ravel()
    if array.dtype.kind in "biu":
        if array.dtype.kind == "u" and int(array.max(initial=0)) >= 2**63:
            advice = "to store its bits, as TFDS does, view it as int64"
            raise EncodeError("holds an integer that does not fit int64", advice=advice)
        return Kind.int64_list, np.ascontiguousarray(array, np.int64)
    if array.dtype.kind == "f" or array.dtype.name == "bfloat16":
        try:
            with np.errstate(over="raise"):
                floats = np.ascontiguousarray(array, "<f4")
        except FloatingPointError:
            raise EncodeError("holds a number that is too large for float32") from None
        if array.dtype.itemsize > 4 and (large := np.abs(floats) >= EXACT_IN_FLOAT32).any():
            given = array[large]
            is_whole = (given == np.rint(given)) & (np.abs(given) < EXACT_IN_FLOAT64)
            _keep_whole(next(map(int, given[is_whole & (given != floats[large])]), None))
        return Kind.float_list, floats
    if array.dtype.kind not in "OSUT":
        raise _unfit(array.dtype)
    kind, values = _from_items(array.tolist())
    return (kind if array.dtype.kind == "O" else Kind.bytes_list), values


def _from_arrow(column: Any) -> Values:
    from tfmsgs._runtime.extras import require

    arrow = require("pyarrow", extra="arrow", purpose="Writing an Arrow or Polars column")
    if hasattr(column, "__arrow_c_array__"):
        array = decoded(arrow, arrow.array(column))
    else:
        array = decoded(arrow, arrow.chunked_array(column).combine_chunks())
    present = array.is_valid().to_numpy(zero_copy_only=False)
    lengths = present.astype(np.int64)
    if hasattr(array.type, "value_type"):  # a list of any layout
        lengths[:] = array.value_lengths().fill_null(0).to_numpy()
        array = decoded(arrow, array.flatten())  # which passes over null lists
        while arrow.types.is_fixed_size_list(array.type) and not array.null_count:
            lengths *= array.type.list_size
            array = decoded(arrow, array.flatten())
        if array.null_count:
            raise _unfit("a null inside a list")
        if hasattr(array.type, "value_type"):
            raise _unfit("lists of lists")
    is_a = arrow.types
    if is_a.is_null(array.type):
        return _rows((Kind.none, []), lengths, present)
    if is_a.is_integer(array.type) or is_a.is_floating(array.type) or is_a.is_boolean(array.type):
        return _rows(_flat(array.drop_null().to_numpy(zero_copy_only=False)), lengths, present)
    if array.type.num_fields or not any(word in str(array.type) for word in ("string", "binary")):
        raise _unfit(array.type)
    strings = array.drop_null().cast(arrow.large_binary()).to_numpy(zero_copy_only=False).tolist()
    return _rows((Kind.bytes_list, strings), lengths, present)


def decoded(arrow: Any, array: Any) -> Any:
    """Return the plain values of a dictionary, runs or a tensor. Arrow cannot filter views."""
    if isinstance(array.type, arrow.FixedShapeTensorType):
        if (axes := list(array.type.permutation or ())) != sorted(axes):
            advice = "make it from an array in row-major order"
            raise EncodeError("holds tensors whose axes are permuted", advice=advice)
        array = array.storage
    if isinstance(array.type, arrow.BaseExtensionType):
        raise _unfit(array.type)
    if arrow.types.is_dictionary(array.type):
        return decoded(arrow, array.dictionary).take(array.indices)
    if arrow.types.is_run_end_encoded(array.type):
        rows = np.arange(array.offset, array.offset + len(array))
        runs = array.run_ends.to_numpy().searchsorted(rows, "right")
        return decoded(arrow, array.values).take(runs)
    is_view = arrow.types.is_string_view(array.type) or arrow.types.is_binary_view(array.type)
    return array.cast(arrow.large_binary()) if is_view else array
