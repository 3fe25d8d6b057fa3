"""Named arrays as safetensors or npz, written one at a time so that any size fits in memory."""

from __future__ import annotations

import json
import math
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.ext.dtypes import dtype_name, numpy_dtype

if TYPE_CHECKING:
    from tfmsgs._operations.inputs.content import Progress
    from tfmsgs.io import Checkpoint

_SAFETENSORS_TYPES = {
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
_BAD_NAMES = {
    "safetensors": re.compile(r"[\ud800-\udfff]|\A__metadata__\Z"),
    "npz": re.compile(r"[\ud800-\udfff\0]"),
}
_MOST_NAMES_LISTED = 10
_MOST_PADDING = 2**27  # numpy pads every string to the longest


def write_checkpoint(
    checkpoint: Checkpoint, file: IO[bytes], format: str, progress: Progress, *, name: str
) -> None:
    """Write the variables that the format can hold, and warn of the others."""
    dtypes, left_out = {}, []
    for key, info in checkpoint.info.items():
        dtype = _stored_type(info.dtype, format)
        if dtype is not None and not _BAD_NAMES[format].search(key):
            dtypes[key] = dtype
        else:
            left_out.append(f"{key!r} ({dtype_name(info.dtype)})")
    _warn(name, f"left out what {format} cannot hold", left_out)
    progress.total += sum(checkpoint.info[key].nbytes for key in dtypes)

    def read(keys: Iterable[str]) -> Iterator[tuple[str, NDArray[Any]]]:
        for key in keys:
            yield key, checkpoint[key]
            progress.done += checkpoint.info[key].nbytes

    if format == "npz":
        return write_npz(read(dtypes), file, name=name)
    # With the widest first, and no gaps allowed, each array starts at a multiple of its item size.
    dtypes = dict(sorted(dtypes.items(), key=lambda pair: -pair[1].itemsize))
    file.write(_header(dtypes, {key: checkpoint.info[key].shape for key in dtypes}))
    widened = []
    for key, array in read(dtypes):
        if array.dtype != dtypes[key]:
            widened.append(f"{key!r} ({array.dtype} as {dtypes[key]})")
        stored = array.astype(dtypes[key].newbyteorder("<"), copy=False)
        file.write(stored.reshape(-1).view(np.uint8).data)
    _warn(name, "widened what safetensors has no type for", widened)


def write_npz(arrays: Iterable[tuple[str, NDArray[Any]]], file: IO[bytes], *, name: str) -> None:
    """Write what `numpy.load` reads without pickle."""
    widened, left_out = [], []
    with zipfile.ZipFile(file, "w") as archive:
        for key, array in arrays:
            if array.dtype == object:
                if not _fits_fixed_width(array):
                    left_out.append(repr(key))
                    continue
                array = array.astype(bytes)
            elif (wide := widened_type(array.dtype)) != array.dtype:
                widened.append(f"{key!r} ({array.dtype} as {wide})")
                array = array.astype(wide)
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    _warn(name, "widened what npz has no type for", widened)
    _warn(name, "left out strings that end in NUL or differ too much in length", left_out)


def _header(dtypes: dict[str, np.dtype[Any]], shapes: dict[str, tuple[int, ...]]) -> bytes:
    entries, end = {}, 0
    for key, dtype in dtypes.items():
        start, end = end, end + math.prod(shapes[key]) * dtype.itemsize
        kind = _SAFETENSORS_TYPES[dtype.name]
        entries[key] = {"dtype": kind, "shape": shapes[key], "data_offsets": [start, end]}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    return len(header).to_bytes(8, "little") + header


def _stored_type(data_type: int, format: str) -> np.dtype[Any] | None:
    try:
        dtype = numpy_dtype(data_type)
    except DecodeError:  # a variant, such as the state of an iterator
        return None
    if format == "npz":
        return dtype
    return next((t for t in (dtype, widened_type(dtype)) if t.name in _SAFETENSORS_TYPES), None)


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
