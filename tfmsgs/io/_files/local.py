"""A location on this machine. `remote.Url` has the same methods."""

from __future__ import annotations

import contextlib
import errno
import glob
import itertools
import os
import re
import stat
from collections.abc import Collection, Iterator
from typing import IO

from tfmsgs._runtime.errors import warn_caller
from tfmsgs.io._files import unreadable
from tfmsgs.io._files.companions import is_companion, is_companion_folder

_ANY_FOLDERS = re.compile(rf"(?<![^/\{os.sep}])\*\*(?:(?P<slash>[/\{os.sep}]+)|\Z)")
_DATA_NAME = re.compile(r"tfevents|tfrec|-of-\d|\.(parquet|jsonl|pb)\Z", re.IGNORECASE)
_DESCRIPTOR = re.compile(r"/dev/std(?P<name>out|err)|/(?:dev|proc/self)/fd/(?P<number>\d+)")


class Path:
    def __init__(self, location: str) -> None:
        self.location = location

    # Names

    def join(self, *names: str) -> str:
        return os.path.join(self.location, *names)

    def with_ending(self, ending: str) -> str:
        return self.location + ending

    def split(self) -> tuple[str, str]:
        return os.path.split(self.location)

    def absolute_parts(self) -> list[str]:
        return os.path.abspath(self.location).rstrip(os.sep).split(os.sep)

    def descriptor(self) -> int | None:
        """Return the number of the open file that a name such as `/dev/stdout` stands for."""
        found = _DESCRIPTOR.fullmatch(os.path.abspath(self.location))
        if not found:
            return None
        return int(found["number"] or (1 if found["name"] == "out" else 2))

    # Reading

    def open(self, mode: str, read_ahead: int | None = None) -> IO[bytes]:
        if "r" not in mode and (descriptor := self.descriptor()) is not None:
            # Opening the name anew would empty a file that the shell appends to.
            return open(descriptor, "wb", closefd=False)
        return open(self.location, mode)

    def read_range(self, offset: int, size: int) -> bytes:
        with self.open("rb") as file:
            file.seek(offset)
            return file.read(size)

    def exists(self) -> bool:
        return os.path.exists(self.location)

    def is_folder(self) -> bool:
        return os.path.isdir(self.location)

    def size(self) -> int:
        return os.path.getsize(self.location)

    def stamp(self) -> tuple[int, str]:
        facts = os.stat(self.location)
        return facts.st_size, str(facts.st_mtime_ns)

    def identity(self) -> object:
        facts = os.stat(self.location)
        return facts.st_dev, facts.st_ino

    def names(self) -> list[str]:
        return sorted(os.listdir(self.location or os.curdir))

    def files_under(self, with_companions: bool = True) -> list[str]:
        """Follow links to folders, which gather runs for comparison, but visit each folder once.

        Links wait until last, so that a folder is found under its own name if it has one here.
        Companions are not entered, unless `with_companions`.
        """
        files: list[str] = []
        seen: set[object] = set()
        waiting = [self.location]
        companions: list[str] = []
        for start in itertools.chain(waiting, companions if with_companions else []):
            folders = [start]
            while folders:
                for entry in _entries(folders.pop(), seen, is_root=not seen):
                    try:
                        if entry.is_dir() and is_companion_folder(entry.name):
                            companions.append(entry.path)
                        elif entry.is_dir():
                            (waiting if entry.is_symlink() else folders).append(entry.path)
                        elif entry.is_file():
                            files.append(entry.path)
                        elif _DATA_NAME.search(entry.name) and not is_companion(entry.name):
                            entry.stat()  # which raises for a link that leads nowhere
                    except OSError as error:
                        if _DATA_NAME.search(entry.name) or error.errno != errno.ELOOP:
                            unreadable.met(error)
        return sorted(files, key=lambda file: file.split(os.sep))

    def glob(self) -> list[str]:
        """Python's own `**` would go round and round a link to a folder above."""
        stars = _ANY_FOLDERS.search(self.location)
        if not stars:
            _check_ways(self.location)
            return sorted(glob.glob(self.location))
        start, rest = self.location[: stars.start()], self.location[stars.end() :]
        rest = rest if stars["slash"] else "*"
        found: set[str] = set()
        for root in glob.glob(start) if start else [""]:
            if root and not stars["slash"]:
                found.add(root)
            for folder in _folders_under(root):
                found.update(Path(os.path.join(glob.escape(folder), rest)).glob())
        # On Windows one file would else come twice, once with each kind of slash.
        return sorted({place.replace("/", os.sep) for place in found})

    # Writing

    def make_folder(self) -> None:
        os.makedirs(self.location, exist_ok=True)

    def remove(self) -> None:
        os.unlink(self.location)

    def target(self) -> Path | None:
        """Return the file to replace, behind any links; or None for a device or a pipe."""
        try:
            mode = os.stat(self.location).st_mode
        except FileNotFoundError:
            if not os.path.basename(self.location):
                raise _error(errno.EISDIR if self.location else errno.ENOENT, self) from None
        else:
            if not stat.S_ISREG(mode) or self.descriptor() is not None:
                return None
            if not os.access(self.location, os.W_OK):  # a rename would defeat the protection
                raise _error(errno.EACCES, self)
        return Path(os.path.realpath(self.location))

    def draft_folder(self) -> str:
        """A rename is atomic only within one file system."""
        return os.path.dirname(self.location)

    def draft_mode(self) -> int:
        """A private file's new content is never open to others."""
        return 0o600 if self.exists() else 0o666

    def stage(self, draft: str) -> None:
        """Bring a draft to where `swap_in` takes it from. A local one is there."""

    def unstage(self, draft: str) -> None:
        """Remove what `stage` made."""

    def publish(self, draft: str) -> None:
        """Put a local file in this place, with the permissions and owner of the old one."""
        if self.exists():
            _copy_access(os.stat(self.location), draft)
        os.replace(draft, self.location)

    swap_in = publish

    def back_up(self, backup: str) -> None:
        with contextlib.suppress(OSError):  # the file system has no links
            if not os.path.islink(self.location):
                return os.link(self.location, backup)
        os.rename(self.location, backup)

    def restore(self, backup: str) -> None:
        os.replace(backup, self.location)


