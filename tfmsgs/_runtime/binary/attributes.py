"""Which names a message lets one assign, and the errors for all others. Both codecs call here."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

from tfmsgs._runtime.binary import values
from tfmsgs._runtime.fields import Described, FieldInfo, describe, python_name

ORIGINAL = "_tfmsgs_original"
"""The keyword by which `dataclasses.replace` passes the original's `copies.carry_over`."""


def other_keyword(message: Described, name: str, keywords: Mapping[str, Any]) -> bool:
    """Take a constructor's keyword that is no field. Return whether that took all the rest too."""
    info, value = describe(message), keywords[name]
    if name == ORIGINAL:
        value(message, keywords)
        return True
    if name not in info._oneofs_by_keyword:
        raise TypeError(values.no_such_field(type(message), name))
    members = info.oneofs[info._oneofs_by_keyword[name]]
    if member := oneof_member(message, members[0].index, False, value):
        for rival in members:
            if getattr(message, rival.attribute) is not None:
                raise rival_members(rival, info._by_keyword[member])
        setattr(message, member, value)
    return False


def fields_named(cls: type[Described], name: str) -> tuple[FieldInfo, ...]:
    """Return a field, or the members of a oneof."""
    info = describe(cls)
    if name in info.oneofs:
        return info.oneofs[name]
    if name not in info.by_name:
        raise ValueError(values.no_such_field(cls, name))
    return (info.by_name[name],)


def no_post_init(message: object) -> None:
    """The `__post_init__` of a class that has none of its own. The constructor skips it."""


def positional_arguments(cls: type[Described]) -> TypeError:
    return TypeError(f"{cls.__qualname__} takes its fields as keyword arguments only")


def rival_members(first: FieldInfo, second: FieldInfo) -> ValueError:
    return ValueError(
        f"{first._owner}: {first.attribute} and {second.attribute} are both members "
        f"of the oneof {first.oneof!r}; give only one"
    )


def check_other_attribute(cls: type[Described], name: str) -> None:
    """Refuse to set what is no field, unless a user's subclass declares it or it is private."""
    if name.startswith("_") or is_subclass_s(cls, name):
        return
    if not any(name in (python_name(oneof), f"{oneof}_case") for oneof in describe(cls).oneofs):
        raise AttributeError(values.no_such_field(cls, name))


def is_subclass_s(cls: type[Described], name: str) -> bool:
    """Return whether a user's subclass declares an attribute that is no field."""
    for base in cls.__mro__:
        if "_tfmsgs_info" in vars(base):
            break
        if name in vars(base) or name in getattr(base, "__annotations__", ()):
            return name not in describe(cls)._by_keyword
    return False


def oneof_member(message: Described, index: int, is_case: bool, value: object) -> str | None:
    """Return the attribute of the member that a value stands for, in the oneof of a field.

    That is the member of the value's own type; failing that, the member that accepts it.
    `None` stands for no member.
    """
    info = describe(message)
    oneof = info.fields[index].oneof or ""
    members, name = info.oneofs[oneof], f"{type(message).__qualname__}.{python_name(oneof)}"
    if is_case:
        raise AttributeError(
            f"{type(message).__qualname__}.{oneof}_case is read-only; "
            f"assign one of {_attributes(members)}"
        )
    if value is None:
        return None
    fitting = [field for field in members if values.has_own_type(field, value)] or [
        field for field in members if _accepts(field, value)
    ]
    kind = type(value).__qualname__
    if not fitting:
        for field in members:
            if field.of and field.of.__name__ == type(value).__name__:
                values.assignable(field, value)  # raises, and tells the two classes apart
        raise TypeError(
            f"{name}: no member takes the type {kind}; there are {_attributes(members)}"
        )
    if len(fitting) > 1:
        raise TypeError(
            f"{name}: the type {kind} fits several members; assign one of {_attributes(fitting)}"
        )
    return fitting[0].attribute


def _accepts(field: FieldInfo, value: object) -> bool:
    """Return whether the value's type will do. Assignment then reports a bad value."""
    try:
        with contextlib.suppress(ValueError):
            values.checked(field, value)
    except TypeError:
        return False
    return True


def _attributes(fields: Iterable[FieldInfo]) -> str:
    return ", ".join(field.attribute for field in fields)
