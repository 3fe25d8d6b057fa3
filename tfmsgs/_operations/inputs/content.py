"""The bytes of an input, which can be read more than once, and a safe place for an output."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, cast

from tfmsgs.io._files import locations, sources
from tfmsgs.io._files.progress import Progress as Progress
from tfmsgs.io._records.compression import CHUNK_SIZE

STANDARD_STREAM = "-"
HEAD_SIZE = 2**16


class Content:
    """A file, a URL or standard input. What comes from a pipe is kept in a temporary file."""

    def __init__(self, location: str) -> None:
        self.name = "<stdin>" if location == STANDARD_STREAM else location
        self._copy: IO[bytes] | None = None
        if location == STANDARD_STREAM:
            self._keep(sys.stdin.buffer)
        elif not locations.is_url(location) and stat.S_ISFIFO(os.stat(location).st_mode):
            with open(location, "rb") as pipe:
                self._keep(pipe)
        self.size = self._copy.tell() if self._copy else locations.size(location)

    def _keep(self, pipe: IO[bytes]) -> None:
        self._copy = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._copy.close)
        shutil.copyfileobj(pipe, self._copy)

    def open(self) -> contextlib.AbstractContextManager[IO[bytes]]:
        if self._copy:
            self._copy.seek(0)
        return sources.opened(self._copy or self.name)

    def read(self, size: int = -1) -> bytes:
        """Return the first bytes, or all."""
        with self.open() as file:
            return file.read(size)

    def ends_with(self, ending: bytes) -> bool:
        if self.size <= len(ending):
            return False
        with self.open() as file:
            file.seek(self.size - len(ending))
            return file.read() == ending

    def stream(self, progress: Progress) -> IO[bytes]:
        """Return a file for the readers of records. It is open only while they read it."""
        progress.total += self.size
        return as_stream(self.name, self._chunks(progress))

    def _chunks(self, progress: Progress) -> Iterator[bytes]:
        with self.open() as file:
            while chunk := file.read(CHUNK_SIZE):
                progress.advance(len(chunk))
                yield chunk


class _Stream:
    def __init__(self, name: str, chunks: Iterator[bytes]) -> None:
        self.name = name
        self._chunks = chunks

    def read(self, size: int) -> bytes:
        return next(self._chunks, b"")


def as_stream(name: str, chunks: Iterable[bytes]) -> IO[bytes]:
    """Give chunks to the readers of records, which take them in any size."""
    return cast("IO[bytes]", _Stream(name, iter(chunks)))
