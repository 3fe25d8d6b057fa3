"""CRC-32C (Castagnoli), the checksum of record files and checkpoints."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from tfmsgs._runtime.binary.codec import COMPILED

if TYPE_CHECKING:
    from typing_extensions import Buffer

_POLYNOMIAL = 0x82F63B78
_ONES = 0xFFFFFFFF
_BLOCK = 256
_BLOCKS_AT_ONCE = 256


def masked(crc: int) -> int:
    """Return a checksum as TensorFlow stores it: rotated, plus a constant."""
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & _ONES


def python_crc32c(buffer: Buffer, crc: int = 0, /) -> int:
    """Return the checksum of a contiguous buffer, going on from that of the bytes before it."""
    view = memoryview(buffer)
    if not view.nbytes:
        return crc
    view = view.cast("B")
    state = crc ^ _ONES
    whole = len(view) - len(view) % _BLOCK
    if whole:
        state = _add_blocks(state, view[:whole])
    table = _byte_table()
    for byte in view[whole:]:
        state = table[(state ^ byte) & 0xFF] ^ state >> 8
    return state ^ _ONES


def _add_blocks(state: int, view: memoryview) -> int:
    """A CRC is linear: a block's is the XOR of what each byte gives alone, which numpy can do."""
    import numpy as np

    table, (first, second, third, fourth) = _block_table()
    blocks = np.frombuffer(view, np.uint8).reshape(-1, _BLOCK)
    rows = np.arange(_BLOCK) * 256
    for start in range(0, len(blocks), _BLOCKS_AT_ONCE):
        parts = table.take(blocks[start : start + _BLOCKS_AT_ONCE] + rows)
        for block in np.bitwise_xor.reduce(parts, axis=1).tolist():
            # The state so far counts as if XORed into the block's first four bytes.
            a, b, c, d = state.to_bytes(4, "little")
            state = block ^ first[a] ^ second[b] ^ third[c] ^ fourth[d]
    return state


@functools.cache
def _byte_table() -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [state >> 1 ^ (_POLYNOMIAL if state & 1 else 0) for state in table]
    return table


@functools.cache
def _block_table() -> tuple[Any, list[list[int]]]:
    """Return what each byte gives at each place in a block, and the first four rows as lists."""
    import numpy as np

    rows = [np.array(_byte_table(), np.uint32)]
    for _ in range(_BLOCK - 1):
        rows.append(rows[0][rows[-1] & 0xFF] ^ rows[-1] >> 8)
    table = np.array(rows[::-1])
    return table, table[:4].tolist()


if COMPILED:
    from tfmsgs._runtime._native import crc32c as crc32c
else:
    crc32c = python_crc32c
