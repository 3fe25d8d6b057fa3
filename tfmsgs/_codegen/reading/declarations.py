"""What betterproto's compiler makes of a file: its field declarations and its service methods."""

from collections.abc import Collection
from dataclasses import dataclass

from betterproto.lib.google.protobuf import DescriptorProto as BetterMessage
from betterproto.lib.google.protobuf import FileDescriptorProto as BetterFile
from betterproto.lib.google.protobuf.compiler import CodeGeneratorRequest
from betterproto.plugin import models, parser
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from ..layout import walk_extensions, walk_messages
from ..names import join

models.monkey_patch_oneof_index()  # type: ignore[no-untyped-call]


@dataclass
class Declarations:
    fields: dict[str, models.FieldCompiler]
    """By the field's full name."""
    services: list[models.ServiceCompiler]


def declare(file: FileDescriptorProto, optional: Collection[str]) -> Declarations:
    """Run the compiler on a file, as if the fields named in `optional` were declared so."""
    prepared = _prepared(file, optional)
    source = BetterFile().parse(prepared.SerializeToString())
    request = models.PluginRequestCompiler(CodeGeneratorRequest())
    output = models.OutputTemplate(request, source)
    for item, path in parser.traverse(source):
        if isinstance(item, BetterMessage):
            parser.read_protobuf_type(item, path, source, output)
    for index, service in enumerate(source.service):
        parser.read_protobuf_service(service, index, output)

    # The compiler has flattened the messages' names, but kept their order.
    scopes = [name for name, message in walk_messages(file) if not message.options.map_entry]
    scopes += [name.rpartition(".")[0] for name, _ in walk_extensions(file)]
    fields = {
        join(scope, field.proto_name): field
        for scope, message in zip(scopes, output.messages, strict=True)
        for field in message.fields
        if isinstance(field, models.FieldCompiler)
    }
    return Declarations(fields, output.services)


def _prepared(file: FileDescriptorProto, optional: Collection[str]) -> FileDescriptorProto:
    """Return only what the compiler needs, for it parses slowly, and stops at a group."""
    copy = FileDescriptorProto(
        package=file.package, message_type=file.message_type, service=file.service
    )
    for number, (name, extension) in enumerate(walk_extensions(file)):  # it knows only fields
        holder = copy.message_type.add(name=f"Holder{number}", field=[extension])
        holder.field[0].proto3_optional |= name in optional
    for full_name, message in walk_messages(copy):
        message.ClearField("enum_type")
        for field in message.field:
            field.ClearField("json_name")
            field.ClearField("options")
            if field.type == FieldDescriptorProto.TYPE_GROUP:
                field.type = FieldDescriptorProto.TYPE_MESSAGE
            if f"{full_name}.{field.name}" in optional:
                field.proto3_optional = True
    return copy
