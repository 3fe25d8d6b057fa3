"""How generated code declares messages, enums and fields.

Users keep generated code across upgrades, so these signatures only ever grow.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeAlias, TypeVar, dataclass_transform

from tfmsgs._runtime import copies, registry, upward
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.enums import Enum, EnumInfo
from tfmsgs._runtime.fields import MessageInfo, python_name
from tfmsgs._runtime.message import DataclassFields, Message

M = TypeVar("M", bound=Message)
E = TypeVar("E", bound=Enum)

# The annotations of fields that take more than they read as. At run time each is a plain type.
if TYPE_CHECKING:
    from tfmsgs._runtime.times import NanoDatetime, NanoTimedelta

    Read = TypeVar("Read")
    Given = TypeVar("Given")

    class ConvertingField(Generic[Read, Given]):
        """The annotation of a field that reads as `Read`, and takes `Given`. For generated code."""

        def __get__(self, message: object, cls: object = None) -> Read: ...
        def __set__(self, message: object, value: Given) -> None: ...
        def __delete__(self, message: object) -> None: ...

    class _Duration(Protocol):
        def to_timedelta(self) -> timedelta: ...

    class _Timestamp(Protocol):
        def to_datetime(self) -> datetime: ...

    MessageField: TypeAlias = ConvertingField[Read, Read | None]
    """The annotation of a sub-message, which always reads as a message. `None` clears it."""
    DurationField: TypeAlias = ConvertingField[NanoTimedelta | None, timedelta | _Duration | None]
    TimestampField: TypeAlias = ConvertingField[NanoDatetime | None, datetime | _Timestamp | None]
else:

    class ConvertingField:
        __module__ = "tfmsgs"

        def __class_getitem__(cls, types):
            return types[0] if isinstance(types, tuple) else types

    MessageField = ConvertingField
    DurationField, TimestampField = timedelta | None, datetime | None


def field(
    declaration: Any,
    *,
    of: Callable[[], type] | None = None,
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
    required: bool = False,
    debug_redact: bool = False,
    options: Mapping[str, object] | None = None,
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
        required: The message cannot be written while the field is unset.
        debug_redact: `repr` hides the value.
        options: The schema's options, as `Options` takes them.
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
        "required": required,
        "debug_redact": debug_redact,
        "options": options,
    }
    if debug_redact:
        declaration.repr = False  # for a subclass whose `repr` is that of `dataclass`
    declaration.metadata = MappingProxyType({**declaration.metadata, "tfmsgs": details})
    return declaration


@dataclass_transform(kw_only_default=True, eq_default=False)
def message(
    full_name: str,
    *,
    reserved: tuple[str, ...] = (),
    extendable: bool = False,
    message_set: bool = False,
    options: Mapping[str, object] | None = None,
    oneof_options: Mapping[str, Mapping[str, object]] | None = None,
) -> Callable[[type[M]], type[M]]:
    """Make a subclass of `Message` the dataclass of a proto message. For generated code.

    Args:
        full_name: The message's name in the schema.
        reserved: Field names that the schema has withdrawn.
        extendable: The message has a range of numbers for extensions.
        message_set: Its extensions are written in the message-set format.
        options: The schema's options, as `Options` takes them.
        oneof_options: Those of each oneof that has some.
    """

    def declare(cls: type[M]) -> type[M]:
        _make_dataclass(cls)
        info = MessageInfo(
            full_name, cls, reserved, extendable, message_set, options, oneof_options
        )
        members = {
            **_accessors(cls, info),
            "_tfmsgs_info": info,
            "_tfmsgs_layout": codec.LazyLayout(cls),
            "__replace__": copies.replace,
        }
        for name, member in members.items():
            setattr(cls, name, member)
        _register(full_name, cls)
        return cls

    return declare


@dataclasses.dataclass(init=False, eq=False, repr=False, kw_only=True)
class _Pattern:
    field: object


def _make_dataclass(cls: Any) -> None:
    """Do what `dataclass` did for the pattern. Calling it would take a fifth of every import."""
    members, kind = vars(cls), _Pattern.__dataclass_fields__["field"]._field_type  # type: ignore[attr-defined]
    fields = {}
    for name, annotation in cls.__annotations__.items():
        each: Any = members.get(name)
        if type(each) is dataclasses.Field:
            fields[name] = each
            each.name, each.type, each.kw_only, each._field_type = name, annotation, True, kind  # type: ignore[attr-defined]
    cls.__dataclass_params__ = vars(_Pattern)["__dataclass_params__"]
    cls.__dataclass_fields__ = DataclassFields(fields)
    cls.__match_args__ = ()  # type: ignore[misc]


class _Documented:
    """Gives `help` the description of an attribute. It is looked up only when it is asked for."""

    __slots__ = ()
    cls: type[Message]
    name: str

    def describe(self) -> str:
        return upward.introspection.attribute_doc(self.cls, self.name)


class _Field(codec.FieldAccessor, _Documented):
    __slots__ = ("cls", "name")
    __doc__ = property(_Documented.describe)


class _Oneof(codec.OneofAccessor, _Documented):
    __slots__ = ("cls", "name")
    __doc__ = property(_Documented.describe)


def _accessors(cls: type[Message], info: MessageInfo) -> Mapping[str, object]:
    """Return the descriptors of a class. Where names collide, the later one here wins."""
    accessors: dict[str, _Field | _Oneof] = {}
    for name, members in info.oneofs.items():
        accessors[f"{name}_case"] = _Oneof(members[0].index, True)
    for name, members in info.oneofs.items():
        accessors[python_name(name)] = _Oneof(members[0].index, False)
    for name, each in info._by_keyword.items():
        accessors[name] = _Field(each.index)
    for name, accessor in accessors.items():
        accessor.cls, accessor.name = cls, name
    return accessors


def enum(
    full_name: str,
    *,
    closed: bool = False,
    names: Mapping[str, str] | None = None,
    options: Mapping[str, object] | None = None,
    value_options: Mapping[str, Mapping[str, object]] | None = None,
) -> Callable[[type[E]], type[E]]:
    """Make a subclass of `Enum` that of a proto enum. For generated code.

    Args:
        full_name: The enum's name in the schema.
        closed: Numbers without a name are refused.
        names: The proto name of each member whose Python name differs.
        options: The schema's options, as `Options` takes them.
        value_options: Those of each member that has some, by its proto name.
    """

    def declare(cls: type[E]) -> type[E]:
        cls._tfmsgs_info = EnumInfo(full_name, cls, closed, names or {}, options, value_options)
        _register(full_name, cls)
        return cls

    return declare


def _register(full_name: str, cls: type) -> None:
    if not registry.is_ours(cls):
        registry.register({full_name: cls})


# Not by `@public`: behind a decorator, pyright misses `dataclass_transform`, and mypy cannot type
# the generated classes that it checks before this module.
field.__module__ = message.__module__ = enum.__module__ = "tfmsgs"
