"""ProtoJSON's forms of numbers, strings, bytes, times and field masks, in both directions."""

from __future__ import annotations

import binascii
import functools
import math
import numbers
import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any

from tfmsgs._runtime.binary.values import INTEGER_RANGES, to_float32
from tfmsgs._runtime.fields import _camel_case
from tfmsgs._runtime.formats.json.syntax import Number
from tfmsgs._runtime.formats.reading import DECIMAL, Fault, check_number_length, in_range, quoted
from tfmsgs._runtime.formats.writing import shortest_float32

_NUMBER = re.compile(f"[+-]?{DECIMAL}")
_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_LARGEST_FLOAT = float.fromhex("0x1.fffffep127")
_BOOL_KEYS = {"true": True, "false": False}
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_DURATION = re.compile(r"(-?)([0-9]{1,20})(?:\.([0-9]{1,9}))?s")
_TIMESTAMP = re.compile(
    r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))",
    re.ASCII,
)
_LONGEST_DURATION = 315_576_000_000  # 10,000 years
_TIMESTAMP_SECONDS = range(-62_135_596_800, 253_402_300_800)  # the years 1 to 9999
_EPOCH = datetime(1970, 1, 1)


def is_string(value: object) -> bool:
    return isinstance(value, str) and not isinstance(value, Number)


def expected(wanted: str, value: object) -> Fault:
    if value is None or isinstance(value, bool):
        found = {None: "null", True: "true", False: "false"}[value]
    elif isinstance(value, Number):
        found = quoted(str(value))[1:-1]
    elif isinstance(value, str | float):
        found = quoted(value)
    elif isinstance(value, Mapping | list):
        found = "an array" if isinstance(value, list) else "an object"
    else:
        found = f"a value of type {type(value).__qualname__}"
    return Fault(f"expected {wanted}, found {found}")


def read_integer(kind: str, value: Any) -> int:
    if isinstance(value, str):
        if len(value) <= 20 and value.isdigit() and value.isascii():
            return in_range(int(value), kind)
        check_number_length(value)
        if _NUMBER.fullmatch(value):
            if abs(float(value)) > 2.0**65:  # before `int` spells out a huge exponent
                raise Fault(f"the number is out of range for {kind}")
            try:
                exact = Decimal(value)
            except InvalidOperation:
                raise expected("an integer", value) from None
            if exact == int(exact):
                return in_range(int(exact), kind)
    elif value.is_integer() if isinstance(value, float) else _is_integral(value):
        return in_range(int(value), kind)
    raise expected("an integer", value)


def _is_integral(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def read_double(value: Any) -> float:
    if isinstance(value, str):
        if value in _NOT_FINITE:
            if isinstance(value, Number):
                raise Fault(f"JSON has no {value}", f'write "{value}" in quotes')
            return _NOT_FINITE[value]
        check_number_length(value)
        if not _NUMBER.fullmatch(value):
            raise expected("a number", value)
    elif isinstance(value, float):
        return float(value)
    elif isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise expected("a number", value)
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if math.isinf(number):
        raise Fault("the number is out of range for double")
    return number


def _read_float(value: Any) -> float:
    number = read_double(value)
    rounded = to_float32(number)
    if math.isinf(rounded) and not math.isinf(number):
        raise Fault(f"{number} is out of range for float")
    return rounded


def _read_bool(value: Any) -> bool:
    if not isinstance(value, bool):
        raise expected("true or false", value)
    return value


def read_string(value: Any) -> str:
    if type(value) is str and value.isascii():
        return value
    if not is_string(value):
        raise expected("a string", value)
    try:
        value.encode()
    except UnicodeEncodeError:
        raise Fault("the string is not valid Unicode, as JSON requires") from None
    return str.__str__(value)


def _read_bytes(value: Any) -> bytes:
    if is_string(value) and value.isascii():
        digits = value.encode().translate(_FROM_URL_SAFE, b" \r\n").rstrip(b"=")
        try:
            return binascii.a2b_base64(digits + b"=" * (-len(digits) % 4), strict_mode=True)
        except binascii.Error:
            pass
    raise expected("a string of base64", value)


READERS: dict[str, Callable[[Any], Any]] = {
    **{kind: functools.partial(read_integer, kind) for kind in INTEGER_RANGES},
    "double": read_double,
    "float": _read_float,
    "bool": _read_bool,
    "string": read_string,
    "bytes": _read_bytes,
}
KEY_READERS: dict[str, Callable[[Any], Any]] = {
    **READERS,
    "bool": lambda key: _read_bool(_BOOL_KEYS.get(key, key)),
}


def _spell_double(value: float) -> str:
    if math.isfinite(value):
        return repr(value)
    return '"NaN"' if math.isnan(value) else '"Infinity"' if value > 0 else '"-Infinity"'


def _format_float(value: float) -> str:
    short = shortest_float32(value)
    if math.isfinite(short) and abs(short) > _LARGEST_FLOAT:
        short = math.copysign(3.4028234e38, short)  # Google's Python parser refuses 3.4028235e38
    return _spell_double(short)


SPELLERS: dict[str, Callable[[Any], str]] = {
    # JavaScript's numbers hold only 53 bits.
    **{kind: '"{}"'.format if kind.endswith("64") else str for kind in INTEGER_RANGES},
    "double": _spell_double,
    "float": _format_float,
    "bool": lambda value: "true" if value else "false",
    "bytes": lambda value: f'"{binascii.b2a_base64(value, newline=False).decode()}"',
}


def _fraction(nanos: int) -> str:
    """Return 0, 3, 6 or 9 digits after the point."""
    return f".{nanos:09}".removesuffix("000").removesuffix("000").removesuffix(".000")


def _nanos(fraction: str | None) -> int:
    return int((fraction or "").ljust(9, "0"))


def _read_duration(message: Any, text: str) -> None:
    match = _DURATION.fullmatch(text)
    if not match:
        raise expected('a duration such as "1.5s"', text)
    if int(match[2]) > _LONGEST_DURATION:
        raise Fault("a Duration may be at most 10,000 years long")
    sign = -1 if match[1] else 1
    message.seconds, message.nanos = sign * int(match[2]), sign * _nanos(match[3])


def _duration_text(message: Any) -> str:
    seconds, nanos = message.seconds, message.nanos
    if abs(seconds) > _LONGEST_DURATION or abs(nanos) >= 10**9 or seconds * nanos < 0:
        raise Fault(f"{seconds} seconds and {nanos} nanos are not a valid Duration")
    return f"{'-' if min(seconds, nanos) < 0 else ''}{abs(seconds)}{_fraction(abs(nanos))}s"


def _read_timestamp(message: Any, text: str) -> None:
    match = _TIMESTAMP.fullmatch(text)
    if not match:
        raise expected('a time such as "2024-01-31T12:00:00Z"', text)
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


def _timestamp_text(message: Any) -> str:
    seconds, nanos = message.seconds, message.nanos
    if seconds not in _TIMESTAMP_SECONDS or not 0 <= nanos < 10**9:
        raise Fault(f"{seconds} seconds and {nanos} nanos are not a valid Timestamp")
    return f"{(_EPOCH + timedelta(seconds=seconds)).isoformat()}{_fraction(nanos)}Z"


def _snake_case(path: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", path)


def _read_field_mask(message: Any, text: str) -> None:
    if "_" in text:
        raise expected("field paths in camelCase", text)
    message.paths = _snake_case(text).split(",") if text else []


def _field_mask_text(message: Any) -> str:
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
