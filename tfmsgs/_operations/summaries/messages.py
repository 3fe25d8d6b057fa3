"""The summary of a message of any other type: each value under its path."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

from tfmsgs._operations.field_values import format_bytes, format_value
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.message import Message
from tfmsgs._runtime.unknown_fields import known_and_unknown

_ON_ONE_LINE = ("google.protobuf.", "tensorflow.TensorShapeProto", "xla.ShapeProto")


class MessageFacts(TypedDict):
    fields: dict[str, str]


def message(message: Message) -> MessageFacts:
    return {"fields": dict(_leaves("", message))}


def _leaves(start: str, message: Message) -> Iterator[tuple[str, str]]:
    fields, unknown = known_and_unknown(message)
    for field, value in fields:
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
                yield path, format_value(field, item)
    if unknown:
        yield f"{start}<unknown fields>", format_bytes(unknown)
