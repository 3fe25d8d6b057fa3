"""The bytes of an input, which can be read more than once."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import sys
import tempfile
import weakref
from typing import IO

from tfmsgs.io._files import locations, sources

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
        with locations.naming(tempfile.gettempdir()):
            shutil.copyfileobj(pipe, self._copy)
            self._copy.flush()

    @property
    def file(self) -> str | IO[bytes]:
        """The location, or else the copy at its start, for a reader of the library."""
        if self._copy:
            self._copy.seek(0)
        return self._copy or self.name

    def open(self) -> contextlib.AbstractContextManager[IO[bytes]]:
        return sources.opened(self.file)

    def read(self, size: int = -1) -> bytes:
        """Return the first bytes, or all."""
        if size >= 0 and not self._copy:
            return locations.read_range(self.name, 0, size)
        with self.open() as file:
            return file.read(size)

    def ends_with(self, ending: bytes) -> bool:
        if self.size <= len(ending):
            return False
        with self.open() as file:
            file.seek(self.size - len(ending))
            return file.read() == ending
