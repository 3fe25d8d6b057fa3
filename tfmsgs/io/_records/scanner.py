"""Reading a record file from start to end, and finding the way on after damage."""

from __future__ import annotations

import io
import itertools
import math
from collections.abc import Callable, Iterator
from typing import IO, TypeAlias

from tfmsgs._runtime.limits import MAX_SIZE
from tfmsgs.io._files import sources
from tfmsgs.io._records import array_records
from tfmsgs.io._records.blocks import Block, blocks_of
from tfmsgs.io._records.compression import CHUNK_SIZE, BrokenStreamError, decompressed
from tfmsgs.io._records.containers import HEAD_SIZE, Container, container_of, fault_of_whole_file
from tfmsgs.io._records.damage import RecordError, Report, skippable
from tfmsgs.io._records.framing import (
    HEADER_SIZE,
    OVERHEAD,
    checksum,
    declared_size,
    find_header,
    header_problem,
    split_records,
)
from tfmsgs.io._records.sets.audit import miscounted

Advance: TypeAlias = Callable[[int], object]
Skim: TypeAlias = Callable[[bytearray], tuple[int, int]]
"""Uses up some whole, intact records at the start of a buffer. Returns their number and size."""

_LARGE = 4 * CHUNK_SIZE
# Other open files may say that they can seek, but do it by reading everything.
_CHEAP_TO_SEEK = (str, io.BufferedReader, io.BufferedRandom, io.FileIO, io.BytesIO)


