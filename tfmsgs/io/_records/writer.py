"""Writing a TFRecord file, one record at a time."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
import zlib
from collections.abc import Iterator
from typing import IO, Self, TypeAlias, cast

from tfmsgs import Message
from tfmsgs._runtime.errors import EncodeError, wrong_type
from tfmsgs._runtime.limits import MAX_SIZE
from tfmsgs.io._files import locations, sources
from tfmsgs.io._files.sources import File
from tfmsgs.io._records.compression import WINDOW_BITS, Compression
from tfmsgs.io._records.framing import checksum, framed, header
from tfmsgs.io._records.outputs import LocalFile, Output, Parts, Stream, open_output

Record: TypeAlias = Message | bytes | bytearray | memoryview

_SUFFIXES: dict[str, Compression] = {".gz": "gzip", ".gzip": "gzip", ".zlib": "zlib", ".zz": "zlib"}
_BUFFER_SIZE = 2**16


def compression_of_name(location: str) -> Compression:
    return _SUFFIXES.get(os.path.splitext(locations.split(location)[1])[1].lower(), "none")


def deflater_for(compression: str) -> zlib._Compress | None:
    name = compression.lower()  # TensorFlow spells them in capitals
    if name not in ("gzip", "zlib", "none"):
        raise ValueError(f"compression is 'gzip', 'zlib' or 'none', not {compression!r}")
    return None if name == "none" else zlib.compressobj(wbits=WINDOW_BITS[name])


def record_bytes(record: Record) -> bytes:
    if not isinstance(record, bytes | bytearray | memoryview | Message):
        raise TypeError(f"a record is a tfmsgs message or bytes, not {wrong_type(record)}")
    data = bytes(record)
    if len(data) > MAX_SIZE:
        raise EncodeError(f"a record of {len(data)} bytes is past the limit of 2 GiB")
    return data


class RecordWriter:
    """Writes a TFRecord file. Use it in a `with` block, or call `close`. Threads may share it.

    An older file stays as it is until `flush` or `close`, and survives if the `with` block fails
    before that. A new file is written in place, so after a failure it holds the records until then.
    So is a file in a folder that cannot be written to.

    A full disk raises `OSError` and cuts the torn write off, so writing can go on once there is
    room. A pipe, an upload or an open file cannot be repaired, and then the writer refuses more.
    A forked child never repeats or closes its parent's work. It may add records to a plain local
    file; to a compressed or remote one, that raises.

    Args:
        target: A path or URL, or an open binary file, which stays open.
        compression: `"gzip"`, `"zlib"` or `"none"`. By default the suffix of a path or URL
            decides: `.gz` and `.gzip` are gzip, `.zlib` and `.zz` are zlib.
    """

    __module__ = "tfmsgs.io"

    def __init__(self, target: File, compression: Compression | None = None) -> None:
        location = os.fspath(target) if isinstance(target, str | os.PathLike) else None
        deflater = deflater_for(
            compression_of_name(location or "") if compression is None else compression
        )
        if location is None:
            output: Output = Stream(cast("IO[bytes]", target), owned=False)
        else:
            output = open_output(location)
        self._queue = _Queue(output, deflater, sources.name_of(target))
        # A writer that is never closed must not lose what it still holds.
        self._finish = weakref.finalize(self, self._queue.close)

    def write(self, record: Message | bytes | bytearray | memoryview) -> None:
        """Append one record: a message of any type, or bytes."""
        self._queue.add(record_bytes(record))

    def flush(self) -> None:
        """Hand every record so far to the file, where a reader can see it.

        An object store shows nothing before `close`.
        """
        self._queue.flush()

    def close(self) -> None:
        """Finish the file. Closing again does nothing."""
        self._queue.close()
        self._finish.detach()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._queue.close(failed=bool(exception and exception[0]))
        self._finish.detach()


class _Queue:
    """Records on their way to an output. A failed step leaves it, and a local file, unchanged."""

    def __init__(self, output: Output, deflater: zlib._Compress | None, name: str) -> None:
        self._output, self._deflater, self._name = output, deflater, name
        self._waiting = bytearray()
        self._room = _BUFFER_SIZE if isinstance(output, LocalFile) else 0
        self._lock = threading.RLock()
        self._process = os.getpid()
        self._is_closed = self._is_sending = False

    def add(self, record: bytes) -> None:
        if os.getpid() != self._process:
            return self._add_from_fork(record)
        with self._lock:
            self._check_open()
            if len(self._waiting) + len(record) < self._room:
                self._waiting += framed(record)
            elif len(record) < _BUFFER_SIZE:
                self._send([framed(record)])
            else:
                self._send([header(len(record)), record, checksum(record)])

    def _add_from_fork(self, record: bytes) -> None:
        """What is waiting is the parent's to write. One call keeps this record in one piece."""
        self._check_open()
        if self._deflater or not self._output.survives_forks:
            raise RuntimeError(
                f"{self._name}: a compressed or remote file cannot be written from a forked "
                "process; give each process its own file"
            )
        self._output.write([framed(record)])
        self._output.file.flush()

    def flush(self) -> None:
        if os.getpid() == self._process:
            with self._lock, locations.naming(self._name):
                self._check_open()
                self._send([], zlib.Z_SYNC_FLUSH)
                self._output = self._output.show()

    def close(self, failed: bool = False) -> None:
        if os.getpid() != self._process:
            return
        with self._lock, locations.naming(self._name):
            if self._is_closed:
                return
            self._check_not_sending()
            self._is_closed, output = True, self._output
            try:
                if output.is_sound and not (
                    failed and isinstance(output, LocalFile) and output.draft
                ):
                    self._send([], zlib.Z_FINISH)
                    output.finish()
            finally:
                output.release()

    def _check_open(self) -> None:
        if self._is_closed:
            raise ValueError("this writer is closed")

    def _check_not_sending(self) -> None:
        if self._is_sending:
            raise RuntimeError(f"{self._name}: a signal handler came in the middle of a write")

    def _send(self, more: list[bytes], mode: int = zlib.Z_NO_FLUSH) -> None:
        """Write what is waiting, and some more."""
        self._check_not_sending()
        output, waiting, deflater = self._output, self._waiting, self._deflater
        parts: Parts = [waiting, *more] if waiting else more
        size = 0
        if isinstance(output, LocalFile):
            size, deflater = output.file.tell(), deflater and deflater.copy()
        try:
            self._is_sending = True
            output.write(_deflated(deflater, parts, mode) if deflater else parts)
            self._waiting, self._deflater = bytearray(), deflater
        except BaseException:
            if isinstance(output, LocalFile) and self._waiting is waiting:
                with contextlib.suppress(OSError):
                    output.cut_back_to(size)
            with locations.naming(self._name):
                raise
        finally:
            self._is_sending = False


def _deflated(deflater: zlib._Compress, parts: Parts, mode: int) -> Iterator[bytes]:
    for part in parts:
        for start in range(0, len(part), 2**20):
            yield deflater.compress(part[start : start + 2**20])
    if mode != zlib.Z_NO_FLUSH:
        yield deflater.flush(mode)
