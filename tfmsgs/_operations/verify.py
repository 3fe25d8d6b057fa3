"""The checksums of record files and checkpoints."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from tfmsgs._operations.inputs.content import STANDARD_STREAM, Content
from tfmsgs._operations.inputs.folders import is_part_of_checkpoint
from tfmsgs._operations.inputs.identify import format_of
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._checkpoint.checkpoint import Checkpoint
from tfmsgs.io._checkpoint.files import MEMBER, index_file
from tfmsgs.io._files import locations, sources
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._records.framing import find_header
from tfmsgs.io._records.tfrecord import read_records

_SEARCHED_BYTES = 2**20


class Verdict(NamedTuple):
    path: str
    unit: str
    """`"record"` or `"variable"`."""
    intact: int
    problems: list[str]


def checks(location: str) -> Iterator[Callable[[Progress], Verdict]]:
    """Yield a check for each record file and checkpoint of a path, a prefix, a folder or a glob.

    Raises:
        DecodeError: Nothing there has checksums.
    """
    if location != STANDARD_STREAM and locations.exists(index_file(location)):
        yield partial(_checkpoint, location, location)
        return
    places = [location] if location == STANDARD_STREAM else map(str, sources.expand(location))
    checked = set()
    for file in (file for place in places for file in _files(place)):
        if is_part_of_checkpoint(file):
            folder, name = locations.split(file)
            prefix = locations.join(folder, MEMBER.sub(r"\1", name))
            if prefix not in checked:
                checked.add(prefix)
                yield partial(_checkpoint, file, prefix)
        elif _holds_records(content := Content(file)):
            checked.add(file)
            yield partial(_records, content)
    if not checked:
        raise DecodeError(f"{location}: holds no records and no checkpoint, so it has no checksums")


def _files(place: str) -> list[str]:
    if place == STANDARD_STREAM or not locations.is_folder(place):
        return [place]
    # Hidden files are companions that macOS and rsync leave.
    return [file for file in locations.files_under(place) if locations.split(file)[1][0] != "."]


def _holds_records(content: Content) -> bool:
    """A file whose start is damaged still has headers further on. So has an archive of records."""
    if format_of(content) == "records":
        return True
    head = content.read(_SEARCHED_BYTES)
    is_archive = head.startswith(b"PK\3\4") or head[257:262] == b"ustar"
    return not is_archive and find_header(bytearray(head)) is not None


def _records(content: Content, progress: Progress) -> Verdict:
    problems: list[str] = []
    records = read_records(content.stream(progress), on_damage=lambda e: problems.append(str(e)))
    return Verdict(content.name, "record", sum(1 for _ in records), problems)


def _checkpoint(location: str, prefix: str, progress: Progress) -> Verdict:
    try:
        checkpoint = Checkpoint(location)
    except DecodeError as error:
        return Verdict(prefix, "variable", 0, [str(error)])
    progress.total += sum(info.nbytes for info in checkpoint.info.values())
    problems = []
    for name, info in checkpoint.info.items():
        try:
            checkpoint.verify(name)
        except DecodeError as error:
            problems.append(str(error))
        progress.done += info.nbytes
    return Verdict(checkpoint.prefix, "variable", len(checkpoint) - len(problems), problems)
