"""The values of an Arrow array as those of a field, if the field holds them exactly."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from tfmsgs._runtime.binary import values
from tfmsgs._runtime.formats.reading import Fault
from tfmsgs._runtime.interop.arrow.arrays import Array, Mask, Numbers, numbers_of, pa
from tfmsgs._runtime.interop.arrow.columns import BILLION, DTYPES, DURATION, Column

_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": BILLION}
_INTERVAL = "int32, int32, int64"  # months, days and nanoseconds
_DAY = 86_400
_EXACT_BITS = {16: 11, 32: 24, 64: 53}
_DIGITS = re.compile("-?[0-9]{1,20}")
KEEP_TYPES = "in pandas, keep the types with to_pandas(types_mapper=pandas.ArrowDtype)"


class Misfit(Fault):
    """A bad column, or with an `index` a bad value. On the way up, that becomes its row."""

    def __init__(self, problem: str, advice: str | None = None, index: int | None = None) -> None:
        super().__init__(problem, advice)
        self.index = index


def refuse(bad: Mask, problem: Callable[[int], str], advice: str | None = None) -> None:
    """Raise for the first value that is marked, if there is one."""
    if bad.any():
        index = int(bad.argmax())
        raise Misfit(problem(index), advice, index)


def wrong_column(expected: str, array: Array) -> Misfit:
    return Misfit(f"expected a column of {expected}, got {str(array.type).partition('<')[0]}")


def is_text(array: Array) -> bool:
    return array.type in (pa.string(), pa.large_string(), pa.string_view())


def is_binary(array: Array) -> bool:
    is_fixed: bool = pa.types.is_fixed_size_binary(array.type)
    return is_fixed or array.type in (pa.binary(), pa.large_binary(), pa.binary_view())


def numbers(column: Column, array: Array, present: Mask) -> Numbers:
    """Return numbers of the field's own type. That of a null is arbitrary."""
    dtype, type = DTYPES[column.kind], array.type
    if column.kind == "enum":
        return _members(column, array, present)
    if type == pa.type_for_alias(dtype):
        return numbers_of(array, dtype)
    is_number = pa.types.is_integer(type) or pa.types.is_floating(type) or pa.types.is_decimal(type)
    if dtype == "bool" or not is_number:
        raise wrong_column(dtype, array)
    if dtype.startswith("float"):  # rounded, as on assignment
        return numbers_of(array.cast(dtype, safe=False), dtype)
    if pa.types.is_floating(type):
        sizes = np.abs(numbers_of(array, f"float{type.bit_width}"))
        inexact = present & (sizes >= 2 ** _EXACT_BITS[type.bit_width])
        refuse(inexact, lambda i: f"the float {array[i]} may have lost digits", KEEP_TYPES)
    try:
        return numbers_of(array.cast(dtype), dtype)
    except pa.ArrowInvalid:
        allowed = values.INTEGER_RANGES[dtype]
        bad = [bool(n) and (n % 1 != 0 or int(n) not in allowed) for n in array.to_pylist()]
        refuse(np.array(bad), lambda i: f"{array[i]} is no {column.kind}")
        raise


def _members(column: Column, array: Array, present: Mask) -> Numbers:
    if not (is_text(array) or pa.types.is_integer(array.type)):
        raise wrong_column("names or integers", array)
    encoded = (array.cast(pa.large_string()) if is_text(array) else array).dictionary_encode()
    indices = np.where(present, numbers_of(encoded.indices, "int32"), -1)
    members = np.zeros(len(encoded.dictionary) + 1, np.int32)
    for index, given in enumerate(encoded.dictionary.to_pylist()):
        is_digits = isinstance(given, str) and _DIGITS.fullmatch(given)
        try:
            members[index] = values._enum(column.of, int(given) if is_digits else given)
        except ValueError as error:
            raise Misfit(str(error), index=int((indices == index).argmax())) from None
    return members[indices]


def seconds_and_nanos(column: Column, array: Array, present: Mask) -> tuple[Numbers, Numbers]:
    type, is_duration = array.type, column.plain_type == DURATION
    if is_duration and type == pa.month_day_nano_interval():  # DuckDB's
        parts = numbers_of(array, _INTERVAL)
        refuse(present & (parts["f0"] != 0), lambda _: "a month has no fixed length")
        seconds, nanos = np.divmod(parts["f2"], BILLION)
        seconds += parts["f1"].astype(np.int64) * _DAY
    elif pa.types.is_duration(type) if is_duration else pa.types.is_timestamp(type):
        if not is_duration and type.tz is None:
            raise Misfit("the timestamps have no time zone", "give them one, such as UTC")
        seconds, ticks = np.divmod(numbers_of(array, "int64"), _TICKS[type.unit])
        nanos = ticks * (BILLION // _TICKS[type.unit])
    else:
        raise wrong_column("durations" if is_duration else "timestamps", array)
    if is_duration:  # both of its fields have its sign
        borrowed = (seconds < 0) & (nanos > 0)
        seconds, nanos = seconds + borrowed, nanos - borrowed * BILLION
    return seconds, nanos
