"""The differences between two messages, with their values as the command writes them."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from tfmsgs._runtime.diff import Change, by_key
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.message import Message
from tfmsgs.cli._diff.arrays import array_difference
from tfmsgs.cli._diff.lists import ListComparison, as_array
from tfmsgs.cli._output.field_values import format_bytes, format_value

__all__ = ["Difference", "by_key", "message_differences"]


class Difference(NamedTuple):
    """What each side has at a path. None stands for nothing."""

    path: str
    a: str | None
    b: str | None
    note: str | None = None


def message_differences(path: str, a: Message, b: Message, depth: int = 0) -> Iterator[Difference]:
    return map(formatted, ListComparison().messages(path, a, b, depth))


def formatted(change: Change) -> Difference:
    field = change.field
    a, b = (
        None if value is None else format_value(field, value) if field else format_bytes(value)
        for value in (change.a, change.b)
    )
    return Difference(change.path, a, b, _note(change))


def _note(change: Change) -> str | None:
    """Say how values differ that are too many to show."""
    field, a, b = change.field, change.a, change.b
    are_lists = isinstance(a, list) and isinstance(b, list)
    is_tensor = describe(change.parents[0]).full_name == "tensorflow.TensorProto"
    if is_tensor and field and (are_lists or field.name == "tensor_content"):
        return _tensor_note(*change.parents)
    if field and describe(change.parents[0]).full_name == "xla.LiteralProto" and type(a) is bytes:
        return _literal_note(*change.parents)  # its types of 16 bits or fewer are bytes
    if field and are_lists and len(a) == len(b):
        return array_difference(as_array(field, a), as_array(field, b))
    return None


def _literal_note(a: Any, b: Any) -> str | None:
    if a.shape == b.shape and a.dynamic_sizes == b.dynamic_sizes and not a.tuple_literals:
        with contextlib.suppress(DecodeError):
            return array_difference(a.to_numpy(), b.to_numpy())
    return None


def _tensor_note(a: Any, b: Any) -> str | None:
    if (a.dtype, a.tensor_shape) == (b.dtype, b.tensor_shape):
        with contextlib.suppress(DecodeError):
            return array_difference(a.to_numpy(), b.to_numpy()) or "the values are the same"
    return None
