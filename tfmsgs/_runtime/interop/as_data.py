"""A message as `dataclasses`, orjson, msgspec, pandas and `vars` see it: no absent sub-message."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import sys
from collections.abc import Iterator, Mapping, MutableMapping
from types import FrameType
from typing import Any

from tfmsgs._runtime import copies, display
from tfmsgs._runtime.binary import attributes, codec
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.message import Message

Fields = Mapping[str, dataclasses.Field[Any]]

_ORIGINAL, _NESTED = dataclasses.fields(
    dataclasses.make_dataclass("Extra", [attributes.ORIGINAL, "_tfmsgs_nested"])
)


def dataclass_fields(message: Message, reader: FrameType | None) -> Fields:
    """Return the `__dataclass_fields__` of one message, for the code that asks."""
    fields = _fields_without(type(message), _absent(message))
    if "polars" in sys.modules and _is_polars_s_sample(reader):
        # Unless its first row has an annotated attribute with a dataclass in it, Polars reads every
        # row by position: it would drop or shift the sub-messages that the first one lacks.
        has_children = any(field.type == "message" for field in describe(message).fields)
        return {**fields, _NESTED.name: _NESTED} if has_children else fields
    if _is_replace(reader) and _takes_any_keyword(type(message).__init__):
        # It passes every field to the constructor, after its changes: see `copies.carry_over`.
        return {_ORIGINAL.name: _ORIGINAL, **fields}
    # orjson lets go of the dict before it uses it, and the cache may drop it meanwhile.
    if getattr(message, "_tfmsgs_kept", None) != fields:
        message._tfmsgs_kept = fields
    return message._tfmsgs_kept  # type: ignore[no-any-return]


def _absent(message: Message) -> tuple[str, ...]:
    """Return the fields that read as placeholders."""
    candidates = describe(message)._with_placeholders
    return tuple(f.attribute for f in candidates if not codec.has_field(message, f.index))


@functools.lru_cache(maxsize=1024)
def _fields_without(cls: type[Any], absent: tuple[str, ...]) -> Fields:
    return {name: each for name, each in cls.__dataclass_fields__.items() if name not in absent}


def _is_replace(frame: FrameType | None) -> bool:
    if frame is None or frame.f_globals is not vars(dataclasses):
        return False
    return frame.f_code.co_name in ("replace", "_replace")


def _takes_any_keyword(function: object) -> bool:
    code = getattr(function, "__code__", None)  # the C codec's constructor has none
    return code is None or bool(code.co_flags & inspect.CO_VARKEYWORDS)


def _is_polars_s_sample(frame: FrameType | None) -> bool:
    while frame and frame.f_globals is vars(dataclasses):
        frame = frame.f_back
    return frame is not None and frame.f_code.co_name == "_establish_dataclass_or_model_schema"


class Attributes(dict[str, Any]):
    """`vars` of a message: its fields and other attributes now. A change also goes to it."""

    __slots__ = ("_message",)

    def __init__(self, message: Message) -> None:
        self._message = message
        present = dict(codec.set_fields(message))
        for field in describe(message).fields:
            if field in present:
                super().__setitem__(field.attribute, display.as_read(field, present[field]))
            elif field not in describe(message)._with_placeholders:
                super().__setitem__(field.attribute, getattr(message, field.attribute))
        super().update(copies.own_attributes(message))

    def __setitem__(self, name: str, value: object) -> None:
        if name in describe(self._message)._by_keyword:
            setattr(self._message, name, value)
        else:
            copies.own_attributes(self._message)[name] = value
        super().__setitem__(name, value)

    def __delitem__(self, name: str) -> None:
        super().__delitem__(name)
        if name in describe(self._message)._by_keyword:
            delattr(self._message, name)
        else:
            copies.own_attributes(self._message).pop(name, None)

    def __reduce__(self) -> tuple[type, tuple[()], None, None, Iterator[tuple[str, Any]]]:
        return dict, (), None, None, iter(self.items())

    def pop(self, name: str, /, *default: object) -> Any:
        if name not in self:
            return super().pop(name, *default)
        value = self[name]
        del self[name]
        return value

    # These go through the methods above, as those of `dict` do not.
    update = MutableMapping.update
    setdefault = MutableMapping.setdefault
    popitem = MutableMapping.popitem
    clear = MutableMapping.clear
