"""The stored values of one record, as the arrays that a leaf stands for."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.limits import MAX_SIZE
from tfmsgs.io._examples.batch import Batch, Ragged, dtype_name
from tfmsgs.io._tfds.audio import decode_audio
from tfmsgs.io._tfds.features import Form, Leaf
from tfmsgs.io._tfds.images import decode_image

_Stored: TypeAlias = Callable[[str], NDArray[Any]]
"""Returns the values under a key, in one record."""


def decoded(leaf: Leaf, batch: Batch) -> Iterator[object]:
    """Yield a leaf's value in each row. One that does not fit the leaf raises `ValueError`."""
    if leaf.form is Form.UNKNOWN or leaf.dtype is None:
        yield from as_stored(leaf.key, batch)
        return
    column = batch.get(leaf.key)
    is_scalar = leaf.form is Form.VALUES and not (leaf.lengths or leaf.shape)
    if is_scalar and column is not None and (column.lengths == 1).all():
        yield from _cast(column.values, leaf.dtype)
        return
    for row in range(batch.num_rows):

        def stored(key: str, row: int = row) -> NDArray[Any]:
            if (column := batch.get(key)) is None:
                return np.empty(0, bool)
            values: NDArray[Any] = column.values[column.offsets[row] : column.offsets[row + 1]]
            return values

        yield _value(leaf, leaf.dtype, stored)


def as_stored(key: str, batch: Batch) -> Iterator[object]:
    """Yield the values under a key in each row, or a dict of those under the keys inside it."""
    start = f"{key}/" if key else ""
    inner = {name.removeprefix(start): batch[name] for name in batch if name.startswith(start)}
    for row in range(batch.num_rows):
        if inner:
            yield {name: column[row].copy() for name, column in inner.items()}
        else:
            yield batch[key][row].copy() if key in batch else np.empty(0, bool)


def _value(leaf: Leaf, dtype: np.dtype[Any], stored: _Stored) -> object:
    # Sequences of sequences are stored flat, beside the lengths of their rows.
    is_nested = len(leaf.lengths) > 1
    has_shapes = leaf.form in (Form.BYTES, Form.ZLIB) and leaf.shape.count(-1) > 1
    key = f"{leaf.key}/value" if has_shapes else leaf.key
    ending = "/ragged_flat_values" if is_nested else ""
    values = stored(key + ending)
    outer = (-1,) if is_nested else leaf.lengths
    if leaf.is_optional and not len(values) and not outer:
        return _default(dtype, leaf.shape)
    if leaf.form is Form.VALUES:
        array = _shaped(_cast(values, dtype), outer + leaf.shape)
    else:
        blobs = _shaped(_cast(values, np.dtype(object)), outer or (1,)).tolist()
        shapes = [leaf.shape] * len(blobs)
        if has_shapes:
            sizes = _cast(stored(f"{leaf.key}/shape{ending}"), np.dtype(np.int64))
            shapes = _shaped(sizes, (len(blobs), len(leaf.shape))).tolist()
        arrays = [
            _unpacked(leaf.form, b, dtype, tuple(s)) for b, s in zip(blobs, shapes, strict=True)
        ]
        array = _stacked(arrays, dtype, leaf.shape) if outer else arrays[0]
    rows: Any = array if array.ndim else array[()]
    for level in reversed(range(len(leaf.lengths) - 1)):
        lengths = _cast(stored(f"{key}/ragged_row_lengths_{level}"), np.dtype(np.int64))
        rows = _grouped(rows, lengths, leaf.lengths[level + 1])
    return rows


def _cast(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """A uint64 is stored wrapped, which the cast undoes. bfloat16 is of the kind V."""
    wanted = {"O": "O", "f": "f", "V": "f"}.get(dtype.kind, "i")
    if len(values) and values.dtype.kind != wanted:
        raise ValueError(f"it is stored as {dtype_name(values)}")
    return values.astype(dtype)


def _shaped(values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    try:
        return values.reshape(shape if len(values) else [max(size, 0) for size in shape])
    except ValueError:
        raise ValueError(f"{len(values)} values do not make the shape {shape}") from None


def _unpacked(
    form: Form, blob: bytes, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> NDArray[Any]:
    if form in (Form.IMAGE, Form.AUDIO):
        array = (decode_image if form is Form.IMAGE else decode_audio)(blob, dtype, shape)
        if any(size not in (-1, real) for size, real in zip(shape, array.shape, strict=True)):
            raise ValueError(f"it has the shape {array.shape}, not {shape}")
        return array
    if form is Form.ZLIB:
        most = MAX_SIZE if -1 in shape else min(math.prod(shape) * dtype.itemsize, MAX_SIZE)
        inflater = zlib.decompressobj()
        try:
            blob = inflater.decompress(blob, max(most, 0) + 1)
        except zlib.error as cause:
            raise ValueError(cause) from None
        if not inflater.eof:
            raise ValueError(f"its zlib data is cut short, or holds more than {most} bytes")
    return _shaped(np.frombuffer(blob, dtype.newbyteorder("<")).astype(dtype), shape)


def _stacked(
    arrays: list[NDArray[Any]], dtype: np.dtype[Any], shape: tuple[int, ...]
) -> NDArray[Any]:
    """Arrays of different shapes become an array of objects."""
    if not arrays:
        return np.empty((0, *(max(size, 0) for size in shape)), dtype)
    if len({array.shape for array in arrays}) == 1:
        return np.stack(arrays)
    return np.fromiter(arrays, object, len(arrays))


def _grouped(rows: Any, lengths: NDArray[np.int64], declared: int) -> object:
    if (lengths < 0).any() or sum(lengths.tolist()) != len(rows):
        raise ValueError(f"the lengths of its rows do not add up to {len(rows)}")
    if isinstance(rows, np.ndarray) and declared >= 0 and (lengths == declared).all():
        return rows.reshape(len(lengths), declared, *rows.shape[1:])
    return Ragged(rows, np.concatenate([[0], lengths.cumsum()]))


def _default(dtype: np.dtype[Any], shape: tuple[int, ...]) -> object:
    """Return what TFDS gives for an optional tensor that is absent."""
    least: object = b"" if dtype.kind == "O" else False
    if dtype.kind in "iuf":
        least = np.finfo(dtype).min if dtype.kind == "f" else np.iinfo(dtype).min
    return np.full([max(size, 0) for size in shape], least, dtype)[()]
