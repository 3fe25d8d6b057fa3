"""Which Python values a field accepts, and what well-known types read as.

The C codec takes the commonest cases itself, and calls here for all the rest.
"""

from __future__ import annotations

import math
import numbers
import operator
import struct
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeAlias

from tfmsgs._runtime.enums import Enum
from tfmsgs._runtime.errors import DecodeError, did_you_mean, import_name, is_google_message
from tfmsgs._runtime.fields import Described, FieldInfo, describe

Value: TypeAlias = Any
"""What a field holds. Only its `FieldInfo` says which type that is."""

_INT32, _INT64 = range(-(2**31), 2**31), range(-(2**63), 2**63)
INTEGER_RANGES = {
    **dict.fromkeys(("int32", "sint32", "sfixed32"), _INT32),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), _INT64),
    **dict.fromkeys(("uint32", "fixed32"), range(2**32)),
    **dict.fromkeys(("uint64", "fixed64"), range(2**64)),
}
_FLOAT32 = struct.Struct("<f")


def to_float32(value: float) -> float:
    """Round to the nearest float32; past its range, that is an infinity."""
    try:
        rounded: float = _FLOAT32.unpack(_FLOAT32.pack(value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
    return rounded


def checked(field: FieldInfo, item: object) -> Value:
    """Return the clean value of one scalar, list item or map value, or raise."""
    if field.type == "message":
        return _message(field, item)
    if field.type == "enum":
        return _enum(field.of, item)
    return _scalar(field.type, item, field.utf8)


def checked_key(field: FieldInfo, key: object) -> Value:
    assert field.key_type
    return _scalar(field.key_type, key, field.utf8)


def sorted_map(field: FieldInfo, entries: dict[Value, Value]) -> dict[Value, Value]:
    """Return a map in the order of Google's C++ runtime: by number, or by UTF-8 bytes."""

    def order(key: object) -> Value:
        clean = checked_key(field, key)
        return clean.encode("utf-8", "surrogateescape") if isinstance(clean, str) else clean

    return dict(sorted(entries.items(), key=lambda entry: order(entry[0])))


def has_own_type(field: FieldInfo, value: object) -> bool:
    """Return whether a value has the very type that a singular field reads as."""
    if field.of:
        return isinstance(value, field.of)
    if _is_bool(value) or isinstance(value, Enum):
        return field.type == "bool" and _is_bool(value)
    if field.type in INTEGER_RANGES:
        return isinstance(value, numbers.Integral)
    if field.type in ("float", "double"):
        return isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral)
    return isinstance(value, type(field.default))


def assignable(field: FieldInfo, value: object) -> Value:
    """Return what a field stores when it is assigned this value; `None` clears it."""
    if value is None and (field.optional or (field.has_presence and field.type == "message")):
        return None
    try:
        if field._singular:
            return checked(field, value)
        items = _dict(value) if field.key_type else _list(value)
        return _as_messages(field, items) if field._well_known else items
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{field._owner}.{field.attribute}: {error}") from None


def _as_messages(field: FieldInfo, items: Value) -> Value:
    """Return a list or dict of times or wrappers; a copy, if any item is a plain value."""
    if all(isinstance(item, field.of) for item in (items.values() if field.key_type else items)):
        return items
    if field.key_type:
        return {key: _message(field, item) for key, item in items.items()}
    return [_message(field, item) for item in items]


def _wrong_type(expected: str, value: object) -> TypeError:
    return TypeError(f"expected {expected}, got {type(value).__qualname__}")


def _wrong_message(cls: type, value: object, expected: str | None = None) -> TypeError:
    """Where two classes have one name, give their modules, and the way from one to the other."""
    other = type(value)
    if other.__name__ != cls.__name__:
        return _wrong_type(expected or cls.__qualname__, value)
    name = cls.__qualname__
    cure = f"{name}.from_pb2(value)" if is_google_message(value) else f"{name}.parse(bytes(value))"
    return TypeError(
        f"expected {import_name(cls)}, got {import_name(other)}; convert it with {cure}"
    )


def _list(value: object) -> Value:
    if issubclass(type(value), list):  # `isinstance` would believe a false `__class__`
        return value
    if isinstance(value, str | bytes | bytearray | Mapping) or not isinstance(value, Iterable):
        raise _wrong_type("a list", value)
    # An array gives Python numbers far faster than its own scalars, one by one.
    return value.tolist() if getattr(value, "ndim", None) == 1 else list(value)  # type: ignore[attr-defined]


def _dict(value: object) -> Value:
    if not isinstance(value, Mapping):
        raise _wrong_type("a dict", value)
    return value if issubclass(type(value), dict) else dict(value)


def _scalar(kind: str, value: object, utf8: bool) -> Value:
    if kind == "string":
        return _string(value, utf8)
    if kind == "bytes":
        if not isinstance(value, bytes | bytearray | memoryview):
            raise _wrong_type("bytes", value)
        return value if type(value) is bytes else bytes(memoryview(value))
    if kind == "bool":
        if not (_is_bool(value) or isinstance(value, numbers.Integral)):
            raise _wrong_type("a bool", value)
        return bool(value)
    if kind in ("float", "double"):
        return _float(value)
    return _integer(kind, value)


def _is_bool(value: object) -> bool:
    return type(value).__name__ in ("bool", "bool_")  # numpy's too, without importing it


def _string(value: object, utf8: bool) -> str:
    if not isinstance(value, str):
        raise _wrong_type("a str", value)
    if not value.isascii():
        try:
            value.encode("utf-8", "strict" if utf8 else "surrogateescape")
        except UnicodeEncodeError as error:
            raise ValueError(f"a lone surrogate at index {error.start} is not text") from None
    return str.__str__(value)


def _float(value: object) -> float:
    # numpy's strings and complex numbers have `__float__` too.
    lossy = isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real)
    if lossy or isinstance(value, str | bytes) or not hasattr(value, "__float__"):
        raise _wrong_type("a float", value)
    try:
        return float(value)
    except OverflowError:
        raise ValueError("the number is out of range for a float") from None


