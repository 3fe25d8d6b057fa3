"""The rule by which a Parquet column of any type becomes the values of features."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfmsgs._runtime.errors import EncodeError
from tfmsgs.io._examples.parquet_groups import pyarrow
from tfmsgs.io._examples.statistics import Numbers
from tfmsgs.io._examples.values import RoundingError, decoded

_MILLISECONDS_A_DAY = 86_400_000


def leaves(name: str, array: Any) -> Iterator[tuple[str, Any]]:
    """Yield a column, or each field of its structs as `name/field`, inside the same lists."""
    is_a = pyarrow().types
    if is_a.is_struct(array.type) and array.type.num_fields:
        for field, inner in zip(array.type, array.flatten(), strict=True):
            yield from leaves(f"{name}/{field.name}", inner)
    elif is_list(array.type) and is_a.is_struct(_item_type(array.type)):
        for inner_name, items in leaves(name, array.flatten()):
            yield inner_name, _in_lists_of(array, items)
    else:
        yield name, array


def is_list(type: Any) -> bool:
    is_a = pyarrow().types
    return bool(is_a.is_list(type) or is_a.is_large_list(type) or is_a.is_fixed_size_list(type))


def has_steps(type: Any) -> bool:
    """Whether a column is of lists of lists. Those of one fixed size are an array's rows."""
    is_a = pyarrow().types
    return (
        is_list(type) and is_list(type.value_type) and not is_a.is_fixed_size_list(type.value_type)
    )


def storable(array: Any, cast: str | None) -> Any:
    """Return a column with its times and decimals as numbers. `cast` may name their type."""
    arrow = pyarrow()
    is_a = arrow.types
    if is_a.is_map(array.type):
        raise EncodeError("holds maps, so it cannot be a feature")
    if is_list(array.type):
        items = array.flatten()
        plain = storable(items, cast)
        return array if plain is items else _in_lists_of(array, plain)
    if is_a.is_dictionary(array.type):
        return storable(decoded(arrow, array), cast)
    if is_a.is_temporal(array.type) and not is_a.is_interval(array.type):
        return _ticks(array, own_unit=cast == "int64")
    if is_a.is_decimal(array.type):
        return _of_decimals(array, cast)
    if cast == "int64" and is_a.is_floating(array.type):
        is_nan = pyarrow(".compute").is_nan(array)  # as pandas writes a missing integer
        return _integers(pyarrow(".compute").if_else(is_nan, None, array))
    if cast == "float32" and is_a.is_float64(array.type):
        return _floats(array)
    return array


def wide_numbers(array: Any) -> Numbers | None:
    """Measure a column of float64 or of decimals. Return None for any other."""
    arrow = pyarrow()
    if not (arrow.types.is_decimal(type := _item_type(array.type)) or type == arrow.float64()):
        return None
    while is_list(array.type):
        array = array.flatten()
    values = array.drop_null().cast(arrow.float64()).to_numpy()
    numbers = values[~np.isnan(values)]
    with np.errstate(all="ignore"):
        sums = numbers.min(initial=np.inf), numbers.max(initial=-np.inf), numbers.sum()
    least, greatest, total = map(float, sums)
    return Numbers(len(numbers), least, greatest, total, len(values) - len(numbers))


def _item_type(type: Any) -> Any:
    while is_list(type):
        type = type.value_type
    return type


def _in_lists_of(lists: Any, items: Any) -> Any:
    """Return `items`, which stand for `lists.flatten()`, cut into the same rows."""
    arrow = pyarrow()
    if arrow.types.is_fixed_size_list(lists.type) and not lists.null_count:
        return arrow.FixedSizeListArray.from_arrays(items, lists.type.list_size)
    ends = lists.value_lengths().fill_null(0).to_numpy().cumsum(dtype=np.int64)
    offsets = arrow.array(np.concatenate([[0], ends]))
    return arrow.LargeListArray.from_arrays(offsets, items, mask=lists.is_null())


def _ticks(array: Any, own_unit: bool) -> Any:
    """A date counts days since 1970. The rest count microseconds, whatever unit a tool chose."""
    arrow, compute = pyarrow(), pyarrow(".compute")
    ticks = array.view(arrow.int32() if array.type.bit_width == 32 else arrow.int64())
    ticks = ticks.cast(arrow.int64())
    if arrow.types.is_date(array.type):
        return ticks if array.type.bit_width == 32 else compute.divide(ticks, _MILLISECONDS_A_DAY)
    if own_unit:
        return ticks
    try:
        micros = ticks.view(arrow.duration(array.type.unit)).cast(arrow.duration("us"))
    except arrow.ArrowInvalid:
        problem = f"holds a time in {array.type.unit} that is no int64 of microseconds"
        raise UnitError(problem) from None
    return micros.view(arrow.int64())


class UnitError(EncodeError):
    """A time that only its own unit can hold."""


def _of_decimals(array: Any, cast: str | None) -> Any:
    """A decimal is exact, so it becomes float32 only if that has the same digits."""
    arrow, compute = pyarrow(), pyarrow(".compute")
    if cast == "int64" or (cast is None and array.type.scale <= 0):
        return _integers(array)
    exact = array.cast(arrow.string()).cast(arrow.float64())  # a direct cast may round wrongly
    floats = _floats(exact)
    if cast is None:
        is_changed = compute.not_equal(floats.cast(arrow.string()).cast(arrow.float64()), exact)
        if len(changed := array.filter(is_changed)):
            raise RoundingError(f"holds the decimal {changed[0]}, which float32 would change")
    return floats


def _integers(array: Any) -> Any:
    try:
        return array.cast(pyarrow().int64())
    except pyarrow().ArrowInvalid:
        raise EncodeError("holds a number that is not whole, or that does not fit int64") from None


def _floats(array: Any) -> Any:
    compute, floats = pyarrow(".compute"), array.cast(pyarrow().float32(), safe=False)
    if compute.any(compute.and_(compute.is_inf(floats), compute.is_finite(array))).as_py():
        raise EncodeError("holds a number that is too large for float32")
    return floats
