"""Streams of messages that each follow their size, written as a varint."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import IO, Any, TypeVar, overload

from tfmsgs import Message
from tfmsgs._runtime.binary.streams import read_exactly, read_size
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.lazy import public
from tfmsgs.io._files import sources
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._records.damage import RecordError
from tfmsgs.io._records.tfrecord import check_type

M = TypeVar("M", bound=Message)


@overload
def read_delimited(
    source: Source, type: None = None, *, shard: Shard | None = None
) -> Iterator[bytes]: ...
@overload
def read_delimited(source: Source, type: type[M], *, shard: Shard | None = None) -> Iterator[M]: ...
@public("tfmsgs.io")
def read_delimited(
    source: Source, type: type[Message] | None = None, *, shard: Shard | None = None
) -> Iterator[Any]:
    """Yield the messages that `dump(stream, SIZE_DELIMITED)` or Java's `writeDelimitedTo` wrote.

    It never reads past the message that it yields, so it serves pipes and sockets too. Damage
    raises `RecordError` after the messages before it. The arguments are those of `read_records`.
    """
    check_type(type)
    files = sources.expand(source)[sources.share(shard)]
    return (message for file in files for message in _read_file(file, type))


def _read_file(file: str | IO[bytes], type: type[Message] | None) -> Iterator[Any]:
    with sources.opened(file) as stream:
        counter = _Counter(stream)
        for number in itertools.count():
            offset = counter.offset
            try:
                if (size := read_size(counter)) is None:
                    return
                data = read_exactly(counter, size)
                message = data if type is None else type.FromString(data)
            except DecodeError as cause:
                problem = f"cannot be read: {cause}"
                raise RecordError(sources.name_of(file), number, offset, problem) from None
            yield message


class _Counter:
    """Counts the bytes read from a stream, as a pipe cannot `tell`."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.offset = 0
        self._stream = stream

    def read(self, size: int = -1, /) -> bytes:
        data = self._stream.read(size)
        self.offset += len(data)
        return data
