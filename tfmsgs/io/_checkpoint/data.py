"""How a tensor lies in a checkpoint's data file.

Numbers are the array's bytes. Strings are all the lengths, a checksum of them, then all the bytes.
Variants are a length, a message and a checksum each. Checksums take lengths as fixed-size numbers,
though the file has them as varints.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tfmsgs._runtime.binary import wire
from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.ext._arrays import as_array, typed_array
from tfmsgs.ext.dtypes import dtype_name, numpy_dtype
from tfmsgs.io._checkpoint.index import OBJECT_TYPES, ByteOrder, Piece
from tfmsgs.io._checkpoint.sstable import CUT_SHORT, Cursor
from tfmsgs.io._files.crc32c import crc32c, masked
from tfmsgs.tensorflow import DataType, VariantTensorDataProto

if COMPILED:
    from tfmsgs._runtime._native import reserve_pages

Chunk: TypeAlias = NDArray[np.uint8]

CHUNK_SIZE = 256 * 1024  # still in the processor's cache when its checksum is taken
_LONGEST_VARINT = 10
_NUMPY_HUGE_PAGES = 4 * 1024 * 1024  # from this size on, numpy itself makes page faults rare


def element_type(dtype: DataType) -> np.dtype[Any]:
    if dtype >= DataType.DT_FLOAT_REF:
        raise DecodeError(f"has the dtype {dtype_name(dtype)}, which no checkpoint holds")
    return np.dtype(object) if dtype in OBJECT_TYPES else numpy_dtype(dtype)


def check_size(piece: Piece, dtype: DataType) -> None:
    """Refuse a shape that the piece's bytes cannot fill."""
    count = math.prod(piece.shape)
    if dtype in OBJECT_TYPES:
        fits = count <= piece.size  # each element has a length
    else:
        fits = count * element_type(dtype).itemsize == piece.size
    if not fits:
        raise DecodeError(f"{piece.size} bytes are not {dtype_name(dtype)} of shape {piece.shape}")


def allocate(shape: tuple[int, ...], dtype: DataType) -> NDArray[Any]:
    element = element_type(dtype)
    try:
        return np.empty(shape, element)
    except ValueError as error:
        raise DecodeError(f"numpy has no array of shape {shape}: {error}") from None


def read_into(
    out: NDArray[Any], file: IO[bytes], piece: Piece, dtype: DataType, byteorder: ByteOrder
) -> None:
    """Fill an array, or a view of one, from a file that stands at the piece."""
    if not out.flags.c_contiguous:
        whole = np.empty(out.shape, out.dtype)
        read_into(whole, file, piece, dtype, byteorder)
        out[...] = whole
    elif dtype in OBJECT_TYPES:
        out.reshape(-1)[:] = _read_objects(file, piece, dtype, byteorder)
    else:
        raw = out.reshape(-1).view(np.uint8)
        if COMPILED and piece.size < _NUMPY_HUGE_PAGES:
            reserve_pages(raw.data)
        starts = range(0, piece.size, CHUNK_SIZE)
        for _ in _filled(file, piece, (raw[start : start + CHUNK_SIZE] for start in starts)):
            pass
        if byteorder != sys.byteorder:
            width = out.itemsize // 2 if out.dtype.kind == "c" else out.itemsize
            raw.view(f"u{width}").byteswap(inplace=True)


def verify(file: IO[bytes], piece: Piece, dtype: DataType, byteorder: ByteOrder) -> None:
    """Check a piece's checksums and keep nothing."""
    if dtype in OBJECT_TYPES:
        _read_objects(file, piece, dtype, byteorder)
    else:
        for _ in stream(file, piece):
            pass


def stream(file: IO[bytes], piece: Piece) -> Iterator[Chunk]:
    """Yield the bytes of a piece through one small buffer, then check their checksum."""
    scratch = np.empty(min(piece.size, CHUNK_SIZE), np.uint8)
    return _filled(file, piece, (scratch[:left] for left in range(piece.size, 0, -CHUNK_SIZE)))


