"""gzip, zlib, raw deflate and Snappy around a whole record file."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Literal, TypeAlias

from tfmsgs._runtime.extras import require

Compression: TypeAlias = Literal["gzip", "zlib", "none"]
"""What can be written."""
Packing: TypeAlias = Literal["gzip", "zlib", "deflate", "snappy"]
"""What can be read."""

CHUNK_SIZE = 256 * 1024
WINDOW_BITS = {"gzip": zlib.MAX_WBITS | 16, "zlib": zlib.MAX_WBITS, "deflate": -zlib.MAX_WBITS}
_SNAPPY_MOST_GROWTH = 22  # three bytes stand for at most 64


class BrokenStreamError(Exception):
    """Compressed data cannot be read any further."""


def decompressed(chunks: Iterator[bytes], packing: Packing) -> Iterator[bytes]:
    """Yield all that can be decompressed, and then raise `BrokenStreamError` if that is not all."""
    return _snappy_blocks(chunks) if packing == "snappy" else _inflated(chunks, packing)


def from_snappy(block: bytes | bytearray | memoryview) -> bytes:
    """Return the content of a raw Snappy block, or raise `BrokenStreamError`."""
    cramjam = require("cramjam", extra="snappy", purpose="Reading Snappy data")
    try:
        if cramjam.snappy.decompress_raw_len(block) > _SNAPPY_MOST_GROWTH * len(block):
            raise BrokenStreamError("the Snappy data is damaged (a block declares too much)")
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError as error:
        raise BrokenStreamError(f"the Snappy data is damaged ({error})") from None


def _snappy_blocks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """TensorFlow puts a big-endian 32-bit length before each raw block."""
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        while len(buffer) >= (end := 4 + int.from_bytes(buffer[:4])):
            data = from_snappy(memoryview(buffer)[4:end])
            del buffer[:end]
            yield from (data[at : at + CHUNK_SIZE] for at in range(0, len(data), CHUNK_SIZE))
    if buffer:
        raise BrokenStreamError("the Snappy data ends early; is the file cut short?")


def _inflated(chunks: Iterator[bytes], compression: Packing) -> Iterator[bytes]:
    """Yield the data in bounded pieces. Joined files read as one.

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
