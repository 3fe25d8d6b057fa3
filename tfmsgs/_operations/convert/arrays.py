"""Named arrays as safetensors or npz, written one at a time so that any size fits in memory."""

from __future__ import annotations

import contextlib
import json
import math
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.ext.dtypes import dtype_name, numpy_dtype

if TYPE_CHECKING:
    from tfmsgs.io._checkpoint.variables import Variables
    from tfmsgs.io._files.progress import Progress

SAFETENSORS_TYPES = {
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
_UNFIT_FOR_SAFETENSORS = re.compile(r"[\ud800-\udfff]|\A__metadata__\Z")
# Unpacked, a member must not leave its folder: by a root, a drive or a step upwards.
_UNFIT_FOR_NPZ = re.compile(r"[\ud800-\udfff\0]|\A[/\\]|\A[A-Za-z]:[/\\]|(\A|[/\\])\.\.[/\\]")
_LONGEST_MEMBER = 2**16 - 1 - len(".npy")
_MOST_NAMES_LISTED = 10
_MOST_PADDING = 2**27  # numpy pads every string to the longest


def write_safetensors(weights: Variables, file: IO[bytes], progress: Progress, name: str) -> None:
    """Write the variables that the format can hold, and warn of the others."""
    own = {k: t for k, t in _dtypes(weights).items() if not _UNFIT_FOR_SAFETENSORS.search(k)}
    stored = {k: t if t.name in SAFETENSORS_TYPES else widened_type(t) for k, t in own.items()}
    # With the widest first, and no gaps allowed, each array starts at a multiple of its item size.
    widest_first = sorted(stored.items(), key=lambda pair: -pair[1].itemsize)
    stored = {key: dtype for key, dtype in widest_first if dtype.name in SAFETENSORS_TYPES}
    _begin(weights, stored, progress, name, "safetensors")
    file.write(_header(stored, {key: weights.info[key].shape for key in stored}))
    for key, dtype in stored.items():
        _write_numbers(file, weights._chunks(key), own[key], dtype.newbyteorder("<"))
        progress.advance(weights.info[key].nbytes)
    widened = [f"{k!r} ({own[k]} as {dtype})" for k, dtype in stored.items() if dtype != own[k]]
    _warn(name, "widened what safetensors has no type for", widened)


def write_weights_as_npz(
    weights: Variables, file: IO[bytes], progress: Progress, name: str
) -> None:
    """Write the variables that the format can hold, and warn of the others."""
    dtypes = _dtypes(weights)
    dtypes = {key: dtype for key, dtype in dtypes.items() if _fits_npz(key, dtypes)}
    _begin(weights, dtypes, progress, name, "npz")
    with _Npz(file, name) as archive:
        for key, dtype in dtypes.items():
            if dtype.kind == "O":
                archive.add(key, weights[key])
            else:
                archive.add_numbers(key, dtype, weights.info[key].shape, weights._chunks(key))
            progress.advance(weights.info[key].nbytes)


def write_npz(arrays: Iterable[tuple[str, NDArray[Any]]], file: IO[bytes], *, name: str) -> None:
    """Write arrays that are in memory."""
    by_name = dict(arrays)
    fit = {key: array for key, array in by_name.items() if _fits_npz(key, by_name)}
    _warn(name, "left out what npz cannot hold", [repr(key) for key in by_name if key not in fit])
    with _Npz(file, name) as archive:
        for key, array in fit.items():
            archive.add(key, array)


class _Npz:
    """Writes what `numpy.load` reads without pickle."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._archive = zipfile.ZipFile(file, "w")
        self._name = name
        self._widened: list[str] = []
        self._left_out: list[str] = []

    def __enter__(self) -> _Npz:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            self._archive.fp = None  # abandon it: closing could raise an error that hides this one
            return
        self._archive.close()
        _warn(self._name, "widened what npz has no type for", self._widened)
        what = "left out strings that end in NUL or differ too much in length"
        _warn(self._name, what, self._left_out)

    def add(self, key: str, array: NDArray[Any]) -> None:
        from tfmsgs.io._checkpoint.data import chunks_of

        if array.dtype != object:
            self.add_numbers(key, array.dtype.newbyteorder("="), array.shape, chunks_of(array))
        elif _fits_fixed_width(array):
            with self._member(key) as member:
                np.lib.format.write_array(member, array.astype(bytes), allow_pickle=False)
        else:
            self._left_out.append(repr(key))

    def add_numbers(
        self,
        key: str,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        chunks: Iterator[NDArray[np.uint8]],
    ) -> None:
        if (stored := widened_type(dtype)) != dtype:
            self._widened.append(f"{key!r} ({dtype} as {stored})")
        with self._member(key) as member:
            header = {"descr": stored.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            _write_numbers(member, chunks, dtype, stored)

    def _member(self, key: str) -> IO[bytes]:
        return self._archive.open(f"{key}.npy", "w", force_zip64=True)


def _fits_npz(key: str, keys: Collection[str]) -> bool:
    """numpy looks for a member of the very name first, so `w.npy` would give the value of `w`."""
    is_hidden = key.endswith(".npy") and key.removesuffix(".npy") in keys
    return not (is_hidden or _UNFIT_FOR_NPZ.search(key) or len(key.encode()) > _LONGEST_MEMBER)


def _dtypes(weights: Variables) -> dict[str, np.dtype[Any]]:
    dtypes = {}
    for key, info in weights.info.items():
        with contextlib.suppress(DecodeError):  # a variant, such as the state of an iterator
            dtypes[key] = numpy_dtype(info.dtype)
    return dtypes


def _begin(
    weights: Variables, kept: Collection[str], progress: Progress, name: str, format: str
) -> None:
    others = (f"{k!r} ({dtype_name(i.dtype)})" for k, i in weights.info.items() if k not in kept)
    _warn(name, f"left out what {format} cannot hold", list(others))
    progress.total += sum(weights.info[key].nbytes for key in kept)


def _write_numbers(
    file: IO[bytes],
    chunks: Iterator[NDArray[np.uint8]],
    dtype: np.dtype[Any],
    stored: np.dtype[Any],
) -> None:
    for chunk in chunks:
        file.write((chunk if dtype == stored else chunk.view(dtype).astype(stored).view("u1")).data)


def _header(dtypes: dict[str, np.dtype[Any]], shapes: dict[str, tuple[int, ...]]) -> bytes:
    entries, end = {}, 0
    for key, dtype in dtypes.items():
        start, end = end, end + math.prod(shapes[key]) * dtype.itemsize
        kind = SAFETENSORS_TYPES[dtype.name]
        entries[key] = {"dtype": kind, "shape": shapes[key], "data_offsets": [start, end]}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    return len(header).to_bytes(8, "little") + header


def widened_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return one of numpy's own types that holds every value of this one."""
    if dtype.type.__module__ != "ml_dtypes":
        return dtype
    return np.dtype(np.float32 if "float" in dtype.name else np.int8)


def _fits_fixed_width(strings: NDArray[Any]) -> bool:
    lengths = list(map(len, strings.flat))
    padding = max(lengths, default=0) * len(lengths) - sum(lengths)
    return padding <= _MOST_PADDING and not any(item.endswith(b"\0") for item in strings.flat)


def _warn(name: str, what: str, items: list[str]) -> None:
    if items:
        rest = len(items) - _MOST_NAMES_LISTED
        listed = ", ".join(items[:_MOST_NAMES_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
        warnings.warn(f"{name}: {what}: {listed}", stacklevel=1)
