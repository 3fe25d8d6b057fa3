"""Build the model of a schema from protoc's descriptors."""

import keyword
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    EnumValueDescriptorProto,
    FileDescriptorProto,
    OneofDescriptorProto,
)
from google.protobuf.descriptor_pool import DescriptorPool

from .. import model, names
from ..comments import Comment, read_comments
from ..errors import GenerateError
from ..layout import Layout, member_names, walk_extensions
from ..names import join
from .cycles import Edge, closing_edges
from .declarations import declare
from .fields import read_field
from .options import read_options
from .services import read_service

Path = tuple[int, ...]
"""The field numbers and indexes that lead from a file's descriptor to a part of it."""

# A field whose presence is itself the answer. Its empty message would report a failure, a rejection
# or a deprecation that never was, or pass a count of 0 off as known.
_VERDICT = re.compile(r"failure|error_payload|deprecation|\w+_rejected|known_\w+")


@dataclass(frozen=True)
class Additions:
    """What a schema gets on top of its .proto files. Each is keyed by full name."""

    methods: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    class_methods: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    optional: Collection[str] = ()
    """Message fields that read None when unset, as if their comment said `@optional`."""
    optional_verdicts: bool = False
    """So do those whose name says that their presence is the answer, such as `failure`."""
    optional_messages: bool = False
    """So does every message field."""


class Schema:
    """The model of the `generated` files among `files`, which come imports first."""

    def __init__(
        self, files: list[FileDescriptorProto], generated: Collection[str], additions: Additions
    ) -> None:
        self.additions = additions
        self.layout = Layout(files, generated)
        self.pool = DescriptorPool()
        self.cut_edges: list[Edge] = []
        """The fields that were made optional because they close a cycle."""
        for file in files:
            try:
                self.pool.Add(file)
            except TypeError as error:
                raise GenerateError(f"{file.name}: {error}") from None
        chosen = sorted((f for f in files if f.name in generated), key=lambda f: f.name)
        self.files = [_FileReader(self, file).read() for file in chosen]


