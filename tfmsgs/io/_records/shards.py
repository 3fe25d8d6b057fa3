"""Writing records into one file or several, which appear together or not at all."""

from __future__ import annotations

import contextlib
import itertools
import operator
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from tfmsgs.io._files import atomic, locations, sources
from tfmsgs.io._files.locations import Location
from tfmsgs.io._records.blocks import Records
from tfmsgs.io._records.files import is_record_file
from tfmsgs.io._records.framing import checksum, framed, header, record_ends
from tfmsgs.io._records.writer import compression_of_name, deflater_for

_MAX_SHARDS = 99_999  # the names have five digits
_WITH_COUNT = re.compile(r"(?P<stem>.+)@(?P<count>[1-9]\d*)(?P<ending>\..*)?", re.DOTALL)
_SHARD = re.compile(r"(?P<stem>.+)-\d{5}-of-(?P<count>\d{5})(?P<ending>\..*)?", re.DOTALL)
_LARGE = 2**20


class Run(NamedTuple):
    """Framed records, end to end. One of no records is a leading part of the next."""

    rows: int
    data: bytes | bytearray


def shard_paths(path: Location, shards: int) -> list[str]:
    """Return `path` alone, or the names of its shards. `name@8` gives their number itself."""
    path, (folder, name), ending = os.fspath(path), locations.split(path), ""
    if counted := _WITH_COUNT.fullmatch(name):
        if shards not in (1, int(counted["count"])):
            raise ValueError(f"{path} does not name {shards} shards")
        shards, ending = int(counted["count"]), counted["ending"] or ""
        path = locations.join(folder, counted["stem"])
    if not 1 <= operator.index(shards) <= _MAX_SHARDS:
        raise ValueError(f"shards is from 1 to {_MAX_SHARDS}, not {shards}")
    if shards == 1 and not counted:
        return [path]
    if not name:
        raise ValueError(f"{path} is a folder; add the name that the shards are to start with")
    names = (sources.shard_name(path, index, shards) for index in range(shards))
    return [locations.with_ending(name, ending) for name in names]


def replaced_files(paths: list[str]) -> list[str]:
    """Return the record files that the same path would give with another number of shards."""
    folder, stem = locations.split(paths[0])
    ending = ""
    if shard := _SHARD.fullmatch(stem):
        if len(paths) != int(shard["count"]):
            return []  # one shard of a set that the caller writes piece by piece
        stem, ending = shard["stem"], shard["ending"] or ""
    try:
        names = locations.list_folder(folder)
    except (FileNotFoundError, NotADirectoryError, PermissionError):  # a store may forbid listing
        return []
    whole = "" if ending else "?"  # `name@8.gz` never gives `name.gz`
    old = re.compile(rf"{re.escape(stem)}(-\d{{5}}-of-\d{{5}}){whole}{re.escape(ending)}")
    new = {locations.split(path)[1] for path in paths}
    files = (
        locations.join(folder, name) for name in filter(old.fullmatch, names) if name not in new
    )
    return [file for file in files if not locations.is_folder(file) and is_record_file(file)]


@contextlib.contextmanager
def _replacing_set(paths: list[str]) -> Iterator[atomic.Drafts]:
    with atomic.Drafts() as drafts:
        yield drafts
        for file in replaced_files(paths):
            drafts.remove(file)


def runs_of(blocks: Iterable[Records]) -> Iterator[Run]:
    for block in blocks:
        if max(map(len, block.records), default=0) < _LARGE:
            yield Run(len(block.records), b"".join(map(framed, block.records)))
        else:
            yield from itertools.chain.from_iterable(map(_uncopied, block.records))
        del block  # or two large records would be held at once


def _uncopied(record: bytes) -> list[Run]:
    return [Run(0, header(len(record))), Run(0, record), Run(1, checksum(record))]


def write_shards(path: Location, paths: list[str], runs: Iterable[Run], rows: int | None) -> None:
    """Fill the files of `shard_paths` in order, evenly. `rows` is the total, if it is known."""
    if folder := locations.split(paths[0])[0]:
        locations.make_folder(folder)
    compression = compression_of_name(os.fspath(path))
    if len(paths) == 1:
        with _replacing_set(paths) as drafts, drafts.open(paths[0]) as file:
            return write_runs(file, runs, compression)
    if rows is not None:
        return _deal(paths, iter(runs), rows, compression)
    # Even shards need the total first, so the records wait in a file that has no name.
    target = locations.at(paths[0]).target()
    place = target.draft_folder() if target else None
    with (
        locations.naming(path),
        tempfile.TemporaryFile(dir=place) as spool,
    ):
        sizes = [(run.rows, spool.write(run.data)) for run in runs]
        spool.seek(0)
        again = (Run(count, spool.read(size)) for count, size in sizes)
        _deal(paths, again, sum(count for count, _ in sizes), compression)


def write_runs(file: IO[bytes], runs: Iterable[Run], compression: str) -> None:
    deflater = deflater_for(compression)
    for run in runs:
        file.write(deflater.compress(run.data) if deflater else run.data)
        del run  # or two large records would be held at once
    if deflater:
        file.write(deflater.flush())


def _deal(paths: list[str], runs: Iterator[Run], rows: int, compression: str) -> None:
    left_over: list[Run] = []

    def take(count: int) -> Iterator[Run]:
        while count:
            run = left_over.pop() if left_over else next(runs)
            if run.rows > count:
                cut = memoryview(record_ends(run.data, 0)).cast("q")[count - 1]
                left_over.append(Run(run.rows - count, run.data[cut:]))
                run = Run(count, run.data[:cut])
            count -= run.rows
            yield run

    size, longer = divmod(rows, len(paths))
    with _replacing_set(paths) as drafts:
        for index, path in enumerate(paths):
            with drafts.open(path) as file:
                write_runs(file, take(size + (index < longer)), compression)
        if left_over or any(run.rows for run in runs):
            raise RuntimeError("the data grew while it was written")