def _filled(file: IO[bytes], piece: Piece, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    crc = 0
    for chunk in chunks:
        if file.readinto(chunk.data) != chunk.size:  # type: ignore[attr-defined]
            raise DecodeError("runs past the end", advice=CUT_SHORT)
        crc = crc32c(chunk.data, crc)
        yield chunk
    _check(crc, piece.checksum)


def _check(crc: int, checksum: int) -> None:
    if masked(crc) != checksum:
        raise DecodeError("fails its checksum")


def _read_objects(
    file: IO[bytes], piece: Piece, dtype: DataType, byteorder: ByteOrder
) -> Sequence[object]:
    count = math.prod(piece.shape)
    if dtype == DataType.DT_STRING:
        return _read_strings(file, piece, count, byteorder)
    cursor = Cursor(file.read(piece.size))
    variants, crc = _read_variants(cursor, count, byteorder)
    _check(crc, piece.checksum)
    _check_taken(cursor.position, piece)
    return variants


def _check_taken(size: int, piece: Piece) -> None:
    if size != piece.size:
        raise DecodeError(f"takes {size} of its {piece.size} bytes")


def _read_strings(file: IO[bytes], piece: Piece, count: int, byteorder: ByteOrder) -> list[bytes]:
    start = file.tell()
    cursor = Cursor(file.read(min(piece.size, count * _LONGEST_VARINT + 4)))
    lengths = [cursor.varint() for _ in range(count)]
    crc = _read_checksum(cursor, _crc_of_lengths(lengths, byteorder), byteorder)
    _check_taken(cursor.position + sum(lengths), piece)
    file.seek(start + cursor.position)
    strings = list(map(file.read, lengths))
    for string in strings:
        crc = crc32c(string, crc)
    _check(crc, piece.checksum)
    return strings


def _read_variants(
    cursor: Cursor[bytes], count: int, byteorder: ByteOrder
) -> tuple[list[VariantTensorDataProto], int]:
    variants, crc = [], 0
    for _ in range(count):
        data = cursor.take(cursor.varint())
        crc = _read_checksum(cursor, _crc_of_variant(data, crc, byteorder), byteorder)
        variants.append(VariantTensorDataProto.parse(data))
    return variants, crc


def _read_checksum(cursor: Cursor[bytes], crc: int, byteorder: ByteOrder) -> int:
    """Check an inner checksum, which then counts towards the piece's own."""
    stored = cursor.take(4)
    _check(crc, int.from_bytes(stored, byteorder))
    return crc32c(stored, crc)


def _crc_of_lengths(lengths: list[int], byteorder: ByteOrder) -> int:
    return crc32c(b"".join([n.to_bytes(4 if n < 2**32 else 8, byteorder) for n in lengths]))


def _crc_of_variant(data: bytes, crc: int, byteorder: ByteOrder) -> int:
    return crc32c(data, crc32c(len(data).to_bytes(8, byteorder), crc))


def prepare(
    name: str, value: object, dtype: DataType | DTypeLike | None
) -> tuple[NDArray[Any], DataType]:
    """Return a user's value as an array that `write` takes, and the type to store it as."""
    try:
        array = as_array(value)
        if array.dtype == object and (dtype is None or dtype is DataType.DT_VARIANT):
            variants = all(isinstance(item, VariantTensorDataProto) for item in array.flat)
            if variants and (array.size or dtype):
                return array, DataType.DT_VARIANT
        array, dtype = typed_array(array if dtype is None else value, dtype)
        element_type(dtype)
        if dtype == DataType.DT_STRING:
            strings = list(map(_as_bytes, array.astype(object, copy=False).flat))
            array = np.array(strings, object).reshape(array.shape)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"variable {name!r}: {error}") from None
    return array, dtype


def _as_bytes(item: object) -> bytes:
    if not isinstance(item, str | bytes):
        raise TypeError(
            f"holds a {type(item).__name__}, where only numbers or strings can be saved"
        )
    return item.encode() if isinstance(item, str) else item


def write(file: IO[bytes], array: NDArray[Any], dtype: DataType) -> int:
    """Write a tensor in this machine's byte order, and return its checksum."""
    if dtype == DataType.DT_STRING:
        return masked(_write_strings(file, array.reshape(-1).tolist()))
    crc = 0
    if dtype == DataType.DT_VARIANT:
        for data in map(bytes, array.flat):
            file.write(wire.varint(len(data)) + data)
            crc = _write_checksum(file, _crc_of_variant(data, crc, sys.byteorder))
        return masked(crc)
    # Copies, so that the checksum fits the file even if training goes on in another thread.
    return write_chunks(file, (chunk.copy() for chunk in chunks_of(array, element_type(dtype))))


def write_chunks(file: IO[bytes], chunks: Iterable[Chunk]) -> int:
    crc = 0
    for chunk in chunks:
        file.write(chunk.data)
        crc = crc32c(chunk.data, crc)
    return masked(crc)


def chunks_of(array: NDArray[Any], dtype: np.dtype[Any] | None = None) -> Iterator[Chunk]:
    """Yield the bytes of numbers in C order and native byte order, `CHUNK_SIZE` at a time."""
    dtype = array.dtype.newbyteorder("=") if dtype is None else dtype
    raw = np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8)
    for start in range(0, raw.size, CHUNK_SIZE):
        chunk = raw[start : start + CHUNK_SIZE]
        # numpy takes any byte but 0 for true, as in Pillow's bitmaps; TensorFlow takes only 1.
        yield np.minimum(chunk, 1) if dtype.kind == "b" else chunk


def _write_strings(file: IO[bytes], strings: list[bytes]) -> int:
    lengths = list(map(len, strings))
    file.write(b"".join(map(wire.varint, lengths)))
    crc = _write_checksum(file, _crc_of_lengths(lengths, sys.byteorder))
    for string in strings:
        file.write(string)
        crc = crc32c(string, crc)
    return crc


def _write_checksum(file: IO[bytes], crc: int) -> int:
    stored = masked(crc).to_bytes(4, sys.byteorder)
    file.write(stored)
    return crc32c(stored, crc)
