"""A field's value on one line, in the text format, with bulk data reduced to its size."""

import contextlib
import zlib
from collections.abc import Iterator
from typing import Any, cast

from tfmsgs._runtime import limits
from tfmsgs._runtime.errors import EncodeError
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.formats import payloads
from tfmsgs._runtime.formats.reading import Fault
from tfmsgs._runtime.formats.text.scalars import FORMATTERS
from tfmsgs._runtime.message import Message
from tfmsgs._runtime.unknown_fields import known_and_unknown

_MOST_BYTES = 100
_MOST_SCALARS = 100
_ON_ONE_LINE = ("google.protobuf.", "tensorflow.TensorShapeProto", "xla.ShapeProto")


def format_value(field: FieldInfo, value: Any, depth: int = 0) -> str:
    """Format the whole value of a field, or one item of it."""
    if isinstance(value, list):
        if field.type != "message" and len(value) > _MOST_SCALARS:
            return f"<{len(value):,} values>"
        return f"[{', '.join(format_value(field, item, depth) for item in value)}]"
    if isinstance(value, dict):
        entries = (f"{key!r}: {format_value(field, value[key], depth)}" for key in sorted(value))
        return f"{{{', '.join(entries)}}}"
    if field.type == "message":
        return format_message(value, depth + 1)
    if field.type == "enum":
        return describe(field.of).names.get(value) or str(int(value))
    return format_bytes(value) if field.type == "bytes" else FORMATTERS[field.type](value)


def format_bytes(data: bytes) -> str:
    if len(data) > _MOST_BYTES:
        return f"<{len(data):,} bytes, CRC-32 {zlib.crc32(data):08x}>"
    return FORMATTERS["bytes"](data)


def format_message(message: Message, depth: int = 0) -> str:
    if describe(message).full_name == payloads.ANY and depth < limits.MAX_DEPTH:
        holder = cast(payloads.AnyMessage, message)
        with contextlib.suppress(Fault):
            inner = format_message(payloads.unpacked(holder), limits.MAX_DEPTH)
            return f"{{[{holder.type_url}]: {inner}}}"
    if describe(message).full_name == "xla.ShapeProto":
        from tfmsgs.ext._hlo.shapes import plain_text  # XLA's messages are slow to import

        with contextlib.suppress(EncodeError):
            return plain_text(cast(Any, message))
    fields, unknown = known_and_unknown(message)
    parts = [f"{field.name}: {format_value(field, value, depth)}" for field, value in fields]
    if unknown:
        parts.append(f"<unknown fields>: {format_bytes(unknown)}")
    return f"{{{', '.join(parts)}}}"


def leaves_of(message: Message, start: str = "") -> Iterator[tuple[str, str]]:
    """Yield each value of a message under its path."""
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
            if opens and (leaves := list(leaves_of(item, f"{path}."))):
                yield from leaves
            else:
                yield path, format_value(field, item)
    if unknown:
        yield f"{start}<unknown fields>", format_bytes(unknown)
