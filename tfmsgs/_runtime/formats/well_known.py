"""The types of `google.protobuf` that have a form of their own in ProtoJSON."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, Protocol

from tfmsgs._runtime.fields import _camel_case
from tfmsgs._runtime.formats.reading import Fault, quoted

_DURATION = re.compile(r"(-?)([0-9]{1,20})(?:\.([0-9]{1,9}))?s")
_TIMESTAMP = re.compile(
    r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))",
    re.ASCII,
)
_LONGEST_DURATION = 315_576_000_000  # 10,000 years
_TIMESTAMP_SECONDS = range(-62_135_596_800, 253_402_300_800)  # the years 1 to 9999
_EPOCH = datetime(1970, 1, 1)


class _Time(Protocol):
    seconds: int
    nanos: int


class _FieldMask(Protocol):
    paths: list[str]


def _fraction(nanos: int) -> str:
    """Return 0, 3, 6 or 9 digits after the point."""
    return f".{nanos:09}".removesuffix("000").removesuffix("000").removesuffix(".000")


def _nanos(fraction: str | None) -> int:
    return int((fraction or "").ljust(9, "0"))


def _read_duration(message: _Time, text: str) -> None:
    match = _DURATION.fullmatch(text)
    if not match:
        raise _expected('a duration such as "1.5s"', text)
    if int(match[2]) > _LONGEST_DURATION:
        raise Fault("a Duration may be at most 10,000 years long")
    sign = -1 if match[1] else 1
    message.seconds, message.nanos = sign * int(match[2]), sign * _nanos(match[3])


def _duration_text(message: _Time) -> str:
    seconds, nanos = message.seconds, message.nanos
    if abs(seconds) > _LONGEST_DURATION or abs(nanos) >= 10**9 or seconds * nanos < 0:
        raise Fault(f"{seconds} seconds and {nanos} nanos are not a valid Duration")
    return f"{'-' if min(seconds, nanos) < 0 else ''}{abs(seconds)}{_fraction(abs(nanos))}s"


def _read_timestamp(message: _Time, text: str) -> None:
    match = _TIMESTAMP.fullmatch(text)
    if not match:
        raise _expected('a time such as "2024-01-31T12:00:00Z"', text)
    local, fraction, sign, hours, minutes = match.groups()
    try:
        seconds = (datetime.fromisoformat(local) - _EPOCH) // timedelta(seconds=1)
    except ValueError as error:
        raise Fault(f"{quoted(text)} is not a time: {error}") from None
    if sign:
        seconds -= int(sign + hours) * 3600 + int(sign + minutes) * 60
    if seconds not in _TIMESTAMP_SECONDS:
        raise Fault("a Timestamp must lie in the years 1 to 9999")
    message.seconds, message.nanos = seconds, _nanos(fraction)


def _timestamp_text(message: _Time) -> str:
    seconds, nanos = message.seconds, message.nanos
    if seconds not in _TIMESTAMP_SECONDS or not 0 <= nanos < 10**9:
        raise Fault(f"{seconds} seconds and {nanos} nanos are not a valid Timestamp")
    return f"{(_EPOCH + timedelta(seconds=seconds)).isoformat()}{_fraction(nanos)}Z"


def _snake_case(path: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", path)


def _read_field_mask(message: _FieldMask, text: str) -> None:
    if "_" in text:
        raise _expected("field paths in camelCase", text)
    message.paths = _snake_case(text).split(",") if text else []


def _field_mask_text(message: _FieldMask) -> str:
    for path in message.paths:
        if "," in path or _snake_case(_camel_case(path)) != path:
            raise Fault(f"the path {quoted(path)} has no camelCase form that leads back to it")
    return ",".join(map(_camel_case, message.paths))


STRING_FORMS: dict[str, tuple[Callable[[Any, str], None], Callable[[Any], str]]] = {
    "google.protobuf.Duration": (_read_duration, _duration_text),
    "google.protobuf.Timestamp": (_read_timestamp, _timestamp_text),
    "google.protobuf.FieldMask": (_read_field_mask, _field_mask_text),
}
"""The messages that JSON shows as a string: how to read one, and how to write it."""

ONLY_FIELD_FORMS = frozenset(
    f"google.protobuf.{name}"
    for name in (
        *("Struct", "ListValue", "BoolValue", "BytesValue", "DoubleValue", "FloatValue"),
        *("Int32Value", "Int64Value", "StringValue", "UInt32Value", "UInt64Value"),
    )
)
"""The messages that JSON shows as the value of their only field."""

VALUE = "google.protobuf.Value"
NULL_VALUE = "google.protobuf.NullValue"
SPECIAL_FORMS = frozenset({*STRING_FORMS, *ONLY_FIELD_FORMS, VALUE, "google.protobuf.Any"})


def _expected(form: str, text: str) -> Fault:
    return Fault(f"expected {form}, found {quoted(text)}")
