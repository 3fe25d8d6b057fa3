"""The safetensors format, read and written an array at a time."""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.ext import dtypes
from tfmsgs.io._checkpoint.index import VariableInfo
from tfmsgs.io._checkpoint.sstable import CUT_SHORT
from tfmsgs.io._checkpoint.variables import OBJECT_GRAPH_KEY, Selection, Variables
from tfmsgs.io._files.content import Content
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._weights import arrays
from tfmsgs.tensorflow import DataType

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
    """The length of a JSON header, the header, then the arrays, little-endian and end to end.

    A checkpoint's object graph is no weight, so it lies among the header's `metadata`.
    """

    def __init__(self, content: Content) -> None:
        super().__init__()
        self._content = content
        with content.open() as file, located(content.name):
            length = int.from_bytes(file.read(8), "little")
            if length > min(content.size - 8, _LONGEST_HEADER):
                raise DecodeError(f"declares a header of {length} bytes", advice=CUT_SHORT)
            header = _parse_header(file.read(length))
            self.metadata = _metadata(header.pop("__metadata__", None))
            self._graph = _object_graph(self.metadata.pop(OBJECT_GRAPH_KEY, None))
        self._offsets: dict[str, int] = {}
        for key, entry in header.items():
            with located(content.name, f"array {key!r}"):
                self._offsets[key], kind, self._info[key] = _described(entry)
            if kind not in _NUMPY_NAMES:
                self._foreign[key] = kind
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
        if OBJECT_GRAPH_KEY in self._info:
            self._graph = None
        elif self._graph is not None:
            self._info[OBJECT_GRAPH_KEY] = VariableInfo(DataType.DT_STRING, (), len(self._graph))

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name == OBJECT_GRAPH_KEY and self._graph is not None:
            return np.array(self._graph, object)
        info = self._info[name]
        with self._content.open() as file, located(self._content.name, f"array {name!r}"):
            self._refuse_foreign(name)
            file.seek(self._offsets[name])
            dtype = dtypes.numpy_dtype(info.dtype).newbyteorder("<")
            return np.frombuffer(file.read(info.nbytes), dtype).reshape(info.shape)

    def stored_bytes(self, name: str) -> Iterator[NDArray[np.uint8]]:
        with self._content.open() as file, located(self._content.name, f"array {name!r}"):
            file.seek(self._offsets[name])
            yield from arrays.streamed(file, np.dtype(np.uint8), self._info[name].nbytes)

    def _chunks(self, name: str) -> Iterator[NDArray[np.uint8]]:
        info = self._info[name]
        with self._content.open() as file, located(self._content.name, f"array {name!r}"):
            self._refuse_foreign(name)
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
    return header


def _metadata(entry: object) -> dict[str, object]:
    if not isinstance(entry, dict | None):
        raise DecodeError("__metadata__ is not a JSON object")
    return entry or {}


def _object_graph(text: object) -> bytes | None:
    try:
        return None if text is None else base64.b64decode(str(text), validate=True)
    except ValueError:
        raise DecodeError(f"{OBJECT_GRAPH_KEY} in __metadata__ is not base64") from None


def _described(entry: object) -> tuple[int, str, VariableInfo]:
    match entry:
        case {"dtype": str(kind), "shape": [*shape], "data_offsets": [int(start), int(end)]} if all(
            type(size) is int and 0 <= size < 2**63 for size in shape
        ):
            if kind not in _NUMPY_NAMES and start <= end:  # such as F4, two of which share a byte
                return start, kind, VariableInfo(DataType.DT_INVALID, tuple(shape), end - start)
            dtype = dtypes.data_type(_NUMPY_NAMES.get(kind, "uint8"))
            if math.prod(shape) * dtypes.numpy_dtype(dtype).itemsize != end - start:
                raise DecodeError(f"{end - start} bytes are not {kind} of shape {shape}")
            return start, kind, VariableInfo(dtype, tuple(shape), end - start)
    raise DecodeError("has no valid dtype, shape and data_offsets")


def write_safetensors(
    weights: Variables,
    file: IO[bytes],
    progress: Progress,
    name: str,
    metadata: Mapping[str, object],
) -> None:
    """Write all the variables, or raise `EncodeError`."""
    graph = weights.info.get(OBJECT_GRAPH_KEY)
    if graph and graph.dtype == DataType.DT_STRING and not graph.shape:
        text = base64.b64encode(weights[OBJECT_GRAPH_KEY].item()).decode()
        # Transformers refuses metadata that names no format.
        metadata = {"format": "tf", **metadata, OBJECT_GRAPH_KEY: text}
        weights = Selection(weights, {key: key for key in weights if key != OBJECT_GRAPH_KEY})
    own = {k: t for k, t in arrays.numpy_dtypes(weights).items() if not _UNFIT_NAME.search(k)}
    stored = {k: t if t.name in _TYPES else arrays.widened_type(t) for k, t in own.items()}
    # With the widest first, and no gaps allowed, each array starts at a multiple of its item size.
    widest_first = sorted(stored.items(), key=lambda pair: -pair[1].itemsize)
    stored = {key: dtype for key, dtype in widest_first if dtype.name in _TYPES}
    arrays.begin(weights, stored, progress, name, "safetensors")
    file.write(_header(stored, {key: weights.info[key].shape for key in stored}, metadata))
    for key, dtype in stored.items():
        arrays.write_numbers(file, weights._chunks(key), own[key], dtype.newbyteorder("<"))
        progress.advance(weights.info[key].nbytes)
    widened = [f"{k!r} ({own[k]} as {dtype})" for k, dtype in stored.items() if dtype != own[k]]
    arrays.warn_of_widening(name, "safetensors", widened)


def _header(
    dtypes: dict[str, np.dtype[Any]],
    shapes: dict[str, tuple[int, ...]],
    metadata: Mapping[str, object],
) -> bytes:
    entries: dict[str, object] = {"__metadata__": metadata} if metadata else {}
    end = 0
    for key, dtype in dtypes.items():
        start, end = end, end + math.prod(shapes[key]) * dtype.itemsize
        kind = _TYPES[dtype.name]
        entries[key] = {"dtype": kind, "shape": shapes[key], "data_offsets": [start, end]}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    return len(header).to_bytes(8, "little") + header
