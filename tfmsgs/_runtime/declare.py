"""How generated code declares messages, enums and fields.

Users keep generated code across upgrades, so these signatures only ever grow.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, TypeVar, dataclass_transform

from tfmsgs._runtime import copies, registry
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.enums import Enum, EnumInfo
from tfmsgs._runtime.fields import MessageInfo, python_name
from tfmsgs._runtime.lazy import public
from tfmsgs._runtime.message import Message

M = TypeVar("M", bound=Message)
E = TypeVar("E", bound=Enum)


@public("tfmsgs")
def field(
    declaration: Any,
    *,
    of: Callable[[], type[Any]] | None = None,
    repeated: bool = False,
    packed: bool = True,
    presence: bool = False,
    default: object = None,
    name: str | None = None,
    json_name: str | None = None,
    utf8: bool = True,
    formerly: tuple[str, ...] = (),
    retired: bool = False,
    delimited: bool = False,
    text_name: str | None = None,
) -> Any:
    """Add to a `betterproto.*_field` what it cannot say. For generated code.

    Args:
        declaration: What `betterproto.*_field` returned.
        of: Returns the class of a message or enum field, or of a map's values.
        repeated: The field is a list.
        packed: A list of numbers is written as one run.
        presence: A scalar reads its default when unset, yet is written once it is set.
        default: The schema's default; for an enum, its number.
        name: The name in the schema, where the attribute's differs.
        json_name: The name in JSON, where it is not the usual camelCase.
        utf8: Strings must be valid UTF-8.
        formerly: The names that older schemas gave the field.
        retired: Only older schemas have the field.
        delimited: A message is written as a group.
        text_name: The name in the text format, where it is not the name in the schema.
    """
    details = {
        "of": of,
        "repeated": repeated,
        "packed": packed,
        "presence": presence,
        "default": default,
        "name": name,
        "json_name": json_name,
        "utf8": utf8,
        "formerly": formerly,
        "retired": retired,
        "delimited": delimited,
        "text_name": text_name,
    }
    declaration.metadata = MappingProxyType({**declaration.metadata, "tfmsgs": details})
    return declaration


@dataclass_transform(kw_only_default=True, eq_default=False)
@public("tfmsgs")
def message(
    full_name: str,
    *,
    reserved: tuple[str, ...] = (),
    extendable: bool = False,
    message_set: bool = False,
) -> Callable[[type[M]], type[M]]:
    """Make a subclass of `Message` the dataclass of a proto message. For generated code.

    Args:
        full_name: The message's name in the schema.
        reserved: Field names that the schema has withdrawn.
        extendable: The message has a range of numbers for extensions.
        message_set: Its extensions are written in the message-set format.
    """

    def declare(cls: type[M]) -> type[M]:
        dataclasses.dataclass(init=False, eq=False, repr=False, kw_only=True)(cls)
        info = MessageInfo(full_name, cls, reserved, extendable, message_set)
        members = {
            **_accessors(info),
            "_tfmsgs_info": info,
            "_tfmsgs_layout": codec.LazyLayout(cls),
            "__replace__": copies.replace,
        }
        for name, member in members.items():
            setattr(cls, name, member)
        _register(full_name, cls)
        return cls

    return declare


def _accessors(info: MessageInfo) -> dict[str, object]:
    """Return the descriptors of a class. Where names collide, the later one here wins."""
    accessors: dict[str, object] = {}
    for name, members in info.oneofs.items():
        accessors[f"{name}_case"] = codec.OneofAccessor(members[0].index, True)
    for name, members in info.oneofs.items():
        accessors[python_name(name)] = codec.OneofAccessor(members[0].index, False)
    for name, each in info._by_keyword.items():
        accessors[name] = codec.FieldAccessor(each.index)
    return accessors


@public("tfmsgs")
def enum(
    full_name: str, *, closed: bool = False, names: Mapping[str, str] | None = None
) -> Callable[[type[E]], type[E]]:
    """Make a subclass of `Enum` that of a proto enum. For generated code.

    Args:
        full_name: The enum's name in the schema.
        closed: Numbers without a name are refused.
        names: The proto name of each member whose Python name differs.
    """

    def declare(cls: type[E]) -> type[E]:
        cls._tfmsgs_info = EnumInfo(full_name, cls, closed, names or {})
        _register(full_name, cls)
        return cls

    return declare


def _register(full_name: str, cls: type) -> None:
    if not registry.is_ours(cls):
        registry.register({full_name: cls})
