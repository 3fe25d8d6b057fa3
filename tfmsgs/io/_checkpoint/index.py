"""A checkpoint's index: which variables there are, and where their bytes lie."""

from __future__ import annotations

import itertools
import math
import os
import re
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.io._checkpoint.sstable import read_table, write_table
from tfmsgs.tensorflow import (
    BundleEntryProto,
    BundleHeaderProto,
    DataType,
    TensorShapeProto,
    TensorSliceProto,
    VersionDef,
)

ByteOrder = Literal["little", "big"]
Region = tuple[slice, ...]

OBJECT_TYPES = (DataType.DT_STRING, DataType.DT_VARIANT)
_VERSION = 1
_MAX_RANK = 254  # TensorFlow's own limit
_HEADER_KEY = b""
_WHOLE_AXIS = -1


@dataclass(frozen=True, slots=True)
class VariableInfo:
    """What a checkpoint's index says about one variable."""

    __module__ = "tfmsgs.io"

    dtype: DataType
    """TensorFlow's type of the elements."""
    shape: tuple[int, ...]
    """The shape of the whole variable."""
    nbytes: int
    """The bytes that it takes in the data files; in a V1 checkpoint, those of its values."""
    slices: tuple[tuple[slice, ...], ...] = ()
    """For a variable that was saved in parts, each part's place in the whole array."""


class Piece(NamedTuple):
    """A run of bytes in a data file: a whole variable, or one slice of it."""

    shard: int
    offset: int
    size: int
    checksum: int
    shape: tuple[int, ...]


class Index(NamedTuple):
    shards: int
    byteorder: ByteOrder
    info: dict[str, VariableInfo]
    pieces: dict[str, list[Piece]]


def decode_index(data: bytes) -> Index:
    table = read_table(data)
    header = _decode_header(table.pop(_HEADER_KEY, b""))
    byteorder: ByteOrder = "big" if header.endianness else "little"
    index = Index(header.num_shards, byteorder, {}, {})
    # Backwards, since the keys of slices sort first and their variables take them out.
    while table:
        key, value = table.popitem()
        name = key.decode(errors="surrogateescape")
        with located(path=f"variable {name!r}"):
            entry = BundleEntryProto.parse(value)
            shape = known_shape(entry.shape)
            regions = tuple(region_of(part, shape) for part in entry.slices)
            parts = [_take_slice(table, key, part, entry.dtype) for part in entry.slices]
            pieces = [_piece(part, index.shards) for part in parts or [entry]]
            for region, piece in zip(regions, pieces, strict=False):
                if piece.shape != tuple(axis.stop - axis.start for axis in region):
                    raise DecodeError(f"a slice of shape {piece.shape} does not fit its place")
        size = sum(piece.size for piece in pieces)
        index.info[name] = VariableInfo(entry.dtype, shape, size, regions)
        index.pieces[name] = pieces
    _check_apart(index.pieces)
    return index._replace(info=dict(reversed(index.info.items())))


def encode_index(entries: Mapping[bytes, BundleEntryProto]) -> bytes:
    """Return the index of one data file in this machine's byte order."""
    header = BundleHeaderProto(
        num_shards=1,
        endianness=BundleHeaderProto.Endianness[sys.byteorder.upper()],
        version=VersionDef(producer=_VERSION),
    )
    items = [(key, bytes(entry)) for key, entry in entries.items()]
    return write_table([(_HEADER_KEY, bytes(header)), *items])


def check_slices_cover(info: VariableInfo) -> None:
    """Refuse slices that leave a gap or overlap.

    Their volumes add up to the whole however the axes are stretched, if and only if they tile it.
    One random stretch tests that without comparing each slice with every other.
    """
    if not info.slices:
        return
    stretched: dict[tuple[int, int], int] = defaultdict(lambda: int.from_bytes(os.urandom(8)))

    def volume(region: Region) -> int:
        return math.prod(
            stretched[axis, span.stop] - stretched[axis, span.start]
            for axis, span in enumerate(region)
        )

    whole = tuple(slice(0, size) for size in info.shape)
    if sum(map(volume, info.slices)) != volume(whole):
        raise DecodeError(f"its slices overlap, or leave part of the shape {info.shape} out")