class _FileReader:
    def __init__(self, schema: Schema, file: FileDescriptorProto) -> None:
        self.schema = schema
        self.layout = schema.layout
        self.file = file
        self.comments = read_comments(file)
        self.declared = declare(file, self._optional_fields())

    def read(self) -> model.File:
        file = self.file
        return model.File(
            name=file.name,
            package=file.package,
            module=self.layout.modules[file.name],
            service_module=self.layout.service_modules[file.name],
            types=self._types(file, file.package, (), []),
            extensions=list(self._extensions(file, file.package, ())),
            services=[
                read_service(file, index, compiled, self.layout, self._comment, self.schema.pool)
                for index, compiled in enumerate(self.declared.services)
            ],
        )

    def _comment(self, path: Path) -> Comment:
        return self.comments.get(path, Comment())

    def _field(self, message: str, name: str) -> FieldDescriptor:
        found: FieldDescriptor = self.schema.pool.FindFieldByName(f"{message}.{name}")
        return found

    def _options_by_name(
        self, parts: Iterable[EnumValueDescriptorProto | OneofDescriptorProto]
    ) -> dict[str, dict[str, object]]:
        read = {part.name: read_options(part, self.schema.pool) for part in parts}
        return {name: settings for name, settings in read.items() if settings}

    def _optional_fields(self) -> set[str]:
        """Return the message fields that read None though the schema does not declare them so."""
        edges = dict(self._edges(self.file, self.file.package, ()))
        additions = self.schema.additions
        if additions.optional_messages:
            return {edge.field for edge in edges} | {
                name
                for name, extension in walk_extensions(self.file)
                if self.schema.pool.FindExtensionByName(name).message_type
                and extension.label != extension.LABEL_REPEATED
            }
        pinned = {
            edge.field
            for edge, comment in edges.items()
            if comment.optional
            or edge.field in additions.optional
            or (additions.optional_verdicts and _VERDICT.fullmatch(edge.field.rpartition(".")[2]))
        }
        cut = closing_edges(edge for edge in edges if edge.field not in pinned)
        self.schema.cut_edges += cut
        return pinned | {edge.field for edge in cut}

    def _edges(
        self, parent: FileDescriptorProto | DescriptorProto, scope: str, path: Path
    ) -> Iterator[tuple[Edge, Comment]]:
        for message, place in _messages(parent, path):
            source = join(scope, message.name)
            yield from self._edges(message, source, place)
            for index, proto in enumerate(message.field):
                found = self._field(source, proto.name)
                singular = not (proto.label == proto.LABEL_REPEATED or found.containing_oneof)
                if singular and found.message_type:
                    edge = Edge(found.number, found.full_name, source, proto.type_name[1:])
                    yield edge, self._comment((*place, message.FIELD_FIELD_NUMBER, index))

    def _types(
        self,
        parent: FileDescriptorProto | DescriptorProto,
        scope: str,
        path: Path,
        old_scopes: list[str],
    ) -> list[model.Type]:
        enums = [
            self._enum(enum, scope, (*path, parent.ENUM_TYPE_FIELD_NUMBER, index), old_scopes)
            for index, enum in enumerate(parent.enum_type)
        ]
        messages = [self._message(m, scope, at, old_scopes) for m, at in _messages(parent, path)]
        return [*enums, *messages]

    def _type(
        self,
        proto: DescriptorProto | EnumDescriptorProto,
        scope: str,
        path: Path,
        old_scopes: list[str],
    ) -> model.Type:
        """Return what messages and enums have in common."""
        full_name = join(scope, proto.name)
        comment = self._comment(path)
        kind = "message" if isinstance(proto, DescriptorProto) else "enum"
        settings = read_options(proto, self.schema.pool)
        return model.Type(
            full_name=full_name,
            symbol=self.layout.symbols[full_name],
            doc=comment.doc(proto.options.deprecated, f"The `{full_name}` {kind}."),
            formerly=[*comment.formerly, *(f"{old}.{proto.name}" for old in old_scopes)],
            options={"options": settings} if settings else {},
            methods=dict(self.schema.additions.methods.get(full_name, {})),
            class_methods=dict(self.schema.additions.class_methods.get(full_name, {})),
        )

    def _enum(
        self, proto: EnumDescriptorProto, scope: str, path: Path, old_scopes: list[str]
    ) -> model.Enum:
        common = self._type(proto, scope, path, old_scopes)
        values: dict[str, tuple[int, str]] = {}
        old_values = {}
        for index, value in enumerate(proto.value):
            comment = self._comment((*path, proto.VALUE_FIELD_NUMBER, index))
            values[value.name] = value.number, comment.doc(value.options.deprecated)
            for old in comment.formerly:
                old_values[old] = value.number, f"The former name of `{value.name}`."
        values |= {old: value for old, value in old_values.items() if old not in values}

        spelt = names.python_names(values, names.usable_in_enum)
        if self.schema.pool.FindEnumTypeByName(common.full_name).is_closed:
            common.options["closed"] = True
        if renamed := {spelt[name]: name for name in values if spelt[name] != name}:
            common.options["names"] = renamed
        if settings := self._options_by_name(proto.value):
            common.options["value_options"] = settings
        _check_methods(common, spelt.values())
        members = [model.EnumMember(spelt[name], *value) for name, value in values.items()]
        return model.Enum(**vars(common), members=members)

    def _message(
        self, proto: DescriptorProto, scope: str, path: Path, old_scopes: list[str]
    ) -> model.Message:
        common = self._type(proto, scope, path, old_scopes)
        full_name = common.full_name
        if proto.extension_range:
            common.options["extendable"] = True
        if proto.options.message_set_wire_format:
            common.options["message_set"] = True
        if proto.reserved_name:
            common.options["reserved"] = tuple(proto.reserved_name)
        if settings := self._options_by_name(proto.oneof_decl):
            common.options["oneof_options"] = settings

        spelt = member_names(proto)
        taken = set(spelt.values())

        def claim(name: str) -> str | None:
            """Return the attribute that the runtime installs for a name, if it is still free."""
            name = f"{name}_" if keyword.iskeyword(name) else name
            if name in taken or not names.usable_in_message(name):
                return None
            taken.add(name)
            return name

        fields = []
        members: dict[int, list[model.Field]] = {}
        for index, written in enumerate(proto.field):
            found = self._field(full_name, written.name)
            comment = self._comment((*path, proto.FIELD_FIELD_NUMBER, index))
            read = read_field(
                found,
                written,
                self.declared.fields[found.full_name],
                file=self.file,
                pool=self.schema.pool,
                attribute=spelt[written.name],
                comment=comment,
                symbols=self.layout.symbols,
            )
            read.former_attributes += filter(None, map(claim, comment.formerly))
            fields.append(read)
            if written.HasField("oneof_index") and not written.proto3_optional:
                members.setdefault(written.oneof_index, []).append(read)

        oneofs = []
        accessors = {index: claim(proto.oneof_decl[index].name) for index in members}
        for index, group in members.items():
            name = proto.oneof_decl[index].name
            doc = self._comment((*path, proto.ONEOF_DECL_FIELD_NUMBER, index)).text
            oneofs.append(model.Oneof(name, doc, accessors[index], claim(f"{name}_case"), group))

        _check_methods(common, taken)
        nested = self._types(proto, full_name, path, common.formerly)
        extensions = list(self._extensions(proto, full_name, path))
        return model.Message(
            **vars(common), nested=nested, fields=fields, oneofs=oneofs, extensions=extensions
        )

    def _extensions(
        self, parent: FileDescriptorProto | DescriptorProto, scope: str, path: Path
    ) -> Iterator[model.Extension]:
        for index, written in enumerate(parent.extension):
            full_name, extended = join(scope, written.name), written.extendee[1:]
            extends, symbol = self.layout.symbols[extended], self.layout.symbols[full_name]
            is_option = extends.startswith("tfmsgs.google.")
            read = read_field(
                self.schema.pool.FindExtensionByName(full_name),
                written,
                self.declared.fields[full_name],
                file=self.file,
                pool=self.schema.pool,
                attribute=symbol.partition(":")[2].rpartition(".")[2],
                comment=self._comment((*path, parent.EXTENSION_FIELD_NUMBER, index)),
                symbols=self.layout.symbols,
            )
            yield model.Extension(
                full_name, symbol, written.number, extended, None if is_option else extends, read
            )


def _messages(
    parent: FileDescriptorProto | DescriptorProto, path: Path
) -> list[tuple[DescriptorProto, Path]]:
    """Return the messages declared right inside a file or message, without the entries of maps."""
    if isinstance(parent, FileDescriptorProto):
        messages, number = parent.message_type, parent.MESSAGE_TYPE_FIELD_NUMBER
    else:
        messages, number = parent.nested_type, parent.NESTED_TYPE_FIELD_NUMBER
    return [(m, (*path, number, i)) for i, m in enumerate(messages) if not m.options.map_entry]


def _check_methods(extended: model.Type, taken: Collection[str]) -> None:
    for name in (*extended.methods, *extended.class_methods):
        if name in taken or name in names.MESSAGE_METHODS:
            raise GenerateError(
                f"{extended.full_name} has a field or method named {name!r}; rename the function"
            )
