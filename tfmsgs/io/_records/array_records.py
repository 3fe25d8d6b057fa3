"""ArrayRecord files, read through the package array-record."""

from __future__ import annotations

import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from tfmsgs._runtime.extras import require
from tfmsgs.io._files import locations
from tfmsgs.io._records.damage import RecordError

# No threads, which a fork would lose, and no reading ahead.
_OPTIONS = "readahead_buffer_size:0,max_parallelism:0"


class ArrayRecordFile:
    """An open file. The package opens only paths, so any other is first copied from `chunks`."""

    def __init__(self, file: str | IO[bytes], name: str, chunks: Iterable[bytes]) -> None:
        package = require(
            "array_record.python.array_record_module",
            extra="array-record",
            purpose=f"{name}: an ArrayRecord file",
            package="array-record",
        )
        self._name, self._lock = name, threading.Lock()
        if not isinstance(file, str) or locations.is_url(file) or not os.path.isfile(file):
            descriptor, file = tempfile.mkstemp(prefix="tfmsgs-")
            weakref.finalize(self, _remove, file, os.getpid())
            with open(descriptor, "wb") as copy:
                copy.writelines(chunks)
        try:
            self._reader = package.ArrayRecordReader(
                os.path.abspath(file), _OPTIONS, file_reader_buffer_size=2**15
            )
            self.count: int = self._reader.num_records()
            if not self._reader.ok():
                self._reader.close()  # which raises the reason
        except RuntimeError as cause:
            problem = f"and all after it cannot be read: the ArrayRecord index is damaged ({cause})"
            raise RecordError(name, 0, None, f"{problem}; is the file cut short?") from None

    def read(self, numbers: Sequence[int]) -> list[bytes]:
        try:
            with self._lock:
                records: list[bytes] = self._reader.read(numbers)
        except RuntimeError as cause:
            raise RecordError(self._name, numbers[0], None, f"is damaged ({cause})") from None
        return records

    def __iter__(self) -> Iterator[bytes]:
        for number in range(self.count):
            try:
                yield self._reader.read()
            except RuntimeError as cause:
                problem = f"and all after it cannot be read: it is damaged ({cause})"
                raise RecordError(self._name, number, None, problem) from None


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:
        os.unlink(path)
