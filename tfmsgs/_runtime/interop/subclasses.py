"""A user's subclass of a generated message: what it reads as must be what is written."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from tfmsgs._runtime.binary import attributes, codec
from tfmsgs._runtime.fields import declaring_class, describe
from tfmsgs._runtime.message import DataclassFields, Message


def adopt(cls: type[Message]) -> None:
    """Check a new subclass, and watch what a decorator such as `dataclass` does to it."""
    declared = declaring_class(cls)
    for base in cls.__mro__[: cls.__mro__.index(declared)]:
        for name, member in vars(base).items():
            _check_member(cls, name, member)
    for base in cls.__mro__:
        if "_tfmsgs_info" in vars(base) and base is not declared:
            raise TypeError(
                f"{cls.__qualname__} cannot be both {declared.__qualname__} and {base.__qualname__}"
            )
    if not isinstance(cls, _Watched):
        # Generated classes have no metaclass of ours, since it would slow every import.
        cls.__class__ = _watching(type(cls))  # type: ignore[method-assign,arg-type]
    # orjson looks for a dataclass's fields only in its own class.
    cls.__dataclass_fields__ = cls.__dataclass_fields__  # type: ignore[attr-defined]


def _check_member(cls: Any, name: str, member: object) -> None:
    if _is_proto_s(cls, name):
        raise _hides_field(cls, name)
    if isinstance(member, dataclasses.Field) and "betterproto" in member.metadata:
        raise TypeError(
            f"{cls.__qualname__}.{name}: a subclass cannot add proto fields; "
            "add them to a .proto file and run `tfmsgs generate`"
        )


def _is_proto_s(cls: Any, name: str) -> bool:
    return name in describe(cls)._by_keyword or name in describe(cls)._oneofs_by_keyword


def _hides_field(cls: type, name: str) -> TypeError:
    return TypeError(
        f"{cls.__qualname__}.{name} would hide the field of {declaring_class(cls).__qualname__}, "
        "and never be written; to give it a default, pass one on in `__init__`"
    )


class _Watched(type):
    _is_protocol = False  # which the metaclass of protocols asks of each of its classes

    def __setattr__(cls, name: str, value: Any) -> None:
        _check_member(cls, name, value)
        if name == "__dataclass_fields__" and isinstance(value, Mapping):
            for each in value.values():
                if _is_proto_s(cls, each.name) and "betterproto" not in each.metadata:
                    raise _hides_field(cls, each.name)
            value = DataclassFields(value)
        elif name == "__init__" and name not in vars(cls) and "__dataclass_params__" in vars(cls):
            value = _with_our_rules(value)
        super().__setattr__(name, value)


@functools.cache
def _watching(metaclass: type) -> type:
    """A further subclass may add a `Protocol`, so the metaclass must suit that too."""
    if issubclass(type(Protocol), metaclass):
        metaclass = type(Protocol)
    return type(metaclass.__name__, (_Watched, metaclass), {})


def _with_our_rules(init: Callable[..., None]) -> Callable[..., None]:
    """Give the constructor that `dataclass` wrote the rules of presence and oneofs."""

    @functools.wraps(init)
    def construct(self: Message, /, *positional: object, **keywords: object) -> None:
        proto = {
            name: keywords.pop(name)
            for name in list(keywords)
            if name == attributes.ORIGINAL or _is_proto_s(self, name)
        }
        settled = declaring_class(type(self))(**proto)
        by_keyword = describe(self)._by_keyword
        given = itertools.takewhile(lambda name: name != attributes.ORIGINAL, proto)
        fields = {by_keyword[name].attribute: proto[name] for name in given if name in by_keyword}
        fields |= {field.attribute: value for field, value in codec.set_fields(settled)}
        codec.set_constructed(self)
        codec.set_unknown_fields(self, codec.unknown_fields(settled))
        init(self, *positional, **fields, **keywords)

    return construct
