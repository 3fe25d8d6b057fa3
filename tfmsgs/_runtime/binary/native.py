"""The C codec: gives it its tables, and the Python functions that it calls for all that is rare."""

from __future__ import annotations

import copy
import gc
import threading
from typing import Literal, NamedTuple

from betterproto import PLACEHOLDER

from tfmsgs._runtime import limits
from tfmsgs._runtime._native import CONSTANTS, Layout, encode, on_collection, set_hooks, share
from tfmsgs._runtime.binary import attributes, error_paths, values, wire
from tfmsgs._runtime.enums import Enum
from tfmsgs._runtime.fields import Described, FieldInfo, MessageInfo, describe

KINDS = tuple(sorted([None, *wire.WIRE_TYPES], key=lambda kind: CONSTANTS[f"KIND_{kind}".upper()]))
"""The proto type of each Kind in c/wire/schema.h."""

_REASONS = {CONSTANTS[name]: reason for name, reason in error_paths.REASONS.items()}
Layouts = dict[type[Described], Layout]
_lock = threading.RLock()
_enums: dict[type[Enum], Layout] = {}


class Row(NamedTuple):
    """A field, or a member of an enum, as `fill_field` in c/messages/layout.c reads it."""

    number: int
    initial: object
    info: FieldInfo | None = None
    attribute: str | None = None
    of: type | None = None
    kind: int = 0
    key_kind: int = 0
    child: Layout | None = None
    entry: Layout | None = None
    repeated: bool = False
    packed: bool = False
    delimited: bool = False
    has_presence: bool = True
    utf8: bool = True
    optional: bool = False
    plain: bool = False
    retired: bool = False
    closed: bool = False
    required: bool = False
    converts: bool = False
    oneof: int = 0
    next_member: int = 0


class LazyLayout:
    """Stands in for a class's tables until its first use, when all that it refers to is defined."""

    def __init__(self, cls: type[Described]) -> None:
        self.cls = cls
        share(self, cls)

    def __get__(self, instance: object, owner: object = None) -> Layout:
        with _lock:
            layouts = _build(self.cls)
            for cls, layout in layouts.items():
                cls._tfmsgs_layout = layout  # type: ignore[attr-defined]
                layout.take_over_class()
            return layouts[self.cls]


def _check_extensions(cls: type[Described], data: bytes) -> None:
    """Raise if a known extension, which the codecs keep as unknown fields, is damaged."""
    from tfmsgs._runtime.binary import extension_checks  # few programs meet an extension

    extension_checks.check(cls, data)


def _extension_holder(
    cls: type[Described], known: dict[int, Layout], number: int
) -> Layout | Literal["in Python"] | None:
    """Return the layout of an extension's holder. An unknown one may yet be registered."""
    from tfmsgs._runtime import extension_registry

    info = describe(cls)
    if info.message_set:
        return "in Python"
    extension = extension_registry.find(info, number)
    if extension is None:
        return None
    return known.setdefault(number, extension._holder._tfmsgs_layout)


def _check_required(cls: type[Described], data: bytes) -> None:
    from tfmsgs._runtime.binary import required  # nor a required field

    required.check(cls, data)


def _canonical_unknown(message: Described, unknown: bytes, one_nan: bool) -> bytes:
    from tfmsgs._runtime.binary import extension_values

    return extension_values.canonical(describe(message), unknown, encode, one_nan)


def _indices_named(
    cls: type[Described], known: dict[str, tuple[int, ...]], name: str
) -> tuple[int, ...]:
    indices = tuple(field.index for field in attributes.fields_named(cls, name))
    return known.setdefault(name, indices)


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
        holds = info._holds_required, info._holds_extensions
        layouts[cls].fill(cls, rows, by_keyword, info.extendable, *holds)
    return layouts


def _row(info: MessageInfo, field: FieldInfo, layouts: Layouts) -> Row:
    is_enum, oneof, next_member = field.type == "enum", 0, 0
    if field.oneof:
        members = info.oneofs[field.oneof]
        oneof = list(info.oneofs).index(field.oneof) + 1
        next_member = members[members.index(field) - 1].index
    row = Row(
        field.number,
        field.default,
        field,
        field.attribute,
        field.of,
        KINDS.index(field.type),
        child=_enum_layout(field.of) if is_enum else layouts.get(field.of),
        repeated=field.repeated,
        packed=field.packed,
        delimited=field.delimited,
        has_presence=field.has_presence,
        utf8=field.utf8,
        optional=field.optional,
        plain=field._plain_type is not None,
        retired=field.retired,
        closed=is_enum and describe(field.of).closed,
        required=field.required,
        converts=not field._singular and field._well_known is not None,
        oneof=oneof,
        next_member=next_member,
    )
    if field.key_type is None:
        return row
    key = Row(1, None, field, kind=KINDS.index(field.key_type), utf8=field.utf8)
    entry = Layout()
    entry.fill(None, (key, row._replace(number=2, has_presence=True)), {})
    return row._replace(key_kind=key.kind, entry=entry)


def _enum_layout(cls: type[Enum]) -> Layout:
    if cls not in _enums:
        layout = Layout()
        layout.fill(cls, tuple(sorted(Row(member % 2**32, member) for member in cls)), {})
        _enums[cls] = layout
    return _enums[cls]


# The keys are those of HOOKS in c/messages/layout.h.
set_hooks(
    {
        "assignable": values.assignable,
        "checked": values.checked,
        "checked_key": values.checked_key,
        "sorted_map": values.sorted_map,
        "plain": values.plain,
        "oneof_member": attributes.oneof_member,
        "indices_named": _indices_named,
        "deepcopy": copy.deepcopy,
        "check_other_attribute": attributes.check_other_attribute,
        "check_extensions": _check_extensions,
        "extension_holder": _extension_holder,
        "check_required": _check_required,
        "canonical_unknown": _canonical_unknown,
        "positional_arguments": attributes.positional_arguments,
        "other_keyword": attributes.other_keyword,
        "no_post_init": attributes.no_post_init,
        "post_init_name": "__post_init__",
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
gc.callbacks.append(on_collection)  # see c/messages/collector.c
