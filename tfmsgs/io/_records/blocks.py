"""Records in hand, each of which can be traced to its place."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias, TypeVar

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._records.damage import RecordError, Report
from tfmsgs.io._records.framing import OVERHEAD

M = TypeVar("M", bound=Message)

Place: TypeAlias = tuple[str, int, int | None]
"""A record's file, its number there, and its first byte."""

_BLOCK_RECORDS = 1024
_BLOCK_BYTES = 2**18


class Records:
    """Good records, and a way to blame one of them."""

    records: list[bytes]

    def place(self, index: int) -> Place:
        raise NotImplementedError

    def error(self, index: int, problem: str) -> RecordError:
        return RecordError(*self.place(index), problem)

    def picked(self, indexes: Sequence[int], records: list[bytes] | None = None) -> Records:
        """Return some of these records, or `records` in their places."""
        records = [self.records[index] for index in indexes] if records is None else records
        return Scattered(records, lambda at: self.place(indexes[at]))

    def parse(self, index: int, type: type[M], report: Report | None) -> M | None:
        """Return a record as a message, or None if it is not one and that has been reported."""
        record = self.records[index]
        try:
            return type.FromString(record)
        except DecodeError as cause:
            error = self.error(index, f"is not a valid {type.__name__}: {cause}")
            error.path = cause.path
        if report is None:
            raise error
        error.skipped = len(record) + (0 if error.offset is None else OVERHEAD)
        report(error)
        return None

    def messages(self, type: type[M], report: Report | None) -> Iterator[M]:
        for index in range(len(self.records)):
            if (message := self.parse(index, type, report)) is not None:
                yield message


OnUnknown: TypeAlias = Callable[[Records, int, str], None]
"""Takes some records, the index of one, and the path of a part of it that has unknown fields."""


@dataclasses.dataclass
class Block(Records):
    """Records that follow one another in a file, and where the first of them is."""

    file: str
    number: int
    offset: int | None
    records: list[bytes]

    @functools.cached_property
    def _offsets(self) -> Sequence[int | None]:
        if self.offset is None:
            return [None] * len(self.records)
        sizes = [len(record) + OVERHEAD for record in self.records]
        return list(itertools.accumulate(sizes, initial=self.offset))

    def place(self, index: int) -> Place:
        return self.file, self.number + index, self._offsets[index]

    def places(self) -> Iterable[Place]:
        numbers = range(self.number, self.number + len(self.records))
        return zip(itertools.repeat(self.file), numbers, self._offsets, strict=False)


@dataclasses.dataclass
class Scattered(Records):
    """Records from anywhere. Only an error needs a place, so a function works it out."""

    records: list[bytes]
    locate: Callable[[int], Place]

    def place(self, index: int) -> Place:
        return self.locate(index)


def blocks_of(records: Iterable[bytes], name: str) -> Iterator[Block]:
    """Gather records that come from no record file. Errors call their source `name`."""
    block, size = Block(name, 0, None, []), 0
    try:
        for record in records:
            block.records.append(record)
            size += len(record)
            del record  # or two large records would be held at once
            if size >= _BLOCK_BYTES or len(block.records) == _BLOCK_RECORDS:
                yield block
                block, size = Block(name, block.number + len(block.records), None, []), 0
    except DecodeError:
        if block.records:
            yield block  # the good records come first
        raise
    if block.records:
        yield block
