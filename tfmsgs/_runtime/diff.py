"""The differences between two messages, field by field."""

from __future__ import annotations

import contextlib
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from tfmsgs._runtime import display, limits, registry
from tfmsgs._runtime.binary import codec, values
from tfmsgs._runtime.errors import DecodeError, import_name
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.lazy import public
from tfmsgs._runtime.message import Message
from tfmsgs._runtime.unknown_fields import known_and_unknown

K = TypeVar("K")
V = TypeVar("V")

# The lists whose order means nothing, and whose items have names.
_NAMES: dict[str, Callable[[Message], str]] = {
    "tensorflow.NodeDef": operator.attrgetter("name"),
    "tensorflow.FunctionDef": operator.attrgetter("signature.name"),
    "tensorflow.OpDef": operator.attrgetter("name"),
}


class Difference(NamedTuple):
    """What each of two messages holds at one place."""

    path: str
    """The way to the place, such as `node['x'].attr['dtype'].type`."""
    a: Any
    """The value in the first message, or `None` if it has none there."""
    b: Any
    """The value in the second message, or `None` if it has none there."""

    def __repr__(self) -> str:
        path, a, b = display.clipped(repr(self.path)), *map(display.short_repr, self[1:])
        return f"Difference(path={path}, a={a}, b={b})"

    def __str__(self) -> str:
        path, a, b = display.clipped(self.path), *map(display.short_repr, self[1:])
        if self.a is None:
            return f"+ {path}: {b}"
        return f"- {path}: {a}" if self.b is None else f"~ {path}: {a} -> {b}"


Difference.__module__ = "tfmsgs"


class Change(NamedTuple):
    """A difference in stored values, with all that it takes to describe it."""

    path: str
    a: Any
    b: Any
    field: FieldInfo | None
    """`None` for the bytes of unknown fields."""
    parents: tuple[Message, Message]
    """The messages that have the field."""
    secret: str | None = None
    """The path of the outermost field on the way that is marked `debug_redact`, if there is one."""

    def difference(self) -> Difference:
        if self.secret is not None:
            a, b = (None if value is None else display.REDACTED for value in (self.a, self.b))
            if self.secret != self.path:  # the change lies within
                a = b = display.REDACTED
            return Difference(self.secret, a, b)
        if self.field is None:
            return Difference(self.path, self.a, self.b)
        a, b = (display.as_read(self.field, value) for value in (self.a, self.b))
        return Difference(self.path, a, b)


@public("tfmsgs")
def diff(a: Message, b: Message) -> list[Difference]:
    """Return the places where two messages of one type differ, as `tfmsgs diff` finds them.

    Nodes, functions and ops are matched by name, so their order does not count. Other lists are
    matched by position, after their equal starts and ends. An Any is compared by what it holds.
    The values of a field that is marked `debug_redact` are hidden.
    """
    if not (isinstance(a, Message) and isinstance(b, Message) and describe(a) is describe(b)):
        first, second = import_name(type(a)), import_name(type(b))
        raise TypeError(f"diff takes two messages of one type, not {first} and {second}")
    return [change.difference() for change in Comparison().messages("", a, b)]


