"""Where a command writes, and the guard that keeps it off its own input."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import IO, NamedTuple

from tfmsgs._operations.inputs.content import STANDARD_STREAM
from tfmsgs._runtime.errors import EncodeError
from tfmsgs.io._files import locations


class Target(NamedTuple):
    """The output of a conversion: one file, or a place for several."""

    location: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    """Yields standard output, or a file that is replaced only on success."""
    inputs: Callable[[], Iterable[str]]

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
        refuse_overwriting(files, self.inputs())


def refuse_overwriting(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """Raise `EncodeError` if an output is also an input, under any name or link."""
    existing = {_identity(o): o for o in outputs if o != STANDARD_STREAM and locations.exists(o)}
    for location in inputs if existing else ():
        with contextlib.suppress(FileNotFoundError):
            if location != STANDARD_STREAM and (output := existing.get(_identity(location))):
                raise EncodeError("is also an input", source=output, advice="name another output")


def _identity(location: str) -> object:
    return locations.at(location).identity()
