"""Building an index from the headers of record files, and keeping it in a file.

That file is a mark, a SHA-256 of the data's names, sizes and versions, and then arrays of
little-endian int64: whether each file is an ArrayRecord, `firsts` and `bounds`. Last is a checksum.
"""

from __future__ import annotations

import functools
import hashlib
import io
import os
import stat
from typing import IO

import numpy as np

from tfmsgs._runtime.errors import DecodeError, EncodeError, warn_caller
from tfmsgs.io._files import atomic, locations, sources
from tfmsgs.io._files.crc32c import crc32c
from tfmsgs.io._files.locations import Location
from tfmsgs.io._files.progress import OnProgress, Progress
from tfmsgs.io._records.containers import (
    HEAD_SIZE,
    container_of,
    fault_of_whole_file,
    starts_with_a_record,
)
from tfmsgs.io._records.damage import RecordError
from tfmsgs.io._records.files import Found
from tfmsgs.io._records.framing import HEADER_SIZE, OVERHEAD, header_problem, record_ends
from tfmsgs.io._records.index import IndexedFile, RecordIndex, each_result, open_array_record
from tfmsgs.io._records.random_access import is_remote, read_range
from tfmsgs.io._records.sets.audit import miscounted

_MARK = b"tfmsgs record index 1\n\0\0"
# A read of this size finds many headers at once. Past records of that size, it finds too few.
_LOCAL_READ, _LOCAL_LARGE = 2**18, 2**13
_REMOTE_READ, _REMOTE_LARGE = 2**23, 2**21
_SALVAGE = "`tfmsgs convert --skip-damage` saves the good records"


def index_of(found: Found, kept_at: Location | None, on_progress: OnProgress | None) -> RecordIndex:
    """Return the index that is kept in a file if it is up to date, and else build and keep it."""
    index = _kept_or_built(found.files, kept_at, on_progress)
    for each, count in zip(index.files, np.diff(index.firsts).tolist(), strict=True):
        if (listed := found.listed.get(each.name, count)) != count:
            raise miscounted(each.name, count, listed)
    return index


def _kept_or_built(
    files: list[str | IO[bytes]], kept_at: Location | None, on_progress: OnProgress | None
) -> RecordIndex:
    kept_at = None if kept_at is None else os.fspath(kept_at)
    if kept_at is not None and locations.exists(kept_at):
        if starts_with_a_record(locations.read_range(kept_at, 0, HEAD_SIZE)):
            problem = "holds records, so the index cannot be kept there"
            raise EncodeError(problem, source=kept_at, advice="name another file")
        # A glob may match the index beside the data.
        files = [f for f in files if not (isinstance(f, str) and locations.same_file(f, kept_at))]
    remote = any(map(is_remote, files))
    found = list(each_result(_stamped, files, remote))
    progress = Progress(on_progress, sum(each.size for each in found))
    if kept_at is None:
        return _build(found, progress, remote)
    if not all(isinstance(file, str) for file in files):
        raise TypeError("an index can be kept for paths and URLs, but not for an open file")
    if (index := _load(kept_at, found)) is not None:
        progress.advance(progress.total)
        return index
    index = _build(found, progress, remote)
    try:
        _save(kept_at, index)
    except OSError as error:
        warn_caller(f"{kept_at}: the index could not be kept: {error.strerror or error}")
    return index


def _stamped(file: str | IO[bytes]) -> IndexedFile:
    name = sources.name_of(file)
    if is_remote(file):
        return IndexedFile(file, name, *locations.stamp(name))
    if isinstance(file, str) and stat.S_ISREG((facts := os.stat(file)).st_mode):
        version = f"{facts.st_mtime_ns} {facts.st_ctime_ns}"  # `cp -p` sets the first back
        return IndexedFile(os.path.abspath(file), name, facts.st_size, version)
    if not isinstance(file, str) and getattr(file, "seekable", bool)():
        return IndexedFile(file, name, file.seek(0, io.SEEK_END), "")
    problem = "can be read only from start to end"
    raise DecodeError(problem, source=name, advice="stream it with read_records or read_examples")