def _check_ways(pattern: str) -> None:
    """Python's `glob` finds nothing in a folder that it may not open, and does not say so."""
    folder, name = os.path.split(pattern)
    if folder and folder != pattern and re.search(r"[*?[]", pattern):
        _check_ways(folder)
        for way in filter(os.path.isdir, glob.glob(folder)):
            try:
                if re.search(r"[*?[]", name):
                    os.scandir(way).close()
                os.stat(os.path.join(way, os.curdir))
            except PermissionError as error:
                if not is_companion_folder(os.path.basename(way)):
                    unreadable.met(PermissionError(error.errno, error.strerror, way))


def _folders_under(root: str) -> set[str]:
    """Return a folder, and those on the way to the files in it, less companions."""
    folders, start = {root}, os.path.join(root or os.curdir, "")
    try:
        files = Path(start).files_under(with_companions=False)
    except OSError as error:
        unreadable.met(error)
        return set()
    for way in {os.path.dirname(file.removeprefix(start)) for file in files} - {""}:
        folders.update(itertools.accumulate(way.split(os.sep), os.path.join, initial=root))
    return folders


def by_one_way(files: Collection[str]) -> list[str]:
    """Leave out the files that a link to their folder gave a second time."""
    ways: dict[str, str] = {}
    folders = {os.path.dirname(file) for file in files}
    for folder in sorted(folders, key=lambda way: (os.path.islink(way), way.count(os.sep), way)):
        if ways.setdefault(os.path.realpath(folder), folder) != folder:
            _warn_of_second_way(folder)
    kept = set(ways.values())
    return [file for file in files if os.path.dirname(file) in kept]


def _entries(folder: str, seen: set[object], is_root: bool) -> Iterator[os.DirEntry[str]]:
    try:
        identity = Path(folder).identity()
        if identity not in seen:
            seen.add(identity)
            yield from sorted(os.scandir(folder), key=lambda entry: entry.name)
        elif os.path.islink(folder):
            _warn_of_second_way(folder)
    except OSError as error:
        if is_root:
            raise
        unreadable.met(error)


def _warn_of_second_way(folder: str) -> None:
    warn_caller(f"{folder}: passed over, as it leads to a folder that was already read")


def _error(number: int, path: Path) -> OSError:
    return OSError(number, os.strerror(number), path.location)


def _copy_access(old: os.stat_result, path: str) -> None:
    if hasattr(os, "chown"):
        # Anyone may set a group of their own, but only root may give a file away.
        for owner, group in (-1, old.st_gid), (old.st_uid, -1):
            with contextlib.suppress(OSError):
                os.chown(path, owner, group)
    os.chmod(path, stat.S_IMODE(old.st_mode))
