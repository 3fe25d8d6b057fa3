"""Reading V1 checkpoints, in which each shard is one table that holds the values itself.

The empty key has the names, shapes, dtypes and slices of a shard. Each other key has one slice, as
a tensor with only its typed field.
"""

from __future__ import annotations

import bisect
import contextlib
import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tfmsgs._runtime.binary import wire
from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.ext import shapes
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.io._checkpoint import index, sstable
from tfmsgs.io._checkpoint.index import Region, VariableInfo
from tfmsgs.io._files import lfs, locations
from tfmsgs.io._files.crc32c import crc32c
from tfmsgs.tensorflow import (
    DataType,
    SavedSlice,
    SavedSliceMeta,
    SavedTensorSlices,
    TensorShapeProto,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

_FLOAT_FIELDS = {DataType.DT_FLOAT: (5, "<f4"), DataType.DT_DOUBLE: (6, "<f8")}
_SLICE_FIELD, _TENSOR_FIELD = 2, 3  # `data` of SavedTensorSlices, and of SavedSlice
_MOST_VALUES_PER_BYTE = 32  # each value takes a byte, and Snappy shrinks by less than this


class _Shard:
    """One table, whose blocks are read as they are needed."""

    def __init__(self, location: str) -> None:
        self.location = location
        self.size = locations.size(location)
        try:
            with located(location):
                self._blocks = sstable.locate_blocks(self._read, self.size)
        except DecodeError:
            lfs.refuse_pointer(location)
            raise
        # Small values share a block with a large one. Once it has been verified, each of them can
        # be read alone: these are their offsets, sizes and checksums.
        self._places: dict[bytes, tuple[int, int, int]] = {}

    def _read(self, offset: int, size: int) -> bytes:
        return locations.read_range(self.location, offset, size)

    def get(self, key: bytes) -> memoryview:
        if key in self._places:
            offset, size, checksum = self._places[key]
            if crc32c(data := self._read(offset, size)) != checksum:
                raise DecodeError(f"the value at byte {offset} fails its checksum", offset=offset)
            return memoryview(data)
        number = bisect.bisect_left(self._blocks, key, key=lambda block: block.last_key)
        if number < len(self._blocks):
            _, offset, size = self._blocks[number]
            block, is_plain = sstable.read_block(self._read, self.size, offset, size)
            items = {key: (at, value) for key, at, value in sstable.block_items(block)}
            if is_plain:
                for other, (at, value) in list(items.items())[:-1]:
                    self._places[other] = offset + at, len(value), crc32c(value)
            if key in items:
                return items[key][1]
        raise DecodeError("has no data for a slice" if key else "has no list of its variables")


class _Slice(NamedTuple):
    shard: _Shard
    key: bytes
    region: Region
    label: bytes
    """Its name and extents, encoded as they stand before its values."""


class Tables:
    """The shards of a V1 checkpoint, with the methods of a `Bundle`."""

    def __init__(self, files: list[str]) -> None:
        self.shards = len(files)
        self._slices: dict[str, list[_Slice]] = {}
        self._size = 0
        layouts: dict[str, tuple[DataType, tuple[int, ...]]] = {}
        for location in files:
            shard = _Shard(location)
            self._size += shard.size
            for meta in _listed(shard):
                with located(location, f"variable {meta.name!r}"):
                    layout = meta.type, index.known_shape(meta.shape)
                    if layouts.setdefault(meta.name, layout) != layout:
                        raise DecodeError("is listed again, with another dtype or shape")
                    self._slices.setdefault(meta.name, []).extend(_slices(shard, meta, layout[1]))
        self.info = {name: self._describe(name, *layouts[name]) for name in sorted(layouts)}

    def read(self, name: str, *, copy: bool = True) -> NDArray[Any]:
        from tfmsgs.io._checkpoint import data

        info, slices = self._checked(name)
        if not info.slices:
            values = self._values(name, info.dtype, slices[0])
            return values if values.flags.writeable or not copy else values.copy()
        with located(slices[0].shard.location, f"variable {name!r}"):
            array = data.allocate(info.shape, info.dtype)
        for part in slices:
            array[part.region] = self._values(name, info.dtype, part)
        return array

    def verify(self, name: str) -> None:
        info, slices = self._checked(name)
        for part in slices:
            self._values(name, info.dtype, part)

    def absent(self) -> Iterator[tuple[DecodeError, set[str]]]:
        """A shard that is missing or cut short does not open at all."""
        return iter(())

    def _describe(self, name: str, dtype: DataType, shape: tuple[int, ...]) -> VariableInfo:
        from tfmsgs.io._checkpoint import data

        slices = self._slices[name]
        regions = tuple(part.region for part in slices)
        is_whole = regions == (tuple(slice(0, size) for size in shape),)
        info = VariableInfo(dtype, shape, 0, () if is_whole else regions)
        with contextlib.suppress(DecodeError):  # a lookup will tell
            if dtype != DataType.DT_STRING:
                size = math.prod(shape) * data.element_type(dtype).itemsize
            else:
                size = sum(sum(map(len, self._values(name, dtype, part).flat)) for part in slices)
            info = dataclasses.replace(info, nbytes=size)
        return info

    def _checked(self, name: str) -> tuple[VariableInfo, list[_Slice]]:
        info, slices = self.info[name], self._slices[name]
        with located(slices[0].shard.location, f"variable {name!r}"):
            index.check_slices_cover(info)
            if math.prod(info.shape) > _MOST_VALUES_PER_BYTE * self._size:
                kind = f"{dtype_name(info.dtype)} of shape {info.shape}"
                raise DecodeError(f"{self._size} bytes cannot hold {kind}")
        return info, slices

    def _values(self, name: str, dtype: DataType, part: _Slice) -> NDArray[Any]:
        with located(part.shard.location, f"variable {name!r}"):
            value = part.shard.get(part.key)
            shape = [axis.stop - axis.start for axis in part.region]
            if (floats := _floats_in(value, dtype, math.prod(shape), part.label)) is not None:
                return floats.reshape(shape)
            tensor = SavedTensorSlices.parse(value).data.data
            del value
            tensor.dtype = dtype
            tensor.tensor_shape = shapes.from_tuple(TensorShapeProto, shape)
            try:
                return tensor.to_numpy(copy=False, max_fill_bytes=0)
            except DecodeError:
                kind = f"{dtype_name(dtype)} of shape {tuple(shape)}"
                raise DecodeError(f"its values are not {kind}") from None


def _floats_in(value: memoryview, dtype: DataType, count: int, label: bytes) -> NDArray[Any] | None:
    """Return a view of floats that lie as TensorFlow writes them, which spares parsing a copy."""
    import numpy as np

    if dtype not in _FLOAT_FIELDS or not count:
        return None
    number, element = _FLOAT_FIELDS[dtype]
    size = count * np.dtype(element).itemsize
    head = b""
    for before, field in (b"", number), (label, _TENSOR_FIELD), (b"", _SLICE_FIELD):
        head = before + wire.varint(field << 3 | 2) + wire.varint(len(head) + size) + head
    if len(value) != len(head) + size or value[: len(head)] != head:
        return None
    return np.frombuffer(value[len(head) :], element)


def _listed(shard: _Shard) -> list[SavedSliceMeta]:
    with located(shard.location):
        header = None
        try:
            header = SavedTensorSlices.parse(shard.get(b""))
        except DecodeError as error:
            if error.path is None:  # the table is at fault, not the message in it
                raise
        if header is None or not header.has_field("meta") or header.has_field("data"):
            raise DecodeError("is a table, but no V1 checkpoint", advice="is it a renamed .index?")
        index.check_version(header.meta.versions)
    return header.meta.tensor


def _slices(shard: _Shard, meta: SavedSliceMeta, shape: tuple[int, ...]) -> Iterator[_Slice]:
    if not meta.slice or (not shape and len(meta.slice) > 1):
        raise DecodeError(f"has {len(meta.slice)} slices")
    key = functools.partial(index.slice_key, meta.name.encode())
    for part in meta.slice:
        region = index.region_of(part, shape) if shape or part.extent else ()
        yield _Slice(
            shard, key(index.spans_of(part)), region, bytes(SavedSlice(name=meta.name, slice=part))
        )
