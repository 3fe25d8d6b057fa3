"""What the readers and the writers of weights share."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.ext.dtypes import dtype_name, numpy_dtype
from tfmsgs.io._checkpoint import data
from tfmsgs.io._checkpoint.index import VariableInfo
from tfmsgs.io._checkpoint.sstable import CUT_SHORT
from tfmsgs.io._checkpoint.variables import Variables
from tfmsgs.io._files.progress import Progress

_MOST_NAMES_LISTED = 10


class Listed(Variables):
    """Variables that are listed once, when their file is opened."""

    def __init__(self) -> None:
        self._info: dict[str, VariableInfo] = {}

    @property
    def info(self) -> Mapping[str, VariableInfo]:
        return self._info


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
    others = (f"{k!r} ({dtype_name(i.dtype)})" for k, i in weights.info.items() if k not in kept)
    warn(name, f"left out what {format} cannot hold", list(others))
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


def warn(name: str, what: str, items: list[str]) -> None:
    if items:
        rest = len(items) - _MOST_NAMES_LISTED
        listed = ", ".join(items[:_MOST_NAMES_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
        warnings.warn(f"{name}: {what}: {listed}", stacklevel=1)