def _decode_header(data: bytes) -> BundleHeaderProto:
    header = BundleHeaderProto.parse(data)
    if header.num_shards < 1 or header.endianness not in (0, 1):
        raise DecodeError("has no valid header of a checkpoint")
    check_version(header.version)
    return header


def check_version(version: VersionDef) -> None:
    if version.min_consumer > _VERSION or _VERSION in version.bad_consumers:
        raise DecodeError(f"needs a newer reader than one of checkpoint version {_VERSION}")


def known_shape(proto: TensorShapeProto) -> tuple[int, ...]:
    shape = tuple(dim.size for dim in proto.dim)
    if len(shape) > _MAX_RANK:
        raise DecodeError(f"has {len(shape)} dimensions; the limit is {_MAX_RANK}")
    if proto.unknown_rank or min(shape, default=0) < 0:
        raise DecodeError("has a shape that is not fully known")
    return shape


def _piece(entry: BundleEntryProto, shards: int) -> Piece:
    if not 0 <= entry.shard_id < shards:
        raise DecodeError(f"lies in shard {entry.shard_id} of {shards}")
    if min(entry.offset, entry.size) < 0:
        raise DecodeError("has a negative offset or size")
    return Piece(entry.shard_id, entry.offset, entry.size, entry.crc32c, known_shape(entry.shape))


def _check_apart(pieces: dict[str, list[Piece]]) -> None:
    """Refuse shared bytes, by which a small file could pose as any amount of data."""
    runs = sorted((piece, name) for name, own in pieces.items() for piece in own if piece.size)
    for (first, name), (second, other) in itertools.pairwise(runs):
        if first.shard == second.shard and first.offset + first.size > second.offset:
            raise DecodeError(f"the data of {name!r} and of {other!r} overlap")


def spans_of(part: TensorSliceProto) -> list[tuple[int, int]]:
    return [(e.start, _WHOLE_AXIS if e.length is None else e.length) for e in part.extent]


def region_of(part: TensorSliceProto, shape: tuple[int, ...]) -> Region:
    region = tuple(
        slice(start, size if length == _WHOLE_AXIS else start + length)
        for (start, length), size in zip(spans_of(part), shape, strict=False)
    )
    inside = all(0 <= s.start <= s.stop <= size for s, size in zip(region, shape, strict=False))
    if not shape or len(part.extent) != len(shape) or not inside:
        raise DecodeError(f"has a slice outside its shape {shape}")
    return region


def _take_slice(
    table: dict[bytes, bytes], name: bytes, part: TensorSliceProto, dtype: DataType
) -> BundleEntryProto:
    value = table.pop(slice_key(name, spans_of(part)), None)
    if value is None:
        raise DecodeError(f"has no entry for its slice with starts and lengths {spans_of(part)}")
    entry = BundleEntryProto.parse(value)
    if entry.dtype != dtype:
        raise DecodeError("has a slice of another dtype")
    return entry


def slice_key(name: bytes, spans: list[tuple[int, int]]) -> bytes:
    """Return a slice's key: zero, the name, the rank, each start and length, in "ordered code"."""
    escaped = re.sub(b"[\0\xff]", lambda byte: byte[0] + bytes([byte[0][0] ^ 0xFF]), name)
    rank = bytes([1, len(spans)]) if spans else b"\0"  # how many bytes it takes, then those
    return b"".join([b"\0", escaped, b"\0\1", rank, *map(_ordered, itertools.chain(*spans))])


def _ordered(number: int) -> bytes:
    """Return a signed number in n bytes, whose first n bits are flipped to tell n."""
    size = max(number, ~number).bit_length() // 7 + 1
    marks = (1 << size) - 1 << 7 * size
    return (number % (1 << 8 * size) ^ marks).to_bytes(size, "big")
