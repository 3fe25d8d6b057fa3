"""Watching logs as they grow. A file is opened only when it has changed, so it may be remote."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

from tfmsgs._runtime.errors import DecodeError, warning_once
from tfmsgs.io._events import runs
from tfmsgs.io._events.runs import EventFile, Filter, Globs
from tfmsgs.io._files import locations, sources, unreadable
from tfmsgs.io._files.sources import Source
from tfmsgs.io._records.blocks import Block
from tfmsgs.io._records.damage import Report, searching, warn
from tfmsgs.io._records.framing import framed
from tfmsgs.io._records.scanner import Scanner

_LANDMARK_RECORDS, _LANDMARK_BYTES = 16, 1024


class News(NamedTuple):
    run: str
    block: Block
    starts_run: bool
    """Whether nothing that was read of this run before is still there."""


class Follower:
    """Yields the `News` of the logs in some places, which need not exist yet.

    A file that was replaced is read again from its start, or is an error unless `rereads`.
    """

    def __init__(
        self,
        source: Source,
        run: Globs,
        report: Report | None,
        poll_interval: float,
        idle_timeout: float | None,
        rereads: bool = True,
    ) -> None:
        parts = list(sources.parts(source))
        self._places = [part for part in parts if isinstance(part, str)]
        if len(self._places) < len(parts):
            raise TypeError("following needs a path or a URL, not an open file")
        if not poll_interval >= 0:
            raise ValueError(f"poll_interval is a number of seconds, not {poll_interval!r}")
        self._is_wanted, self._report, self._rereads = Filter(run), report, rereads
        self._poll_interval, self._idle_timeout = poll_interval, idle_timeout
        self._runs: dict[str, dict[str, _Tail]] = {}
        self._warnings: set[str] = set()

    def __iter__(self) -> Iterator[News]:
        last_news = time.monotonic()
        while True:
            for file in self._look():
                for news in self._read(file):
                    yield news
                    last_news = time.monotonic()
            idle = time.monotonic() - last_news
            if self._idle_timeout is not None and idle >= self._idle_timeout:
                break
            time.sleep(self._poll_interval)
        for tails in self._runs.values():
            for tail in tails.values():
                if tail.scanner.half_written:
                    warn(tail.scanner.half_written)

    def _look(self) -> list[EventFile]:
        """Return the files that are there now, and forget the others."""
        # Names must not change as runs appear, so a glob counts only up to its first wildcard.
        depth = runs.common_depth(map(_fixed_folder, self._places))
        files: list[EventFile] = []
        with warning_once(self._warnings), unreadable.handled_by(self._cannot_open):
            for place in self._places:
                try:
                    files += runs.find_files(place, depth)
                except FileNotFoundError:
                    continue
        present = {file.file for file in files}
        for name, tails in list(self._runs.items()):
            for gone in tails.keys() - present:
                del tails[gone]
                warn(f"{gone}: is gone, and is no longer followed")
            if not tails:
                del self._runs[name]
        return [file for file in files if self._is_wanted(file.run)]

    def _read(self, file: EventFile) -> Iterator[News]:
        location, tails = str(file.file), self._runs.setdefault(file.run, {})
        tail = tails.get(location) or tails.setdefault(location, _Tail(location, self._report))
        try:
            stamp = *locations.stamp(location), locations.at(location).identity()
            if stamp == tail.stamp:
                return
            if not tail.goes_on(size=stamp[0]):
                if not self._rereads:
                    raise DecodeError(
                        "only a plain file that grows can be followed",
                        source=location,
                        advice="follow_runs reads a replaced file again",
                    )
                tail = tails[location] = _Tail(location, self._report)
            starts_run = not any(each.is_begun for each in tails.values())
            for block in tail.blocks():
                yield News(file.run, block, starts_run)
                starts_run = False
            tail.stamp = stamp
        except runs.UNREADABLE as error:
            self._cannot_open(error)

    def _cannot_open(self, error: OSError) -> None:
        """Tell of it once. What was deleted just now is dropped at the next look."""
        is_gone = isinstance(error, FileNotFoundError | NotADirectoryError)
        if not is_gone and str(error) not in self._warnings:
            self._warnings.add(str(error))
            with searching(self._report):
                unreadable.met(error)


class _Tail:
    """How far one file has been read, and some of the bytes at both ends of that."""

    def __init__(self, location: str, report: Report | None) -> None:
        self.scanner = Scanner(location, report, growing=True)
        self.stamp: object = None
        self._location = location
        self._landmarks: list[tuple[int, bytes]] = []

    @property
    def is_begun(self) -> bool:
        return self.scanner.offset > 0

    def goes_on(self, size: int) -> bool:
        """Whether the file still starts with what was read.

        Its bytes decide, not its inode: rsync and object stores replace a file to add to it.
        """
        if size < self.scanner.offset or self.scanner.compressed:
            return False
        return all(
            locations.read_range(self._location, offset, len(data)) == data
            for offset, data in self._landmarks
        )

    def blocks(self) -> Iterator[Block]:
        for block in self.scanner.blocks():
            last = b"".join(map(framed, block.records[-_LANDMARK_RECORDS:]))[-_LANDMARK_BYTES:]
            if not self._landmarks:
                first = b"".join(map(framed, block.records[:_LANDMARK_RECORDS]))
                self._landmarks.append((block.offset or 0, first[:_LANDMARK_BYTES]))
            self._landmarks[1:] = [(self.scanner.offset - len(last), last)]
            yield block


def _fixed_folder(place: str) -> list[str]:
    if locations.exists(place):
        return runs.folder_parts(place)
    parts = locations.absolute_parts(place)
    fixed = list(itertools.takewhile(lambda name: not set(name) & set("*?["), parts))
    return fixed[:-1] if fixed == parts and runs.is_event_file(place) else fixed
