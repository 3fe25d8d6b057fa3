"""Where every record of some files is, in 8 bytes a record, and reading by number."""

from __future__ import annotations

import bisect
import dataclasses
import functools
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import IO, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tfmsgs.io._records import array_records, random_access
from tfmsgs.io._records.blocks import Place, Records, Scattered
from tfmsgs.io._records.damage import RecordError

T = TypeVar("T")
R = TypeVar("R")

_REQUESTS_AT_ONCE = 16


class IndexedFile(NamedTuple):
    file: str | IO[bytes]
    """A path is absolute, so that it outlasts a change of directory."""
    name: str
    size: int
    version: str
    is_array_record: bool = False


@dataclasses.dataclass(frozen=True, eq=False)
class RecordIndex:
    files: list[IndexedFile]
    firsts: NDArray[np.int64]
    """The number of each file's first record, and last the number of records."""
    bounds: NDArray[np.int64]
    """Where each record would start if the files were joined, and last where all would end.

    The records of an ArrayRecord file are taken to share its size evenly.
    """

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @functools.cached_property
    def is_remote(self) -> bool:
        return any(random_access.is_remote(each.file) for each in self.files)

    def sizes(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.bounds[numbers + 1] - self.bounds[numbers]

    def place(self, number: int) -> Place:
        each, first = self._file_of(number)
        offset = None if each.is_array_record else int(self.bounds[number] - self.bounds[first])
        return each.name, number - first, offset

    def _file_of(self, number: int) -> tuple[IndexedFile, int]:
        at = bisect.bisect_right(self.firsts, number) - 1
        return self.files[at], int(self.firsts[at])

    def read(self, numbers: NDArray[np.int64]) -> tuple[Records, RecordError | None]:
        """Return the records of some numbers, in their order, up to the first that is damaged."""
        order = np.argsort(numbers)
        records: list[bytes | None] = []
        for part in each_result(lambda job: job(), self._reads(numbers[order]), self.is_remote):
            records += part
        if len(records) > 1:
            placed = np.empty(len(records), object)
            placed[order] = records
            records = placed.tolist()
        good = [record for record in records if record is not None]
        damage = None
        if len(good) < len(records):
            del good[records.index(None) :]
            damage = self._damage(int(numbers[len(good)]))
        return Scattered(good, lambda index: self.place(int(numbers[index]))), damage

    def _reads(self, numbers: NDArray[np.int64]) -> list[Callable[[], Iterable[bytes | None]]]:
        """Return a job for each file that some sorted numbers are in, or for each request."""
        held_in = self.firsts.searchsorted(numbers, "right") - 1
        bases = self.bounds[self.firsts[held_in]]
        starts, ends = self.bounds[numbers] - bases, self.bounds[numbers + 1] - bases
        cuts = [0, *((held_in[1:] != held_in[:-1]).nonzero()[0] + 1).tolist(), len(numbers)]
        jobs: list[Callable[[], Iterable[bytes | None]]] = []
        for part in map(slice, cuts, cuts[1:]) if len(numbers) else ():
            each = self.files[at := held_in[part.start]]
            if each.is_array_record:
                rows = (numbers[part] - self.firsts[at]).tolist()
                jobs.append(functools.partial(_read_array_records, each, rows))
                continue
            file, first, last = each.file, starts[part], ends[part]
            for run in random_access.runs(file, first, last) if self.is_remote else [slice(None)]:
                jobs.append(functools.partial(random_access.read_at, file, first[run], last[run]))
        return jobs

    def _damage(self, number: int) -> RecordError:
        each, first = self._file_of(number)
        start, end = (self.bounds[number : number + 2] - self.bounds[first]).tolist()
        return RecordError(*self.place(number), random_access.problem_at(each.file, start, end))


def each_result(job: Callable[[T], R], items: list[T], at_once: bool) -> Iterable[R]:
    """Do a job for each item: on several threads, if it waits for a network."""
    if not at_once or len(items) < 2:
        yield from map(job, items)
        return
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
    try:
        yield from pool.map(job, items)
    finally:
        pool.shutdown(cancel_futures=True)


def _read_array_records(each: IndexedFile, rows: list[int]) -> list[bytes]:
    return open_array_record(each, os.getpid()).read(rows)


@functools.lru_cache(32)
def open_array_record(each: IndexedFile, process: int) -> array_records.ArrayRecordFile:
    """Opening one reads its whole index, so the last few stay open, for each process."""
    step = 2**24
    chunks = (random_access.read_range(each.file, at, step) for at in range(0, each.size, step))
    return array_records.ArrayRecordFile(each.file, each.name, chunks)
