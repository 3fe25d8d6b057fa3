"""The schema that is installed with tfmsgs, for users' own files to import."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from .layout import walk_extensions, walk_messages
from .names import camel_case, join
from .output import header
from .schema import folder

SHIPPED_SCHEMA = Path(__file__).parent.parent / "_index" / "schema.binpb"
"""The descriptors of proto/, which stand in for those files where tfmsgs is installed."""


def packed(files: Iterable[FileDescriptorProto]) -> bytes:
    """Return the content of SHIPPED_SCHEMA. Of the text, it keeps only the comments."""
    bare = FileDescriptorSet(file=sorted(files, key=lambda file: file.name))
    for file in bare.file:
        places = file.source_code_info.location
        commented = [
            place
            for place in places
            if place.leading_comments or place.trailing_comments or place.leading_detached_comments
        ]
        file.ClearField("source_code_info")
        for place in commented:
            place.ClearField("span")
            file.source_code_info.location.append(place)
    return bare.SerializeToString(deterministic=True)


@functools.cache
def _files() -> dict[str, FileDescriptorProto]:
    files = FileDescriptorSet.FromString(SHIPPED_SCHEMA.read_bytes()).file
    return {file.name: file for file in files}


def proto_files() -> dict[str, bytes]:
    """Return the text of each file of proto/, by its import path."""
    texts = folder.texts(folder.schema_of(_files().values()))
    return {name: header(name) + b"\n\n" + text.encode() for name, text in texts.items()}


def covers(copy: FileDescriptorProto) -> bool:
    """Say whether our file of this name has all that a copy has, as it has for upstream's."""
    ours = _files().get(copy.name)
    return ours is not None and set(_facts(copy)) <= set(_facts(ours))


def _facts(file: FileDescriptorProto) -> Iterator[tuple[object, ...]]:
    """Yield what decides how the types of a file are named, read and written."""
    yield file.package, file.syntax or "proto2"
    enums = [(join(file.package, enum.name), enum) for enum in file.enum_type]
    for name, message in walk_messages(file):
        yield (name,)
        enums += [(join(name, enum.name), enum) for enum in message.enum_type]
        for field in message.field:
            in_oneof = field.HasField("oneof_index")
            yield (
                *(name, field.name, field.number, field.label, field.type, field.type_name),
                *(field.default_value, field.json_name or camel_case(field.name)),
                *(field.options.packed, field.options.debug_redact),
                message.oneof_decl[field.oneof_index].name if in_oneof else None,
            )
    yield from ((name, value.name, value.number) for name, enum in enums for value in enum.value)
    yield from ((name, each.number, each.extendee) for name, each in walk_extensions(file))
    for service in file.service:
        for method in service.method:
            yield service.name, method.name, method.input_type, method.output_type
