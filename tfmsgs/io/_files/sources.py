"""What a reader is given, and the one rule for which files a folder or a glob holds."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TypeAlias, cast

from tfmsgs._runtime.errors import Error
from tfmsgs.io._files import locations, unreadable
from tfmsgs.io._files.companions import is_companion, is_companion_folder
from tfmsgs.io._files.local import by_one_way
from tfmsgs.io._files.locations import Location, open_binary

File: TypeAlias = Location | IO[bytes] | io.BufferedIOBase
Source: TypeAlias = File | Iterable[File]
Shard: TypeAlias = tuple[int, int]

_SHARDED = re.compile(r"(?P<stem>.+)@(?P<count>[1-9]\d{0,5})(?P<ending>\..*)?", re.DOTALL)


class NothingToReadError(Error, FileNotFoundError):
    """A folder or a glob with no file of the kind that was wanted."""


def find(
    source: Source,
    accept: Callable[[str], bool],
    what: str,
    *,
    may_be_empty: bool = False,
) -> list[str | IO[bytes]]:
    """Return the files of one kind that a source holds, in order.

    A file that is named or open is taken as it is. A glob gives its matches, less companions. A
    folder, named or matched, gives the files at any depth that are no companions and that `accept`
    takes. `what` names the kind, for the error of a folder or glob that gives nothing.
    """
    files: list[str | IO[bytes]] = []
    for part in parts(source):
        if not isinstance(part, str):
            files.append(part)
            continue
        found = files_of(part, accept)
        if not (found or may_be_empty):
            raise NothingToReadError(errno.ENOENT, f"Holds no {what}", part)
        files += found
    return files


def files_of(pattern: str, accept: Callable[[str], bool] = bool) -> list[str]:
    """Return the files of a name or glob, each once: `**` matches a folder and all in it too."""
    files: dict[str, None] = {}
    has_folders = False
    for place in places(pattern):
        if not locations.is_folder(place):
            files[place] = None
            continue
        has_folders = True
        try:
            inside = files_in(place)
        except (FileNotFoundError, PermissionError) as error:
            if place == pattern:
                raise
            unreadable.met(error)
            continue
        files.update((file, None) for file in inside if file not in files and accepts(accept, file))
    return by_one_way(files) if has_folders and not locations.is_url(pattern) else list(files)


def accepts(accept: Callable[[str], bool], file: str) -> bool:
    """Ask a question for which a file that a search has found may have to be opened."""
    try:
        return accept(file)
    except OSError as error:
        unreadable.met(error)
        return False


def files_in(folder: str) -> list[str]:
    """Return the files in a folder and its subfolders, less companions and what lies in them."""
    depth = len(locations.absolute_parts(folder))
    files = []
    for file in locations.files_under(folder, with_companions=False):
        *folders, name = locations.absolute_parts(file)[depth:] or [""]
        if not (is_companion(name) or any(map(is_companion_folder, folders))):
            files.append(file)
    return files


def places(pattern: str) -> list[str]:
    """Return the files and folders that a name, a glob or `name@8` stands for, less companions.

    Raises:
        FileNotFoundError: Nothing matches, or a shard is missing.
    """
    found = locations.matches(pattern)
    if found == [pattern]:
        return found
    if not found:
        return _shards(pattern)
    # Only what a wildcard matched is judged, and a pattern such as `.*` asks for companions.
    spelt = set(locations.absolute_parts(pattern))
    if not is_companion(locations.split(pattern)[1]):
        found = [place for place in found if not _matched_a_companion(place, spelt)]
    if not found:
        raise NothingToReadError(errno.ENOENT, "Matches only markers and checksums", pattern)
    return found


def _matched_a_companion(place: str, spelt: set[str]) -> bool:
    *folders, name = locations.absolute_parts(place)
    if any(map(is_companion_folder, set(folders) - spelt)):
        return True
    as_file, as_folder = is_companion(name), is_companion_folder(name)
    if name in spelt or as_file == as_folder:
        return as_file and name not in spelt
    return as_folder if locations.is_folder(place) else as_file


def shard_name(stem: str, index: int, count: int) -> str:
    return locations.with_ending(stem, f"-{index:05}-of-{count:05}")


def _shards(pattern: str) -> list[str]:
    folder, name = locations.split(pattern)
    sharded = _SHARDED.fullmatch(name)
    if not sharded:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), pattern)
    count, ending = int(sharded["count"]), sharded["ending"] or ""
    names = [shard_name(sharded["stem"], index, count) + ending for index in range(count)]
    present = set(locations.list_folder(folder))
    if missing := [name for name in names if name not in present]:
        problem = f"A shard is missing ({len(missing)} of the {count} of {name})"
        raise FileNotFoundError(errno.ENOENT, problem, locations.join(folder, missing[0]))
    return [locations.join(folder, name) for name in names]


def expand(source: Source) -> list[str | IO[bytes]]:
    """Return the `places` and open files of a source, in order. Folders stay folders."""
    files: list[str | IO[bytes]] = []
    for part in parts(source):
        files += places(part) if isinstance(part, str) else [part]
    return files


def parts(source: Source) -> Iterator[str | IO[bytes]]:
    """Yield the names and open files that a source lists."""
    if isinstance(source, str | os.PathLike):
        yield os.fspath(source)
    elif isinstance(source, io.TextIOBase):
        raise TypeError(f"{name_of(source)} is open as text; open it with 'rb'")
    elif hasattr(source, "read"):
        yield cast("IO[bytes]", source)
    elif isinstance(source, bytes | bytearray | memoryview) or not isinstance(source, Iterable):
        raise TypeError(
            "a source is a path, a glob, an open binary file (io.BytesIO holds bytes) "
            f"or a list of them, not {type(source).__name__}"
        )
    else:
        for part in source:
            yield from parts(part)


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


def total_size(files: list[str | IO[bytes]]) -> int:
    """Return the bytes in some files, or 0 if one is an open file."""
    named = [file for file in files if isinstance(file, str)]
    return sum(map(locations.size, named)) if named == files else 0
