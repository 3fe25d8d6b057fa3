"""gzip and zlib around a whole record file."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Literal, TypeAlias

Compression: TypeAlias = Literal["gzip", "zlib", "none"]

CHUNK_SIZE = 256 * 1024
WINDOW_BITS = {"gzip": zlib.MAX_WBITS | 16, "zlib": zlib.MAX_WBITS}


class BrokenStreamError(Exception):
    """Compressed data cannot be read any further."""


def compression_of(head: bytes) -> Compression:
    """Recognise a file that does not start with a good record header."""
    if head.startswith(b"\x1f\x8b\x08"):
        return "gzip"
    # zlib's mark is weak: some record lengths have it too, but their upper half is zero.
    marked = len(head) >= 2 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0
    return "zlib" if marked and any(head[4:8]) else "none"


def decompressed(chunks: Iterator[bytes], compression: Compression) -> Iterator[bytes]:
    """Yield all that can be decompressed, in bounded pieces. Joined files read as one.

    `gzip.GzipFile` would not do: it reads no zlib, takes zeros at the end for padding, and drops
    the good data just before an error.
    """
    inflater = zlib.decompressobj(WINDOW_BITS[compression])
    for chunk in chunks:
        while True:
            if inflater.eof:
                inflater = zlib.decompressobj(WINDOW_BITS[compression])
            before = inflater.copy()
            try:
                data = inflater.decompress(chunk, CHUNK_SIZE)
            except zlib.error as error:
                yield _up_to_error(before, chunk)
                reason = str(error).rpartition(": ")[2]
                raise BrokenStreamError(f"the {compression} data is damaged ({reason})") from None
            yield data
            chunk = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            if not chunk and (inflater.eof or not data):
                break
    if not inflater.eof:
        raise BrokenStreamError(f"the {compression} data ends early; is the file cut short?")


def _up_to_error(inflater: zlib._Decompress, chunk: bytes) -> bytes:
    """A call that fails returns nothing, so do it again a byte at a time."""
    data = bytearray()
    try:
        for index in range(len(chunk)):
            data += inflater.decompress(chunk[index : index + 1])
    except zlib.error:
        pass
    return bytes(data)