class Scanner:
    """Reads the records of one file. If the file grows, `blocks` can be called again.

    Damage raises, or is skipped if there is a `report` to tell. In a file that may be `growing`, a
    last record that is cut short is no damage: it stays unread, and `half_written` tells of it.
    `advance` is called with the size of each read, and `name` stands for the file in errors.
    The records that `skim` takes are in no block, which spares making bytes of them.
    To have another number of records than is `listed` is damage too.
    """

    def __init__(
        self,
        file: str | IO[bytes],
        report: Report | None,
        growing: bool = False,
        *,
        advance: Advance | None = None,
        name: str | None = None,
        skim: Skim | None = None,
        listed: int | None = None,
    ) -> None:
        self.number = 0
        self.offset = 0  # of the first byte in the buffer
        self.compressed = False
        self.half_written: RecordError | None = None
        self._file = file
        self._name = name or sources.name_of(file)
        self._advance = advance
        self._skim = skim
        self._report = report
        self._growing = growing
        self._searched_until = 0
        self._listed = listed

    def blocks(self) -> Iterator[Block]:
        with sources.opened(self._file) as stream:
            if self._start(stream) == "array_record":
                yield from self._array_record_blocks()
                return
            if not self.offset and (fault := self._fault_of_whole_file()):
                return self._refuse(fault)
            while self._fill(1):
                if self._skim and (skimmed := self._skim(self._buffer))[0]:
                    self.number += skimmed[0]
                    self._drop(skimmed[1])
                elif block := self._next_block():
                    yield block
                    del block  # or two large records would be held at once
                elif not self._get_past_obstacle():
                    break
            else:
                if self._broken:
                    self._cut_short("")
            self._buffer.clear()
        self._check_count()

    def _array_record_blocks(self) -> Iterator[Block]:
        try:
            file = array_records.ArrayRecordFile(self._file, self._name, self._chunks)
            yield from blocks_of(file, self._name)
        except RecordError as error:
            return self._refuse(error)
        self.number = file.count
        self._check_count()

    def _fault_of_whole_file(self) -> RecordError | None:
        if self.compressed or declared_size(self._buffer) is not None:
            return None
        return fault_of_whole_file(self._name, bytes(self._buffer[:HEAD_SIZE]), self._growing)

    def _check_count(self) -> None:
        if self._listed not in (None, self.number):
            self._refuse(miscounted(self._name, self.number, self._listed))

    def _refuse(self, error: RecordError) -> None:
        if self._report is None:
            raise skippable(error)
        self._report(error)

    def _start(self, stream: IO[bytes]) -> Container:
        self._buffer = bytearray()
        self._broken, self._ended = "", False
        self._chunks = self._read(stream)
        self.half_written = None
        container: Container = "none"
        if self.offset:
            stream.seek(self.offset)
        elif not self._fill(HEADER_SIZE) or declared_size(self._buffer) is None:
            self._fill(HEAD_SIZE)
            container = container_of(head := bytes(self._buffer))
        if container != "none":
            self._chunks = itertools.chain([head], self._chunks)
            self._buffer.clear()
            self.compressed, self._ended = True, False
            if container != "array_record":
                self._chunks = decompressed(self._chunks, container)
        plain = isinstance(self._file, _CHEAP_TO_SEEK) and not self.compressed
        self._measurable = stream if plain else None
        return container

    def _read(self, stream: IO[bytes]) -> Iterator[bytes]:
        while chunk := stream.read(CHUNK_SIZE):
            if self._advance:
                self._advance(len(chunk))
            yield chunk

    def _next_block(self) -> Block | None:
        number, offset = self.number, self.offset
        records, used = split_records(self._buffer)
        self._drop(used)
        records = records or self._large_record()
        self.number += len(records)
        return Block(self._name, number, offset, records) if records else None

    def _large_record(self) -> list[bytes]:
        """Read a large record past the buffer, so that memory holds it once and not twice."""
        size = declared_size(self._buffer) or 0
        missing = OVERHEAD + size - len(self._buffer)
        if size > MAX_SIZE or missing <= _LARGE or self._is_past_the_end(missing):
            return []
        head, data = self._buffer[:HEADER_SIZE], io.BytesIO()
        del self._buffer[:HEADER_SIZE]
        while data.tell() < size and self._fill(1):
            del self._buffer[: data.write(self._buffer[: size - data.tell()])]
        record = data.getvalue()  # which shares the memory
        if len(record) == size and self._fill(4) and checksum(record) == self._buffer[:4]:
            del self._buffer[:4]
            self.offset += OVERHEAD + size
            return [record]
        self._buffer = bytearray().join((head, record, self._buffer))
        return []

    def _is_past_the_end(self, missing: int) -> bool:
        if self._ended or self._measurable is None:
            return self._ended
        return missing > _remaining(self._measurable)

    def _fill(self, size: int) -> bool:
        """Read until the buffer holds `size` bytes. Return False if the file has too few."""
        missing = size - len(self._buffer)
        if missing > _LARGE and self._is_past_the_end(missing):
            return False
        try:
            while len(self._buffer) < size:
                self._buffer += next(self._chunks)
        except StopIteration:
            self._ended = True
            return False
        except BrokenStreamError as error:
            self._broken, self._ended = str(error), True
            return False
        return True

    def _drop(self, size: int) -> None:
        del self._buffer[:size]
        self.offset += size

    def _get_past_obstacle(self) -> bool:
        """The buffer starts with no good record: read on, or skip. Return whether to go on."""
        held = len(self._buffer)
        if not self._fill(HEADER_SIZE):
            return self._cut_short("ends inside its header")
        size = declared_size(self._buffer)
        if size is None or size > MAX_SIZE:
            self._damaged(header_problem(self._buffer, self.offset))
        elif held >= OVERHEAD + size:
            self._damaged("fails its checksum", OVERHEAD + size)
        elif not self._fill(OVERHEAD + size):
            return self._cut_short(f"declares {size} bytes, which run past the end")
        return True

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
        error, start = self._error(problem), self.offset
        if self._report is None:
            raise skippable(error)
        if length is not None and self._ends_at(length):
            self._drop(length)
        else:
            self._drop_until_header()
        self.number += 1
        self._listed = None  # one complaint is enough
        error.skipped = self.offset - start
        self._report(error)

    def _ends_at(self, length: int) -> bool:
        """Whether to believe the length of a record that fails its checksum.

        One that was cut short and then written after spans good records, which a search finds.
        No stretch is searched twice, so time stays linear.
        """
        self._fill(length + HEADER_SIZE)
        if declared_size(self._buffer, length) is not None or self.offset < self._searched_until:
            return True
        self._searched_until = self.offset + length
        return len(self._buffer) == length

    def _drop_until_header(self) -> None:
        self._drop(min(1, len(self._buffer)))
        while self._fill(HEADER_SIZE):
            if (start := find_header(self._buffer)) is not None:
                return self._drop(start)
            self._drop(len(self._buffer) - HEADER_SIZE + 1)
        self._drop(len(self._buffer))


def _remaining(stream: IO[bytes]) -> float:
    try:
        position = stream.tell()
        end = stream.seek(0, io.SEEK_END)
    except (OSError, ValueError):  # a pipe, or a download of unknown size
        return math.inf
    stream.seek(position)
    return end - position
