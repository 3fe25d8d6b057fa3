"""Merges two schemas: all of the newer, and as much of the older as fits beside it."""

import collections
import copy
import dataclasses
import itertools

from tfmsgs._codegen.names import camel_case, join
from tfmsgs._codegen.schema import descriptors as d
from tfmsgs._codegen.schema import retire, shapes
from tfmsgs._codegen.schema.link import link
from tfmsgs._codegen.schema.model import Placed, Schema, follow
from tfmsgs._codegen.schema.moves import find_moves

# A number with the same type and a new name is taken for a rename. In these, its meaning changed.
_NOT_RENAMED = {
    "tensorflow.data.GetOrCreateJobRequest.job_name_index",
    "tensorflow.data.GetOrCreateJobResponse.job_client_id",
}


def merge(old: Schema, new: Schema) -> Schema:
    """Return `new` with what only `old` has, deprecated, and with the names it had there."""
    return _Merger(old, new).merged()


class _Merger:
    def __init__(self, old: Schema, new: Schema) -> None:
        self.old = old
        self.moves = find_moves(old, new)
        self.schema = copy.deepcopy(dataclasses.replace(new))
        self.types = self.schema.types

    def merged(self) -> Schema:
        retired = set()
        for name, placed in self.old.types.items():
            if follow(self.moves, name) not in self.types and self.retire_type(name, placed):
                retired.add(name)
        for name, (definition, _) in self.old.types.items():
            if self.is_kept(name):
                self.keep_type(name, definition, is_retired=name in retired)
        self.schema.comments.update(
            (name, text) for name, text in self.old.comments.items() if name in self.schema.files
        )
        link(self.schema, self.moves)
        return self.schema

    def is_kept(self, name: str) -> bool:
        """Say whether an old type has a successor. It has none if another kind took its name."""
        if name not in self.old.types:
            return True  # it belongs to another product
        successor, _ = self.types.get(follow(self.moves, name), (None, None))
        return type(successor) is type(self.old.types[name].definition)

    def retire_type(self, name: str, old: Placed) -> bool:
        container: d.File | d.Definition
        if d.parent(name) == old.file.package:
            container = file = self.home(old.file)
        elif self.is_kept(d.parent(name)):
            container, file = self.types[follow(self.moves, d.parent(name))]
        else:
            return False
        shell = retire.add_shell(container, old.definition)
        self.types[follow(self.moves, name)] = Placed(shell, file)
        return True

    def home(self, old: d.File) -> d.File:
        """Return the file for the retired types of an old file.

        Best is where their siblings went: those have the retired fields that name them, so
        anywhere else would close a cycle of imports.
        """
        siblings = (join(old.package, child.name) for child in d.children(old))
        went_to = collections.Counter(self.types[s].file.name for s in siblings if s in self.types)
        names = [old.name] if old.name in self.schema.files else []
        names += [name for name, _ in went_to.most_common()]
        spares = (
            f"{old.name.removesuffix('.proto')}{'_retired' * n}.proto" for n in itertools.count()
        )
        blank = d.File(package=old.package, syntax=old.syntax, edition=old.edition)
        blank.options.CopyFrom(old.options)
        for name in itertools.chain(names, spares):
            blank.name = name
            file = self.schema.files.get(name, blank)
            if _dialect(file) == _dialect(old):
                break
        return self.schema.files.setdefault(name, file)

    def keep_type(self, old_name: str, old: d.Definition, *, is_retired: bool) -> None:
        name = follow(self.moves, old_name)
        inherited = join(follow(self.moves, d.parent(old_name)), old.name)
        formers = [old_name] if name != inherited else []
        for former in *formers, *self.old.former.get(old_name, ()):
            if former not in self.types:
                self.schema.add_former(name, former)
        self.keep_comment(old_name, name)
        for oneof in old.oneof_decl if isinstance(old, d.Message) else ():
            self.keep_comment(join(old_name, oneof.name), join(name, oneof.name))
        for member in d.members(old):
            self.keep_member(old_name, old, member, is_retired=is_retired)

    def keep_member(
        self, old_scope: str, old_owner: d.Definition, old: d.Member, *, is_retired: bool
    ) -> None:
        scope = follow(self.moves, old_scope)
        owner = self.types[scope].definition
        holders = [member for member in d.members(owner) if d.number(member) == d.number(old)]
        if holders:
            member = next((holder for holder in holders if holder.name == old.name), holders[0])
            if join(old_scope, old.name) in _NOT_RENAMED and member.name != old.name:
                return
            if shapes.type_of(old_owner, old, self.moves) != shapes.type_of(owner, member, {}):
                return
        elif all(map(self.is_kept, _types_named(old_owner, old))):
            is_taken = self.is_taken(scope, old.name) or self.is_taken_outside(scope, old.name)
            name = f"{old.name}_{d.number(old)}" if is_taken else old.name
            member = retire.add_member(owner, old_owner, old, name)
            if not is_retired:  # else its owner says so
                member.options.deprecated = True
            was_retired = join(old_scope, old.name) in self.old.retired
            if isinstance(member, d.Field) and (was_retired or not is_retired):
                self.schema.retired.add(join(scope, name))
        else:
            return
        for former in self.old.names_of(old_scope, old):
            if not self.is_taken(scope, former):
                self.schema.add_former(join(scope, member.name), former)
                retire.unreserve(owner, former, d.number(member))
        self.keep_comment(join(old_scope, old.name), join(scope, member.name))

    def is_taken(self, scope: str, name: str) -> bool:
        owner = self.types[scope].definition
        names = [
            name for member in d.members(owner) for name in self.schema.names_of(scope, member)
        ]
        if not isinstance(owner, d.Message):
            return name in names
        in_json = {*map(camel_case, names), *map(d.json_name, owner.field)}
        return camel_case(name) in in_json or any(o.name == name for o in owner.oneof_decl)

    def is_taken_outside(self, scope: str, name: str) -> bool:
        """To protoc, an enum's values are siblings of the enum, not its children."""
        return isinstance(self.types[scope].definition, d.Enum) and any(
            definition.name == name
            or (isinstance(definition, d.Enum) and any(v.name == name for v in definition.value))
            for other, (definition, _) in self.types.items()
            if d.parent(other) == d.parent(scope)
        )

    def keep_comment(self, old_name: str, name: str) -> None:
        if old_name in self.old.comments:
            self.schema.comments.setdefault(name, self.old.comments[old_name])


def _dialect(file: d.File) -> tuple[object, ...]:
    """Return what must agree for a type to mean the same in another file."""
    return file.package, d.syntax(file), file.edition, file.options.features


def _types_named(owner: d.Definition, member: d.Member) -> list[str]:
    if isinstance(owner, d.Message) and isinstance(member, d.Field):
        return [d.value_field(owner, member).type_name[1:]]
    return [member.input_type[1:], member.output_type[1:]] if isinstance(member, d.Method) else []
