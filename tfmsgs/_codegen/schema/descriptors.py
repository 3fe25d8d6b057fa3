"""Short names for Google's descriptor classes, and ways to walk them."""

import importlib
import itertools
from collections.abc import Iterator

from google.protobuf import descriptor_pb2

from tfmsgs._codegen import protoc
from tfmsgs._codegen.names import camel_case, join

File = descriptor_pb2.FileDescriptorProto
Message = descriptor_pb2.DescriptorProto
Field = descriptor_pb2.FieldDescriptorProto
Enum = descriptor_pb2.EnumDescriptorProto
EnumValue = descriptor_pb2.EnumValueDescriptorProto
Service = descriptor_pb2.ServiceDescriptorProto
Method = descriptor_pb2.MethodDescriptorProto

Definition = Message | Enum | Service
Member = Field | EnumValue | Method

# protoc supplies these files, so they are part of no schema, but any may import them.
WELL_KNOWN = {
    name: File.FromString(
        importlib.import_module(
            name.replace("/", ".").removesuffix(".proto") + "_pb2"
        ).DESCRIPTOR.serialized_pb
    )
    for name in sorted({*protoc.WELL_KNOWN, "google/protobuf/descriptor.proto"})
}


def parent(full_name: str) -> str:
    return full_name.rpartition(".")[0]


def children(container: File | Definition) -> list[Definition]:
    """Return what is defined directly inside. A map's entry counts as a part of its field."""
    if isinstance(container, File):
        return [*container.enum_type, *container.message_type, *container.service]
    if isinstance(container, Message):
        return [
            *container.enum_type,
            *(m for m in container.nested_type if not m.options.map_entry),
        ]
    return []


def definitions(container: File | Definition, scope: str) -> Iterator[tuple[str, Definition]]:
    """Yield the full name and descriptor of all that is defined inside, parents first."""
    for child in children(container):
        name = join(scope, child.name)
        yield name, child
        yield from definitions(child, name)


def members(definition: Definition) -> list[Member]:
    if isinstance(definition, Message):
        return list(definition.field)
    return list(definition.value if isinstance(definition, Enum) else definition.method)


def number(member: Member) -> int | str:
    """Return what stands for a member on the wire, which for a method is its name."""
    return member.name if isinstance(member, Method) else member.number


def reserved_ranges(owner: Message | Enum) -> list[tuple[int, int]]:
    """Return the first and the last number of each reserved range."""
    past_end = int(isinstance(owner, Message))  # an enum's ranges include their end
    return [(span.start, span.end - past_end) for span in owner.reserved_range]


def reserves(owner: Definition, number: int | str) -> bool:
    if isinstance(owner, Service) or isinstance(number, str):
        return False
    return any(first <= number <= last for first, last in reserved_ranges(owner))


def map_entry(message: Message, field: Field) -> Message | None:
    name = field.type_name.rpartition(".")[2]
    return next((m for m in message.nested_type if m.name == name and m.options.map_entry), None)


def value_field(message: Message, field: Field) -> Field:
    """Return the field that holds the type of a field's values: itself, unless it is a map."""
    entry = map_entry(message, field)
    return entry.field[1] if entry else field


def references(definition: Definition) -> Iterator[tuple[Field | Method, str]]:
    """Yield a descriptor and its attribute for each type that the members name."""
    if isinstance(definition, Message):
        fields = (value_field(definition, field) for field in definition.field)
        yield from ((field, "type_name") for field in fields if field.type_name)
    elif isinstance(definition, Service):
        yield from itertools.product(definition.method, ("input_type", "output_type"))


def scalar_name(field: Field) -> str:
    return Field.Type.Name(field.type).removeprefix("TYPE_").lower()


def oneof_name(message: Message, field: Field) -> str | None:
    """Return the oneof a field is declared in; the one behind a proto3 `optional` is none."""
    if field.HasField("oneof_index") and not field.proto3_optional:
        return message.oneof_decl[field.oneof_index].name
    return None


def json_name(field: Field) -> str:
    return field.json_name or camel_case(field.name)


def syntax(file: File) -> str:
    return file.syntax or "proto2"
