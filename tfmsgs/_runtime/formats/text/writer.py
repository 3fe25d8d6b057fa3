"""Messages to the text format, laid out as Google's runtimes do it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, cast

from tfmsgs._runtime import extensions, limits
from tfmsgs._runtime.binary import codec, wire
from tfmsgs._runtime.errors import EncodeError
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.formats import payloads, transcoding
from tfmsgs._runtime.formats.reading import Fault, check_depth
from tfmsgs._runtime.formats.text.scalars import FORMATTERS
from tfmsgs._runtime.formats.writing import Writer, enum_formatter, with_extensions
from tfmsgs._runtime.message import Message


def to_text(message: Message, *, unknown_fields: bool = False) -> str:
    """`unknown_fields` shows those by number, for people to read: no parser takes them back."""
    if not unknown_fields and (text := transcoding.to_text(message)) is not None:
        return text
    return _write(message, unknown_fields)


def text_bytes(message: Message) -> tuple[bytes, bool]:
    """Return a file's content, and whether it may lack unknown fields."""
    return transcoding.text_file(message) or (_write(message, False).encode(), True)


def _write(message: Message, unknown_fields: bool) -> str:
    try:
        return _Writer(unknown_fields).text(message, "")
    except Fault as fault:  # extensions are bytes to the codec, so they can be too deep
        raise EncodeError(fault.problem, path=fault.path(type(message))) from None


@functools.cache
def _formatter(field: FieldInfo) -> Callable[[Any], str] | None:
    if field.type == "enum":
        return enum_formatter(describe(field.of).names)
    return FORMATTERS.get(field.type)


class _Writer(Writer):
    def __init__(self, unknown_fields: bool) -> None:
        super().__init__()
        self.unknown_fields = unknown_fields

    def message(self, message: Message, margin: str, depth: int) -> None:
        check_depth(depth)
        if describe(message).full_name == payloads.ANY and self.payload(
            cast(payloads.AnyMessage, message), margin, depth
        ):
            return
        write = self.write
        for field, value in with_extensions(message, codec.set_fields(message)):
            format_value = _formatter(field)
            if field.key_type:
                self.entries(field, value, margin, depth + 1)
            elif not format_value:
                for item in value if field.repeated else (value,):
                    self.block(field.text_name, item, margin, depth + 1)
            elif field.repeated:
                label = f"{margin}{field.text_name}: "
                write(label + f"\n{label}".join(map(format_value, value)) + "\n")
            else:
                write(f"{margin}{field.text_name}: {format_value(value)}\n")
        if self.unknown_fields:
            self.records(extensions.split(message)[1], margin, depth)

    def block(self, name: str, message: Message, margin: str, depth: int) -> None:
        self.write(f"{margin}{name} {{\n")
        self.message(message, margin + "  ", depth)
        self.write(f"{margin}}}\n")

    def entries(self, field: FieldInfo, entries: dict[Any, Any], margin: str, depth: int) -> None:
        assert field.key_type
        check_depth(depth)
        format_key, format_value, inner = (
            FORMATTERS[field.key_type],
            _formatter(field),
            margin + "  ",
        )
        default = format_value and format_value(field.default)
        for key in sorted(entries):
            self.write(f"{margin}{field.text_name} {{\n")
            if key:
                self.write(f"{inner}key: {format_key(key)}\n")
            if not format_value:
                self.block("value", entries[key], inner, depth + 1)
            elif (value := format_value(entries[key])) != default:
                self.write(f"{inner}value: {value}\n")
            self.write(f"{margin}}}\n")

    def payload(self, holder: payloads.AnyMessage, margin: str, depth: int) -> bool:
        """Write an Any as the message in it, unless only its own two fields could be read back."""
        if not payloads.TYPE_URL.fullmatch(holder.type_url):
            return False
        before = len(self.parts)
        try:
            self.block(f"[{holder.type_url}]", payloads.unpacked(holder), margin, depth + 1)
        except Fault:  # of an unknown type, damaged, or too deep
            del self.parts[before:]
            return False
        return True

    def records(self, data: bytes, margin: str, depth: int) -> None:
        """Write fields by number. Bytes that look like a message are shown as one."""
        position = 0
        while position < len(data):
            number, wire_type, value, position = wire.read_record(data, position, len(data))
            if wire_type == wire.END_GROUP:
                margin, depth = margin[2:], depth - 1
                self.write(f"{margin}}}\n")
            elif wire_type == wire.GROUP:
                self.write(f"{margin}{number} {{\n")
                margin, depth = margin + "  ", depth + 1
            elif wire_type == wire.VARINT:
                self.write(f"{margin}{number}: {value}\n")
            elif wire_type != wire.BYTES:
                self.write(f"{margin}{number}: 0x{value:0{2 * wire.FIXED_SIZES[wire_type]}x}\n")
            elif depth < limits.MAX_DEPTH and _looks_like_message(data[value:position]):
                self.write(f"{margin}{number} {{\n")
                self.records(data[value:position], margin + "  ", depth + 1)
                self.write(f"{margin}}}\n")
            else:
                self.write(f"{margin}{number}: {FORMATTERS['bytes'](data[value:position])}\n")


def _looks_like_message(data: bytes) -> bool:
    position = 0
    try:
        while position < len(data):
            _, wire_type, _, position = wire.read_record(data, position, len(data))
            if wire_type in (wire.GROUP, wire.END_GROUP):
                return False
    except wire.Damage:
        return False
    return bool(data)
