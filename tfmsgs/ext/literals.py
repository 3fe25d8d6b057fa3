"""XLA's LiteralProto from and to numpy."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tfmsgs._runtime.binary import codec, wire
from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.limits import MAX_SIZE
from tfmsgs.ext import _varints
from tfmsgs.ext._arrays import Array, as_array, cast
from tfmsgs.ext.dtypes import primitive_type, primitive_type_to_numpy
from tfmsgs.xla import LiteralProto, PrimitiveType, ShapeProto

# What one item of each kind of field is stored as. Any type below 8 bits takes a whole byte.
_ITEMS = {
    "bytes": "u1",
    "bool": "?",
    "int32": "<i4",
    "int64": "<i8",
    "uint32": "<u4",
    "uint64": "<u8",
    "float": "<f4",
    "double": "<f8",
}
_FIXED_SIZE = ("bytes", "float", "double")
_NARROW_MASKS = {f"{sign}{bits}": 2**bits - 1 for sign in "SU" for bits in (1, 2, 4)}


def to_numpy(literal: LiteralProto) -> Array | Any:  # a union with tuples would burden every use
    """Return the values as a new, writable array in C order, whatever the literal's layout.

    A tuple gives a tuple of arrays, nested as it is. A sparse literal, or a shape that disagrees
    with the data, raises `DecodeError`.
    """
    shape, members = literal.shape, literal.tuple_literals
    if shape.element_type == PrimitiveType.TUPLE:
        if len(members) != len(shape.tuple_shapes):
            problem = f"has {len(members)} members, but the shape needs {len(shape.tuple_shapes)}"
            raise DecodeError(f"tuple_literals {problem}")
        return tuple(map(to_numpy, members))
    if literal.sparse_indices:
        raise DecodeError("the literal is sparse; only dense ones become arrays")
    dtype, field = primitive_type_to_numpy(shape.element_type), _field(shape.element_type)
    if min(shape.dimensions, default=0) < 0:
        raise DecodeError(f"a literal's shape must be known, but it is {shape.dimensions}")

    items = _items(literal, field)
    needed = math.prod(shape.dimensions) * dtype.itemsize // items.itemsize
    if len(items) != needed:
        unit = "bytes" if field.type == "bytes" else "values"
        raise DecodeError(f"{field.name} has {len(items)} {unit}, but the shape needs {needed}")
    if mask := _NARROW_MASKS.get(shape.element_type.name):
        items = items & np.uint8(mask)  # the upper bits mean nothing
    stored = items.view(dtype.newbyteorder("<"))

    major_to_minor = _major_to_minor(shape)
    try:
        stored = stored.reshape([shape.dimensions[axis] for axis in major_to_minor])
    except ValueError as error:
        raise DecodeError(f"numpy cannot hold the literal's shape: {error}") from None
    values = stored.transpose(np.argsort(major_to_minor))
    return np.array(values[_in_use(literal)], dtype, order="C")


def from_numpy(
    cls: type[LiteralProto], array: ArrayLike, dtype: PrimitiveType | DTypeLike | None = None
) -> LiteralProto:
    """Return a row-major literal with a copy of an array, which may have any byte order or strides.

    `dtype` converts the values: floats may round, and any other change raises `ValueError`.
    """
    values = as_array(array)
    if not isinstance(dtype, PrimitiveType):
        dtype = primitive_type(values.dtype if dtype is None else dtype)
    target, field = primitive_type_to_numpy(dtype), _field(dtype)
    flat = np.ascontiguousarray(cast(values, target), target.newbyteorder("<")).reshape(-1)
    if field.type == "bool":
        flat = flat.view("u1").astype(bool)  # numpy takes any byte but 0 for true
    payload = flat.view("u1").data if field.type in _FIXED_SIZE else _varints.encode(flat)
    if len(payload) > MAX_SIZE:
        raise EncodeError(f"a literal of {len(payload):,} bytes is past the limit of 2 GiB")

    shape = bytes(LiteralProto(shape=ShapeProto.from_tuple(values.shape, dtype)))
    header = wire.varint(field.number << 3 | wire.BYTES) + wire.varint(len(payload))
    return cls.FromString(b"".join([shape, header, payload]))


def _field(element_type: PrimitiveType) -> FieldInfo:
    return describe(LiteralProto).by_name[f"{element_type.name.lower()}s"]


def _items(literal: LiteralProto, field: FieldInfo) -> Array:
    item: np.dtype[Any] = np.dtype(_ITEMS[field.type])
    packed = codec.payload(literal, field.index)
    if field.type == "bytes":
        return np.frombuffer(getattr(literal, field.attribute) if packed is None else packed, item)
    if packed is None:
        codec.encoded_size(literal)  # names a bad item of the list, which numpy would convert
        values = getattr(literal, field.attribute)
        with np.errstate(over="ignore", invalid="ignore"):
            items = np.array(values, item)
        if field.type == "float":  # numpy's conversion changes a signalling NaN
            for index in np.flatnonzero(np.isnan(items)).tolist():
                items.view("<u4")[index] = wire.to_bits("float", values[index])
        return items
    if field.type in _FIXED_SIZE:
        return np.frombuffer(packed, item)
    return _varints.decode(np.frombuffer(packed, np.uint8)).astype(item, copy=False)


def _major_to_minor(shape: ShapeProto) -> list[int]:
    axes = list(range(len(shape.dimensions)))
    order = shape.layout.minor_to_major[::-1] or axes
    if sorted(order) != axes:
        raise DecodeError(f"minor_to_major is {order[::-1]}, but the rank is {len(axes)}")
    return order


def _in_use(literal: LiteralProto) -> tuple[slice, ...]:
    """Return the part that holds values: a dynamic dimension is stored up to its bound."""
    sizes, bounds = literal.dynamic_sizes, literal.shape.dimensions
    fits = len(sizes) == len(bounds) and all(
        0 <= s <= b for s, b in zip(sizes, bounds, strict=True)
    )
    if sizes and not fits:
        raise DecodeError(f"dynamic_sizes is {sizes}, but the bounds are {bounds}")
    return tuple(slice(size) for size in sizes)
