"""The bytes of an input, which can be read more than once."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import stat
import sys
import tempfile
import weakref
from collections.abc import Iterator
from typing import IO, cast

from tfmsgs.io._files import gzipped, locations, sources

STANDARD_STREAM = "-"
HEAD_SIZE = 2**16


class Content:
    """A file, a URL or standard input. What comes from a pipe is kept in a temporary file.

    `open` and `read` see through gzip. `file` and `size` are of what is stored, until `unpack`.
    """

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
        with locations.naming(tempfile.gettempdir()):
            shutil.copyfileobj(pipe, self._copy)
            self._copy.flush()

    @property
    def file(self) -> str | IO[bytes]:
        """The location, or else the copy at its start, for a reader of the library."""
        if self._copy:
            self._copy.seek(0)
        return self._copy or self.name

    @functools.cached_property
    def is_gzip(self) -> bool:
        return self._stored_head().startswith(gzipped.MAGIC)

    def _stored_head(self) -> bytes:
        if not self._copy:
            return locations.read_range(self.name, 0, HEAD_SIZE)
        self._copy.seek(0)
        return self._copy.read(HEAD_SIZE)

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        is_gzip = self.is_gzip
        with sources.opened(self.file) as file:
            if not is_gzip:
                yield file
                return
            with gzipped.reading(file, self.name) as unpacked:
                yield unpacked

    def unpack(self) -> None:
        """Keep what gzip holds in a temporary file, for a reader that seeks."""
        if self.is_gzip:
            with self.open() as file:
                self._keep(file)
            self.size, self.is_gzip = cast("IO[bytes]", self._copy).tell(), False

    def read(self, size: int = -1) -> bytes:
        """Return the first bytes, up to `HEAD_SIZE`; or all."""
        if size < 0:
            with self.open() as file:
                return file.read()
        head = self._stored_head()
        self.is_gzip = head.startswith(gzipped.MAGIC)
        return gzipped.start_of(head, size) if self.is_gzip else head[:size]

    def ends_with(self, ending: bytes) -> bool:
        if self.size <= len(ending) or self.is_gzip:
            return False
        with self.open() as file:
            file.seek(self.size - len(ending))
            return file.read() == ending
