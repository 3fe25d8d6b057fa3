"""An event file that is being written, which stays readable whatever happens to a write."""

from __future__ import annotations

import contextlib
import itertools
import os
import platform
import threading
import time
import weakref
from typing import IO

from tfmsgs.io._files import locations
from tfmsgs.io._files.local import Path
from tfmsgs.io._files.locations import Location
from tfmsgs.io._records.framing import framed
from tfmsgs.tensorflow import Event

_numbers = itertools.count()
_open_logs: weakref.WeakSet[LogFile] = weakref.WeakSet()
# A forked child must not even drop its parent's files: that would finish an upload too early.
_parents_files: list[IO[bytes]] = []


class LogFile:
    """Appends events for any number of threads. A forked child goes on in a file of its own."""

    def __init__(self, folder: Location) -> None:
        self._folder = folder if locations.is_url(folder) else os.path.abspath(folder)
        self._lock = threading.RLock()  # a signal's handler may log too
        self._file: IO[bytes] | None = None
        self._is_closed = False
        self._given_folder = folder
        self._begin()
        _open_logs.add(self)

    def append(self, event: Event) -> None:
        record = framed(bytes(event))
        with self._lock:
            if self._is_closed:
                raise ValueError("this writer is closed")
            self._write(self._file or self._begin(), record)

    def flush(self) -> None:
        with self._lock:
            if self._file:
                self._file.flush()

    def close(self) -> None:
        with self._lock, locations.naming(self.path):
            self._is_closed = True
            if self._file:
                self._file.close()

    def _begin(self) -> IO[bytes]:
        now = time.time()
        # Readers take a run's files in the order of their names.
        name = f"events.out.tfevents.{int(now):010}.{platform.node()}.{os.getpid()}"
        name += f".{next(_numbers):06}"
        self.path = locations.join(self._given_folder, name)
        locations.make_folder(self._folder)
        place = locations.at(locations.join(self._folder, name))
        file: IO[bytes]
        if isinstance(target := place.target(), Path):
            # A buffer would keep the rest of a torn record, and write it after the cut.
            self._file = file = open(target.location, "xb", buffering=0)  # noqa: SIM115
        else:
            self._file = file = place.open("wb")
        try:
            self._write(file, framed(bytes(Event(wall_time=now, file_version="brain.Event:2"))))
        except BaseException:
            self._abandon(file)
            with contextlib.suppress(OSError):
                place.remove()
            raise
        return file

    def _write(self, file: IO[bytes], record: bytes) -> None:
        start = file.tell()
        try:
            with locations.naming(self.path):
                written = file.write(record)
                while written < len(record):
                    written += file.write(record[written:])
                file.flush()
        except BaseException:
            self._cut(file, start, start + len(record))
            raise

    def _cut(self, file: IO[bytes], start: int, end: int) -> None:
        """Cut off a torn record, which would hide all later ones, or else go on in a new file."""
        self._file = None  # until it is known to be sound, in case of a second Ctrl-C
        try:
            if file.tell() not in (start, end):
                file.truncate(start)
                file.seek(start)
        except (OSError, ValueError):
            self._abandon(file)
        else:
            self._file = file

    def _abandon(self, file: IO[bytes]) -> None:
        self._file = None
        with contextlib.suppress(OSError):
            file.close()

    def _leave_to_parent(self) -> None:
        self._lock = threading.RLock()  # another thread may have held it
        if self._file:
            _parents_files.append(self._file)
        self._file = None


def _after_fork() -> None:
    for log in _open_logs:
        log._leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
