"""JSON text to Python objects with nothing lost, and back from a value to its place in the text."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from tfmsgs._runtime import limits
from tfmsgs._runtime.formats.reading import CUT_SHORT, Fault, quoted


class Number(str):
    """A number as it was written: only its field can tell how to convert it exactly."""

    __slots__ = ()


class Ambiguous(dict[str, Any]):
    """An object that has the key `repeated_key` more than once."""

    repeated_key: str


class JsonFault(Fault):
    """A Fault that also gathers the keys and indices that lead to it, innermost first."""

    def __init__(self, cause: Fault, in_key: bool) -> None:
        super().__init__(cause.problem, cause.advice, unknown=cause.unknown)
        self.in_key = in_key
        self.repeated = False


def under(fault: Fault, key: str | int, *, in_key: bool = False) -> JsonFault:
    """Note that a fault lies in the value of this key or index, or in the key itself."""
    located = fault if isinstance(fault, JsonFault) else JsonFault(fault, in_key)
    located.steps = fault.steps
    located.keys.append(key)
    return located


def repeated_key(members: Ambiguous) -> JsonFault:
    key = members.repeated_key
    fault = under(Fault(f"the key {quoted(key)} is given twice"), key, in_key=True)
    fault.repeated = True
    return fault


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) == len(pairs):
        return members
    ambiguous = Ambiguous()
    for key, value in pairs:
        if key in ambiguous:
            ambiguous.repeated_key = key
        ambiguous[key] = value
    return ambiguous


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=Number, parse_int=Number, parse_constant=Number
)
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[][{}]')
_UP_TO_A_COMMENT = re.compile(
    r'((?:[^"/#]++|"[^"\\]*+(?:\\.[^"\\]*+)*+"?|/(?![/*]))*+)'
    r"(?:((?://|#)[^\r\n]*+|/\*.*?\*/)|.*)",
    re.DOTALL,
)
_DEEPEST = 2 * (limits.MAX_DEPTH + 1)  # a level is an object, and at most one array around it
_SAFE_RECURSION_LIMIT = 5000


def without_comments(text: str) -> str:
    """Turn comments into spaces, so that all else keeps its line and column."""
    if not ("//" in text or "/*" in text or "#" in text):
        return text
    return _UP_TO_A_COMMENT.sub(
        lambda found: found[1] + re.sub(r"[^\r\n]", " ", found[2]) if found[2] else found[0], text
    )


def parse(text: str) -> Any:
    # Before Python 3.12 only this limit keeps the decoder from overflowing the C stack.
    unguarded = sys.version_info < (3, 12) and sys.getrecursionlimit() > _SAFE_RECURSION_LIMIT
    if unguarded and (offset := _first_too_deep(text)):
        raise Fault(limits.TOO_DEEP, offset=offset)
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        if not text[error.pos :].strip():
            raise Fault("the JSON ends too early", CUT_SHORT, offset=error.pos) from None
        raise Fault(_syntax_problem(error), offset=error.pos) from None
    except RecursionError:
        raise Fault(limits.TOO_DEEP, offset=_first_too_deep(text)) from None


def _syntax_problem(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].lstrip()
    if rest.startswith("/*") and "*/" not in rest:
        return "the comment is never closed"
    if rest.startswith(("//", "/*", "#")):
        return "JSON does not allow comments"
    # Python 3.13 points at the comma, and earlier ones at the bracket.
    if "trailing comma" in error.msg or (
        rest[0] in "]}" and error.doc[: error.pos].rstrip().endswith(",")
    ):
        return "JSON does not allow a trailing comma"
    return f"invalid JSON: {error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}"


def _first_too_deep(text: str) -> int:
    depth = 0
    for match in _STRING_OR_BRACKET.finditer(text):
        depth += (match[0] in "[{") - (match[0] in "]}")
        if depth > _DEEPEST:
            return match.start()
    return 0


def offset_of(fault: Fault, text: str) -> int:
    """Return where in valid JSON a fault of its content lies."""
    key_start = start = _next_value(text, 0)
    if not isinstance(fault, JsonFault):
        return start
    for key in reversed(fault.keys):
        places = (place for name, *place in _members(text, start) if name == key)
        key_start, start = next(places)
    if fault.repeated:
        key_start, start = next(places)
    return key_start if fault.in_key else start


def _members(text: str, start: int) -> Iterator[tuple[str | int, int, int]]:
    """Yield the key or index, its offset and its value's, for the object or array at `start`."""
    position, index = _next_value(text, start + 1), 0
    while text[position] not in "]}":
        key, key_start = index, position
        if text[start] == "{":
            key, end = _DECODER.raw_decode(text, position)
            position = _next_value(text, end)
        yield key, key_start, position
        position, index = _next_value(text, _DECODER.raw_decode(text, position)[1]), index + 1


def _next_value(text: str, position: int) -> int:
    match = _BETWEEN_VALUES.match(text, position)
    assert match
    return match.end()
