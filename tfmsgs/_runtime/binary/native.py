"""The C codec: gives it its tables, and the Python functions that it calls for all that is rare."""

from __future__ import annotations

import copy
import threading

from betterproto import PLACEHOLDER

from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import attributes, error_paths, values, wire
from tfmsgs._runtime.binary._native import CONSTANTS, Layout, set_hooks
from tfmsgs._runtime.fields import Described, FieldInfo, MessageInfo, describe

KINDS = tuple(sorted([None, *wire.WIRE_TYPES], key=lambda kind: CONSTANTS[f"KIND_{kind}".upper()]))
"""The proto type of each Kind in c/schema.h."""

_REASONS = {CONSTANTS[name]: reason for name, reason in error_paths.REASONS.items()}
Layouts = dict[type[Described], Layout]
_lock = threading.RLock()


class LazyLayout:
    """Stands in for a class's tables until its first use, when all that it refers to is defined."""

    def __init__(self, cls: type[Described]) -> None:
        self.cls = cls

    def __get__(self, instance: object, owner: object = None) -> Layout:
        with _lock:
            layouts = _build(self.cls)
            for cls, layout in layouts.items():
                cls._tfmsgs_layout = layout  # type: ignore[attr-defined]
            return layouts[self.cls]


def _check_extensions(cls: type[Described], data: bytes) -> None:
    """Raise if a known extension, which the codecs keep as unknown fields, is damaged."""
    from tfmsgs._runtime.binary import extension_checks  # few programs meet an extension

    extension_checks.check(cls, data)


def _build(root: type[Described]) -> Layouts:
    """Return the layouts of a class and of all that it can hold: validation needs them at once."""
    layouts: Layouts = {}
    empty, waiting = [], [root]
    while waiting:
        cls = waiting.pop()
        if cls not in layouts:
            layouts[cls] = vars(cls)["_tfmsgs_layout"]
            if isinstance(layouts[cls], LazyLayout):
                layouts[cls] = Layout()
                empty.append(cls)
                waiting += [field.of for field in describe(cls).fields if field.type == "message"]
    for cls in empty:
        info = describe(cls)
        rows = tuple(_row(info, field, layouts) for field in info.fields)
        by_keyword = {name: field.index for name, field in info._by_keyword.items()}
        layouts[cls].fill(rows, by_keyword, info.extendable)
    return layouts


def _row(info: MessageInfo, field: FieldInfo, layouts: Layouts) -> tuple[object, ...]:
    """Return what `fill_field` in c/layout.c reads."""
    extra: object = layouts.get(field.of)
    closed, oneof, next_member = [], 0, 0
    if field.type == "enum":
        extra = field.of._value2member_map_
        closed = sorted(field.of._value2member_map_) if describe(field.of).closed else []
    if field.oneof:
        members = info.oneofs[field.oneof]
        oneof = list(info.oneofs).index(field.oneof) + 1
        next_member = members[members.index(field) - 1].index
    return (
        *(field, field.attribute, field.of, field.default, extra),
        *(field.number, KINDS.index(field.type), KINDS.index(field.key_type)),
        *(field.repeated, field.packed, field.delimited, field.has_presence, field.utf8),
        *(field.optional, field._plain_type is not None, oneof, next_member, tuple(closed)),
    )


# The keys are those of HOOKS in c/codec.h.
set_hooks(
    {
        "assignable": values.assignable,
        "checked": values.checked,
        "checked_key": values.checked_key,
        "sorted_map": values.sorted_map,
        "plain": values.plain,
        "oneof_member": attributes.oneof_member,
        "deepcopy": copy.deepcopy,
        "check_other_attribute": attributes.check_other_attribute,
        "check_extensions": _check_extensions,
        "positional_arguments": attributes.positional_arguments,
        "unexpected_keyword": attributes.unexpected_keyword,
        "rival_members": attributes.rival_members,
        "decode_error": lambda cls, data, offset, damage: error_paths.decode_error(
            cls, data, wire.Damage(_REASONS[damage], offset)
        ),
        "encode_error": error_paths.encode_error,
        "placeholder": PLACEHOLDER,
        "too_deep": limits.TOO_DEEP,
        "too_large": limits.TOO_LARGE,
    }
)
