"""Local paths and fsspec URLs.

A location is a path or a URL. It stays a plain string, so that it can be shown and pickled.
"""

from __future__ import annotations

import contextlib
import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeAlias, cast

from tfmsgs._runtime.extras import require

Location: TypeAlias = str | os.PathLike[str]

# Two letters or more, as "C://" is a Windows drive. fsspec chains protocols with "::".
_URL = re.compile(r"(?:\w+::)*[A-Za-z][\w+.-]+://")
_WILDCARD = re.compile(r"[*?[]")


def is_url(location: Location) -> bool:
    return isinstance(location, str) and _URL.match(location) is not None


def open_binary(location: Location, mode: str = "rb") -> IO[bytes]:
    if not is_url(location):
        return open(location, mode)
    filesystem, path = _remote(location)
    file = filesystem.open(path, mode)
    with contextlib.suppress(AttributeError):
        file._tfmsgs_filesystem = filesystem  # an archive closes when nothing refers to it
    return cast("IO[bytes]", file)


def exists(location: Location) -> bool:
    if not is_url(location):
        return os.path.exists(location)
    filesystem, path = _remote(location)
    return bool(filesystem.exists(path))


def is_folder(location: Location) -> bool:
    if not is_url(location):
        return os.path.isdir(location)
    filesystem, path = _remote(location)
    return bool(filesystem.isdir(path))


def size(location: Location) -> int:
    if not is_url(location):
        return os.path.getsize(location)
    filesystem, path = _remote(location)
    return int(filesystem.size(path))


def make_folder(location: Location) -> None:
    """Create a folder and its parents, unless they exist."""
    if not is_url(location):
        os.makedirs(location, exist_ok=True)
    else:
        filesystem, path = _remote(location)
        filesystem.makedirs(path, exist_ok=True)


def forget_listings(location: Location) -> None:
    """Make the next look at a URL a fresh one: object stores cache names and sizes."""
    if is_url(location):
        _remote(location)[0].invalidate_cache()


def join(folder: Location, *names: str) -> str:
    if not is_url(folder):
        return os.path.join(folder, *names)
    path, chain = _unchained(folder)
    return "/".join([path.removesuffix("/"), *names]) + chain


def with_ending(location: Location, ending: str) -> str:
    """Return a location with more text at the end of its name."""
    path, chain = _unchained(location)
    return path + ending + chain


def split(location: Location) -> tuple[str, str]:
    """Return the folder and the name, as `os.path.split` does."""
    if not is_url(location):
        return os.path.split(location)
    path, chain = _unchained(location)
    folder, _, name = path.rpartition("/")
    return (folder + "/" if folder.endswith("/") else folder) + chain, name


def _unchained(location: Location) -> tuple[str, str]:
    """Cut a URL like `zip://model::s3://bucket/a.zip` where its innermost path ends."""
    text = os.fspath(location)
    end = text.find("::", text.find("://")) if is_url(location) else -1
    return (text, "") if end < 0 else (text[:end], text[end:])


def absolute_parts(location: Location) -> list[str]:
    """Return the names along the way to a location from the root of its file system."""
    if not is_url(location):
        return os.path.abspath(location).rstrip(os.sep).split(os.sep)
    return [part for part in _remote(location)[1].split("/") if part]


def list_folder(folder: Location) -> list[str]:
    """Return the sorted names in a folder."""
    if not is_url(folder):
        return sorted(os.listdir(os.fspath(folder) or os.curdir))
    filesystem, path = _remote(folder)
    return sorted(p.rstrip("/").rpartition("/")[2] for p in filesystem.ls(path, detail=False))


def files_under(folder: Location) -> list[str]:
    """Return the location of every file in a folder and its subfolders."""
    if not is_url(folder):
        return list(_walk(os.fspath(folder), ()))
    filesystem, path = _remote(folder)
    return _as_urls(os.fspath(folder), filesystem.find(path))


def matches(pattern: Location) -> list[str]:
    """Return the sorted locations that a glob matches, or the one that has this very name."""
    pattern = os.fspath(pattern)
    if exists(pattern):
        return [pattern]
    if not _WILDCARD.search(pattern):
        return []
    if not is_url(pattern):
        return sorted(glob.glob(pattern, recursive=True))
    filesystem, path = _remote(pattern)
    return _as_urls(pattern, filesystem.glob(path))


def _remote(url: Location) -> tuple[Any, str]:
    fsspec = require("fsspec", extra="fs", purpose="A URL")
    filesystem, path = fsspec.core.url_to_fs(url)
    return filesystem, path


def _as_urls(url: str, paths: Iterable[str]) -> list[str]:
    """Give the paths found from a URL its protocol, host and chain again."""
    filesystem, own_path = _remote(url)
    if "://" in own_path:  # HTTP's paths are whole URLs
        return [url.replace(own_path, path, 1) for path in sorted(paths)]
    protocol, _, rest = url.partition("://")
    rest, chain_mark, chain = rest.partition("::")
    rest, own_path = rest.rstrip("/"), own_path.strip("/")
    if not own_path or not rest.endswith(own_path):
        return [filesystem.unstrip_protocol(path) for path in sorted(paths)]
    start = f"{protocol}://{rest.removesuffix(own_path)}"
    return [start + path.lstrip("/") + chain_mark + chain for path in sorted(paths)]


def _walk(folder: str, ancestors: tuple[str, ...]) -> Iterator[str]:
    """Follow links to folders, which gather runs for comparison, but never round in a circle."""
    real = os.path.realpath(folder)
    if real not in ancestors:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.is_dir():
                yield from _walk(entry.path, (*ancestors, real))
            elif entry.is_file():
                yield entry.path
