"""LevelDB's sorted table, the container of a checkpoint's index, and of a V1 checkpoint.

A table is data blocks, an empty meta block, a block that locates the data blocks, and a footer that
locates those last two. Each block is followed by its kind of compression and a checksum.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from tfmsgs._runtime.binary import wire
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._files.crc32c import crc32c, masked

Item = tuple[bytes, bytes]
ReadRange = Callable[[int, int], bytes]
Data = TypeVar("Data", bytes, memoryview)

CUT_SHORT = "is the file cut short?"
MAGIC = 0xDB4775248B80FB57.to_bytes(8, "little")
_FOOTER_SIZE = 48
_TRAILER_SIZE = 5
_BLOCK_SIZE = 256 * 1024
_PLAIN, _SNAPPY = 0, 1
# A key borrows its start from the one before, but every 16th is whole. So a block's keys add up to
# at most 16 times its size, where a forged block's could grow with the square of it.
_RESTART_INTERVAL = 16


class Cursor(Generic[Data]):
    """Reads bytes from front to back, and never past their end."""

    def __init__(self, data: Data) -> None:
        self._data: Data = data
        self.position = 0

    def has_more(self) -> bool:
        return self.position < len(self._data)

    def take(self, size: int) -> Data:
        start = self.position
        self.position += size
        if self.position > len(self._data):
            raise DecodeError(f"a length of {size} runs past the end")
        return self._data[start : self.position]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def varint(self) -> int:
        data: Any = self._data  # which is only indexed
        try:
            value, self.position = wire.read_varint(data, self.position, len(data))
        except wire.Damage:
            raise DecodeError("a number has no end") from None
        return value


class Block(NamedTuple):
    last_key: bytes
    """No key in the block is greater, and every key after it is."""
    offset: int
    size: int


def read_table(data: bytes) -> dict[bytes, bytes]:
    """Return a table's items in order, having verified every byte of it."""

    def read(offset: int, size: int) -> bytes:
        return data[offset : offset + size]

    items: dict[bytes, bytes] = {}
    last_key = b""
    for _, offset, size in locate_blocks(read, len(data)):
        for key, _, value in block_items(read_block(read, len(data), offset, size)[0]):
            if items and key <= last_key:
                raise _in_block(offset, "has keys out of order")
            items[key], last_key = bytes(value), key
    return items


def locate_blocks(read: ReadRange, file_size: int) -> list[Block]:
    """Return the places of a table's data blocks, having verified all else."""
    tail = read(max(file_size - _FOOTER_SIZE, 0), _FOOTER_SIZE)
    if len(tail) < _FOOTER_SIZE or not tail.endswith(MAGIC):
        raise DecodeError("does not end as a checkpoint's table does", advice=CUT_SHORT)
    footer = Cursor(tail)
    meta, locator = _read_handle(footer), _read_handle(footer)
    if tail != _footer(_handle(*meta), _handle(*locator)):
        raise DecodeError("the footer is damaged", offset=file_size - _FOOTER_SIZE)
    read_block(read, file_size, *meta)

    blocks, end = [], 0
    for key, _, handle in block_items(read_block(read, file_size, *locator)[0]):
        offset, size = _read_handle(Cursor(bytes(handle)))
        if offset < end:
            raise _in_block(offset, "overlaps the one before it")
        end = offset + size + _TRAILER_SIZE
        blocks.append(Block(key, offset, size))
    return blocks


def _read_handle(cursor: Cursor[bytes]) -> tuple[int, int]:
    return cursor.varint(), cursor.varint()


def read_block(read: ReadRange, file_size: int, offset: int, size: int) -> tuple[memoryview, bool]:
    """Return the verified content of a block, and whether the file has it uncompressed."""
    stored = size + _TRAILER_SIZE
    if offset + stored > file_size or len(data := memoryview(read(offset, stored))) < stored:
        raise _in_block(offset, "runs past the end")
    compression, checksum = struct.unpack_from("<BI", data, size)
    if masked(crc32c(data[: size + 1])) != checksum:
        raise _in_block(offset, "fails its checksum")
    if compression == _SNAPPY:
        return memoryview(decompress_snappy(bytes(data[:size]))), False
    if compression != _PLAIN:
        raise _in_block(offset, f"has the unknown compression {compression}")
    return data[:size], True


