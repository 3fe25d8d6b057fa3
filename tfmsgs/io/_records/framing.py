"""The TFRecord format: each record is a length, its checksum, the data, and the data's checksum."""

from __future__ import annotations

import dataclasses
import functools
import io
import itertools
import math
import re
import struct
from collections.abc import Iterable, Iterator
from typing import IO, TypeVar

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.limits import MAX_SIZE
from tfmsgs.io._files import sources
from tfmsgs.io._files.crc32c import crc32c, masked
from tfmsgs.io._loops import COMPILED
from tfmsgs.io._records.compression import (
    CHUNK_SIZE,
    BrokenStreamError,
    compression_of,
    decompressed,
)
from tfmsgs.io._records.damage import RecordError, Report

M = TypeVar("M", bound=Message)

_HEADER_SIZE = 12
_OVERHEAD = 16
_ZEROS = re.compile(rb"\0\0\0\0+")


def framed(record: bytes) -> bytes:
    """Return a record as it stands in a file."""
    length = struct.pack("<Q", len(record))
    return b"".join((length, _checksum(length), record, _checksum(record)))


def _checksum(data: bytes | bytearray) -> bytes:
    return masked(crc32c(data)).to_bytes(4, "little")


def _declared_size(buffer: bytes | bytearray, start: int = 0) -> int | None:
    """Return the length in a header, or None unless a whole and intact one starts here."""
    length = buffer[start : start + 8]
    if _checksum(length) != buffer[start + 8 : start + _HEADER_SIZE]:
        return None
    return int.from_bytes(length, "little")


def starts_with_a_record(head: bytes) -> bool:
    """Whether the first bytes of a file, once decompressed, are an intact header."""
    if _declared_size(head) is None and (compression := compression_of(head)) != "none":
        try:
            head = next(decompressed(iter([head]), compression))
        except BrokenStreamError:
            return False
    return _declared_size(head) is not None


def python_split_records(buffer: bytearray, /) -> tuple[list[bytes], int]:
    """Return the whole, intact records at the start of a buffer, and the bytes that they take."""
    records, used = [], 0
    while (size := _declared_size(buffer, used)) is not None:
        end = used + _OVERHEAD + size
        if size > MAX_SIZE or end > len(buffer):
            break
        record = bytes(memoryview(buffer)[used + _HEADER_SIZE : end - 4])
        if _checksum(record) != buffer[end - 4 : end]:
            break
        records.append(record)
        used = end
    return records, used


if COMPILED:
    from tfmsgs.io._native import split_records
else:
    split_records = python_split_records


@dataclasses.dataclass
class Block:
    """Good records that follow one another in a file, and where the first of them is."""

    file: str
    number: int
    offset: int
    records: list[bytes]

    @functools.cached_property
    def _sizes_before(self) -> list[int]:
        return list(itertools.accumulate(map(len, self.records), initial=0))

    def error(self, index: int, problem: str) -> RecordError:
        offset = self.offset + self._sizes_before[index] + _OVERHEAD * index
        return RecordError(self.file, self.number + index, offset, problem)

    def parse(self, index: int, type: type[M], report: Report | None) -> M | None:
        """Return a record as a message, or None if it is not one and that has been reported."""
        record = self.records[index]
        try:
            return type.FromString(record)
        except DecodeError as cause:
            error = self.error(index, f"is not a valid {type.__name__}: {cause}")
        if report is None:
            raise error
        error.skipped = _OVERHEAD + len(record)
        report(error)
        return None

    def messages(self, type: type[M], report: Report | None) -> Iterator[M]:
        for index in range(len(self.records)):
            if (message := self.parse(index, type, report)) is not None:
                yield message


def read_blocks(files: Iterable[str | IO[bytes]], report: Report | None) -> Iterator[Block]:
    """Yield the records of some files."""
    for file in files:
        yield from Scanner(file, report).blocks()


