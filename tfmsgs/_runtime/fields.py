"""The tables that describe messages, fields and enums."""

from __future__ import annotations

import builtins
import dataclasses
import keyword
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar, overload

from tfmsgs._runtime.enums import Enum, EnumInfo, options_of
from tfmsgs._runtime.lazy import public

if TYPE_CHECKING:
    from tfmsgs._runtime.options import Options

T = TypeVar("T")
Info = TypeVar("Info", covariant=True)

_ZEROS = {"bool": False, "float": 0.0, "double": 0.0, "string": "", "bytes": b"", "message": None}


class FieldInfo:
    """One field of a message, as `describe` gives it."""

    __module__ = "tfmsgs"

    name: str
    """The name in the schema."""
    attribute: str
    """The name in Python: a keyword gets a trailing underscore."""
    number: int
    index: int
    """The position in `MessageInfo.fields`."""
    type: str
    """`"int32"`, `"string"`, `"enum"`, `"message"` and so on; for a map, that of its values."""
    key_type: str | None
    """The type of a map's keys; `None` for any other field."""
    repeated: bool
    """Whether the field is a list. A map is not."""
    packed: bool
    delimited: bool
    """Whether a message lies between a start tag and an end tag, as a group does."""
    text_name: str
    """The name in the text format: for a group, that of its type."""
    has_presence: bool
    """Whether being unset differs from holding the default."""
    oneof: str | None
    utf8: bool
    """Whether strings must be valid UTF-8."""
    formerly: tuple[str, ...]
    """The names that older releases gave the field."""
    retired: bool
    """Whether the newest release has dropped the field. It is then written only when it is set."""

    def __init__(self, owner: builtins.type, declared: dataclasses.Field[Any], index: int) -> None:
        basics = declared.metadata["betterproto"]
        details = declared.metadata.get("tfmsgs", {})
        self._class = owner
        self._details: Mapping[str, Any] = details
        self.attribute = declared.name
        self.name = details.get("name") or declared.name
        self.number = basics.number
        self.index = index
        self.key_type, self.type = basics.map_types or (None, basics.proto_type)
        self.repeated = details.get("repeated", False)
        is_number = self.type not in ("string", "bytes", "message")
        self.packed = self.repeated and is_number and details.get("packed", True)
        self.delimited = details.get("delimited", False)
        self.text_name = details.get("text_name") or self.name
        self.oneof = basics.group
        self.utf8 = details.get("utf8", True)
        self.formerly = tuple(details.get("formerly", ()))
        self.retired = details.get("retired", False)
        self._always_optional = bool(basics.optional or basics.group)
        self._singular = not (self.repeated or self.key_type)
        self.has_presence = self._singular and (
            self._always_optional or self.type == "message" or details.get("presence", False)
        )

    @property
    def _owner(self) -> str:
        return self._class.__qualname__

    @cached_property
    def json_name(self) -> str:
        """The name in JSON."""
        return self._details.get("json_name") or _camel_case(self.name)

    @cached_property
    def required(self) -> bool:
        """Whether the message cannot be written while the field is unset, as in proto2."""
        return bool(self._details.get("required"))

    @cached_property
    def debug_redact(self) -> bool:
        """Whether `repr` and differences hide the value."""
        return bool(self._details.get("debug_redact"))

    @property
    def options(self) -> Options:
        """The options that the schema sets on the field, custom ones included."""
        return options_of("FieldOptions", self._details.get("options"), self._class)

    @cached_property
    def of(self) -> Any:
        """The class of a message or enum field, or of a map's values; else `None`."""
        target: Callable[[], type] | None = self._details.get("of")
        return target() if target else None

    @cached_property
    def default(self) -> Any:
        """The default of a scalar or enum."""
        default = self._details.get("default")
        if self.type == "enum":
            return next(iter(self.of)) if default is None else self.of(default)
        return _ZEROS.get(self.type, 0) if default is None else default

    @property
    def _well_known(self) -> str | None:
        """The well-known type's name, where a plain Python value can stand for the message."""
        name = describe(self.of).full_name if self.type == "message" else None
        return name if name in _PLAIN_TYPES else None

    @cached_property
    def _plain_type(self) -> str | None:
        """The well-known type's name, where the field reads as a plain Python value."""
        return self._well_known if self._singular else None

    @cached_property
    def optional(self) -> bool:
        """Whether the field reads `None` when it is unset."""
        return self._always_optional or self._plain_type is not None

    def __repr__(self) -> str:
        return f"<field {self._owner}.{self.name} = {self.number}>"


_PLAIN_TYPES = frozenset(
    f"google.protobuf.{name}"
    for name in (
        *("Duration", "Timestamp", "BoolValue", "BytesValue", "DoubleValue", "FloatValue"),
        *("Int32Value", "Int64Value", "StringValue", "UInt32Value", "UInt64Value"),
    )
)


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in rest)


