"""The protobuf wire format in Python: numbers and records. c/wire.h is its twin."""

from __future__ import annotations

import math
import struct

from tfmsgs._runtime.binary.values import Value, to_float32

VARINT, FIXED64, BYTES, GROUP, END_GROUP, FIXED32 = range(6)
FIXED_SIZES = {FIXED32: 4, FIXED64: 8}
WIRE_TYPES = {
    **dict.fromkeys(("int32", "int64", "uint32", "uint64"), VARINT),
    **dict.fromkeys(("sint32", "sint64", "bool", "enum"), VARINT),
    **dict.fromkeys(("fixed32", "sfixed32", "float"), FIXED32),
    **dict.fromkeys(("fixed64", "sfixed64", "double"), FIXED64),
    **dict.fromkeys(("string", "bytes", "message"), BYTES),
}
MASK64 = 2**64 - 1
_CUT_SHORT = "is the file cut short?"


class Damage(Exception):
    """Bytes that are no protobuf. `{at}` in the reason stands for the offset."""

    def __init__(self, reason: str, offset: int, advice: str | None = None) -> None:
        self.reason = reason
        self.offset = offset
        self.advice = advice


def varint(value: int) -> bytes:
    if value < 0x80:
        return bytes((value,))
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def read_varint(data: bytes, start: int, end: int, longest: int = 10) -> tuple[int, int]:
    """Return the varint at `start`, and the position after it."""
    if start < end and data[start] < 0x80:
        return data[start], start + 1
    value = 0
    for position in range(start, min(end, start + longest)):
        value |= (data[position] & 0x7F) << 7 * (position - start)
        if data[position] < 0x80:
            return value & MASK64, position + 1
    if start + longest <= end:
        raise Damage(f"a varint {{at}} is longer than {longest} bytes", start)
    raise Damage("a varint {at} runs past the end", start, _CUT_SHORT)


def read_number(data: bytes, start: int, end: int, wire_type: int) -> tuple[int, int]:
    """Return the bits of a varint or a fixed-size number, and the position after it."""
    if wire_type == VARINT:
        return read_varint(data, start, end)
    stop = start + FIXED_SIZES[wire_type]
    if stop > end:
        raise Damage(
            f"a number of {stop - start} bytes {{at}} runs past the end", start, _CUT_SHORT
        )
    return int.from_bytes(data[start:stop], "little"), stop


def read_tag(data: bytes, start: int, end: int) -> tuple[int, int, int]:
    """Return the field number and wire type at `start`, and the position after them."""
    tag, position = read_varint(data, start, end, 5)
    if not 8 <= tag < 2**32:
        raise Damage(f"the field number {tag >> 3} {{at}} is not allowed", start)
    if tag & 7 > FIXED32:
        raise Damage(f"the wire type {tag & 7} {{at}} does not exist", start)
    return tag >> 3, tag & 7, position


def read_record(data: bytes, start: int, end: int) -> tuple[int, int, int, int]:
    """Return the field number, wire type, value and end of the record at `start`.

    The value of a BYTES record is where its payload starts. A group is only its opening tag.
    """
    number, wire_type, position = read_tag(data, start, end)
    if wire_type in (GROUP, END_GROUP):
        return number, wire_type, 0, position
    try:
        if wire_type != BYTES:
            return number, wire_type, *read_number(data, position, end, wire_type)
        size, position = read_varint(data, position, end, 5)
    except Damage as damage:
        # A missing value's own offset lies outside the record, where no path leads to it.
        raise Damage(damage.reason.format(at="in the field {at}"), start, damage.advice) from None
    if size > end - position:
        raise Damage(f"a field of {size} bytes {{at}} runs past the end", start, _CUT_SHORT)
    return number, wire_type, position, position + size


def from_bits(kind: str, bits: int) -> Value:
    """Return the value of a number of this proto type. An enum's is an int."""
    if kind == "bool":
        return bits != 0
    if kind == "float" and bits & 0x7FFF_FFFF > 0x7F80_0000:
        # Widened by hand, because the processor would change a signalling NaN.
        kind, bits = "double", bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7F_FFFF) << 29
    if kind == "float":
        return struct.unpack("<f", bits.to_bytes(4, "little"))[0]
    if kind == "double":
        return struct.unpack("<d", bits.to_bytes(8, "little"))[0]
    width = 64 if kind.endswith("64") else 32
    bits &= (1 << width) - 1
    if kind.startswith("sint"):
        return bits >> 1 ^ -(bits & 1)
    if kind.startswith(("uint", "fixed")):
        return bits
    return bits - (bits >> width - 1 << width)


def to_bits(kind: str, value: Value) -> int:
    """Return what `from_bits` reads this clean value from."""
    if kind == "double":
        return int.from_bytes(struct.pack("<d", value), "little")
    if kind == "float":
        if math.isnan(value):
            wide = to_bits("double", value)
            return wide >> 63 << 31 | 0xFF << 23 | (wide >> 29 & 0x7F_FFFF or 1 << 22)
        return int.from_bytes(struct.pack("<f", to_float32(value)), "little")
    if kind.startswith("sint"):
        return int(value << 1 ^ value >> 63)
    return int(value) & (0xFFFF_FFFF if kind == "sfixed32" else MASK64)
