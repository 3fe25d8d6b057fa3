"""`repr` of a message: code that rebuilds it while it is small, and short however large it is."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

from tfmsgs._runtime import registry
from tfmsgs._runtime.binary import codec, values
from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs._runtime.extensions import handed_out
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.message import Message
from tfmsgs._runtime.unknown_fields import known_and_unknown

T = TypeVar("T")

_BUDGET = 600  # characters, after which whatever remains is only counted
_CLOSING = len("(... 100 more)")  # what a level may still cost once the budget is spent
_MOST_ITEMS = 10
_LONGEST_TEXT = 100
_LONGEST_REPR = 400  # of any other object
_DEEPEST = 12


class _Redacted:
    def __repr__(self) -> str:
        return "<redacted>"

    def __reduce__(self) -> str:
        return "REDACTED"


REDACTED: object = _Redacted()
"""Stands for the value of a field that the schema marks `debug_redact`."""


def is_secret(parent: Message, field: FieldInfo) -> bool:
    """Return whether a field's value must not be shown. An Any's bytes may hold such a value."""
    if describe(parent).full_name != "google.protobuf.Any" or field.name != "value":
        return field.debug_redact
    packed = registry.class_of_url(parent.type_url)  # type: ignore[attr-defined]
    return packed is not None and not registry.is_ours(packed) and describe(packed)._holds_redacted


def as_read(field: FieldInfo, stored: object) -> object:
    """Return a stored value as its attribute reads, or as it is where that would fail."""
    if field._plain_type and stored is not None:
        with contextlib.suppress(DecodeError):
            return values.plain(field, stored)
    return stored


def shown_fields(message: Message) -> Iterator[tuple[str, object]]:
    """Yield the present fields as a user reads them, without ever failing."""
    try:
        fields, unknown = known_and_unknown(message)
    except EncodeError:  # an extension holds a bad item or a cycle
        holders = [message, *handed_out(message)]
        fields, unknown = [field for each in holders for field in codec.set_fields(each)], b""
    own, extensions = describe(message).by_number, {}
    for field, value in fields:
        shown = REDACTED if is_secret(message, field) else as_read(field, value)
        if own.get(field.number) is field:
            yield field.attribute, shown
        else:
            extensions[field.name.strip("[]")] = shown
    if extensions:
        yield "extensions", extensions
    if unknown:
        yield "unknown_fields", unknown


def short_repr(value: object) -> str:
    return _Printer().show(value, 0)


def clipped(text: str) -> str:
    """Leave out the middle of a long text."""
    half = _LONGEST_REPR // 2
    return text if len(text) <= _LONGEST_REPR else f"{text[:half]}...{text[-half:]}"


class _Printer:
    def __init__(self) -> None:
        self.left = _BUDGET

    def spend(self, text: str) -> str:
        self.left -= len(text)
        return text

    def show(self, value: object, depth: int) -> str:
        def item(each: object) -> str:
            return self.show(each, depth + 1)

        if isinstance(value, Message):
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
        return self.spend(clipped(repr(value)))

    def join(
        self, items: Collection[T], show: Callable[[T], str], most: int | None = _MOST_ITEMS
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
