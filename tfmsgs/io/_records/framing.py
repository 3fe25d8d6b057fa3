"""The TFRecord format: each record is a length, its checksum, the data, and the data's checksum."""

from __future__ import annotations

import array
import re
import struct

from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs._runtime.limits import MAX_SIZE
from tfmsgs.io._files.crc32c import crc32c, masked

HEADER_SIZE = 12
OVERHEAD = 16
_ZEROS = re.compile(rb"\0\0\0\0+")


def framed(record: bytes) -> bytes:
    """Return a record as it stands in a file."""
    return b"".join((header(len(record)), record, checksum(record)))


def header(size: int) -> bytes:
    length = struct.pack("<Q", size)
    return length + checksum(length)


def checksum(data: bytes | bytearray) -> bytes:
    return masked(crc32c(data)).to_bytes(4, "little")


def declared_size(buffer: bytes | bytearray, start: int = 0) -> int | None:
    """Return the length in a header, or None unless a whole and intact one starts here."""
    length = buffer[start : start + 8]
    if checksum(length) != buffer[start + 8 : start + HEADER_SIZE]:
        return None
    return int.from_bytes(length, "little")


def header_problem(buffer: bytes | bytearray, offset: int) -> str:
    """Say what is wrong with the header that starts a buffer, and that is at `offset` in a file."""
    if len(buffer) < HEADER_SIZE:
        return "ends inside its header; is the file cut short?"
    if (size := declared_size(buffer)) is not None:
        return f"declares {size} bytes, which is past the limit of 2 GiB"
    if not any(buffer[:HEADER_SIZE]):
        return "has zero bytes for a header; did its writer crash?"
    return "fails the checksum of its length" + ("" if offset else "; is this a TFRecord file?")


def find_header(buffer: bytes | bytearray) -> int | None:
    """Look only where zeros end: the upper half of a length is zero, and its checksum is not."""
    for zeros in _ZEROS.finditer(buffer, 4):
        for upper_half in range(max(zeros.start(), zeros.end() - 7), zeros.end() - 3):
            if declared_size(buffer, upper_half - 4) is not None:
                return upper_half - 4
    return None


def python_split_records(buffer: bytes | bytearray, /) -> tuple[list[bytes], int]:
    """Return the whole, intact records at the start of a buffer, and the bytes that they take."""
    records, used = [], 0
    while (size := declared_size(buffer, used)) is not None:
        end = used + OVERHEAD + size
        if size > MAX_SIZE or end > len(buffer):
            break
        record = bytes(memoryview(buffer)[used + HEADER_SIZE : end - 4])
        if checksum(record) != buffer[end - 4 : end]:
            break
        records.append(record)
        used = end
    return records, used


def python_record_ends(buffer: bytes | bytearray, base: int, /) -> bytearray:
    """Follow the intact headers of a buffer, and return `base` plus each record's end, as int64."""
    ends, at = array.array("q"), 0
    while (size := declared_size(buffer, at)) is not None and size <= MAX_SIZE:
        at += OVERHEAD + size
        ends.append(base + at)
    return bytearray(ends)


if COMPILED:
    from tfmsgs._runtime._native import record_ends as record_ends
    from tfmsgs._runtime._native import split_records as split_records
else:
    split_records = python_split_records
    record_ends = python_record_ends
