"""The text format's forms of numbers, strings and bytes, in both directions."""

from __future__ import annotations

import codecs
import functools
import re
from collections.abc import Callable
from typing import Any

from tfmsgs._runtime.binary.values import INTEGER_RANGES, to_float32
from tfmsgs._runtime.formats.reading import (
    CUT_SHORT,
    DECIMAL,
    Fault,
    check_number_length,
    in_range,
    quoted,
)
from tfmsgs._runtime.formats.writing import shortest_float32

_INTEGER = re.compile(r"-?(?:(0[xX][0-9a-fA-F]+)|(0[0-7]*)|[1-9][0-9]*)")
# A leading zero would mean octal, which only integers may use.
_FLOAT = re.compile(rf"(-?(?!0[0-9]){DECIMAL})f?|(-?(?:inf|infinity|nan))", re.I | re.ASCII)
_BOOLS = {
    **dict.fromkeys(("true", "True", "t", "1"), True),
    **dict.fromkeys(("false", "False", "f", "0"), False),
}


def expected(wanted: str, token: str) -> Fault:
    if token in ("'", '"'):
        return Fault("the string is not closed on its line")
    if not token:
        return Fault(f"expected {wanted}, but the text ends", CUT_SHORT)
    advice = "a comment starts with '#'" if token == "/" else None
    return Fault(f"expected {wanted}, found {quoted(token)}", advice)


def read_integer(kind: str, token: str) -> int:
    check_number_length(token)
    match = _INTEGER.fullmatch(token)
    if not match:
        raise expected("an integer", token)
    return in_range(int(token, 16 if match[1] else 8 if match[2] else 10), kind)


def _read_double(token: str) -> float:
    check_number_length(token)
    match = _FLOAT.fullmatch(token)
    if not match:
        raise expected("a number", token)
    return float(match[1] or match[2])


def _read_bool(token: str) -> bool:
    if token not in _BOOLS:
        raise expected("true or false", token)
    return _BOOLS[token]


WORD_READERS: dict[str, Callable[[str], Any]] = {
    **{kind: functools.partial(read_integer, kind) for kind in INTEGER_RANGES},
    "double": _read_double,
    "float": lambda token: to_float32(_read_double(token)),
    "bool": _read_bool,
}

# The escapes that Python's bytes literals lack or read otherwise, and all invalid ones.
_UNUSUAL_ESCAPE = re.compile(
    rb"\\(?![0-3abfnrtv'\"])"
    rb"(?:([0-7]{1,3})|[xX]([0-9a-fA-F]{1,2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(\?)|[ -~]?)"
)


def unescape(literal: str) -> bytes:
    """Return the bytes of a quoted string. Only unusual escapes take a step in Python."""
    try:
        body = literal[1:-1].encode()
    except UnicodeEncodeError:
        raise Fault("the string is not valid Unicode") from None
    if b"\\" not in body:
        return body
    body = body.replace(b"\\\\", b"\\134")  # now every backslash starts an escape
    return codecs.escape_decode(_UNUSUAL_ESCAPE.sub(_as_octal, body))[0]  # type: ignore[return-value,unused-ignore]


def _as_octal(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, code_point, question_mark = escape.groups()
    try:
        if code_point:
            data = chr(int(code_point[1:], 16)).encode()
        else:
            data = question_mark or bytes([int(octal or hexadecimal or b"", 8 if octal else 16)])
    except (ValueError, OverflowError):
        advice = r"write a backslash as \\" if escape.lastindex is None else None
        raise Fault(f"the escape {escape[0].decode()} is not valid", advice) from None
    return b"".join(b"\\%03o" % byte for byte in data)


_BYTE_FORMS = {byte: chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}" for byte in range(256)}
_BYTE_FORMS |= {ord(raw): f"\\{form}" for raw, form in zip("\t\n\r\"'\\", "tnr\"'\\", strict=True)}
# Table n gives the n-th character of each byte's form, or NUL where the form is shorter.
_COLUMNS = [bytes(ord(form.ljust(4, "\0")[n]) for form in _BYTE_FORMS.values()) for n in range(4)]
# Surrogates stand for the bytes of a proto2 string that are not UTF-8.
_CHARACTER_FORMS = {b if b < 128 else 0xDC00 + b: form for b, form in _BYTE_FORMS.items()}
_NEEDS_ESCAPE = re.compile("[\0-\x1f\x7f\"'\\\\\udc80-\udcff]")


def _format_bytes(value: bytes) -> str:
    """Escape in a few passes of C, because a tensor may be hundreds of megabytes."""
    padded = bytearray(4 * len(value))
    for n, column in enumerate(_COLUMNS):
        padded[n::4] = value.translate(column)
    return '"' + padded.translate(None, b"\0").decode() + '"'


def _format_string(value: str) -> str:
    return f'"{value.translate(_CHARACTER_FORMS) if _NEEDS_ESCAPE.search(value) else value}"'


FORMATTERS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(INTEGER_RANGES, str),
    "double": repr,
    "float": lambda value: repr(shortest_float32(value)),
    "bool": lambda value: "true" if value else "false",
    "string": _format_string,
    "bytes": _format_bytes,
}