class Comparison:
    """Walks two messages. An `exact` one finds all that `==` does, such as the order of nodes."""

    def __init__(self, *, exact: bool = False) -> None:
        self._exact = exact

    def messages(self, path: str, a: Message, b: Message, depth: int = 0) -> Iterator[Change]:
        if a == b:
            return
        if not self._exact and depth < limits.MAX_DEPTH:
            a, b = _unpacked(a, b)
        start = f"{path}." if path else ""
        (our_fields, our_rest), (their_fields, their_rest) = map(known_and_unknown, (a, b))
        ours, theirs = dict(our_fields), dict(their_fields)
        for field in sorted({*ours, *theirs}, key=lambda field: (field.number, field.name)):
            left, right = (side.get(field, _unset(field)) for side in (ours, theirs))
            changes = self._field(start + field.name, field, (left, right), (a, b), depth)
            if display.is_secret(a, field) or display.is_secret(b, field):
                # One is enough: their number would tell of the value too.
                first = itertools.islice(changes, 1)
                changes = (change._replace(secret=start + field.name) for change in first)
            yield from changes
        if our_rest != their_rest:
            path = f"{start}<unknown fields>"
            yield Change(path, our_rest or None, their_rest or None, None, (a, b))

    def _field(
        self,
        path: str,
        field: FieldInfo,
        sides: tuple[Any, Any],
        parents: tuple[Message, Message],
        depth: int,
    ) -> Iterator[Change]:
        if field._well_known:  # a list may have been given plain values since it was assigned
            sides = values.assignable(field, sides[0]), values.assignable(field, sides[1])
        for place, x, y in self._pairs(field, *sides):
            here = path if place is None else f"{path}[{place!r}]"
            if field.type == "message" and x is not None and y is not None:
                yield from self.messages(here, x, y, depth + 1)
            elif not _same(field, x, y):
                yield Change(here, x, y, field, parents)

    def _pairs(self, field: FieldInfo, a: Any, b: Any) -> Iterator[tuple[object, Any, Any]]:
        """Return the values to compare, each pair after its key or index if it has one."""
        if field.key_type:
            return by_key({key: a[key] for key in sorted(a)}, {key: b[key] for key in sorted(b)})
        if not field.repeated:
            return iter([(None, a, b)])
        return (None if self._exact else _by_name(field, a, b)) or _by_position(field, a, b)


def _unpacked(a: Any, b: Any) -> tuple[Message, Message]:
    """Return what two Anys hold, if that is of one known type and sound; else the same two."""
    is_any = describe(a).full_name == "google.protobuf.Any"
    if is_any and a.type_url == b.type_url and (cls := registry.class_of_url(a.type_url)):
        with contextlib.suppress(DecodeError):
            return codec.decode(cls, a.value), codec.decode(cls, b.value)
    return a, b


def _unset(field: FieldInfo) -> object:
    if field.key_type or field.repeated:
        return {} if field.key_type else []
    return None if field.has_presence else field.default


def _same(field: FieldInfo, a: Any, b: Any) -> bool:
    """Compare as `==` does for messages: what would be written, so NaN is NaN and -0 is not 0."""
    if a is None or b is None:
        return a is b
    if field.type == "message":
        return bool(a == b)
    if type(a) is type(b) and a == b != 0:
        return True
    a, b = values.checked(field, a), values.checked(field, b)
    if field.type == "float":
        a, b = values.to_float32(a), values.to_float32(b)
    if isinstance(a, float) and not a == b != 0:
        return (math.isnan(a) and math.isnan(b)) or a.hex() == b.hex()
    return bool(a == b)


def by_key(a: Mapping[K, V], b: Mapping[K, V]) -> Iterator[tuple[K, V | None, V | None]]:
    return ((key, a.get(key), b.get(key)) for key in {**a, **b})


def _by_name(
    field: FieldInfo, a: Sequence[Message], b: Sequence[Message]
) -> Iterator[tuple[str, Message | None, Message | None]] | None:
    if field.type != "message" or not (name := _NAMES.get(describe(field.of).full_name)):
        return None
    ours, theirs = ({name(item): item for item in items} for items in (a, b))
    return by_key(ours, theirs) if (len(ours), len(theirs)) == (len(a), len(b)) else None


def _by_position(
    field: FieldInfo, a: Sequence[V], b: Sequence[V]
) -> Iterator[tuple[int, V | None, V | None]]:
    """Equal ends are matched first, so that one insertion does not change all that follows it."""
    start, end, shorter = 0, 0, min(len(a), len(b))
    while start < shorter and _same(field, a[start], b[start]):
        start += 1
    while start + end < shorter and _same(field, a[~end], b[~end]):
        end += 1
    middles = itertools.zip_longest(a[start : len(a) - end], b[start : len(b) - end])
    return ((index, left, right) for index, (left, right) in enumerate(middles, start))
