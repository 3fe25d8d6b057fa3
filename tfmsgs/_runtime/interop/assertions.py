"""Why two values that hold messages are unequal, for a failed test."""

from __future__ import annotations

import collections
import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from tfmsgs._runtime import display
from tfmsgs._runtime.diff import Comparison
from tfmsgs._runtime.errors import import_name
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.message import Message

_MOST_LINES = 200
_CONTEXT = 20  # characters on each side of the place where two long texts part
_ABSENT: Any = object()


def explain(left: object, right: object) -> list[str] | None:
    """Return a summary, a heading and the differences; or None if no message is among these."""
    pairs = list(_unequal("", left, right, set()))
    if not any(isinstance(value, Message) for _, a, b in pairs for value in (a, b)):
        return None
    lines = (line for pair in pairs for line in _lines(*pair))
    first = list(itertools.islice(lines, _MOST_LINES))
    return [
        f"{_outline(left)} == {_outline(right)}",
        "Differences (- only left, + only right, ~ left -> right):",
        *first,
        *(["... and more: tfmsgs.diff gives them all"] if next(lines, None) else []),
    ]


def _outline(value: object) -> str:
    if isinstance(value, Message) or _parts(value):
        return f"{type(value).__qualname__}(...)"
    return display.short_repr(value)


def _unequal(
    path: str, a: object, b: object, seen: set[tuple[int, int]]
) -> Iterator[tuple[str, object, object]]:
    """Yield the innermost unequal values of two containers, each pair after its path."""
    if a is b or (id(a), id(b)) in seen:
        return
    ours, theirs = _parts(a), _parts(b)
    if ours is None or theirs is None or not _are_alike(a, b):
        if a is _ABSENT or b is _ABSENT or not _equal(a, b):
            yield path, a, b
        return
    for step in {**ours, **theirs}:
        inner = ours.get(step, _ABSENT), theirs.get(step, _ABSENT)
        yield from _unequal(path + step, *inner, seen | {(id(a), id(b))})


def _equal(a: object, b: object) -> bool:
    try:
        return bool(a == b)
    except Exception:  # as of two arrays, which the assert did not reach
        return True


def _are_alike(a: object, b: object) -> bool:
    kinds = (list, tuple, dict)
    return type(a) is type(b) or any(isinstance(a, k) and isinstance(b, k) for k in kinds)


def _parts(value: Any) -> dict[str, object] | None:
    """Return what a container holds, by the Python that reaches it. pytest looks into these too."""
    if isinstance(value, Message | type):
        return None
    if isinstance(value, Mapping):
        return {f"[{key!r}]": item for key, item in value.items()}
    if isinstance(value, list | tuple | collections.deque):
        return {f"[{index}]": item for index, item in enumerate(value)}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.compare]
    elif hasattr(type(value), "__attrs_attrs__"):
        names = [field.name for field in value.__attrs_attrs__ if field.eq]
    elif hasattr(type(value), "__pydantic_fields__"):
        names = list(type(value).__pydantic_fields__)
    else:
        return None
    return {f".{name}": getattr(value, name) for name in names}


def _lines(path: str, a: object, b: object) -> Iterator[str]:
    path = path.removeprefix(".")
    if a is _ABSENT or b is _ABSENT:
        sign, value = ("+", b) if a is _ABSENT else ("-", a)
        yield f"{sign} {display.clipped(path)}: {display.short_repr(value)}"
    elif not (isinstance(a, Message) and isinstance(b, Message)):
        yield _changed(path, a, b)
    elif describe(a) is not describe(b):
        yield f"~ {path or 'the type'}: {import_name(type(a))} -> {import_name(type(b))}"
    else:
        changes = Comparison().messages(path, a, b)
        if (first := next(changes, None)) is None:
            place = f" in {path}" if path else ""
            yield f"Only the order of named items, or the bytes inside an Any, differ{place}:"
            changes = Comparison(exact=True).messages(path, a, b)
        for change in itertools.chain(filter(None, [first]), changes):
            difference = change.difference()  # which hides what the schema redacts
            is_whole = difference.a is None or difference.b is None
            yield str(difference) if is_whole else _changed(*difference)


def _changed(path: str, a: Any, b: Any) -> str:
    """Two long texts look the same when they are shortened, so show where they part."""
    shown = display.short_repr(a), display.short_repr(b)
    line = f"~ {display.clipped(path) or 'the value'}: {' -> '.join(shown)}"
    if isinstance(a, str | bytes) and type(b) is type(a) and shown != (repr(a), repr(b)):
        places = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
        at = next(places, min(len(a), len(b)))
        start = max(0, at - _CONTEXT)
        line += f"; from {start}: {a[start : at + _CONTEXT]!r} -> {b[start : at + _CONTEXT]!r}"
    return line
