"""The checksums of record files and checkpoints."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from tfmsgs._operations import formats
from tfmsgs._operations.inputs.content import HEAD_SIZE, STANDARD_STREAM, Content
from tfmsgs._operations.inputs.folders import is_another_index, is_part_of_checkpoint
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._checkpoint.checkpoint import Checkpoint
from tfmsgs.io._checkpoint.files import MEMBER, is_prefix, v1_prefix
from tfmsgs.io._files import locations, sources
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._messages.signatures import format_of_content
from tfmsgs.io._records.containers import starts_with_a_record
from tfmsgs.io._records.files import is_record_file
from tfmsgs.io._records.framing import find_header


class Verdict(NamedTuple):
    path: str
    unit: str
    """`"record"` or `"variable"`."""
    intact: int
    problems: list[str]


Check: TypeAlias = Callable[[Progress], Verdict]


def checks(location: str) -> Iterator[Check]:
    """Yield a check for each record file and checkpoint of a path, a prefix, a folder or a glob.

    Raises:
        DecodeError: Nothing there has checksums.
    """
    prefixes: set[str] = set()
    found = filter(None, (_check_of(file, prefixes) for file in _files(location)))
    if (first := next(found, None)) is None:
        problem = "holds no records and no checkpoint, so it has no checksums"
        raise DecodeError(problem, source=location)
    yield first
    yield from found


def _check_of(file: str, prefixes: set[str]) -> Check | None:
    """Only the first file of a checkpoint gets a check."""
    try:
        if prefix := _prefix_of(file):
            is_new = prefix not in prefixes
            prefixes.add(prefix)
            return partial(_checkpoint, file, prefix) if is_new else None
        return partial(_records, content) if _holds_records(content := Content(file)) else None
    except OSError as error:
        return partial(_unreadable, error)


def _files(location: str) -> Iterator[str]:
    """A name may be a checkpoint's prefix and a folder too."""
    if location == STANDARD_STREAM:
        yield location
        return
    if locations.exists(index := locations.with_ending(location, ".index")):
        yield index
        if not locations.exists(location):
            return
    yield from sources.files_of(_first_shard(location))


def _first_shard(location: str) -> str:
    """The stem of a sharded V1 checkpoint names no file."""
    is_stem = not locations.matches(location) and is_prefix(location)
    return locations.with_ending(location, "-00000-of-*") if is_stem else location


def _prefix_of(file: str) -> str | None:
    if is_part_of_checkpoint(file) and not is_another_index(file):
        folder, name = locations.split(file)
        return locations.join(folder, MEMBER.sub(r"\1", name))
    return None if file == STANDARD_STREAM else v1_prefix(file)


def _holds_records(content: Content) -> bool:
    """The library's rule for a folder, and besides what `show` would take for records."""
    head = content.read(HEAD_SIZE)
    if formats.of_name(content.name) == "records" and format_of_content(head) == "binary":
        return True
    if isinstance(content.file, str):
        return is_record_file(content.file)
    return starts_with_a_record(head) or find_header(head) is not None


def _unreadable(error: OSError, progress: Progress) -> Verdict:
    raise error


def _records(content: Content, progress: Progress) -> Verdict:
    problems: list[str] = []
    progress.total += content.size
    blocks = content.scanner(lambda error: problems.append(str(error)), progress).blocks()
    intact = sum(map(len, map(attrgetter("records"), blocks)))  # which holds one block at a time
    return Verdict(content.name, "record", intact, problems)


def _checkpoint(location: str, prefix: str, progress: Progress) -> Verdict:
    try:
        checkpoint = Checkpoint(location)
    except DecodeError as error:
        return Verdict(prefix, "variable", 0, [str(error)])
    intact, errors = checkpoint._problems(progress)
    return Verdict(checkpoint.prefix, "variable", intact, list(map(str, errors)))
