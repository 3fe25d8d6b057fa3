"""The C codec: gives it its tables, and the Python functions that it calls for all that is rare."""

from __future__ import annotations

import importlib
import threading
from typing import Any

from betterproto import PLACEHOLDER

from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import error_paths, values
from tfmsgs._runtime.fields import FieldInfo, MessageInfo, describe

_native = importlib.import_module("tfmsgs._runtime.binary._native")

# In the order of Kind in c/schema.h.
KINDS = (
    *(None, "int32", "int64", "uint32", "uint64", "sint32", "sint64", "bool", "enum"),
    *("fixed32", "sfixed32", "float", "fixed64", "sfixed64", "double"),
    *("string", "bytes", "message"),
)
_lock = threading.RLock()


class LazyLayout:
    """Stands in for a class's tables until its first use, when all that it refers to is defined."""

    def __init__(self, cls: type[Any]) -> None:
        self.cls = cls

    def __get__(self, instance: object, owner: object = None) -> Any:
        with _lock:
            layouts = _build(self.cls)
            for cls, layout in layouts.items():
                cls._tfmsgs_layout = layout
            return layouts[self.cls]


def _build(root: type[Any]) -> dict[type[Any], Any]:
    """Return the layouts of a class and of all that it can hold: validation needs them at once."""
    layouts: dict[type[Any], Any] = {}
    empty, waiting = [], [root]
    while waiting:
        cls = waiting.pop()
        if cls not in layouts:
            layouts[cls] = vars(cls)["_tfmsgs_layout"]
            if isinstance(layouts[cls], LazyLayout):
                layouts[cls] = _native.Layout()
                empty.append(cls)
                waiting += [field.of for field in describe(cls).fields if field.type == "message"]
    for cls in empty:
        info = describe(cls)
        rows = tuple(_row(info, field, layouts) for field in info.fields)
        layouts[cls].fill(rows, {name: field.index for name, field in info._by_keyword.items()})
    return layouts


def _row(info: MessageInfo, field: FieldInfo, layouts: dict[type[Any], Any]) -> tuple[Any, ...]:
    """Return what `fill_field` in c/layout.c reads."""
    extra, closed, oneof, next_member = layouts.get(field.of), [], 0, 0
    if field.type == "enum":
        extra = field.of._value2member_map_
        closed = sorted(extra) if describe(field.of).closed else []
    if field.oneof:
        members = info.oneofs[field.oneof]
        oneof = list(info.oneofs).index(field.oneof) + 1
        next_member = members[members.index(field) - 1].index
    return (
        *(field, field.attribute, field.of, field.default, extra),
        *(field.number, KINDS.index(field.type), KINDS.index(field.key_type)),
        *(field.repeated, field.packed, field.has_presence, field.utf8),
        *(field.optional, field._plain_type is not None, oneof, next_member, tuple(closed)),
    )


_native.set_hooks(
    assignable=values.assignable,
    checked=values.checked,
    checked_key=values.checked_key,
    sorted_map=values.sorted_map,
    plain=values.plain,
    check_other_attribute=values.check_other_attribute,
    positional_arguments=values.positional_arguments,
    unexpected_keyword=values.unexpected_keyword,
    rival_members=values.rival_members,
    decode_error=lambda cls, data, at, why: error_paths.decode_error(
        cls, data, at, error_paths.REASONS[why]
    ),
    encode_error=error_paths.encode_error,
    placeholder=PLACEHOLDER,
    too_deep=limits.TOO_DEEP,
    too_large=limits.TOO_LARGE,
)

globals().update({name: value for name, value in vars(_native).items() if name[0] != "_"})
