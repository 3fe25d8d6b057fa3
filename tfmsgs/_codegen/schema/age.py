"""Tells which files of a descriptor set, which has no version, are newer than the schema's."""

from collections.abc import Iterator

from tfmsgs._codegen.names import join
from tfmsgs._codegen.schema import descriptors as d
from tfmsgs._codegen.schema.model import Schema, follow

_NEWER, _OLDER = 1, -1


def newer_files(source: Schema, schema: Schema) -> set[str]:
    """Weigh the differences in each file. One that has none is as new as the rest of the set."""
    weights = dict.fromkeys(source.files, 0)
    for file_name, sign in _signs(source, schema):
        weights[file_name] += sign
    total = sum(weights.values())
    return {name for name, weight in weights.items() if (weight or total) > 0}


def _signs(source: Schema, schema: Schema) -> Iterator[tuple[str, int]]:
    moves = schema.moves()
    for name, (theirs, file) in source.types.items():
        present_name = follow(moves, name)
        if present_name != name:
            yield file.name, _OLDER
        if present_name in schema.types:
            if schema.types[present_name].definition.options.deprecated > theirs.options.deprecated:
                yield file.name, _OLDER
            yield from ((file.name, sign) for sign in _member_signs(theirs, present_name, schema))
        elif file.name in schema.files:
            yield file.name, _NEWER
    for name, (ours, file) in schema.types.items():
        if file.name in source.files and name not in source.types and not ours.options.deprecated:
            yield file.name, _OLDER


def _member_signs(theirs: d.Definition, name: str, schema: Schema) -> Iterator[int]:
    ours = schema.types[name].definition
    by_name = {n: member for member in d.members(ours) for n in schema.names_of(name, member)}
    for member in d.members(theirs):
        known = by_name.get(member.name)
        if known is None:
            yield _OLDER if d.reserves(ours, d.number(member)) else _NEWER
        elif known.name != member.name or join(name, known.name) in schema.retired:
            yield _OLDER
    numbers = set(map(d.number, d.members(theirs)))
    for member in d.members(ours):
        if d.number(member) not in numbers and not member.options.deprecated:
            # Either they dropped it, or they never knew it.
            yield _NEWER if d.reserves(theirs, d.number(member)) else _OLDER