def _integer(kind: str, value: object) -> int:
    if _is_bool(value) or not hasattr(value, "__index__"):
        raise _wrong_type("an int", value)
    return in_range(int(operator.index(value)), kind)


def in_range(number: int, kind: str) -> int:
    """Return a number if this integer type can hold it; else raise `ValueError`."""
    if number not in INTEGER_RANGES[kind]:
        shown = number if number.bit_length() < 200 else "the number"
        raise ValueError(f"{shown} is out of range for {kind}")
    return number


def _enum(cls: type[Enum], value: object) -> Enum:
    if isinstance(value, str):
        return cls.from_string(value)
    if type(value) is not cls and hasattr(value, "_tfmsgs_info"):
        raise _wrong_type(f"a {cls.__qualname__}", value)
    member = cls.try_value(_integer("int32", value))
    if member._name_ is None and describe(cls).closed:
        raise ValueError(f"{cls.__qualname__} is a closed enum with no member {int(member)}")
    return member


def _message(field: FieldInfo, value: object) -> Value:
    cls = field.of
    if issubclass(type(value), cls) and describe(value) is describe(cls):  # type: ignore[call-overload]
        return value
    if field._well_known is None:
        raise _wrong_message(cls, value)
    from tfmsgs._runtime import times

    if field._well_known.endswith(".Duration"):
        if not isinstance(value, timedelta):
            raise _wrong_message(cls, value, "a timedelta")
        return cls(**times.duration_fields(value))
    if field._well_known.endswith(".Timestamp"):
        if not isinstance(value, datetime):
            raise _wrong_message(cls, value, "a datetime")
        return cls(**times.timestamp_fields(value))
    if is_google_message(value):
        raise _wrong_message(cls, value)
    return cls(value=checked(describe(cls).fields[0], value))


def plain(field: FieldInfo, stored: Value) -> Value:
    """Return what a wrapper, Duration or Timestamp field reads as."""
    assert field._plain_type
    if field._plain_type.endswith("Value"):
        return stored.value
    from tfmsgs._runtime import times

    is_duration = field._plain_type.endswith(".Duration")
    cls: type[Value] = times.NanoTimedelta if is_duration else times.NanoDatetime
    try:
        return times.from_fields(cls, stored.seconds, stored.nanos)
    except DecodeError as error:
        raise error._with(path=f"{field._owner}.{field.attribute}") from None


def no_such_field(cls: type[Described], name: str) -> str:
    hint = did_you_mean(name, (field.attribute for field in describe(cls).fields))
    return f"{cls.__qualname__} has no field {name[:100]!r}{hint}"
