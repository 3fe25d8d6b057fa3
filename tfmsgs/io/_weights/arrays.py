"""What the readers and the writers of weights share."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs.ext.dtypes import numpy_dtype
from tfmsgs.io._checkpoint import data
from tfmsgs.io._checkpoint.index import VariableInfo
from tfmsgs.io._checkpoint.sstable import CUT_SHORT
from tfmsgs.io._checkpoint.variables import Variables
from tfmsgs.io._files.progress import Progress

DROP = "--drop or --only leaves arrays out"
_MOST_NAMES_LISTED = 10


class Listed(Variables):
    """Variables that are listed once, when their file is opened."""

    def __init__(self) -> None:
        self._info: dict[str, VariableInfo] = {}
        self._foreign: dict[str, str] = {}
        """The types that TensorFlow lacks, by the names of their arrays."""

    @property
    def info(self) -> Mapping[str, VariableInfo]:
        return self._info

    def _dtype_name(self, name: str) -> str:
        return self._foreign.get(name) or super()._dtype_name(name)

    def stored_bytes(self, name: str) -> Iterator[NDArray[np.uint8]]:
        """Yield the bytes of an array, even if its type is foreign."""
        return self._chunks(name)

    def _refuse_foreign(self, name: str) -> None:
        if name in self._foreign:
            problem = f"has the dtype {self._foreign[name]}, which TensorFlow lacks"
            raise DecodeError(problem, advice=DROP)


def streamed(file: IO[bytes], dtype: np.dtype[Any], size: int) -> Iterator[NDArray[np.uint8]]:
    for left in range(size, 0, -data.CHUNK_SIZE):
        wanted = min(left, data.CHUNK_SIZE)
        if len(chunk := file.read(wanted)) < wanted:
            raise DecodeError("runs past the end", advice=CUT_SHORT)
        yield from data.chunks_of(np.frombuffer(chunk, dtype))


def numpy_dtypes(weights: Variables) -> dict[str, np.dtype[Any]]:
    dtypes = {}
    for key, info in weights.info.items():
        with contextlib.suppress(DecodeError):  # a variant, such as the state of an iterator
            dtypes[key] = numpy_dtype(info.dtype)
    return dtypes


def begin(
    weights: Variables, kept: Collection[str], progress: Progress, name: str, format: str
) -> None:
    """Refuse the variables that a format cannot hold, before any is read."""
    if others := [f"{key!r} ({weights._dtype_name(key)})" for key in weights if key not in kept]:
        raise EncodeError(f"{format} cannot hold {listed(others)}", source=name, advice=DROP)
    progress.total += sum(weights.info[key].nbytes for key in kept)


def write_numbers(
    file: IO[bytes],
    chunks: Iterator[NDArray[np.uint8]],
    dtype: np.dtype[Any],
    stored: np.dtype[Any],
) -> None:
    for chunk in chunks:
        file.write((chunk if dtype == stored else chunk.view(dtype).astype(stored).view("u1")).data)


def widened_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return one of numpy's own types that holds every value of this one."""
    if dtype.type.__module__ != "ml_dtypes":
        return dtype
    return np.dtype(np.float32 if "float" in dtype.name else np.int8)


def warn_of_widening(name: str, format: str, items: list[str]) -> None:
    if items:
        warnings.warn(
            f"{name}: widened what {format} has no type for: {listed(items)}", stacklevel=1
        )


def listed(items: list[str]) -> str:
    rest = len(items) - _MOST_NAMES_LISTED
    return ", ".join(items[:_MOST_NAMES_LISTED]) + f" and {rest:,} more" * (rest > 0)
