"""`Duration` and `Timestamp` as Python's times, for the items of lists and maps."""

from __future__ import annotations

from datetime import datetime, timedelta

from tfmsgs._runtime import times
from tfmsgs._runtime.times import NanoDatetime, NanoTimedelta
from tfmsgs.google.protobuf import Duration, Timestamp


def from_timedelta(cls: type[Duration], value: timedelta) -> Duration:
    """Return the Duration of a `timedelta`, with the nanoseconds of a subclass that has some."""
    if not isinstance(value, timedelta):
        raise TypeError(f"expected a timedelta, got {type(value).__qualname__}")
    return cls(**times.duration_fields(value))


def to_timedelta(duration: Duration) -> NanoTimedelta:
    """Return a `timedelta` that keeps the nanoseconds.

    Raises:
        DecodeError: Python cannot represent so long a time.
    """
    return times.from_fields(NanoTimedelta, duration.seconds, duration.nanos)


def from_datetime(cls: type[Timestamp], value: datetime) -> Timestamp:
    """Return the Timestamp of a `datetime`, which needs a time zone."""
    if not isinstance(value, datetime):
        raise TypeError(f"expected a datetime, got {type(value).__qualname__}")
    return cls(**times.timestamp_fields(value))


def to_datetime(timestamp: Timestamp) -> NanoDatetime:
    """Return a `datetime` in UTC that keeps the nanoseconds.

    Raises:
        DecodeError: The year is not from 1 to 9999.
    """
    return times.from_fields(NanoDatetime, timestamp.seconds, timestamp.nanos)
