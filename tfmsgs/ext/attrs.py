"""AttrValue from and to plain Python values."""

from __future__ import annotations

from typing import Any

from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError, wrong_type
from tfmsgs.ext import dtypes, shapes
from tfmsgs.ext._limits import MAX_FILL_BYTES
from tfmsgs.tensorflow import AttrValue, DataType, NameAttrList, TensorProto, TensorShapeProto

# In the order of trial: a bool and a DataType are ints too.
_FIELDS: dict[type, str] = {
    bool: "b",
    DataType: "type",
    int: "i",
    float: "f",
    bytes: "s",
    TensorShapeProto: "shape",
    TensorProto: "tensor",
    NameAttrList: "func",
}
_OPAQUE = (DataType.DT_RESOURCE, DataType.DT_VARIANT)


def to_python(attr: AttrValue) -> Any:
    """Return the value: a number, `bytes`, a `DataType`, a shape, an array, or a list of them.

    A shape is a tuple, or `None` if its rank is unknown. What has no plain form stays a message: a
    function, a tensor of resources or variants, and a placeholder, for which this is the attr.
    """
    if attr.placeholder is not None:
        return attr
    if attr.value is None:
        return []  # how early TensorFlow wrote an empty list
    if attr.list is None:
        return _plain(attr.value, MAX_FILL_BYTES)
    fields = [field.name for field, _ in codec.set_fields(attr.list)]
    if len(fields) > 1:
        raise DecodeError(
            f"a list attr holds one kind of value, but this has {' and '.join(fields)}"
        )
    items = [item for name in fields for item in getattr(attr.list, name)]
    return [_plain(item, MAX_FILL_BYTES // len(items)) for item in items]  # they share the limit


def from_python(cls: type[AttrValue], value: object) -> AttrValue:
    """Return the attr for anything that `to_python` gives, a `str`, or a numpy dtype or scalar.

    A list makes a list, such as `strides`. A tuple makes a shape, and `None` one of unknown rank.
    """
    if isinstance(value, AttrValue):
        return value
    fields: dict[str, Any]
    if not isinstance(value, list):
        fields = dict([_field_for(value)])
        return cls(**fields)
    fields = {}
    pairs = [_field_for(item) for item in value]
    among_floats = {name for name, _ in pairs} == {"f", "i"}
    for name, item in pairs:
        fields.setdefault("f" if among_floats else name, []).append(item)
    if len(fields) > 1:
        names = " and ".join(sorted({type(item).__name__ for item in value}))
        raise TypeError(f"a list attr holds one kind of value; got {names}")
    return cls(list=AttrValue.ListValue(**fields))


def _plain(value: object, max_fill_bytes: int) -> object:
    if isinstance(value, TensorShapeProto):
        return shapes.to_tuple(value)
    if isinstance(value, TensorProto) and value.dtype not in _OPAQUE:
        return value.to_numpy(max_fill_bytes=max_fill_bytes)
    return value


def _field_for(value: object) -> tuple[str, object]:
    if isinstance(value, str):
        return "s", value.encode()
    if value is None or isinstance(value, tuple):
        return "shape", shapes.from_tuple(TensorShapeProto, value)
    for kind, name in _FIELDS.items():
        if isinstance(value, kind):
            return name, value

    import numpy as np

    if isinstance(value, np.ndarray):
        return "tensor", TensorProto.from_numpy(value)
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return "type", dtypes.data_type(value)
    is_number = isinstance(value, np.generic) and value.dtype.kind not in "mM"
    if is_number and isinstance(number := np.asarray(value).item(), int | float):
        return _field_for(number)
    raise TypeError(f"an attr cannot hold a {wrong_type(value)}")
