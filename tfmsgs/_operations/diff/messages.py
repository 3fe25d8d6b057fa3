"""The differences between two messages."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from tfmsgs._operations.diff.arrays import array_difference
from tfmsgs._operations.field_values import spell, spell_bytes
from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.formats import payloads
from tfmsgs._runtime.formats.reading import Fault

if TYPE_CHECKING:
    pass

# The lists whose order means nothing, and whose items have names.
_NAMES: dict[str, Callable[[Any], str]] = {
    "tensorflow.NodeDef": lambda node: node.name,
    "tensorflow.FunctionDef": lambda function: function.signature.name,
    "tensorflow.OpDef": lambda op: op.name,
}


class Difference(NamedTuple):
    """What each side has at a path. None stands for nothing."""

    path: str
    a: str | None
    b: str | None
    note: str | None = None


def message_differences(path: str, a: Any, b: Any, depth: int) -> Iterator[Difference]:
    if a == b:
        return
    info = describe(a)
    if info.full_name == payloads.ANY and a.type_url == b.type_url and depth < limits.MAX_DEPTH:
        with contextlib.suppress(Fault):  # of an unknown type, so its bytes are compared
            a, b = payloads.unpacked(a), payloads.unpacked(b)
            info = describe(a)
    start = f"{path}." if path else ""
    ours, theirs = dict(codec.set_fields(a)), dict(codec.set_fields(b))
    for field in info.fields:
        if field in ours or field in theirs:
            left, right = (side.get(field, _unset(field)) for side in (ours, theirs))
            for difference in _field(start + field.name, field, left, right, depth):
                is_content = (info.full_name, field.name) == (
                    "tensorflow.TensorProto",
                    "tensor_content",
                )
                yield difference._replace(note=_tensors(a, b)) if is_content else difference
    unknown = codec.unknown_fields(a), codec.unknown_fields(b)
    if unknown[0] != unknown[1]:
        left, right = (spell_bytes(data) if data else None for data in unknown)
        yield Difference(f"{start}<unknown fields>", left, right)


def _unset(field: FieldInfo) -> Any:
    if field.key_type or field.repeated:
        return {} if field.key_type else []
    return None if field.has_presence else field.default


def _field(path: str, field: FieldInfo, a: Any, b: Any, depth: int) -> Iterator[Difference]:
    pairs: Iterator[tuple[object, Any, Any]]
    if field.key_type:
        pairs = by_key(dict(sorted(a.items())), dict(sorted(b.items())))
    elif field.repeated:
        pairs = _by_name(field, a, b) or _by_position(field, a, b)
    else:
        yield from _values(path, field, a, b, depth)
        return
    for place, left, right in pairs:
        yield from _values(f"{path}[{place!r}]", field, left, right, depth)


def _values(path: str, field: FieldInfo, a: Any, b: Any, depth: int) -> Iterator[Difference]:
    if field.type == "message" and a is not None and b is not None:
        yield from message_differences(path, a, b, depth + 1)
    elif not _same(field, a, b):
        left, right = (None if value is None else spell(field, value) for value in (a, b))
        yield Difference(path, left, right)


def _same(field: FieldInfo, a: Any, b: Any) -> bool:
    if field.type in ("float", "double") and a is not None and b is not None and not (a == b != 0):
        return spell(field, a) == spell(field, b)  # as for messages: NaN is NaN, and -0 is not 0
    return bool(a == b)


def by_key(a: Mapping[Any, Any], b: Mapping[Any, Any]) -> Iterator[tuple[Any, Any, Any]]:
    return ((key, a.get(key), b.get(key)) for key in {**a, **b})


def _by_name(field: FieldInfo, a: list[Any], b: list[Any]) -> Iterator[tuple[Any, Any, Any]] | None:
    if field.type != "message" or not (name := _NAMES.get(describe(field.of).full_name)):
        return None
    ours, theirs = ({name(item): item for item in items} for items in (a, b))
    return by_key(ours, theirs) if (len(ours), len(theirs)) == (len(a), len(b)) else None


def _by_position(field: FieldInfo, a: list[Any], b: list[Any]) -> Iterator[tuple[int, Any, Any]]:
    """Equal ends are matched first, so that one insertion does not change all that follows it."""
    start, end, shorter = 0, 0, min(len(a), len(b))
    while start < shorter and _same(field, a[start], b[start]):
        start += 1
    while start + end < shorter and _same(field, a[~end], b[~end]):
        end += 1
    middles = itertools.zip_longest(a[start : len(a) - end], b[start : len(b) - end])
    return ((index, left, right) for index, (left, right) in enumerate(middles, start))


def _tensors(a: Any, b: Any) -> str | None:
    if (a.dtype, a.tensor_shape) == (b.dtype, b.tensor_shape):
        with contextlib.suppress(DecodeError):
            return array_difference(a.to_numpy(), b.to_numpy()) or "the values are the same"
    return None
