"""What a reader is given: locations, globs, open files and lists of them."""

from __future__ import annotations

import contextlib
import errno
import io
import os
from collections.abc import Iterable
from typing import IO, TypeAlias, cast

from tfmsgs.io._files.locations import Location, matches, open_binary

File: TypeAlias = Location | IO[bytes] | io.BufferedIOBase
Source: TypeAlias = File | Iterable[File]
Shard: TypeAlias = tuple[int, int]


def expand(source: Source) -> list[str | IO[bytes]]:
    """Return the locations and open files of a source, in order. Each glob has to match."""
    if isinstance(source, str | os.PathLike):
        if found := matches(source):
            return list(found)
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(source))
    if isinstance(source, io.TextIOBase):
        raise TypeError(f"{name_of(source)} is open as text; open it with 'rb'")
    if hasattr(source, "read"):
        return [cast("IO[bytes]", source)]
    if isinstance(source, bytes | bytearray | memoryview) or not isinstance(source, Iterable):
        raise TypeError(
            "a source is a path, a glob, an open binary file (io.BytesIO holds bytes) "
            f"or a list of them, not {type(source).__name__}"
        )
    return [file for part in source for file in expand(part)]


def share(shard: Shard | None) -> slice:
    """Return the slice of a list of files that falls to one of several workers."""
    index, count = (0, 1) if shard is None else shard
    if not 0 <= index < count:
        raise ValueError(f"shard is (index, count) with 0 <= index < count, not {shard}")
    return slice(index, None, count)


def opened(file: str | IO[bytes]) -> contextlib.AbstractContextManager[IO[bytes]]:
    """Open a location for a `with` block. A file that the caller opened stays open."""
    return open_binary(file) if isinstance(file, str) else contextlib.nullcontext(file)


def name_of(file: object) -> str:
    """Return what an error message calls a location or an open file."""
    name = file if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
    return str(os.fspath(name)) if name and isinstance(name, str | os.PathLike) else "<stream>"
