"""A whole file under gzip, as a name that ends in `.gz` promises. Records have their own rules."""

from __future__ import annotations

import contextlib
import io
import re
import zlib
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, cast

from tfmsgs._runtime.errors import DecodeError, EncodeError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

MAGIC = b"\x1f\x8b\x08"
_WINDOW_BITS = 16 + zlib.MAX_WBITS
_SUFFIX = r"(?i)\.(gz|gzip)\Z"
_OTHER_SUFFIX = r"(?i)\.(bz2|xz|lzma|zst|zip|zlib|zz|lz4|7z|snappy|deflate)\Z"


def plain_name(name: str) -> str:
    return re.sub(_SUFFIX, "", name)


def is_promised(name: str) -> bool:
    """Whether an output's name asks for gzip. One that asks for anything else is an error."""
    if other := re.search(_OTHER_SUFFIX, name):
        raise EncodeError(f"cannot be compressed as {other[0]}", source=name, advice="write .gz")
    return plain_name(name) != name


def start_of(head: bytes, size: int) -> bytes:
    """Return what the first bytes of a file unpack to, or themselves if they do not."""
    try:
        return zlib.decompressobj(_WINDOW_BITS).decompress(head, size)
    except zlib.error:
        return head[:size]


@contextlib.contextmanager
def reading(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    import gzip

    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as unpacked:
            yield cast("IO[bytes]", unpacked)
    except EOFError:
        raise DecodeError(
            "the gzip stream ends early", source=name, advice="is the file cut short?"
        ) from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise DecodeError(f"the gzip stream is damaged: {error}", source=name) from None


class _Writer(io.BufferedIOBase):
    """Unlike `GzipFile` it admits that it cannot seek, and stores no time and no name."""

    def __init__(self, file: IO[bytes]) -> None:
        self.deflater = zlib.compressobj(wbits=_WINDOW_BITS)
        self._file, self._size = file, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: ReadableBuffer) -> int:
        self._file.write(self.deflater.compress(data))
        self._size += (size := memoryview(data).nbytes)
        return size


@contextlib.contextmanager
def writing(file: IO[bytes]) -> Iterator[IO[bytes]]:
    yield cast("IO[bytes]", writer := _Writer(file))
    file.write(writer.deflater.flush())
