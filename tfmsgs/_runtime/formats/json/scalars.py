"""ProtoJSON's forms of numbers, strings and bytes, in both directions."""

from __future__ import annotations

import binascii
import functools
import math
import numbers
import re
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, TypeGuard

from tfmsgs._runtime.binary.values import INTEGER_RANGES, to_float32
from tfmsgs._runtime.formats.json.syntax import Number
from tfmsgs._runtime.formats.reading import DECIMAL, Fault, check_number_length, in_range, quoted
from tfmsgs._runtime.formats.writing import shortest_float32

_NUMBER = re.compile(f"[+-]?{DECIMAL}")
_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_LARGEST_FLOAT = float.fromhex("0x1.fffffep127")
_BOOL_KEYS = {"true": True, "false": False}
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def is_string(value: object) -> TypeGuard[str]:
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


def read_double(value: object) -> float:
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


def _read_float(value: object) -> float:
    number = read_double(value)
    rounded = to_float32(number)
    if math.isinf(rounded) and not math.isinf(number):
        raise Fault(f"{number} is out of range for float")
    return rounded


def _read_bool(value: object) -> bool:
    if not isinstance(value, bool):
        raise expected("true or false", value)
    return value


def read_string(value: object) -> str:
    if type(value) is str and value.isascii():
        return value
    if not is_string(value):
        raise expected("a string", value)
    try:
        value.encode()
    except UnicodeEncodeError:
        raise Fault("the string is not valid Unicode, as JSON requires") from None
    return str.__str__(value)


def _read_bytes(value: object) -> bytes:
    if is_string(value) and value.isascii():
        digits = value.encode().translate(_FROM_URL_SAFE, b" \r\n").rstrip(b"=")
        try:
            return binascii.a2b_base64(digits + b"=" * (-len(digits) % 4), strict_mode=True)
        except binascii.Error:
            pass
    raise expected("a string of base64", value)


READERS: dict[str, Callable[[object], object]] = {
    **{kind: functools.partial(read_integer, kind) for kind in INTEGER_RANGES},
    "double": read_double,
    "float": _read_float,
    "bool": _read_bool,
    "string": read_string,
    "bytes": _read_bytes,
}
KEY_READERS: dict[str, Callable[[Any], object]] = {
    **READERS,
    "bool": lambda key: _read_bool(_BOOL_KEYS.get(key, key)),
}


def _format_double(value: float) -> str:
    if math.isfinite(value):
        return repr(value)
    return '"NaN"' if math.isnan(value) else '"Infinity"' if value > 0 else '"-Infinity"'


def _format_float(value: float) -> str:
    short = shortest_float32(value)
    if math.isfinite(short) and abs(short) > _LARGEST_FLOAT:
        short = math.copysign(3.4028234e38, short)  # Google's Python parser refuses 3.4028235e38
    return _format_double(short)


FORMATTERS: dict[str, Callable[[Any], str]] = {
    # JavaScript's numbers hold only 53 bits.
    **{kind: '"{}"'.format if kind.endswith("64") else str for kind in INTEGER_RANGES},
    "double": _format_double,
    "float": _format_float,
    "bool": lambda value: "true" if value else "false",
    "bytes": lambda value: f'"{binascii.b2a_base64(value, newline=False).decode()}"',
}