def _build(files: list[IndexedFile], progress: Progress, remote: bool) -> RecordIndex:
    bounds, firsts, indexed = bytearray(8), [0], []
    scan = functools.partial(_scan, progress=Progress() if remote else progress)
    for each, ends in each_result(scan, files, remote):
        np.frombuffer(ends, np.int64)[:] += _last(bounds)
        bounds += ends
        firsts.append(len(bounds) // 8 - 1)
        indexed.append(each)
        if remote:  # the caller's function is called from the caller's thread only
            progress.advance(each.size)
    return RecordIndex(indexed, np.array(firsts, np.int64), np.frombuffer(bounds, np.int64))


def _last(numbers: bytearray) -> int:
    return memoryview(numbers[-8:]).cast("q")[0]


def _scan(each: IndexedFile, progress: Progress) -> tuple[IndexedFile, bytearray]:
    """Return the end of each record of a file."""
    remote = is_remote(each.file)
    most, large = (_REMOTE_READ, _REMOTE_LARGE) if remote else (_LOCAL_READ, _LOCAL_LARGE)
    ends, at, step = bytearray(), 0, HEAD_SIZE
    if not each.size and (fault := fault_of_whole_file(each.name, b"")):
        raise fault
    while at < each.size:
        data = read_range(each.file, at, min(step, each.size - at))
        if not (found := record_ends(data, at)):
            if not at and (container := container_of(data)) != "none":
                return _scan_container(each, container, progress)
            if not at and (fault := fault_of_whole_file(each.name, data)):
                raise fault
            raise _damage(each, len(ends) // 8, at, header_problem(data, at))
        ends += found
        end = _last(ends)
        if end > each.size:
            start = _last(ends[-16:-8]) if len(ends) > 8 else 0
            problem = f"declares {end - start - OVERHEAD} bytes, which run past the end"
            raise _damage(each, len(ends) // 8 - 1, start, f"{problem}; is the file cut short?")
        progress.advance(end - at)
        step = HEADER_SIZE if (end - at) // (len(found) // 8) > large else most
        at = end
    return each, ends


def _scan_container(
    each: IndexedFile, container: str, progress: Progress
) -> tuple[IndexedFile, bytearray]:
    if container != "array_record":
        raise DecodeError(
            f"is compressed ({container}), so its records cannot be read out of order",
            source=each.name,
            advice="stream it with read_records or read_examples, which take shuffle_buffer=, "
            "or unpack it with `tfmsgs convert FILE plain.tfrecord`",
        )
    each = each._replace(is_array_record=True)
    count = open_array_record(each, os.getpid()).count
    progress.advance(each.size)
    return each, bytearray(np.linspace(0, each.size, count + 1)[1:].astype(np.int64).tobytes())


def _damage(each: IndexedFile, number: int, offset: int, problem: str) -> RecordError:
    advice = None if problem.endswith("?") else _SALVAGE
    return RecordError(each.name, number, offset, problem)._with(advice=advice)


def _start(files: list[IndexedFile]) -> bytes:
    facts = [(each.file, each.size, each.version) for each in files]
    return _MARK + hashlib.sha256(ascii(facts).encode()).digest()


def _save(location: str, index: RecordIndex) -> None:
    if folder := locations.split(location)[0]:
        locations.make_folder(folder)
    kinds = [each.is_array_record for each in index.files]
    with atomic.replacing(location) as file:
        file.write(_start(index.files))
        crc = 0
        for numbers in (kinds, index.firsts, index.bounds):
            data = np.asarray(numbers, "<i8").data.cast("B") if len(numbers) else b""
            file.write(data)
            crc = crc32c(data, crc)
        file.write(crc.to_bytes(4, "little"))


def _load(location: str, files: list[IndexedFile]) -> RecordIndex | None:
    if not locations.exists(location):
        return None
    with locations.open_binary(location) as file:
        start = _start(files)
        if file.read(len(start)) != start:
            return None
        data = memoryview(file.read())
    if len(data) % 8 != 4 or crc32c(data[:-4]) != int.from_bytes(data[-4:], "little"):
        return None
    numbers = np.frombuffer(data[:-4], "<i8").astype(np.int64, copy=False)
    kinds, firsts, bounds = np.split(numbers, [len(files), 2 * len(files) + 1])
    if not len(bounds) or firsts[-1] != len(bounds) - 1:
        return None
    files = [each._replace(is_array_record=bool(k)) for each, k in zip(files, kinds, strict=True)]
    return RecordIndex(files, firsts, bounds)
