"""Takes a source's files into the schema, as its future or as its past."""

import copy
import dataclasses
from collections.abc import Container, Iterator, Sequence

from tfmsgs._codegen.errors import GenerateError
from tfmsgs._codegen.names import join
from tfmsgs._codegen.schema import descriptors as d
from tfmsgs._codegen.schema import folder, report
from tfmsgs._codegen.schema.merge import merge
from tfmsgs._codegen.schema.model import Kind, Schema, follow
from tfmsgs._codegen.schema.releases import root_of


def add_later(schema: Schema, files: Sequence[d.File], kind: Kind) -> tuple[Schema, list[str]]:
    """Return the schema moved on to a source, and what changed. Refuse to break a program."""
    source = Schema.of(files)
    others = Schema.of(_not_spoken_for(schema, source, kind))
    release = Schema.of([*others.files.values(), *files])
    release.retired = {field for field in schema.retired if d.parent(field) in others.types}
    release.origins = schema.origins | {
        name: min(kind, schema.origin(name)) if name in schema.files else kind
        for name in source.files
    }
    merged = folder.recompiled(merge(schema, release))
    if breaks := list(report.losses(schema, merged, exact=True)):
        raise GenerateError("\n  ".join(["it would change what programs rely on:", *breaks]))
    return merged, _summary(schema, release, merged)


def _not_spoken_for(schema: Schema, source: Schema, kind: Kind) -> Iterator[d.File]:
    """Yield the files whose absence from the source does not show that upstream dropped them."""
    roots = set(map(root_of, source.files))
    for name, file in schema.files.items():
        is_covered = root_of(name) in roots and kind.covers(schema.origin(name))
        if name not in source.files and not is_covered:
            rest = _without_types(file, source.types)
            if d.children(rest) or not d.children(file):
                yield rest


def _without_types(file: d.File, names: Container[str]) -> d.File:
    rest = copy.deepcopy(file)
    for definitions in rest.enum_type, rest.message_type, rest.service:
        for index in reversed(range(len(definitions))):
            if join(file.package, definitions[index].name) in names:
                del definitions[index]
    return rest


def add_earlier(
    schema: Schema, files: Sequence[d.File], kind: Kind, *, is_covered: bool
) -> tuple[Schema, list[str]]:
    """Return the schema with what only an earlier source has, and what changed or did not fit.

    Whole files that the schema lacks are deprecated only if the source `is_covered`: a later one
    has been merged that would hold them.
    """
    release = Schema.of(files)
    unknown = {} if is_covered else {f.name: f for f in _unknown_files(schema, release)}
    widened = dataclasses.replace(
        schema, files=schema.files | unknown, origins=schema.origins | dict.fromkeys(unknown, kind)
    )
    merged = folder.recompiled(merge(release, widened))
    return merged, _summary(schema, release, merged)


def _unknown_files(schema: Schema, source: Schema) -> Iterator[d.File]:
    moves = schema.moves()
    for file in source.files.values():
        names = [follow(moves, join(file.package, child.name)) for child in d.children(file)]
        if names and file.name not in schema.files and schema.types.keys().isdisjoint(names):
            yield file


def _summary(schema: Schema, release: Schema, merged: Schema) -> list[str]:
    losses = *report.losses(release, merged, exact=False), *report.extensions(release)
    return [*report.changes(schema, merged), *(f"not kept: {loss}" for loss in losses)]
