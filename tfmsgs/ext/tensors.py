"""TensorProto from and to numpy."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tfmsgs._runtime.binary import codec, wire
from tfmsgs._runtime.errors import DecodeError, EncodeError, wrong_type
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.limits import MAX_SIZE
from tfmsgs.ext import _varints, shapes
from tfmsgs.ext._arrays import Array, typed_array
from tfmsgs.ext._limits import MAX_FILL_BYTES, check_fill
from tfmsgs.ext.dtypes import dtype_name, numpy_dtype
from tfmsgs.tensorflow import DataType, TensorProto, TensorShapeProto

if TYPE_CHECKING:
    from tfmsgs import tensorboard

Tensor: TypeAlias = "TensorProto | tensorboard.TensorProto"

_FIELDS = describe(TensorProto).by_name  # TensorBoard's copy has the same fields
_MAX_RANK = 64 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 32


class _TypedField(NamedTuple):
    """The field that holds the values of a dtype one by one, and the dtype of its items."""

    name: str
    item: str


_TYPED_FIELDS = {
    "bool": _TypedField("bool_val", "?"),
    "int64": _TypedField("int64_val", "<i8"),
    "uint32": _TypedField("uint32_val", "<u4"),
    "uint64": _TypedField("uint64_val", "<u8"),
    "float16": _TypedField("half_val", "<i4"),
    "bfloat16": _TypedField("half_val", "<i4"),
    "float32": _TypedField("float_val", "<f4"),
    "float64": _TypedField("double_val", "<f8"),
    "complex64": _TypedField("scomplex_val", "<f4"),
    "complex128": _TypedField("dcomplex_val", "<f8"),
    "object": _TypedField("string_val", "O"),
}
_SMALL_FLOATS = _TypedField("float8_val", "u1")
_SMALL_INTEGERS = _TypedField("int_val", "<i4")


def to_numpy(tensor: Tensor, *, copy: bool = True, max_fill_bytes: int = MAX_FILL_BYTES) -> Array:
    """Return the values as a new, writable array; strings are `bytes` objects.

    Where the tensor holds fewer values than its shape, the last one fills the rest, up to
    `max_fill_bytes`. With `copy=False` the result may be a read-only, unaligned view of the
    message's bytes. A shape that disagrees with the data raises `DecodeError`.
    """
    dtype = numpy_dtype(tensor.dtype)
    shape = _known_shape(tensor)
    size = math.prod(shape)
    try:
        if len(content := _bytes_of(tensor, "tensor_content")):
            values = _from_content(content, dtype, size)
        else:
            values = _filled(_from_typed_field(tensor, dtype), size, max_fill_bytes)
        if copy and not values.flags.writeable:
            values = values.copy()
        return values.reshape(shape)
    except EncodeError:
        raise
    except ValueError as error:  # numpy's too: it refuses some shapes even of no elements
        label = f"{dtype_name(tensor.dtype)} tensor of shape {list(shape)}"
        fault = error if isinstance(error, DecodeError) else DecodeError(str(error))
        raise fault._with(path=label) from None


def from_numpy(
    cls: type[TensorProto],
    array: ArrayLike,
    dtype: DataType | DTypeLike | None = None,
    *,
    encoding: Literal["content", "typed"] = "content",
) -> TensorProto:
    """Return a tensor with a copy of an array, which may have any byte order or strides.

    `dtype` converts the values: floats may round, and any other change raises `ValueError`.
    Numbers go to `tensor_content`, or with `encoding="typed"` to `float_val`, `int_val` and so on.
    Strings always go to `string_val`, a `str` as UTF-8.
    """
    if encoding not in ("content", "typed"):
        raise ValueError(f"encoding is 'content' or 'typed', not {encoding!r}")
    values, data_type = typed_array(array, dtype)
    shape = shapes.from_tuple(TensorShapeProto, values.shape)
    head = bytes(cls(dtype=data_type, tensor_shape=shape))
    if numpy_dtype(data_type).kind == "O":
        tensor = cls.parse(head)
        tensor.string_val = [_as_bytes(item) for item in values.astype(object, copy=False).flat]
        return tensor
    _check_size(values.nbytes)
    flat = _flattened(values, numpy_dtype(data_type))
    name, data = _packed(flat) if encoding == "typed" else ("tensor_content", flat.view("u1").data)
    # Laying out the wire form copies the values once, and never builds the field's list.
    parts: list[bytes | memoryview] = [head]
    if len(data):
        parts += [wire.varint(_FIELDS[name].number << 3 | 2), wire.varint(len(data)), data]
    _check_size(sum(map(len, parts)))
    return cls.parse(b"".join(parts))


def _known_shape(tensor: Tensor) -> tuple[int, ...]:
    shape = tuple([dim.size for dim in tensor.tensor_shape.dim])
    if len(shape) > _MAX_RANK:
        raise DecodeError(f"a tensor has {len(shape)} dimensions; numpy allows {_MAX_RANK}")
    if tensor.tensor_shape.unknown_rank:
        raise DecodeError("a tensor's shape must be known, but its rank is not")
    if shape and min(shape) < 0:
        raise DecodeError(f"a tensor's shape must be known, but it is {list(shape)}")
    return shape


def _typed_field(dtype: np.dtype[Any]) -> _TypedField:
    name = dtype.name
    return _TYPED_FIELDS.get(name) or (_SMALL_FLOATS if "float" in name else _SMALL_INTEGERS)


def _bytes_of(tensor: Tensor, name: str) -> bytes | memoryview:
    view = codec.payload(tensor, _FIELDS[name].index)
    return getattr(tensor, name) if view is None else view


def _from_content(content: bytes | memoryview, dtype: np.dtype[Any], size: int) -> Array:
    if dtype.kind == "O":
        return _strings_from_content(content, size)
    if len(content) != size * dtype.itemsize:
        needed = size * dtype.itemsize
        raise DecodeError(f"tensor_content has {len(content)} bytes, but the shape needs {needed}")
    if dtype.kind == "b" and np.frombuffer(content, np.uint8).max() > 1:
        raise DecodeError("tensor_content has a byte that is neither 0 nor 1")
    return np.frombuffer(content, dtype.newbyteorder("<"))


def _strings_from_content(content: bytes | memoryview, size: int) -> Array:
    """Read strings laid out as all their lengths, then all their bytes."""
    if head := _varints.split(np.frombuffer(content, np.uint8), size):
        lengths, start = head
        bounds = list(itertools.accumulate(lengths.tolist(), initial=start))
        if bounds[-1] == len(content):
            strings = (bytes(content[a:b]) for a, b in itertools.pairwise(bounds))
            return np.fromiter(strings, object, size)
    raise DecodeError(f"tensor_content does not hold exactly {size} strings")


def _from_typed_field(tensor: Tensor, dtype: np.dtype[Any]) -> Array:
    field = _typed_field(dtype)
    items = _items(tensor, field)
    if not len(items):
        for other, _ in codec.set_fields(tensor):
            if other.name.endswith("_val"):
                raise DecodeError(f"its values belong in {field.name}, but are in {other.name}")
    if field is _SMALL_INTEGERS:
        values = items.astype(dtype, copy=False)
        _refuse_any(items, values.astype(np.int32, copy=False) != items, field)
        return values
    if field.name == "half_val":  # the bits of each value, which some writers sign-extend
        _refuse_any(items, (items < -(2**15)) | (items >= 2**16), field)
        return items.astype(np.uint16).view(dtype)
    if dtype.kind == "c" and len(items) % 2:
        raise DecodeError(f"{field.name} ends with a real part that has no imaginary one")
    return items if items.dtype == dtype else items.view(dtype.newbyteorder("<"))


def _items(tensor: Tensor, field: _TypedField) -> Array:
    if field is _SMALL_FLOATS:
        return np.frombuffer(_bytes_of(tensor, field.name), field.item)
    packed = None if field.item == "O" else codec.payload(tensor, _FIELDS[field.name].index)
    if packed is None:
        codec.encoded_size(tensor)  # names a bad item of the list, which numpy would convert
        items = getattr(tensor, field.name)
        with np.errstate(over="ignore"):
            return np.fromiter(items, field.item, len(items))
    if "f" in field.item:
        return np.frombuffer(packed, field.item)
    return _varints.decode(np.frombuffer(packed, np.uint8)).astype(field.item, copy=False)


def _refuse_any(items: Array, wrong: Array, field: _TypedField) -> None:
    if wrong.any():
        index = wrong.argmax()
        raise DecodeError(f"{field.name}[{index}] is {items[index]}, which is out of range")


def _filled(values: Array, size: int, max_fill_bytes: int) -> Array:
    count = len(values)
    # Constant folding gives its one fill value even to a tensor of no elements.
    if count > max(size, 1):
        raise DecodeError(f"it has {count} values, but the shape holds {size}")
    if count >= size:
        return values[:size]
    check_fill("the shape", (size - count) * values.itemsize, max_fill_bytes)
    if not count:
        return (
            np.full(size, b"", object) if values.dtype == object else np.zeros(size, values.dtype)
        )
    result = np.empty(size, values.dtype)
    result[:count] = values
    result[count:] = values[-1:]
    return result


def _flattened(values: Array, dtype: np.dtype[Any]) -> Array:
    """Return the values little-endian and in C order, without a copy if they are so already."""
    flat = np.ascontiguousarray(values, dtype.newbyteorder("<")).reshape(-1)
    # numpy takes any byte but 0 for true, as in Pillow's bitmaps; TensorFlow takes only 1.
    return flat.view("u1").astype(bool) if dtype.kind == "b" else flat


def _packed(flat: Array) -> tuple[str, bytes | memoryview]:
    """Return the typed field for these values, and its packed encoding."""
    field = _typed_field(flat.dtype)
    if field is _SMALL_FLOATS or "f" in field.item:
        return field.name, flat.view(np.uint8).data
    integers = flat.view("<u2") if field.name == "half_val" else flat
    return field.name, _varints.encode(integers.astype(field.item, copy=False))


def _as_bytes(item: object) -> bytes:
    if isinstance(item, str):
        return item.encode()
    if isinstance(item, bytes | bytearray):
        return bytes(item)
    raise TypeError(f"an array of objects must hold only bytes or str, not {wrong_type(item)}")


def _check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise EncodeError(f"a tensor of {size:,} bytes is past the limit of 2 GiB for a message")
