"""Which event files a source holds, and the runs that they make up."""

from __future__ import annotations

import contextlib
import errno
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import IO, NamedTuple, TypeAlias

from tfmsgs.io._files import lfs, locations, sources, unreadable
from tfmsgs.io._files.progress import OnProgress, Progress
from tfmsgs.io._files.sources import NothingToReadError, Shard, Source
from tfmsgs.io._records.blocks import Block, Records
from tfmsgs.io._records.containers import starts_with_a_record
from tfmsgs.io._records.damage import Report, searching, warn
from tfmsgs.io._records.framing import HEADER_SIZE, find_header
from tfmsgs.io._records.scanner import Scanner, Skim

Globs: TypeAlias = str | Iterable[str] | None
Reading: TypeAlias = Callable[[Skim | None], Iterable[Records]]
"""Reads one file, and yields the records that the argument has not taken."""

NO_LOGS = "holds no event file (one of records, with 'tfevents' in its name)"
UNREADABLE = FileNotFoundError, NotADirectoryError, PermissionError
"""What a file that was found may raise later, if its run has been deleted or locked."""
_WRITTEN_NAME = re.compile(r"tfevents\.\d")
_NOTE_SUFFIX = re.compile(
    r"\.(csv|tsv|txt|json|md|log|ya?ml|lock|png|zip|tar|tgz)\Z", re.IGNORECASE
)
_SEARCHED_BYTES = 2**16


class Filter:
    """Takes a name that equals or matches any of some globs, or every name for `None`."""

    def __init__(self, globs: Globs) -> None:
        self.globs = [globs] if isinstance(globs, str) else None if globs is None else list(globs)
        if not all(isinstance(glob, str) for glob in self.globs or ()):
            raise TypeError(f"run and tag are globs, as a str or a list of them, not {globs!r}")

    def __call__(self, name: str) -> bool:
        if self.globs is None:
            return True
        return any(name == glob or fnmatchcase(name, glob) for glob in self.globs)


class EventFile(NamedTuple):
    run: str
    file: str | IO[bytes]
    is_named: bool
    """Whether the caller gave this very file, and no folder or glob."""


def is_event_file(location: str) -> bool:
    """TensorBoard's rule, less the hidden copies, notes and scripts that have such a name."""
    name = locations.split(location)[1]
    if "tfevents" not in name or name.startswith("."):
        return False
    if _WRITTEN_NAME.search(name) and not _NOTE_SUFFIX.search(name):
        return True  # whatever is in it: a broken log is damage, and never an unrelated file
    return _holds_records(location)


def find_files(source: Source, depth: int | None = None) -> list[EventFile]:
    """Return the event files of a source, each once.

    A run is named by its path below the first `depth` folders: by default, those that hold all
    that the source names.
    """
    found: dict[str | IO[bytes], bool] = {}
    parts = list(sources.parts(source))
    for part in parts:
        files = sources.find(part, is_event_file, "", may_be_empty=True)
        if files != [part]:  # a glob may match notes too
            files = [f for f in files if not isinstance(f, str) or _is_no_note(f)]
        if not files:
            raise NothingToReadError(errno.ENOENT, NO_LOGS, part)
        for file in files:
            found[file] = found.get(file, False) or file == part
    if depth is None:
        places = [place for place in sources.expand(parts) if isinstance(place, str)]
        depth = common_depth(map(folder_parts, places))
    return [EventFile(_run_name(file, depth), file, is_named) for file, is_named in found.items()]


def _is_no_note(match: str) -> bool:
    is_named_so = "tfevents" in locations.split(match)[1]
    return sources.accepts(is_event_file if is_named_so else _holds_records, match)


def _holds_records(location: str) -> bool:
    head = locations.read_range(location, 0, _SEARCHED_BYTES)
    is_new = len(head) < HEADER_SIZE
    return (
        is_new
        or starts_with_a_record(head)
        or lfs.is_pointer(head)
        or find_header(head) is not None
    )


def _run_name(file: str | IO[bytes], depth: int) -> str:
    parts = locations.absolute_parts(file)[depth:-1] if isinstance(file, str) else []
    return "/".join(parts) or "."


def folder_parts(place: str) -> list[str]:
    """Return the names on the way to a folder, or to the folder of a file."""
    return locations.absolute_parts(place)[: None if locations.is_folder(place) else -1]


def common_depth(folders: Iterable[list[str]]) -> int:
    levels = zip(*folders, strict=False)
    return len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))


def by_run(files: Iterable[EventFile]) -> dict[str, list[EventFile]]:
    """Group files by run, in the order of the runs' names."""
    runs: dict[str, list[EventFile]] = {}
    for file in files:
        runs.setdefault(file.run, []).append(file)
    return dict(sorted(runs.items()))


def find_runs(
    source: Source, run: Globs = None, shard: Shard | None = None
) -> dict[str, list[EventFile]]:
    """Return the logs of the runs that match and fall to a shard."""
    is_wanted, files = Filter(run), find_files(source)
    chosen = list(by_run(file for file in files if is_wanted(file.run)).values())
    return by_run(file for run in chosen[sources.share(shard)] for file in run)


def progress_over(files: Iterable[EventFile], callback: OnProgress | None) -> Progress:
    """Sizes cost a request each on a store, so they are fetched only for a listener."""
    return Progress(callback, size_of(files) if callback else 0)


def size_of(files: Iterable[EventFile]) -> int:
    """Return the bytes in some files, or 0 if one is an open file."""
    names = [file.file for file in files]
    if not all(isinstance(name, str) for name in names):
        return 0
    total = 0
    for name in names:
        with contextlib.suppress(*UNREADABLE):  # reading it will tell
            total += locations.size(str(name))
    return total


def readings(
    files: Iterable[EventFile], report: Report | None, progress: Progress
) -> list[Reading]:
    return [functools.partial(blocks_of, file, report, progress) for file in files]


def blocks_of(
    file: EventFile, report: Report | None, progress: Progress, skim: Skim | None = None
) -> Iterator[Block]:
    """Yield the records of a log. A half-written last one gets a warning."""
    scanner = Scanner(file.file, report, growing=True, advance=progress.advance, skim=skim)
    try:
        yield from scanner.blocks()
    except UNREADABLE as error:
        if file.is_named:
            raise
        with searching(report):
            unreadable.met(error)
    if scanner.half_written:
        warn(scanner.half_written)
