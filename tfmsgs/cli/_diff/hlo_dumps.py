"""The differences between two folders that XLA has dumped, module by module."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from tfmsgs import Message, describe
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._diff.folders import other_files
from tfmsgs.cli._diff.hlo import program_differences
from tfmsgs.cli._diff.hlo_matching import Structures
from tfmsgs.cli._diff.messages import Difference, by_key, message_differences
from tfmsgs.cli._diff.parts import without
from tfmsgs.cli._inputs.hlo import Program
from tfmsgs.cli._inputs.kinds import Input, MessageFile, read_as
from tfmsgs.cli._inputs.request import Request
from tfmsgs.cli._output.units import counted
from tfmsgs.io._files import Progress, locations, sources
from tfmsgs.io._messages import file_names
from tfmsgs.xla import DebugOptions, HloProto

# [TIME.]module_NUMBER.NAME.STAGE.hlo.pb, where NAME has dots. XLA's other files follow from these.
_FILE = re.compile(
    r"(?:\d+\.)?module_(?P<number>\d+)\.(?P<title>.*?)"
    r"(?P<end>\.hlo\.pb(?:\.gz)?|\.debug_options|(?<=_optimizations)\.txt(?:\.gz)?)",
    re.IGNORECASE,
)
_OF_A_MODULE = re.compile(r"(^|[/\\])(\d+\.)?module_\d+\.")


class _File(NamedTuple):
    number: int
    title: str
    """The module's name, and for a module its stage."""
    location: str


def is_dump(source: Input) -> bool:
    return bool(source.folder and any(map(_match, sources.files_in(source.folder.name))))


def _match(file: str) -> re.Match[str] | None:
    return _FILE.fullmatch(locations.split(file)[1])


def dump_differences(a: Input, b: Input, progress: Progress) -> Iterator[Difference]:
    """The numbers of modules count compilations, so modules are matched by name and stage."""
    assert a.folder
    assert b.folder
    (ours, our_flags), (theirs, their_flags) = _listed(a.folder), _listed(b.folder)
    yield from _flag_differences(_flags(a.folder, our_flags), _flags(b.folder, their_flags))
    for _, olds, news in by_key(_grouped(ours), _grouped(theirs)):
        structures = Structures()
        left, right = (
            [(file, _program(request, file, structures)) for file in files or ()]
            for request, files in ((a.folder, olds), (b.folder, news))
        )
        for old, new in _paired(left, right, structures):
            if old and new:
                for each in program_differences(old[1], new[1], structures):
                    yield each._replace(path=f"{new[0].title}: {each.path}")
            elif lone := old or new:
                size = counted(lone[1].module_proto.opcode_counts().total(), "instruction")
                yield Difference(lone[0].title, old and size, new and size)
    yield from other_files(_Dump(a.name, folder=a.folder), _Dump(b.name, folder=b.folder))


@dataclass
class _Dump(Input):
    def files(self) -> Iterator[str]:
        """Those of modules, with the texts and the code that XLA made of them."""
        return filter(_OF_A_MODULE.search, sources.files_in(self.name))


def _listed(request: Request) -> tuple[list[_File], list[_File]]:
    """Return the files of modules and of flags, in the order of compilation."""
    found: dict[str, list[_File]] = {"hlo": [], "debug_options": [], "txt": []}
    for location in sources.files_in(request.name):
        if name := _match(location):
            file = _File(int(name["number"]), name["title"], location)
            found[name["end"].lower().split(".")[1]].append(file)
        elif location.endswith(".pb") and file_names.types_of(locations.split(location)[1]):
            # It follows from the modules and their flags, unless it is broken.
            read_as("binary", request._replace(name=location, locations=[location], type=None))
    known = {file[:2] for file in found["hlo"]}
    lacking = [file.location for file in found["txt"] if file[:2] not in known]
    if lacking or not known:
        problem = "has no .hlo.pb beside it" if lacking else "has no .hlo.pb file"
        advice = "dump with --xla_dump_hlo_as_proto"
        raise DecodeError(problem, source=min(lacking, default=request.name), advice=advice)
    return sorted(found["hlo"]), sorted(found["debug_options"])


def _grouped(files: list[_File]) -> dict[str, list[_File]]:
    """TensorFlow puts counters and hashes into the names of modules."""
    groups: dict[str, list[_File]] = {}
    for file in files:
        groups.setdefault(re.sub(r"(?<=[._])\d+", "", file.title), []).append(file)
    return groups


def _read(request: Request, file: _File, cls: type[Any]) -> Any:
    request = request._replace(name=file.location, locations=[file.location], type=cls)
    return cast(MessageFile, read_as("binary", request)).message


def _program(request: Request, file: _File, structures: Structures) -> Program:
    program = Program(_read(request, file, HloProto), file.location)
    structures.add(program.module)
    return program


_Member = tuple[_File, Program]


def _paired(
    a: list[_Member], b: list[_Member], structures: Structures
) -> Iterator[tuple[_Member | None, _Member | None]]:
    """A function may be compiled many times. Pair those that are alike, and the rest in order."""
    keys: tuple[Callable[[_Member], Hashable], ...] = (
        lambda member: (member[0].title, structures.bodies[member[1].module.entry]),
        lambda member: structures.bodies[member[1].module.entry],
        lambda member: member[0].title,
    )
    for key in keys:
        waiting: dict[Hashable, list[_Member]] = {}
        for member in reversed(b):
            waiting.setdefault(key(member), []).append(member)
        pairs = [(x, found.pop() if (found := waiting.get(key(x))) else None) for x in a]
        yield from ((x, y) for x, y in pairs if y)
        a = [x for x, y in pairs if not y]
        b = sorted((y for rest in waiting.values() for y in rest), key=lambda member: member[0])
    yield from itertools.zip_longest(a, b)


def _flags(request: Request, files: list[_File]) -> dict[str, Message]:
    """Where and how to dump is no part of what was compiled."""
    ignored = [each.name for each in describe(DebugOptions).fields if "_dump_" in each.name]
    return {file.title: without(_read(request, file, DebugOptions), *ignored) for file in files}


def _flag_differences(a: dict[str, Message], b: dict[str, Message]) -> Iterator[Difference]:
    """Most flags hold for a whole process, so each change is told once."""
    pairs = ((x, y) for _, x, y in by_key(a, b) if x is not None and y is not None)
    return iter(dict.fromkeys(d for pair in pairs for d in message_differences("flags", *pair)))
