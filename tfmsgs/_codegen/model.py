"""A schema as the templates see it.

A *symbol* says where a Python object lives, as `module:Qualified.Name`, or `module` alone. A
module with a leading dot is relative to the root of the generated package.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass
class Field:
    attribute: str
    doc: str
    function: str
    """betterproto's function that declares the field, such as `int32_field`."""
    arguments: list[str]
    """The source of that function's arguments."""
    item: str
    """The symbol of the type that a value, a list item or a map value reads as."""
    plain_item: str | None
    """The symbol of the plain type that a list or map of times or wrappers takes as well."""
    key: str | None
    """The symbol of a map's key type."""
    of: str | None
    """The symbol of the message or enum class."""
    optional: bool
    """Whether the field reads None when it is unset."""
    has_placeholder: bool
    """Whether it reads as an empty message then."""
    options: dict[str, object]
    """The keywords of `tfmsgs.field` that differ from their defaults, apart from `of`."""
    former_attributes: list[str]


@dataclass
class Extension:
    full_name: str
    symbol: str
    number: int
    extended: str
    """The full name of the extended message."""
    extends: str | None
    """The symbol of its class; `None` for one of tfmsgs's that holds options."""
    field: Field


@dataclass
class Oneof:
    name: str
    doc: str
    attribute: str | None
    """The name of the accessor, unless something else in the class has it."""
    case_attribute: str | None
    members: list[Field]


@dataclass
class EnumMember:
    name: str
    number: int
    doc: str


@dataclass
class Type:
    full_name: str
    symbol: str
    doc: str
    formerly: list[str]
    """Old full names, those that come from a renamed parent included."""
    options: dict[str, object]
    """The keywords of the class decorator that differ from their defaults."""
    methods: dict[str, str]
    class_methods: dict[str, str]

    @property
    def name(self) -> str:
        return self.symbol.partition(":")[2].rpartition(".")[2]

    @property
    def names(self) -> set[str]:
        """Every name that the body of the class binds."""
        return {*self.methods, *self.class_methods}

    def walk(self) -> Iterator[Type]:
        yield self


@dataclass
class Enum(Type):
    members: list[EnumMember]

    @property
    def names(self) -> set[str]:
        return super().names | {member.name for member in self.members}


@dataclass
class Message(Type):
    nested: list[Type]
    fields: list[Field]
    oneofs: list[Oneof]
    extensions: list[Extension]
    """Those that are declared inside it, whatever they extend."""

    @property
    def names(self) -> set[str]:
        accessors = (name for o in self.oneofs for name in (o.attribute, o.case_attribute))
        return super().names.union(
            (nested.name for nested in self.nested),
            (name for f in self.fields for name in (f.attribute, *f.former_attributes)),
            filter(None, accessors),
            (extension.field.attribute for extension in self.extensions),
        )

    def walk(self) -> Iterator[Type]:
        yield self
        for nested in self.nested:
            yield from nested.walk()


@dataclass
class Rpc:
    name: str
    route: str
    doc: str
    request: str
    response: str
    client_streaming: bool
    server_streaming: bool
    options: dict[str, object] = field(default_factory=dict)


@dataclass
class Service:
    full_name: str
    doc: str
    stub: str
    """The name of the client class."""
    base: str
    """The name of the server's base class."""
    rpcs: list[Rpc]
    options: dict[str, object] = field(default_factory=dict)


@dataclass
class File:
    name: str
    package: str
    module: str
    service_module: str
    types: list[Type]
    extensions: list[Extension]
    """Those that are declared outside any message."""
    services: list[Service]

    def walk(self) -> Iterator[Type]:
        for top in self.types:
            yield from top.walk()

    def walk_extensions(self) -> Iterator[Extension]:
        yield from self.extensions
        for each in self.walk():
            yield from each.extensions if isinstance(each, Message) else ()
