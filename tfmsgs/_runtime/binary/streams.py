"""Reading a message's bytes from a stream, where each may follow its size as a varint."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfmsgs._runtime import limits
from tfmsgs._runtime.errors import DecodeError

if TYPE_CHECKING:
    from _typeshed import SupportsRead

_CUT_SHORT = "is it cut short?"
_CHUNK = 1 << 24  # a false size must not make us allocate it


def read_size(stream: SupportsRead[bytes]) -> int | None:
    """Return the size that precedes a message, or `None` at the clean end of the stream."""
    size = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)
        if not byte:
            if shift == 0:
                return None
            raise DecodeError("the stream ends inside a message's size", advice=_CUT_SHORT)
        size |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return size
    raise DecodeError("a message's size is longer than 10 bytes")


def read_exactly(stream: SupportsRead[bytes], size: int) -> bytes:
    if size > limits.MAX_SIZE:
        raise DecodeError(f"a size of {size} bytes is declared: {limits.TOO_LARGE}")
    chunks, missing = [], size
    while missing:
        chunk = stream.read(min(missing, _CHUNK))
        if not chunk:
            raise DecodeError(
                f"the stream ends at byte {size - missing} of a message of {size}",
                advice=_CUT_SHORT,
            )
        chunks.append(chunk)
        missing -= len(chunk)
    return b"".join(chunks)
