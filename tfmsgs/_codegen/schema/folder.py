"""Reads and writes a folder of .proto files."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfmsgs._codegen.errors import GenerateError
from tfmsgs._codegen.names import join
from tfmsgs._codegen.protoc import compile_protos
from tfmsgs._codegen.schema import descriptors as d
from tfmsgs._codegen.schema.model import Kind, Schema
from tfmsgs._codegen.schema.printer import print_files

_FORMERLY = "@formerly "
_RETIRED = "@retired"
_ORIGIN_TAGS = {
    Kind.GPU_WHEEL: "@origin GPU wheel",
    Kind.TREE: "@origin source tree",
    Kind.DESCRIPTOR_SET: "@origin descriptor set",
}
_ORIGINS = {tag: kind for kind, tag in _ORIGIN_TAGS.items()}

# The way from a file's descriptor to one inside it: pairs of a field number and an index.
SourcePath = tuple[int, ...]


def proto_names(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.proto"))


def read(folder: Path) -> Schema:
    names = proto_names(folder)
    return schema_of(compile_protos(folder, names) if names else [])


def schema_of(files: Iterable[d.File]) -> Schema:
    """Return the schema of some descriptors, with what their comments say."""
    schema = Schema.of(files)
    for name, file in sorted(schema.files.items()):
        for owner, line in _comment_lines(file):
            if line.startswith(_FORMERLY):
                schema.add_former(owner, line.removeprefix(_FORMERLY).strip())
            elif line == _RETIRED:
                schema.retired.add(owner)
            elif line in _ORIGINS:
                schema.origins[name] = _ORIGINS[line]
            else:
                schema.comments[owner] = f"{schema.comments.get(owner, '')}{line}\n"
    return schema


def _comment_lines(file: d.File) -> Iterator[tuple[str, str]]:
    """Yield each line with what it is about: the nearest named thing that holds its place."""
    owners = {(): file.name, **dict(_named_paths(file, (), file.package))}
    for location in file.source_code_info.location:
        path = tuple(location.path)
        while path not in owners:
            path = path[:-1]
        texts = *location.leading_detached_comments, location.leading_comments
        for text in (*texts, location.trailing_comments):
            for line in text.splitlines():
                yield owners[path], line.removeprefix(" ").rstrip()


def _named_paths(
    node: d.File | d.Definition, path: SourcePath, scope: str
) -> Iterator[tuple[SourcePath, str]]:
    for field, value in node.ListFields():
        if field.is_repeated and field.message_type and "name" in field.message_type.fields_by_name:
            for index, child in enumerate(value):
                place, name = (*path, field.number, index), join(scope, child.name)
                yield place, name
                yield from _named_paths(child, place, name)


def texts(schema: Schema) -> dict[str, str]:
    """Return the text of each .proto file by its name."""
    comments = dict(schema.comments)
    for owner, names in schema.former.items():
        comments[owner] = comments.get(owner, "") + "".join(f"{_FORMERLY}{n}\n" for n in names)
    for owner in schema.retired:
        comments[owner] = f"{comments.get(owner, '')}{_RETIRED}\n"
    for name, kind in schema.origins.items():
        if kind in _ORIGIN_TAGS:
            comments[name] = f"{comments.get(name, '')}{_ORIGIN_TAGS[kind]}\n"
    return print_files(schema.files.values(), comments)


def write(schema: Schema, folder: Path) -> None:
    """Make the folder's .proto files those of the schema."""
    for name, text in texts(schema).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    for name in set(proto_names(folder)) - set(schema.files):
        (folder / name).unlink()


def recompiled(schema: Schema) -> Schema:
    """Return the schema as protoc reads it once printed, which proves that it is valid."""
    with tempfile.TemporaryDirectory() as scratch:
        write(schema, Path(scratch))
        try:
            return read(Path(scratch))
        except GenerateError as error:
            raise GenerateError(str(error).replace(scratch, "the merged schema")) from None
