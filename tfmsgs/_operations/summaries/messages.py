"""The summary of a message of any other type: each value under its path."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tfmsgs._operations.field_values import spell, spell_bytes
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.fields import describe

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Summary

_ON_ONE_LINE = ("google.protobuf.", "tensorflow.TensorShapeProto", "xla.ShapeProto")


def message(message: Any) -> Summary:
    return {"fields": dict(_leaves("", message))}


def _leaves(start: str, message: Any) -> Iterator[tuple[str, str]]:
    for field, value in codec.set_fields(message):
        if field.key_type:
            items = [(f"[{key!r}]", value[key]) for key in sorted(value)]
        elif field.repeated and field.type == "message":
            items = [(f"[{index}]", item) for index, item in enumerate(value)]
        else:
            items = [("", value)]
        opens = field.type == "message" and not describe(field.of).full_name.startswith(
            _ON_ONE_LINE
        )
        for place, item in items:
            path = start + field.name + place
            if opens and (leaves := list(_leaves(f"{path}.", item))):
                yield from leaves
            else:
                yield path, spell(field, item)
    if unknown := codec.unknown_fields(message):
        yield f"{start}<unknown fields>", spell_bytes(unknown)
