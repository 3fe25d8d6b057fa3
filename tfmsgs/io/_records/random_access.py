"""Reading records at known places. No file stays open, so threads and forks share nothing."""

from __future__ import annotations

import io
import os
import threading
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs.io._files import locations
from tfmsgs.io._records.framing import HEADER_SIZE, OVERHEAD, declared_size, split_records

if COMPILED:
    from tfmsgs._runtime._native import read_records_at

# Records that are this close share a read, up to this size.
_LOCAL_GAP = 2**11
_REMOTE_GAP = 2**15
_MOST_AT_ONCE = 2**23

_seeking = threading.Lock()


def is_remote(file: str | IO[bytes]) -> bool:
    return isinstance(file, str) and locations.is_url(file)


def read_range(file: str | IO[bytes], offset: int, size: int) -> bytes:
    if isinstance(file, str):
        return locations.read_range(file, offset, size)
    if isinstance(getattr(file, "raw", file), io.FileIO) and hasattr(os, "pread"):
        return os.pread(file.fileno(), size, offset)  # forks share the file's position
    with _seeking:
        file.seek(offset)
        return file.read(size)


def read_at(
    file: str | IO[bytes], starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> list[bytes | None]:
    """Return the record between each start and end, or None where there is no intact one."""
    if not COMPILED or not isinstance(file, str) or is_remote(file):
        return python_read_at(file, starts, ends)
    descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        return read_records_at(descriptor, starts.data, ends.data)
    finally:
        os.close(descriptor)


def python_read_at(
    file: str | IO[bytes], starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> list[bytes | None]:
    records: list[bytes | None] = []
    for run in runs(file, starts, ends):
        first = int(starts[run.start])
        data = read_range(file, first, int(ends[run].max()) - first)
        for start, end in zip(starts[run].tolist(), ends[run].tolist(), strict=True):
            found, used = split_records(data[start - first : end - first])
            records.append(found[0] if len(found) == 1 and used == end - start else None)
    return records


def runs(
    file: str | IO[bytes], starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> Iterator[slice]:
    """Cut some places into the runs that are worth one read each."""
    gap = _REMOTE_GAP if is_remote(file) else _LOCAL_GAP
    apart = (starts[1:] > ends[:-1] + gap) | (starts[1:] < starts[:-1])
    apart |= np.diff(starts // _MOST_AT_ONCE) != 0
    cuts = [0, *(np.flatnonzero(apart) + 1).tolist(), len(starts)] if len(starts) else []
    return map(slice, cuts, cuts[1:])


def problem_at(file: str | IO[bytes], start: int, end: int) -> str:
    """Say why there is no intact record between two bytes."""
    data = read_range(file, start, end - start)
    if len(data) == end - start and declared_size(data[:HEADER_SIZE]) == end - start - OVERHEAD:
        return "fails its checksum"
    return "is damaged, or is not where it was; has the file changed since it was indexed?"