class MessageInfo:
    """A message type, as `describe` gives it."""

    __module__ = "tfmsgs"

    full_name: str
    fields: tuple[FieldInfo, ...]
    """In the order of their numbers."""
    oneofs: Mapping[str, tuple[FieldInfo, ...]]
    reserved: frozenset[str]
    """Field names that the schema has withdrawn."""
    extendable: bool
    """Whether the message has a range of numbers for extensions."""
    message_set: bool
    """Whether its extensions are written in the message-set format."""

    def __init__(
        self,
        full_name: str,
        cls: type,
        reserved: tuple[str, ...],
        extendable: bool,
        message_set: bool,
        options: Mapping[str, object] | None = None,
        oneof_options: Mapping[str, Mapping[str, object]] | None = None,
    ) -> None:
        declared = sorted(dataclasses.fields(cls), key=lambda f: f.metadata["betterproto"].number)
        self._class = cls
        self._options = options
        self._oneof_options = oneof_options
        self.full_name = full_name
        self.extendable = extendable
        self.message_set = message_set
        self.fields = tuple([FieldInfo(cls, f, i) for i, f in enumerate(declared)])
        self.reserved = frozenset(reserved)
        oneofs: dict[str, tuple[FieldInfo, ...]] = {}
        self.oneofs = oneofs
        self._by_keyword: dict[str, FieldInfo] = {}
        for field in self.fields:  # in one pass, since every import pays for it
            self._by_keyword[field.attribute] = field
            for old in field.formerly:
                self._by_keyword.setdefault(python_name(old), field)
            if field.oneof:
                oneofs[field.oneof] = (*oneofs.get(field.oneof, ()), field)

    @cached_property
    def by_name(self) -> Mapping[str, FieldInfo]:
        """Fields by proto name, attribute or former name."""
        return {
            **{old: field for field in self.fields for old in field.formerly},
            **{field.attribute: field for field in self.fields},
            **{field.name: field for field in self.fields},
        }

    @cached_property
    def by_number(self) -> Mapping[int, FieldInfo]:
        return {field.number: field for field in self.fields}

    @property
    def options(self) -> Options:
        """The options that the schema sets on the message, custom ones included."""
        return options_of("MessageOptions", self._options, self._class)

    @property
    def oneof_options(self) -> Mapping[str, Options]:
        """The options of each oneof."""
        given = self._oneof_options or {}
        return {n: options_of("OneofOptions", given.get(n), self._class) for n in self.oneofs}

    @cached_property
    def _oneofs_by_keyword(self) -> Mapping[str, str]:
        """The oneofs' names by their attribute, unless a field has that."""
        spelt = {python_name(name): name for name in self.oneofs}
        return {key: name for key, name in spelt.items() if key not in self._by_keyword}

    @cached_property
    def _with_placeholders(self) -> tuple[FieldInfo, ...]:
        """The fields that read as an empty message while they are unset."""
        return tuple(
            f for f in self.fields if f.type == "message" and f._singular and not f.optional
        )

    @property
    def _holds_extensions(self) -> bool:
        return _reaches(self, _is_extendable)

    @property
    def _holds_required(self) -> bool:
        return _reaches(self, _may_require)

    @property
    def _holds_redacted(self) -> bool:
        return _reaches(self, _may_redact)

    @cached_property
    def _reached(self) -> dict[Callable[[MessageInfo], bool], bool]:
        return {}

    def __repr__(self) -> str:
        return f"<message {self.full_name}>"


def _reaches(root: MessageInfo, test: Callable[[MessageInfo], bool]) -> bool:
    """Return whether a message type, or any that it can hold, passes a test."""
    if test in root._reached:
        return root._reached[test]
    seen, waiting = {root}, [root]
    while waiting:
        info = waiting.pop()
        if info._reached.get(test) or test(info):
            root._reached[test] = True
            return True
        children = {describe(field.of) for field in info.fields if field.type == "message"}
        new = {child for child in children - seen if child._reached.get(test, True)}
        seen |= new
        waiting += new
    for info in seen:  # so one search answers for a whole schema
        info._reached[test] = False
    return False


def _is_extendable(info: MessageInfo) -> bool:
    return info.extendable


def _may_require(info: MessageInfo) -> bool:
    return info.extendable or any(field._details.get("required") for field in info.fields)


def _may_redact(info: MessageInfo) -> bool:
    is_open = info.extendable or info.full_name == "google.protobuf.Any"
    return is_open or any(field.debug_redact for field in info.fields)


class Described(Protocol):
    """A message, as the modules below `Message` know it."""

    _tfmsgs_info: ClassVar[MessageInfo]


class _Service(Protocol[Info]):
    """A generated stub or server, or its class."""

    @property
    def _tfmsgs_service(self) -> Info: ...


def declaring_class(cls: type[T]) -> type[T]:
    """Return the generated class, given it or a user's subclass of it."""
    return next(base for base in cls.__mro__ if "_tfmsgs_info" in vars(base))


@overload
def describe(subject: Described | type[Described]) -> MessageInfo: ...
@overload
def describe(subject: Enum | type[Enum]) -> EnumInfo: ...
@overload
def describe(subject: _Service[T]) -> T: ...
@public("tfmsgs")
def describe(subject: Any) -> Any:
    """Return the schema's account of a message, enum or service, given its class or an instance.

    A service is given by its stub or its server, and gives a `ServiceInfo`.
    """
    try:
        return subject._tfmsgs_info
    except AttributeError:
        if hasattr(subject, "_tfmsgs_service"):
            return subject._tfmsgs_service
        cls = subject if isinstance(subject, type) else type(subject)
        problem = f"{cls.__qualname__} is not a tfmsgs message or enum"
        if hasattr(cls, "DESCRIPTOR"):
            problem += f", but Google's; convert a message with {cls.__name__}.from_pb2(message)"
        raise TypeError(problem) from None
