"""A schema in memory: descriptors, with the comments and former names that go with them."""

import dataclasses
import enum
import functools
from collections.abc import Iterable
from typing import NamedTuple

from tfmsgs._codegen.names import join
from tfmsgs._codegen.schema import descriptors as d


class Kind(enum.IntEnum):
    """A kind of source. A file that several kinds have is credited to the first of them."""

    WHEEL = enum.auto()
    GPU_WHEEL = enum.auto()
    TREE = enum.auto()
    DESCRIPTOR_SET = enum.auto()

    def covers(self, origin: "Kind") -> bool:
        """Say whether such a source would hold a file of that origin, if it still existed."""
        if self is Kind.GPU_WHEEL:
            return origin <= self
        return origin is self and self is not Kind.DESCRIPTOR_SET  # a set is any choice of files


class Placed(NamedTuple):
    definition: d.Definition
    file: d.File


@dataclasses.dataclass
class Schema:
    """Comments and former names are keyed by full name; a member's is `<owner>.<member>`."""

    files: dict[str, d.File]
    comments: dict[str, str] = dataclasses.field(default_factory=dict)
    former: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    retired: set[str] = dataclasses.field(default_factory=set)
    """The fields that the last release of their message lacks. Upstream deprecates others too."""
    origins: dict[str, Kind] = dataclasses.field(default_factory=dict)
    """The kind of source that has a file, by its name. Most files are in a plain wheel."""

    @classmethod
    def of(cls, files: Iterable[d.File]) -> "Schema":
        return cls({file.name: file for file in files if file.name not in d.WELL_KNOWN})

    @functools.cached_property
    def types(self) -> dict[str, Placed]:
        """Every message, enum and service by its full name, parents first."""
        return {
            name: Placed(definition, file)
            for file in self.files.values()
            for name, definition in d.definitions(file, file.package)
        }

    def origin(self, file_name: str) -> Kind:
        return self.origins.get(file_name, Kind.WHEEL)

    def names_of(self, owner: str, member: d.Member) -> list[str]:
        """Return a member's name, then its former names."""
        return [member.name, *self.former.get(join(owner, member.name), ())]

    def add_former(self, full_name: str, former: str) -> None:
        self.former[full_name] = sorted({*self.former.get(full_name, ()), former})

    def moves(self) -> dict[str, str]:
        """Return the present full name of each type that has a former one."""
        return {old: name for name in self.types for old in self.former.get(name, ())}


def follow(moves: dict[str, str], name: str) -> str:
    """Return what a type is called after the moves, in which nested types go with their parent."""
    if name in moves or not name:
        return moves.get(name, name)
    scope, _, last = name.rpartition(".")
    return join(follow(moves, scope), last)
