"""`repr` of a message: code that rebuilds it while it is small, and short however large it is."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterator
from typing import Any

from tfmsgs._runtime.binary import codec, values
from tfmsgs._runtime.errors import DecodeError

_BUDGET = 600  # characters, after which whatever remains is only counted
_CLOSING = len("(... 100 more)")  # what a level may still cost once the budget is spent
_MOST_ITEMS = 10
_LONGEST_TEXT = 100
_DEEPEST = 12


def shown_fields(message: Any) -> Iterator[tuple[str, Any]]:
    """Yield the present fields as a user reads them, without ever failing."""
    for field, value in codec.set_fields(message):
        if field._plain_type:
            with contextlib.suppress(DecodeError):
                value = values.plain(field, value)
        yield field.attribute, value
    if unknown := codec.unknown_fields(message):
        yield "unknown_fields", unknown


def short_repr(message: Any) -> str:
    return _Printer().show(message, 0)


class _Printer:
    def __init__(self) -> None:
        self.left = _BUDGET

    def spend(self, text: str) -> str:
        self.left -= len(text)
        return text

    def show(self, value: Any, depth: int) -> str:
        def item(each: Any) -> str:
            return self.show(each, depth + 1)

        if isinstance(value, codec.Storage):
            name = self.spend(type(value).__qualname__)
            if depth > _DEEPEST:
                return f"{name}(...)"
            fields = list(shown_fields(value))
            return (
                f"{name}({self.join(fields, lambda f: f'{self.spend(f[0])}={item(f[1])}', None)})"
            )
        if isinstance(value, list | dict) and depth > _DEEPEST:
            return "..."
        if isinstance(value, list):
            return f"[{self.join(value, item)}]"
        if isinstance(value, dict):
            return f"{{{self.join(value.items(), lambda e: f'{item(e[0])}: {item(e[1])}')}}}"
        if isinstance(value, str | bytes) and len(value) > _LONGEST_TEXT:
            unit = "characters" if isinstance(value, str) else "bytes"
            return self.spend(f"{value[:32]!r}... ({len(value):,} {unit})")
        return self.spend(repr(value))

    def join(
        self, items: Collection[Any], show: Callable[[Any], str], most: int | None = _MOST_ITEMS
    ) -> str:
        parts: list[str] = []
        self.left -= _CLOSING
        for each in itertools.islice(items, most):
            if self.left <= 0:
                break
            parts.append(show(each))
            self.spend(", ")
        self.left += _CLOSING
        if len(parts) < len(items):
            parts.append(self.spend(f"... {len(items) - len(parts):,} more"))
        return ", ".join(parts)
