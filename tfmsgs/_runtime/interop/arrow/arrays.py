"""Arrow's arrays to and from buffers. `pyarrow.array` and `to_numpy` would import pandas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.extras import require

pa = require("pyarrow", extra="arrow", purpose="A table of messages")

# pyarrow has no annotations.
Array: TypeAlias = Any
DataType: TypeAlias = Any

Numbers: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]


def array_of(
    type: DataType,
    present: Mask,
    buffers: Sequence[object] = (),
    children: Sequence[Array] | None = None,
) -> Array:
    """Return an array that shares its buffers, and is null wherever it is not `present`."""
    nulls = len(present) - np.count_nonzero(present)
    validity = pa.py_buffer(bits_of(present)) if nulls else None
    parts = [validity, *map(pa.py_buffer, buffers)]
    return pa.Array.from_buffers(type, len(present), parts, nulls, children=children)


def strings_of(type: DataType, present: Mask, strings: Sequence[bytes]) -> Array:
    offsets = offsets_of(np.fromiter(map(len, strings), np.int32, len(strings)))
    return array_of(type, present, [offsets, b"".join(strings)])


def offsets_of(sizes: Numbers) -> Numbers:
    offsets = np.zeros(len(sizes) + 1, sizes.dtype)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def everywhere(count: int) -> Mask:
    return np.ones(count, np.bool_)


def bits_of(mask: Mask) -> Numbers:
    return np.packbits(mask, bitorder="little")


def _mask_of(array: Array, buffer: int) -> Mask:
    bits = np.frombuffer(array.buffers()[buffer], np.uint8)[array.offset // 8 :]
    start = array.offset % 8
    return np.unpackbits(bits, count=start + len(array), bitorder="little")[start:].view(np.bool_)


def presence_of(array: Array) -> Mask:
    if array.null_count in (0, len(array)):
        return np.full(len(array), not array.null_count)
    return _mask_of(array.is_valid(), 1)


def numbers_of(array: Array, dtype: str, extra: int = 0) -> Numbers:
    """Return the numbers of an array, or with one `extra` its offsets. A null's is arbitrary."""
    if dtype == "bool":
        return _mask_of(array, 1)
    start = array.offset * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array) + extra, start)
