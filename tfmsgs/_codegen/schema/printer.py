"""Prints file descriptors as .proto text."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from google.protobuf import descriptor_pb2, message, text_encoding, text_format

from tfmsgs._codegen.names import camel_case, join
from tfmsgs._codegen.schema import descriptors as d

_LAST_FIELD_NUMBER = 2**29 - 1
_LAST_ENUM_NUMBER = 2**31 - 1
_WIDTH = 100

Lines = list[str]


def print_files(files: Iterable[d.File], comments: Mapping[str, str]) -> dict[str, str]:
    """Return each file's text by its name; `comments` are keyed by full name or file name."""
    files = list(files)
    symbols = set(itertools.chain.from_iterable(map(_symbols, [*files, *d.WELL_KNOWN.values()])))
    return {file.name: _Printer(file, comments, symbols).text() for file in files}


def _symbols(file: d.File) -> Iterator[str]:
    """Yield the names that protoc may take for a type, or for the start of one."""
    yield from itertools.accumulate(file.package.split("."), join)
    for name, definition in d.definitions(file, file.package):
        yield name
        if isinstance(definition, d.Message):  # for the sake of map entries
            yield from (join(name, nested.name) for nested in definition.nested_type)
        elif isinstance(definition, d.Service):
            yield from (join(name, method.name) for method in definition.method)


class _Printer:
    def __init__(self, file: d.File, comments: Mapping[str, str], symbols: set[str]) -> None:
        self.file = file
        self.comments = comments
        self.symbols = symbols

    def text(self) -> str:
        file = self.file
        if file.syntax == "editions":
            edition = descriptor_pb2.Edition.Name(file.edition).removeprefix("EDITION_")
            syntax = f'edition = "{edition}";'
        else:
            syntax = f'syntax = "{d.syntax(file)}";'
        imports = [
            f'import {"public " if index in file.public_dependency else ""}"{name}";'
            for index, name in sorted(enumerate(file.dependency), key=lambda entry: entry[1])
        ]
        lines = _paragraphs(
            self.comment(file.name),
            [syntax],
            [f"package {file.package};"] if file.package else [],
            imports,
            _option_lines(file.options),
            *(self.definition(child, file.package) for child in d.children(file)),
        )
        return "\n".join(lines) + "\n"

    def comment(self, name: str) -> Lines:
        return [f"// {line}".rstrip() for line in self.comments.get(name, "").splitlines()]

    def definition(self, definition: d.Definition, scope: str) -> Lines:
        name = join(scope, definition.name)
        if isinstance(definition, d.Message):
            keyword, body = "message", self.message(definition, name)
        elif isinstance(definition, d.Enum):
            keyword, body = "enum", self.enum(definition, name)
        else:
            keyword, body = "service", self.service(definition, name)
        body = _paragraphs(_option_lines(definition.options), body)
        return self.comment(name) + _block(f"{keyword} {definition.name}", body)

    def message(self, message: d.Message, name: str) -> Lines:
        oneofs = [d.oneof_name(message, field) for field in message.field]
        fields: Lines = []
        for index, (field, oneof) in enumerate(zip(message.field, oneofs, strict=True)):
            if oneof is None:
                fields += self.field(field, message, name)
            elif oneofs.index(oneof) == index:
                fields += self.oneof(oneof, message, name)
        ranges = d.reserved_ranges(message)
        return _paragraphs(
            *(self.definition(child, name) for child in d.children(message)),
            fields,
            self.reserved(ranges, _LAST_FIELD_NUMBER, message.reserved_name),
        )

    def oneof(self, oneof: str, message: d.Message, scope: str) -> Lines:
        fields = [field for field in message.field if d.oneof_name(message, field) == oneof]
        body = [line for field in fields for line in self.field(field, message, scope)]
        return self.comment(join(scope, oneof)) + _block(f"oneof {oneof}", body)

    def field(self, field: d.Field, message: d.Message, scope: str) -> Lines:
        if entry := d.map_entry(message, field):
            kind = f"map<{', '.join(self.field_type(part, scope) for part in entry.field)}>"
        else:
            kind = self.label(field, message) + self.field_type(field, scope)
        options = _options(field.options)
        if d.json_name(field) != camel_case(field.name):
            options.insert(0, f"json_name = {_quoted(field.json_name)}")
        if field.HasField("default_value"):
            options.insert(0, f"default = {_default(field)}")
        declaration = f"{kind} {field.name} = {field.number}{_bracketed(options)};"
        return [*self.comment(join(scope, field.name)), declaration]

    def label(self, field: d.Field, message: d.Message) -> str:
        if field.label == d.Field.LABEL_REPEATED:
            return "repeated "
        if field.label == d.Field.LABEL_REQUIRED:
            return "required "
        is_proto2 = d.syntax(self.file) == "proto2"
        is_optional = field.proto3_optional or (is_proto2 and not d.oneof_name(message, field))
        return "optional " if is_optional else ""

    def field_type(self, field: d.Field, scope: str) -> str:
        return self.reference(field.type_name, scope) if field.type_name else d.scalar_name(field)

    def reference(self, type_name: str, scope: str) -> str:
        """Return the shortest spelling that protoc resolves from `scope` to the type."""
        parts = type_name[1:].split(".")
        scopes = ["", *itertools.accumulate(scope.split("."), join)][::-1]
        for start in reversed(range(len(parts))):
            found_in = next((s for s in scopes if join(s, parts[start]) in self.symbols), None)
            if found_in == ".".join(parts[:start]):
                return ".".join(parts[start:])
        return type_name

    def enum(self, enum: d.Enum, name: str) -> Lines:
        values: Lines = []
        for value in enum.value:
            values += self.comment(join(name, value.name))
            values.append(f"{value.name} = {value.number}{_bracketed(_options(value.options))};")
        ranges = d.reserved_ranges(enum)
        return _paragraphs(values, self.reserved(ranges, _LAST_ENUM_NUMBER, enum.reserved_name))

    def service(self, service: d.Service, name: str) -> Lines:
        lines: Lines = []
        for method in service.method:
            request = "stream " * method.client_streaming + self.reference(method.input_type, name)
            reply = "stream " * method.server_streaming + self.reference(method.output_type, name)
            head = f"rpc {method.name}({request}) returns ({reply})"
            options = _option_lines(method.options)
            lines += self.comment(join(name, method.name))
            lines += _block(head, options) if options else [f"{head};"]
        return lines

    def reserved(self, ranges: list[tuple[int, int]], last: int, names: Iterable[str]) -> Lines:
        numbers = [
            str(start) if start == end else f"{start} to {'max' if end == last else end}"
            for start, end in ranges
        ]
        spell = str if self.file.syntax == "editions" else _quoted
        return _reserved_lines(numbers) + _reserved_lines(map(spell, names))


