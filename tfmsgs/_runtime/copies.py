"""Shallow copies that keep everything: presence, unknown fields and a subclass's own attributes.

A copy shares what is present. An unset list or sub-message exists only once it has been read, so
sharing those would let a read decide what a later change reaches.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from tfmsgs._runtime.binary import attributes, codec
from tfmsgs._runtime.fields import MessageInfo, describe
from tfmsgs._runtime.lazy import public

M = TypeVar("M", bound=codec.Storage)

own_attributes: Callable[[codec.Storage], dict[str, Any]] = vars(codec.Storage)["__dict__"].__get__
"""Return the dict of a message's attributes that are no fields."""

# Call the codec's own methods: a subclass may override them.
_set: Callable[..., None] = codec.Storage.__setattr__
_construct: Callable[..., None] = codec.Storage.__init__


def shallow(message: M) -> M:
    """Return a copy that shares its sub-messages, lists and dicts."""
    twin: M = codec.decode(type(message), b"")
    for field, value in codec.set_fields(message):
        _set(twin, field.attribute, value)
    codec.set_unknown_fields(twin, codec.unknown_fields(message))
    if not codec.is_filled(message):
        mark_untouched(twin, present=bool(message))
    own_attributes(twin).update(own_attributes(message))
    return twin


def mark_untouched(empty: codec.Storage, *, present: bool) -> None:
    """Make a message that was parsed from no bytes a bare `M()`, or else a placeholder."""
    codec.set_written(empty, False)
    if present:
        codec.set_constructed(empty)


@public("tfmsgs")
def replace(message: M, /, **changes: object) -> M:
    """Return a shallow copy of a message with some fields, or oneofs, changed.

    A new member of a oneof displaces the old one. Presence and unknown fields are kept.
    """
    info, twin = describe(message), shallow(message)
    for oneof in _displaced(info, changes.items()):
        for member in info.oneofs[oneof]:
            codec.clear_field(twin, member.index)
    for name in [name for name in changes if attributes.is_subclass_s(type(message), name)]:
        _set(twin, name, changes.pop(name))
    _construct(twin, **changes)
    return twin


def carry_over(original: codec.Storage, twin: codec.Storage, keywords: Mapping[str, Any]) -> None:
    """Finish a constructor call of `dataclasses.replace`, so that it gives what `replace` does.

    Its keywords are the changes, which `twin` has taken; then `attributes.ORIGINAL`; and then what
    every other field reads as, whether it is set or not.
    """
    info, pairs = describe(original), list(keywords.items())
    middle = list(keywords).index(attributes.ORIGINAL)
    displaced = _displaced(info, pairs[:middle])
    changed = {info._by_keyword.get(name) for name, _ in pairs[:middle]}  # by a former name too
    for name, value in pairs[middle + 1 :]:
        field = info._by_keyword.get(name)
        if field is None:
            attributes.other_keyword(twin, name, keywords)
        elif field in changed or field.oneof in displaced:
            continue
        elif field._plain_type and value == getattr(original, name):
            _set(twin, name, codec.stored(original, field.index))  # with its own unknown fields
        elif codec.has_field(original, field.index) or value is not getattr(original, name):
            _set(twin, name, value)
    codec.set_unknown_fields(twin, codec.unknown_fields(original))


def _displaced(info: MessageInfo, changes: Iterable[tuple[str, object]]) -> set[str]:
    """Return the oneofs whose old member gives way to these changes."""
    oneofs = set()
    for name, value in changes:
        field = info._by_keyword.get(name)
        if field and field.oneof and value is not None:
            oneofs.add(field.oneof)
        elif name in info._oneofs_by_keyword:
            oneofs.add(info._oneofs_by_keyword[name])
    return oneofs
