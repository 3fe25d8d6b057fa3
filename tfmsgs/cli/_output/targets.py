"""Where a command writes, and the guard that keeps it off its own input."""

import contextlib
import os
import stat
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import IO, NamedTuple

from tfmsgs._runtime.errors import EncodeError
from tfmsgs.io._files import STANDARD_STREAM, gzipped, locations


class Target(NamedTuple):
    """The output of a conversion: one file, or a place for several."""

    location: str
    format: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    """Yields standard output, or a file that is replaced only on success."""
    inputs: Callable[[], Iterable[str]]
    ignore_unknown: bool = False
    """Whether the user accepts that a format drops unknown fields."""

    @property
    def name(self) -> str:
        """What errors and warnings call it."""
        return "<stdout>" if self.location == STANDARD_STREAM else self.location

    def claim(self, files: Iterable[str]) -> None:
        """Call this before writing several files, or a folder, in place of `open`.

        Raises:
            EncodeError: The target is standard output, or one of the files is an input.
        """
        if self.location == STANDARD_STREAM:
            raise EncodeError("several files cannot go to standard output", advice="name a path")
        if self.format != "records" and gzipped.is_promised(locations.split(self.location)[1]):
            raise EncodeError(f"{self.format} cannot be compressed", source=self.location)
        refuse_overwriting(files, self.inputs())


def refuse_overwriting(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """Raise `EncodeError` if an output is also an input, under any name or link."""
    existing = {identity: output for output in outputs if (identity := _identity(output))}
    for location in inputs if existing else ():
        if location != STANDARD_STREAM and (output := existing.get(_identity(location))):
            name = "<stdout>" if output == STANDARD_STREAM else output
            raise EncodeError("is also an input", source=name, advice="name another output")


def _identity(location: str) -> object:
    """Return what all names of a file share, or None if there is no such file."""
    with contextlib.suppress(OSError):
        if location != STANDARD_STREAM:
            return locations.at(location).identity() if locations.exists(location) else None
        status = os.fstat(sys.stdout.fileno())  # the shell may append to an input
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None
