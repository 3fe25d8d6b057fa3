"""A location is a local path or an fsspec URL. It stays a string, to be shown and pickled."""

from __future__ import annotations

import contextlib
import errno
import os
import re
from collections.abc import Iterator
from typing import IO, TypeAlias

from tfmsgs.io._files.local import Path
from tfmsgs.io._files.remote import Url

Location: TypeAlias = str | os.PathLike[str]

# Two letters or more, as "C://" is a Windows drive. fsspec chains protocols with "::".
_URL = re.compile(r"(?:\w+::)*[A-Za-z][\w+.-]+://")
_WILDCARD = re.compile(r"[*?[]")
# TensorFlow's globs are those of C's fnmatch, which has these besides Python's.
_NEGATION_OR_ESCAPE = re.compile(r"\[\^" if os.sep == "\\" else r"\[\^|\\([*?[\]\\])")
# Left to themselves, object stores read up to 50 MB ahead, however little is wanted.
_MAX_READ_AHEAD = 2**23
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_url(location: Location) -> bool:
    return isinstance(location, str) and _URL.match(location) is not None


def at(location: Location) -> Path | Url:
    return (Url if is_url(location) else Path)(os.fspath(location))


def join(folder: Location, *names: str) -> str:
    return at(folder).join(*names)


def with_ending(location: Location, ending: str) -> str:
    """Return a location with more text at the end of its name."""
    return at(location).with_ending(ending)


def split(location: Location) -> tuple[str, str]:
    """Return the folder and the name, as `os.path.split` does."""
    return at(location).split()


def absolute_parts(location: Location) -> list[str]:
    """Return the names along the way to a location from the root of its file system."""
    return at(location).absolute_parts()


def open_binary(location: Location, mode: str = "rb") -> IO[bytes]:
    return at(location).open(mode)


@contextlib.contextmanager
def open_at(location: Location, offset: int, size: int) -> Iterator[IO[bytes]]:
    """Open a file in order to read about `size` bytes at an offset."""
    with at(location).open("rb", min(size + 1, _MAX_READ_AHEAD)) as file:
        file.seek(offset)
        yield file


def read_range(location: Location, offset: int, size: int) -> bytes:
    """Return some bytes, or fewer where the file ends. A remote file gets one request."""
    return at(location).read_range(offset, size)


def exists(location: Location) -> bool:
    return at(location).exists()


def is_folder(location: Location) -> bool:
    return at(location).is_folder()


def size(location: Location) -> int:
    return at(location).size()


def stamp(location: Location) -> tuple[int, str]:
    """Return a file's size, and a text that changes whenever the file is written."""
    return at(location).stamp()


def same_file(a: Location, b: Location) -> bool:
    """Return whether two names, links included, lead to one file."""
    try:
        return at(a).identity() == at(b).identity()
    except OSError:
        return False


def make_folder(location: Location) -> None:
    """Create a folder and its parents, unless they exist."""
    at(location).make_folder()


def list_folder(folder: Location) -> list[str]:
    """Return the sorted names in a folder."""
    return at(folder).names()


def files_under(folder: Location, with_companions: bool = True) -> list[str]:
    """Return every file in a folder and its subfolders. See `unreadable` for those that fail."""
    return at(folder).files_under(with_companions)


def matches(pattern: Location) -> list[str]:
    """Return the sorted locations that a glob matches, or the one that has this very name."""
    pattern = os.fspath(pattern)
    if exists(pattern):
        return [pattern]
    if not _WILDCARD.search(pattern):
        return []
    return at(_NEGATION_OR_ESCAPE.sub(_python_glob, pattern)).glob()


def _python_glob(found: re.Match[str]) -> str:
    return "[!" if found[0] == "[^" else f"[{found[1]}]"


@contextlib.contextmanager
def naming(location: Location) -> Iterator[None]:
    """Give a full disk's error the name of the file that is being written, which it lacks."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and error.filename is None:
            error.filename = os.fspath(location)
        raise