class Scanner:
    """Reads the records of one file. If the file grows, `blocks` can be called again.

    Damage raises, or is skipped if there is a `report` to tell. In a file that may be `growing`, a
    last record that is cut short is no damage: it stays unread, and `half_written` tells of it.
    """

    def __init__(self, file: str | IO[bytes], report: Report | None, growing: bool = False) -> None:
        self.number = 0
        self.offset = 0  # of the first byte in the buffer
        self.compressed = False
        self.half_written: RecordError | None = None
        self._file = file
        self._name = sources.name_of(file)
        self._report = report
        self._growing = growing
        self._searched_until = 0

    def blocks(self) -> Iterator[Block]:
        with sources.opened(self._file) as stream:
            self._start(stream)
            while self._fill(1):
                records, used = split_records(self._buffer)
                if records:
                    block = Block(self._name, self.number, self.offset, records)
                    self.number += len(records)
                    self._drop(used)
                    yield block
                elif not self._get_past_obstacle():
                    break
            else:
                if self._broken:
                    self._cut_short("")
            self._buffer.clear()

    def _start(self, stream: IO[bytes]) -> None:
        self._buffer = bytearray()
        self._broken = ""
        self._chunks = iter(lambda: stream.read(CHUNK_SIZE), b"")
        self.half_written = None
        if self.offset:
            stream.seek(self.offset)
        elif self._fill(_HEADER_SIZE) or self._buffer:
            head = bytes(self._buffer)
            compression = compression_of(head) if _declared_size(head) is None else "none"
            if compression != "none":
                self._chunks = decompressed(itertools.chain([head], self._chunks), compression)
                self._buffer.clear()
                self.compressed = True
        # Other open files may say that they can seek, but do it by reading everything.
        plain = isinstance(self._file, str | io.BufferedReader | io.FileIO | io.BytesIO)
        self._measurable = stream if plain and not self.compressed else None

    def _fill(self, size: int) -> bool:
        """Read until the buffer holds `size` bytes. Return False if the file has too few."""
        missing = size - len(self._buffer)
        if missing > 4 * CHUNK_SIZE and self._measurable and missing > _remaining(self._measurable):
            return False
        try:
            while len(self._buffer) < size:
                self._buffer += next(self._chunks)
        except StopIteration:
            return False
        except BrokenStreamError as error:
            self._broken = str(error)
            return False
        return True

    def _drop(self, size: int) -> None:
        del self._buffer[:size]
        self.offset += size

    def _get_past_obstacle(self) -> bool:
        """The buffer starts with no good record: read on, or skip. Return whether to go on."""
        held = len(self._buffer)
        if not self._fill(_HEADER_SIZE):
            return self._cut_short("ends inside its header")
        size = _declared_size(self._buffer)
        if size is None:
            self._damaged(self._header_problem())
        elif size > MAX_SIZE:
            self._damaged(f"declares {size} bytes, which is past the limit of 2 GiB")
        elif held >= _OVERHEAD + size:
            self._damaged("fails its checksum", _OVERHEAD + size)
        elif not self._fill(_OVERHEAD + size):
            return self._cut_short(f"declares {size} bytes, which run past the end")
        return True

    def _header_problem(self) -> str:
        if not any(self._buffer[:_HEADER_SIZE]):
            return "has zero bytes for a header; did its writer crash?"
        hint = "" if self.offset else "; is this a TFRecord file?"
        return f"fails the checksum of its length{hint}"

    def _cut_short(self, problem: str) -> bool:
        if self._growing and not self.compressed:
            self.half_written = self._error("is half written, and was left out")
            return False
        if self._broken:
            problem, self._broken = f"and all after it cannot be read: {self._broken}", ""
            self._damaged(problem)
        else:
            self._damaged(f"{problem}; is the file cut short?")
        return True

    def _error(self, problem: str) -> RecordError:
        return RecordError(self._name, self.number, self.offset, problem)

    def _damaged(self, problem: str, length: int | None = None) -> None:
        """Raise, or skip the record at the start of the buffer, whose `length` may be known."""
        error = self._error(problem)
        if self._report is None:
            raise error
        if length is not None and self._ends_at(length):
            self._drop(length)
        else:
            self._drop_until_header()
        self.number += 1
        error.skipped = self.offset - error.offset
        self._report(error)

    def _ends_at(self, length: int) -> bool:
        """Whether to believe the length of a record that fails its checksum.

        One that was cut short and then written after spans good records, which a search finds.
        No stretch is searched twice, so time stays linear.
        """
        self._fill(length + _HEADER_SIZE)
        if _declared_size(self._buffer, length) is not None or self.offset < self._searched_until:
            return True
        self._searched_until = self.offset + length
        return len(self._buffer) == length

    def _drop_until_header(self) -> None:
        self._drop(min(1, len(self._buffer)))
        while self._fill(_HEADER_SIZE):
            if (start := find_header(self._buffer)) is not None:
                return self._drop(start)
            self._drop(len(self._buffer) - _HEADER_SIZE + 1)
        self._drop(len(self._buffer))


def find_header(buffer: bytearray) -> int | None:
    """Look only where zeros end: the upper half of a length is zero, and its checksum is not."""
    for zeros in _ZEROS.finditer(buffer, 4):
        for upper_half in range(max(zeros.start(), zeros.end() - 7), zeros.end() - 3):
            if _declared_size(buffer, upper_half - 4) is not None:
                return upper_half - 4
    return None


def _remaining(stream: IO[bytes]) -> float:
    try:
        position = stream.tell()
        end = stream.seek(0, io.SEEK_END)
    except (OSError, ValueError):  # a pipe, or a download of unknown size
        return math.inf
    stream.seek(position)
    return end - position