def _in_block(offset: int, problem: str) -> DecodeError:
    return DecodeError(f"the block at byte {offset} {problem}", offset=offset)


def block_items(block: memoryview) -> Iterator[tuple[bytes, int, memoryview]]:
    """Yield each key, where in the block its value starts, and the value."""
    # The block ends with the offsets of its whole keys and their count, which only a search needs.
    size = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    if size < 0:
        raise DecodeError("a block is shorter than its list of offsets")
    cursor = Cursor(block[:size])
    key, allowance = b"", _RESTART_INTERVAL * size
    while cursor.has_more():
        borrowed, fresh, value_size = cursor.varint(), cursor.varint(), cursor.varint()
        allowance -= borrowed
        if borrowed > len(key) or allowance < 0:
            raise DecodeError("a key borrows too much from the keys before it")
        key = key[:borrowed] + cursor.take(fresh)
        yield key, cursor.position, cursor.take(value_size)


def decompress_snappy(data: bytes) -> bytes:
    """Expand a raw Snappy block, as early releases wrote them: no checkpoint needs an extra."""
    cursor = Cursor(data)
    size = cursor.varint()
    out = bytearray()
    while cursor.has_more():
        high, kind = divmod(cursor.number(1), 4)
        if kind == 0:
            out += cursor.take(1 + (high if high < 60 else cursor.number(high - 59)))
            continue
        if kind == 1:
            length, distance = 4 + (high & 7), (high >> 3 << 8) + cursor.number(1)
        else:
            length, distance = 1 + high, cursor.number(2 if kind == 2 else 4)
        if not 0 < distance <= len(out):
            raise DecodeError("a compressed block copies from outside itself")
        start = len(out) - distance
        # A copy longer than its distance repeats itself.
        out += (out[start : start + length] * (length // distance + 1))[:length]
    if len(out) != size:
        raise DecodeError(f"a compressed block holds {len(out)} bytes but declares {size}")
    return bytes(out)


def write_table(items: Iterable[Item]) -> bytes:
    """Return the table of some items, whose keys differ."""
    table = bytearray()

    def append_block(items: list[Item]) -> bytes:
        block = _block(items) + bytes([_PLAIN])
        handle = _handle(len(table), len(block) - 1)
        table.extend(block + struct.pack("<I", masked(crc32c(block))))
        return handle

    located = [(batch[-1][0], append_block(batch)) for batch in _batches(sorted(items))]
    footer = _footer(append_block([]), append_block(located))
    return bytes(table) + footer


def _batches(items: list[Item]) -> Iterator[list[Item]]:
    start = size = 0
    for end, (key, value) in enumerate(items, 1):
        size += len(key) + len(value)
        if size >= _BLOCK_SIZE or end == len(items):
            yield items[start:end]
            start, size = end, 0


def _block(items: list[Item]) -> bytes:
    block, restarts, last_key = bytearray(), [0], b""
    for index, (key, value) in enumerate(items):
        if index and index % _RESTART_INTERVAL == 0:
            restarts.append(len(block))
            last_key = b""
        borrowed = len(os.path.commonprefix([last_key, key]))  # noqa: RUF071 (not paths)
        block += b"".join(map(wire.varint, (borrowed, len(key) - borrowed, len(value))))
        block += key[borrowed:] + value
        last_key = key
    return bytes(block) + struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))


def _handle(offset: int, size: int) -> bytes:
    return wire.varint(offset) + wire.varint(size)


def _footer(meta_handle: bytes, locator_handle: bytes) -> bytes:
    return (meta_handle + locator_handle).ljust(_FOOTER_SIZE - len(MAGIC), b"\0") + MAGIC
