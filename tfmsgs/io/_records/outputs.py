"""Where a `RecordWriter` puts its bytes: a file that it can repair, or a stream that it cannot."""

from __future__ import annotations

import contextlib
import io
import os
import shutil
from collections.abc import Iterable
from typing import IO, TypeAlias

from tfmsgs.io._files import locations
from tfmsgs.io._files.local import Path
from tfmsgs.io._files.remote import Url

Parts: TypeAlias = Iterable[bytes | bytearray]


class Stream:
    """A caller's file, a pipe or an upload. What a failed write has left cannot be taken back."""

    def __init__(self, file: IO[bytes], *, owned: bool, survives_forks: bool = True) -> None:
        self.file, self.owned, self.survives_forks = file, owned, survives_forks
        self._is_torn = False

    def write(self, parts: Parts) -> None:
        if self._is_torn:
            raise ValueError("an earlier write failed half way, so no record can follow it")
        self._is_torn = True
        _write_all(self.file, parts)
        self._is_torn = False

    @property
    def is_sound(self) -> bool:
        return not self._is_torn

    def show(self) -> Output:
        """Let readers see what is written, and return the output to go on with."""
        self.file.flush()
        return self

    def finish(self) -> None:
        if self.owned:
            self.file.close()
        elif not getattr(self.file, "closed", False):
            self.file.flush()

    def release(self) -> None:
        if self.owned:
            self.file.close()


class LocalFile:
    """A file that holds whole writes only. Over an older one, it is a draft until it is shown."""

    is_sound = True

    def __init__(self, target: Path | Url, name: str) -> None:
        self._target = target
        self.survives_forks = isinstance(target, Path)
        self.draft: str | None = None
        try:
            self.file = self._open()
        except BaseException as error:
            self._remove_draft()
            if isinstance(error, OSError):
                error.filename = name
            raise

    def _open(self) -> io.FileIO:
        target, folder = self._target, self._target.draft_folder()
        # A file may be writable in a folder that is not.
        if isinstance(target, Url) or (_has_content(target) and os.access(folder, os.W_OK)):
            self.draft = os.path.join(folder, f".tfmsgs-{os.urandom(8).hex()}.tmp")
            return open(self.draft, "xb", buffering=0, opener=_private)
        return open(target.location, "wb", buffering=0)

    def write(self, parts: Parts) -> None:
        _write_all(self.file, parts)

    def cut_back_to(self, size: int) -> None:
        self.file.truncate(size)
        self.file.seek(size)

    def show(self) -> Output:
        if self.draft is None:
            return self
        if isinstance(self._target, Path):
            try:
                self._publish()
            finally:
                if self.file.closed:  # the draft, or the target if the rename took place
                    old = self.draft
                    name = old if old and os.path.exists(old) else self._target.location
                    self.file = open(name, "r+b", buffering=0)  # noqa: SIM115
                    self.file.seek(0, os.SEEK_END)
            return self
        # An upload cannot be renamed and then go on, so it starts with a copy of the draft.
        upload = Stream(self._target.open("wb"), owned=True, survives_forks=False)
        with open(self.draft, "rb") as draft:
            shutil.copyfileobj(draft, upload.file)
        self.release()
        return upload.show()

    def finish(self) -> None:
        self._publish()
        self.file.close()

    def _publish(self) -> None:
        if self.draft and os.path.exists(self.draft):  # an interrupt may have followed the rename
            os.fsync(self.file.fileno())
            self._let_go()
            self._target.publish(self.draft)
        elif self.draft and not os.fstat(self.file.fileno()).st_nlink:
            raise FileNotFoundError(f"{self._target.location}: its draft was deleted meanwhile")
        self._remove_draft()

    def release(self) -> None:
        try:
            self._let_go()
        finally:
            self._remove_draft()
        self.file.close()

    def _let_go(self) -> None:
        """Windows neither renames nor removes a file that is open."""
        if os.name == "nt":
            self.file.close()

    def _remove_draft(self) -> None:
        if self.draft:
            with contextlib.suppress(OSError):
                os.unlink(self.draft)
            self.draft = None


Output: TypeAlias = Stream | LocalFile


def open_output(location: str) -> Output:
    place = locations.at(location)
    target = place.target()
    if target is None:
        return Stream(place.open("wb"), owned=True)
    if isinstance(target, Url) and not _has_content(target):
        return Stream(place.open("wb"), owned=True, survives_forks=False)
    return LocalFile(target, location)


def _has_content(target: Path | Url) -> bool:
    return target.exists() and target.size() > 0


def _private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _write_all(file: IO[bytes], parts: Parts) -> None:
    for part in parts:
        done = file.write(part)
        while isinstance(file, io.RawIOBase) and done != len(part):  # which may take only some
            if done is None:
                raise BlockingIOError("the file does not block, and has no room")
            done += file.write(memoryview(part)[done:])
