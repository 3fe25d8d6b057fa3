"""What the first bytes of a record file say that it is."""

from __future__ import annotations

import contextlib
import re
from typing import Literal, TypeAlias

from tfmsgs.io._files import lfs
from tfmsgs.io._records.compression import BrokenStreamError, Packing, decompressed
from tfmsgs.io._records.damage import RecordError
from tfmsgs.io._records.framing import HEADER_SIZE, declared_size

Container: TypeAlias = Packing | Literal["none", "array_record"]

HEAD_SIZE = 4096
"""Enough bytes to tell: deflate's code tables come before its first byte of data."""

_RIEGELI = bytes.fromhex("83af70d10d884a3f")  # the format that ArrayRecord is built on
_EMPTY_DEFLATE = b"\x03\x00"
_NEVER_EMPTY = re.compile(r"\.(gz|gzip|zlib|zz|array_?record)(-\d+-of-\d+)?\Z", re.IGNORECASE)
_SNAPPY_START = re.compile(rb"(.{4})([\x80-\xff]{0,4}[\x01-\x7f])(.)(.*)", re.DOTALL)


def container_of(head: bytes) -> Container:
    """Return "none" for a plain record file, and for a file that is nothing known."""
    if declared_size(head) is not None:
        return "none"
    if head.startswith(_RIEGELI):
        return "array_record"
    if head.startswith(b"\x1f\x8b\x08"):
        return "gzip"
    if _is_snappy(head):
        return "snappy"
    # zlib's mark is weak: some record lengths have it too, but their upper half is zero.
    marked = len(head) >= 2 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0
    if marked and any(head[4:8]):
        return "zlib"
    return "deflate" if head == _EMPTY_DEFLATE or _unpacks_to_a_header(head, "deflate") else "none"


def starts_with_a_record(head: bytes) -> bool:
    """Whether the first bytes of a file, once decompressed, are those of a record."""
    container = container_of(head)
    if container == "none":
        return declared_size(head) is not None
    if container in ("array_record", "snappy"):
        return True
    return _unpacks_to_a_header(head, container)


def fault_of_whole_file(name: str, head: bytes, growing: bool = False) -> RecordError | None:
    """Return the error of a file that stands in for records, but has never held any."""
    if lfs.is_pointer(head):
        return RecordError(name, None, None, lfs.PROBLEM)._with(advice=lfs.ADVICE)
    if not (head or growing) and _NEVER_EMPTY.search(name):
        problem = "has no bytes, but even one with no records has some"
        return RecordError(name, None, None, problem)._with(advice="is the file cut short?")
    return None


def _unpacks_to_a_header(head: bytes, packing: Packing) -> bool:
    start = b""
    with contextlib.suppress(BrokenStreamError):
        for piece in decompressed(iter([head[:HEAD_SIZE]]), packing):
            if len(start := start + piece) >= HEADER_SIZE:
                break
    return declared_size(start) is not None


def _is_snappy(head: bytes) -> bool:
    """Snappy has no mark, and its library may be absent, so look at how the first block starts.

    Its two sizes fit each other, and it opens with a literal: the length of the first record.
    """
    if not (found := _SNAPPY_START.match(head, 0, 32)):
        return False
    packed, tag = int.from_bytes(found[1]), found[3][0]
    size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[2]))
    code = tag >> 2  # the literal's length less one, or 59 plus the bytes that give it
    literal = found[4][: code + 1] if code < 60 else found[4][code - 59 :]
    fits = size >= HEADER_SIZE and size // 22 < packed <= 32 + size + size // 6
    return fits and not tag & 3 and not any(literal[4:8])
