"""`timedelta` and `datetime` with nanoseconds, for Duration and Timestamp fields.

Stored pickles name these classes' `from_nanoseconds`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from tfmsgs._runtime import upward
from tfmsgs._runtime.errors import DecodeError

T = TypeVar("T", "NanoTimedelta", "NanoDatetime")

_MICROSECOND = timedelta(microseconds=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def duration_nanoseconds(value: timedelta) -> int:
    # pandas.Timedelta has `nanoseconds` too.
    microseconds = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
    return microseconds * 1000 + int(getattr(value, "nanoseconds", 0))


def timestamp_nanoseconds(value: datetime) -> int:
    if value.utcoffset() is None:
        raise ValueError("a datetime needs a time zone, such as tzinfo=datetime.UTC")
    microseconds = datetime.__sub__(value, _EPOCH) // _MICROSECOND
    return microseconds * 1000 + int(getattr(value, "nanosecond", 0))


def duration_fields(value: timedelta) -> dict[str, int]:
    """Return the fields of a Duration, which have one sign."""
    count = duration_nanoseconds(value)
    sign = -1 if count < 0 else 1
    seconds, nanos = divmod(abs(count), 10**9)
    return {"seconds": sign * seconds, "nanos": sign * nanos}


def timestamp_fields(value: datetime) -> dict[str, int]:
    """Return the fields of a Timestamp, whose nanoseconds count forwards."""
    seconds, nanos = divmod(timestamp_nanoseconds(value), 10**9)
    return {"seconds": seconds, "nanos": nanos}


def from_fields(cls: type[T], seconds: int, nanos: int) -> T:
    """Return the value of a Duration or a Timestamp."""
    try:
        return cls.from_nanoseconds(seconds * 10**9 + nanos)
    except OverflowError:
        problem = f"{seconds} seconds are out of range for Python's {cls.__mro__[1].__name__}"
        raise DecodeError(problem) from None


def _compare_durations(compare: Callable[[int, int], bool]) -> Any:
    def method(self: timedelta, other: object) -> bool:
        if not isinstance(other, timedelta):
            return NotImplemented  # type: ignore[no-any-return]
        return compare(duration_nanoseconds(self), duration_nanoseconds(other))

    return method


def _compare_times(compare: Callable[[int, int], bool]) -> Any:
    def method(self: NanoDatetime, other: object) -> bool:
        if isinstance(other, datetime) and datetime.__eq__(self, other):
            return compare(self.nanosecond, getattr(other, "nanosecond", 0))
        return _COMPARISONS[compare](self, other)

    return method


# Each comparison, and that of `datetime` itself, which knows no nanoseconds.
_COMPARISONS: dict[Callable[[int, int], bool], Callable[[datetime, Any], bool]] = {
    operator.eq: datetime.__eq__,
    operator.ne: datetime.__ne__,
    operator.lt: datetime.__lt__,
    operator.le: datetime.__le__,
    operator.gt: datetime.__gt__,
    operator.ge: datetime.__ge__,
}


class NanoTimedelta(timedelta):
    """A `timedelta` that keeps nanoseconds, also in comparisons, sums and ratios."""

    __module__ = "tfmsgs"
    __slots__ = ("__weakref__", "_nanoseconds")  # or `vars` would pass them off as the value
    _nanoseconds: int

    @classmethod
    def from_nanoseconds(cls, count: int) -> Self:
        """Return the duration of so many nanoseconds."""
        microseconds, nanoseconds = divmod(operator.index(count), 1000)
        result = cls(microseconds=microseconds)
        result._nanoseconds = nanoseconds
        return result

    @property
    def nanoseconds(self) -> int:
        """The nanoseconds after `microseconds`, from 0 to 999."""
        return getattr(self, "_nanoseconds", 0)

    def total_nanoseconds(self) -> int:
        """Return the exact length."""
        return duration_nanoseconds(self)

    def total_seconds(self) -> float:
        return self.total_nanoseconds() / 10**9

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(_compare_durations, _COMPARISONS)

    def __hash__(self) -> int:
        return super().__hash__()

    def __bool__(self) -> bool:
        return self.total_nanoseconds() != 0

    def __neg__(self) -> Self:
        return self.from_nanoseconds(-self.total_nanoseconds())

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Self:
        return self.from_nanoseconds(abs(self.total_nanoseconds()))

    def __add__(self, other: timedelta) -> Self:
        if not isinstance(other, timedelta):
            return NotImplemented
        return self.from_nanoseconds(self.total_nanoseconds() + duration_nanoseconds(other))

    __radd__ = __add__

    def __sub__(self, other: timedelta) -> Self:
        return self + -other if isinstance(other, timedelta) else NotImplemented

    def __rsub__(self, other: timedelta) -> Self:
        return -self + other

    def __mul__(self, factor: float) -> Self:
        if not isinstance(factor, int | float):
            return NotImplemented
        return self.from_nanoseconds(round(self.total_nanoseconds() * Fraction(factor)))

    __rmul__ = __mul__

    @overload
    def __truediv__(self, other: timedelta) -> float: ...
    @overload
    def __truediv__(self, other: float) -> Self: ...
    def __truediv__(self, other: timedelta | float) -> float | Self:
        if isinstance(other, timedelta):
            return self.total_nanoseconds() / duration_nanoseconds(other)
        if not isinstance(other, int | float):
            return NotImplemented
        return self.from_nanoseconds(round(self.total_nanoseconds() / Fraction(other)))

    def __rtruediv__(self, other: timedelta) -> float:
        if not isinstance(other, timedelta):
            return NotImplemented
        return duration_nanoseconds(other) / self.total_nanoseconds()

    @overload
    def __floordiv__(self, other: timedelta) -> int: ...
    @overload
    def __floordiv__(self, other: int) -> Self: ...
    def __floordiv__(self, other: timedelta | int) -> int | Self:
        if isinstance(other, timedelta):
            return self.total_nanoseconds() // duration_nanoseconds(other)
        if not isinstance(other, int):
            return NotImplemented
        return self.from_nanoseconds(self.total_nanoseconds() // other)

    def __mod__(self, other: timedelta) -> Self:
        if not isinstance(other, timedelta):
            return NotImplemented
        return self.from_nanoseconds(self.total_nanoseconds() % duration_nanoseconds(other))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self).from_nanoseconds, (self.total_nanoseconds(),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}.from_nanoseconds({self.total_nanoseconds()})"

    def __str__(self) -> str:
        text = super().__str__()
        if not self.nanoseconds:
            return text
        return f"{text}{'' if self.microseconds else '.000000'}{self.nanoseconds:03}"

    if not TYPE_CHECKING:

        @classmethod
        def __get_pydantic_core_schema__(cls, source, handler):
            return upward.pydantic_schema.schema(cls)


class NanoDatetime(datetime):
    """A `datetime` that keeps nanoseconds, also in comparisons, differences and other zones."""

    __module__ = "tfmsgs"
    __slots__ = ("__weakref__", "_nanosecond")
    _nanosecond: int

    @classmethod
    def from_nanoseconds(cls, count: int, tz: tzinfo = UTC) -> Self:
        """Return the time so many nanoseconds after the start of 1970 in UTC."""
        microseconds, nanosecond = divmod(operator.index(count), 1000)
        plain = (_EPOCH + microseconds * _MICROSECOND).astimezone(tz)
        return cls._from_plain(plain, nanosecond)

    @classmethod
    def _from_plain(cls, plain: datetime, nanosecond: int) -> Self:
        result = cls.combine(plain.date(), plain.timetz())
        result._nanosecond = nanosecond
        return result

    def _plain(self) -> datetime:
        return datetime.combine(self.date(), self.timetz())

    @property
    def nanosecond(self) -> int:
        """The nanoseconds after `microsecond`, from 0 to 999."""
        return getattr(self, "_nanosecond", 0)

    def timestamp_nanoseconds(self) -> int:
        """Return the exact time since the start of 1970 in UTC."""
        return timestamp_nanoseconds(self)

    def astimezone(self, tz: tzinfo | None = None) -> Self:
        return self._from_plain(self._plain().astimezone(tz), self.nanosecond)

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(_compare_times, _COMPARISONS)

    def __hash__(self) -> int:
        return super().__hash__()

    def __add__(self, other: timedelta) -> Self:
        if not isinstance(other, timedelta):
            return NotImplemented
        microseconds, nanosecond = divmod(self.nanosecond + duration_nanoseconds(other), 1000)
        return self._from_plain(self._plain() + microseconds * _MICROSECOND, nanosecond)

    __radd__ = __add__

    @overload  # type: ignore[override]
    def __sub__(self, other: datetime) -> NanoTimedelta: ...
    @overload
    def __sub__(self, other: timedelta) -> Self: ...
    def __sub__(self, other: datetime | timedelta) -> NanoTimedelta | Self:
        if not isinstance(other, datetime):
            return self + -other if isinstance(other, timedelta) else NotImplemented
        finer = self.nanosecond - getattr(other, "nanosecond", 0)
        return NanoTimedelta.from_nanoseconds(finer) + datetime.__sub__(self, other)

    def __rsub__(self, other: datetime) -> NanoTimedelta:
        return -(self - other) if isinstance(other, datetime) else NotImplemented

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        if self.tzinfo is None:
            return datetime.__reduce_ex__(self._plain(), 4)  # type: ignore[return-value]
        return type(self).from_nanoseconds, (self.timestamp_nanoseconds(), self.tzinfo)

    def __repr__(self) -> str:
        plain = repr(self._plain())
        return f"<{plain} + {self.nanosecond} ns>" if self.nanosecond else plain

    if not TYPE_CHECKING:

        @classmethod
        def __get_pydantic_core_schema__(cls, source, handler):
            return upward.pydantic_schema.schema(cls)
