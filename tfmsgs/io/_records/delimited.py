"""Streams of messages that each follow their size, written as a varint."""

from __future__ import annotations

import contextlib
import io
import itertools
import os
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import IO, Protocol, TypeVar, overload

from tfmsgs import Message
from tfmsgs._runtime import limits
from tfmsgs._runtime.binary.streams import read_exactly, read_size
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.lazy import public
from tfmsgs.io._files import gzipped, lfs, locations, sources
from tfmsgs.io._files.progress import OnProgress, Progress
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._records.damage import RecordError
from tfmsgs.io._records.sets.audit import NAME_A_PART, audit, settle
from tfmsgs.io._records.tfrecord import check_type

M = TypeVar("M", bound=Message)

_DEFAULT_MAX_SIZE = 64 * 2**20
_LONGEST_VARINT = 10


@overload
def read_delimited(
    source: Source,
    type: None = None,
    *,
    shard: Shard | None = None,
    progress: OnProgress | None = None,
) -> Iterator[bytes]: ...
@overload
def read_delimited(
    source: Source, type: type[M], *, shard: Shard | None = None, progress: OnProgress | None = None
) -> Iterator[M]: ...
@public("tfmsgs.io")
def read_delimited(
    source: Source,
    type: type[Message] | None = None,
    *,
    shard: Shard | None = None,
    progress: OnProgress | None = None,
) -> Iterator[bytes | Message]:
    """Yield the messages that `dump(stream, SIZE_DELIMITED)` or Java's `writeDelimitedTo` wrote.

    It never reads past the message that it yields, so it serves pipes and sockets too. Damage
    raises `RecordError` after the messages before it. A file named `.gz` is unpacked. The
    arguments are those of `read_records`.
    """
    check_type(type)
    files = [file for part in sources.parts(source) for file in _files(part)][sources.share(shard)]
    counter = Progress(progress, sources.total_size(files) if progress else 0)
    return (message for file in files for message in _read_file(file, type, counter))


def _files(part: str | IO[bytes]) -> Sequence[str | IO[bytes]]:
    if not isinstance(part, str):
        return [part]
    found = audit(part, sources.places(part))
    settle(found.problems, None, NAME_A_PART)
    return found.files


@contextlib.contextmanager
def _unpacked(file: str | IO[bytes]) -> Iterator[IO[bytes]]:
    """Only the name can tell of gzip: its mark is also the start of a message of 31 bytes."""
    if isinstance(file, str) and (locations.is_url(file) or os.path.isfile(file)):  # and no pipe
        lfs.refuse_pointer(file)
    with sources.opened(file) as stream:
        if not isinstance(file, str) or gzipped.plain_name(file) == file:
            yield stream
            return
        with gzipped.reading(stream, file) as unpacked:
            yield unpacked


def _read_file(
    file: str | IO[bytes], type: type[Message] | None, progress: Progress
) -> Iterator[bytes | Message]:
    with _unpacked(file) as stream:
        counter = _Counter(stream)
        for number in itertools.count():
            offset = counter.offset
            try:
                if (size := read_size(counter)) is None:
                    return
                data = read_exactly(counter, size)
                message = data if type is None else type.FromString(data)
            except DecodeError as cause:
                raise _record_error(cause, sources.name_of(file), number, offset) from None
            progress.advance(counter.offset - offset)
            yield message


def _record_error(cause: DecodeError, name: str, number: int, offset: int) -> RecordError:
    problem = ": ".join(filter(None, ["cannot be read", cause.path, cause.problem]))
    error = RecordError(name, number, offset, problem)
    error.path, error.advice = cause.path, cause.advice
    return error


class _Counter:
    """Counts the bytes read from a stream, as a pipe cannot `tell`."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.offset = 0
        self._stream = stream

    def read(self, size: int = -1, /) -> bytes:
        data = self._stream.read(size)
        self.offset += len(data)
        return data


class AsyncStream(Protocol):
    """An `asyncio.StreamReader`, or aiohttp's."""

    async def readexactly(self, n: int, /) -> bytes: ...


@overload
def read_delimited_async(
    stream: AsyncStream, type: None = None, *, max_size: int = _DEFAULT_MAX_SIZE
) -> AsyncIterator[bytes]: ...
@overload
def read_delimited_async(
    stream: AsyncStream, type: type[M], *, max_size: int = _DEFAULT_MAX_SIZE
) -> AsyncIterator[M]: ...
@public("tfmsgs.io")
def read_delimited_async(
    stream: AsyncStream, type: type[Message] | None = None, *, max_size: int = _DEFAULT_MAX_SIZE
) -> AsyncIterator[bytes | Message]:
    """Yield the size-delimited messages of an `asyncio.StreamReader`, until it ends.

    It never reads past the message that it yields. A wait that is cancelled, as by
    `asyncio.timeout`, loses nothing: ask the same iterator again.

    Args:
        stream: Anything with asyncio's `readexactly`.
        type: The class of the messages. Without it they are `bytes`.
        max_size: The bytes that one message may have; 64 MiB by default. A larger one is refused
            before any of it is read.

    Raises:
        RecordError: A message is too large or damaged, or the stream ends inside one.
    """
    check_type(type)
    if not hasattr(stream, "readexactly"):
        raise TypeError(
            f"expected an asyncio.StreamReader, got {stream.__class__.__qualname__}; "
            "read_delimited takes files"
        )
    if max_size < 0:
        raise ValueError(f"max_size must be at least 0, not {max_size}")
    return _AsyncMessages(stream, type, min(max_size, limits.MAX_SIZE))


class _AsyncMessages:
    """A class, because an async generator is finished for good once a wait in it is cancelled."""

    def __init__(self, stream: AsyncStream, type: type[Message] | None, max_size: int) -> None:
        self._stream = stream
        self._type = type
        self._max_size = max_size
        self._number = self._offset = 0
        self._header = b""  # as much of the next message's size as has come
        self._failure: RecordError | None = None

    def __aiter__(self) -> _AsyncMessages:
        return self

    async def __anext__(self) -> bytes | Message:
        if self._failure:
            raise self._failure
        try:
            data = await self._body(await self._size())
            message = data if self._type is None else self._type.FromString(data)
        except DecodeError as cause:
            self._failure = _record_error(cause, "<stream>", self._number, self._offset)
            raise self._failure from None
        self._number += 1
        self._offset += len(self._header) + len(data)
        self._header = b""
        return message

    async def _size(self) -> int:
        with contextlib.suppress(EOFError):  # `read_size` tells whether it is a clean end
            while len(self._header) < _LONGEST_VARINT and (
                not self._header or self._header[-1] & 0x80
            ):
                self._header += await self._stream.readexactly(1)
        size = read_size(io.BytesIO(self._header))
        if size is None:
            raise StopAsyncIteration
        if size > self._max_size:
            raise DecodeError(
                f"a size of {size} bytes is declared, past the limit of {self._max_size}",
                advice="raise max_size to allow it" if size <= limits.MAX_SIZE else None,
            )
        return size

    async def _body(self, size: int) -> bytes:
        try:
            return await self._stream.readexactly(size)
        except EOFError as error:  # asyncio's IncompleteReadError, with what did come
            return read_exactly(io.BytesIO(getattr(error, "partial", b"")), size)
