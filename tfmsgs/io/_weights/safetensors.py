"""The safetensors format, read and written an array at a time."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.ext import dtypes
from tfmsgs.io._checkpoint.index import VariableInfo
from tfmsgs.io._checkpoint.sstable import CUT_SHORT
from tfmsgs.io._checkpoint.variables import Variables
from tfmsgs.io._files.content import Content
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._weights import arrays

_TYPES = {
    "bool": "BOOL",
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    "bfloat16": "BF16",
    "complex64": "C64",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e4m3fnuz": "F8_E4M3FNUZ",
    "float8_e5m2": "F8_E5M2",
    "float8_e5m2fnuz": "F8_E5M2FNUZ",
}
# Surrogates stand for bytes that are not UTF-8.
_UNFIT_NAME = re.compile(r"[\ud800-\udfff]|\A__metadata__\Z")
_LONGEST_HEADER = 100_000_000  # the format's own limit
_NUMPY_NAMES = {kind: name for name, kind in _TYPES.items()}


class SafetensorsFile(arrays.Listed):
    """The length of a JSON header, the header, then the arrays, little-endian and end to end."""

    def __init__(self, content: Content) -> None:
        super().__init__()
        self._content = content
        with content.open() as file, located(content.name):
            length = int.from_bytes(file.read(8), "little")
            if length > min(content.size - 8, _LONGEST_HEADER):
                raise DecodeError(f"declares a header of {length} bytes", advice=CUT_SHORT)
            header = _parse_header(file.read(length))
        self._offsets: dict[str, int] = {}
        for key, entry in header.items():
            with located(content.name, f"array {key!r}"):
                self._offsets[key], self._info[key] = _described(entry)
            self._offsets[key] += 8 + length
        end = 8 + length
        for start, size, key in sorted(
            (self._offsets[k], i.nbytes, k) for k, i in self._info.items()
        ):
            if start != end:
                problem = f"array {key!r} does not start where the one before it ends"
                raise DecodeError(problem, source=content.name, offset=start)
            end += size
        if end != content.size:
            advice = CUT_SHORT if end > content.size else None
            problem = f"has {content.size} bytes, but its header describes {end}"
            raise DecodeError(problem, source=content.name, advice=advice)

    def __getitem__(self, name: str) -> NDArray[Any]:
        info = self._info[name]
        with self._content.open() as file:
            file.seek(self._offsets[name])
            dtype = dtypes.numpy_dtype(info.dtype).newbyteorder("<")
            return np.frombuffer(file.read(info.nbytes), dtype).reshape(info.shape)

    def _chunks(self, name: str) -> Iterator[NDArray[np.uint8]]:
        info = self._info[name]
        with self._content.open() as file, located(self._content.name, f"array {name!r}"):
            file.seek(self._offsets[name])
            dtype = dtypes.numpy_dtype(info.dtype)
            yield from arrays.streamed(
                file, dtype if np.little_endian else dtype.newbyteorder(), info.nbytes
            )


def _parse_header(text: bytes) -> dict[str, object]:
    try:
        header = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DecodeError(f"the header is not JSON: {error}") from None
    if not isinstance(header, dict):
        raise DecodeError("the header is not a JSON object")
    header.pop("__metadata__", None)
    return header


def _described(entry: object) -> tuple[int, VariableInfo]:
    match entry:
        case {"dtype": str(kind), "shape": [*shape], "data_offsets": [int(start), int(end)]} if all(
            type(size) is int and 0 <= size < 2**63 for size in shape
        ):
            if kind not in _NUMPY_NAMES:
                raise DecodeError(f"has the dtype {kind}, which TensorFlow lacks")
            dtype = dtypes.data_type(_NUMPY_NAMES[kind])
            if math.prod(shape) * dtypes.numpy_dtype(dtype).itemsize != end - start:
                raise DecodeError(f"{end - start} bytes are not {kind} of shape {shape}")
            return start, VariableInfo(dtype, tuple(shape), end - start)
    raise DecodeError("has no valid dtype, shape and data_offsets")


def write_safetensors(weights: Variables, file: IO[bytes], progress: Progress, name: str) -> None:
    """Write the variables that the format can hold, and arrays.warn of the others."""
    own = {k: t for k, t in arrays.numpy_dtypes(weights).items() if not _UNFIT_NAME.search(k)}
    stored = {k: t if t.name in _TYPES else arrays.widened_type(t) for k, t in own.items()}
    # With the widest first, and no gaps allowed, each array starts at a multiple of its item size.
    widest_first = sorted(stored.items(), key=lambda pair: -pair[1].itemsize)
    stored = {key: dtype for key, dtype in widest_first if dtype.name in _TYPES}
    arrays.begin(weights, stored, progress, name, "safetensors")
    file.write(_header(stored, {key: weights.info[key].shape for key in stored}))
    for key, dtype in stored.items():
        arrays.write_numbers(file, weights._chunks(key), own[key], dtype.newbyteorder("<"))
        progress.advance(weights.info[key].nbytes)
    widened = [f"{k!r} ({own[k]} as {dtype})" for k, dtype in stored.items() if dtype != own[k]]
    arrays.warn(name, "widened what safetensors has no type for", widened)


def _header(dtypes: dict[str, np.dtype[Any]], shapes: dict[str, tuple[int, ...]]) -> bytes:
    entries, end = {}, 0
    for key, dtype in dtypes.items():
        start, end = end, end + math.prod(shapes[key]) * dtype.itemsize
        kind = _TYPES[dtype.name]
        entries[key] = {"dtype": kind, "shape": shapes[key], "data_offsets": [start, end]}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    return len(header).to_bytes(8, "little") + header