def _reserved_lines(items: Iterable[str]) -> Lines:
    lines: Lines = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < _WIDTH - 8:  # leaves room for the indent
            lines[-1] = f"{lines[-1][:-1]}, {item};"
        else:
            lines.append(f"reserved {item};")
    return lines


def _options(options: message.Message) -> Lines:
    """Return `name = value` for each option; text format spells values as .proto files do."""
    settings: Lines = []
    for option, value in options.ListFields():
        for item in value if option.is_repeated else [value]:
            if isinstance(item, message.Message):
                settings += [f"{option.name}.{setting}" for setting in _options(item)]
            else:
                text = text_format.MessageToString(type(options)(**{option.name: value}))
                settings.append(text.strip().replace(": ", " = ", 1))
    return settings


def _option_lines(options: message.Message) -> Lines:
    return [f"option {setting};" for setting in _options(options)]


def _bracketed(options: Lines) -> str:
    return f" [{', '.join(options)}]" if options else ""


def _default(field: d.Field) -> str:
    if field.type == d.Field.TYPE_STRING:
        return _quoted(field.default_value)
    # A descriptor holds the default of a bytes field already escaped.
    return f'"{field.default_value}"' if field.type == d.Field.TYPE_BYTES else field.default_value


def _quoted(text: str) -> str:
    return f'"{text_encoding.CEscape(text.encode(), as_utf8=False)}"'


def _block(head: str, body: Lines) -> Lines:
    if not body:
        return [f"{head} {{}}"]
    return [f"{head} {{", *(f"  {line}".rstrip() for line in body), "}"]


def _paragraphs(*groups: Lines) -> Lines:
    """Join groups of lines with a blank line between those that are not empty."""
    return [line for group in groups if group for line in ("", *group)][1:]
