"""Shallow copies that keep everything: presence, unknown fields and a subclass's own attributes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.lazy import public

M = TypeVar("M", bound=codec.Storage)


def shallow(message: M) -> M:
    """Return a copy that shares its sub-messages, lists and dicts."""
    twin: M = codec.decode(type(message), b"")
    for field, value in codec.set_fields(message):
        _set(twin, field.attribute, value)
    codec.set_unknown_fields(twin, codec.unknown_fields(message))
    _copy_presence(message, twin)
    vars(twin).update(vars(message))
    return twin


def _copy_presence(message: codec.Storage, twin: codec.Storage) -> None:
    filled = codec.is_filled(message)
    codec.set_written(twin, filled)
    if message and not filled:
        _construct(twin)


# Call the codec's own methods: a subclass may override them.
_set: Callable[..., None] = codec.Storage.__setattr__
_construct: Callable[..., None] = codec.Storage.__init__


@public("tfmsgs")
def replace(message: M, /, **changes: object) -> M:
    """Return a shallow copy of a message with some fields changed.

    Unlike `dataclasses.replace`, it keeps unknown fields and the absence of proto2 scalars, and a
    new member of a oneof displaces the old one.
    """
    info, twin = describe(message), shallow(message)
    for name, value in changes.items():
        field = info._by_keyword.get(name)
        if field and field.oneof and value is not None:
            for member in info.oneofs[field.oneof]:
                codec.clear_field(twin, member.index)
    _construct(twin, **changes)
    return twin
