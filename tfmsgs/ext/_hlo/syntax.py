"""The small forms of HLO text, and the errors for what it has no form for."""

from __future__ import annotations

import functools
import re
import struct
from collections.abc import Iterable

from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import EncodeError
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.message import Message
from tfmsgs.xla import PrimitiveType

WORD = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_NOT_IN_A_WORD = re.compile(rb"^[^A-Za-z_]|[^\w.-]")
_TYPE_NAMES = {kind.name.lower() for kind in PrimitiveType} - {"tuple", "buffer"} | {"opaque"}
_ESCAPES = {
    **{code: f"\\{code:03o}" for code in range(256) if not 32 <= code < 127},
    **{ord(char): f"\\{letter}" for char, letter in zip("\n\r\t\"'\\", "nrt\"'\\", strict=True)},
}
_NEEDS_ESCAPES = re.compile(r"""[^ -~]|["'\\]""")
_JSON_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*"|["{}]')
_INDEX_EVERY = 5
_FLOAT32 = struct.Struct("f").pack


def unspellable(message: Message, field: str, detail: str = "") -> EncodeError:
    problem = f"HLO text cannot spell {type(message).__qualname__}.{field}"
    return EncodeError(f"{problem} {detail}".rstrip())


def check_known(message: Message) -> None:
    if codec.unknown_fields(message):
        raise EncodeError(
            f"HLO text cannot spell the unknown fields of a {type(message).__qualname__}",
            advice="drop them with discard_unknown(), or --ignore-unknown",
        )


def check_all_known(value: object) -> None:
    """Refuse unknown fields at any depth of a field's value."""
    if isinstance(value, Message):
        check_known(value)
        for field in _children(type(value)):
            if codec.has_field(value, field.index):
                child = getattr(value, field.attribute)
                check_all_known(list(child.values()) if field.key_type else child)
    elif isinstance(value, list):
        for item in value:
            check_all_known(item)


@functools.cache
def _children(cls: type[Message]) -> list[FieldInfo]:
    return [field for field in describe(cls).fields if field.type == "message"]


def check_only(message: Message, *spelt: str) -> None:
    """Refuse any other field that says something. An empty message says nothing."""
    for field in _others(type(message), spelt):
        if codec.has_field(message, field.index):
            value = getattr(message, field.attribute)
            if not isinstance(value, Message) or bytes(value):
                raise unspellable(message, field.name)


@functools.cache
def _others(cls: type[Message], names: tuple[str, ...]) -> list[FieldInfo]:
    return [field for field in describe(cls).fields if field.name not in names]


def remark(message: Message, names: Iterable[str]) -> str:
    """Return some fields in protobuf's text format, on one line, for a comment."""
    fields = [describe(message).by_name[name].attribute for name in names]
    part = type(message)(**{field: getattr(message, field) for field in fields})
    return " ".join(line.strip() for line in part.to_text().splitlines())


def enum_name(message: Message, field: str, value: int | None = None) -> str:
    """Return the name of an enum field's value, or of one item of it."""
    number = getattr(message, field) if value is None else value
    name: str | None = describe(message).by_name[field].of(number).name
    if not name:
        raise unspellable(message, field, f"with the value {number:d}")
    return name


def word(message: Message, field: str, value: str | None = None) -> str:
    """Return a string that is written without quotes."""
    value = getattr(message, field) if value is None else value
    if not WORD.fullmatch(value):
        raise unspellable(message, field, f"with the value {value!r}")
    return value


def identifier(name: str) -> str:
    """Return the name that XLA gives to an instruction or a computation when it loads one."""
    if not WORD.fullmatch(name):
        name = _NOT_IN_A_WORD.sub(b"_", name.encode()).decode() or "_"
    if name in _TYPE_NAMES:
        return f"{name}_"
    return f"a{name[1:]}" if name[:2] == "__" and not name.startswith("__xla_") else name


def quoted(text: str | bytes) -> str:
    if isinstance(text, str):
        if not _NEEDS_ESCAPES.search(text):
            return f'"{text}"'
        text = text.encode()
    return f'"{text.decode("latin-1").translate(_ESCAPES)}"'


def json_or_quoted(data: bytes) -> str:
    """The parser takes text in balanced braces as it is."""
    text = data.decode("latin-1")
    if text[:1] == "{" and text.isascii() and text.isprintable():
        depth = 0
        for token in _JSON_STRING_OR_BRACE.finditer(text):
            depth += (token[0] == "{") - (token[0] == "}")
            if depth == 0 and token.end() == len(text):
                return text
            if depth == 0 or token[0] == '"':
                break
    return quoted(data)


def joined(items: Iterable[object], separator: str = ",") -> str:
    return separator.join(map(str, items))


def braced(items: Iterable[object], separator: str = ",") -> str:
    return f"{{{joined(items, separator)}}}"


def indexed(items: list[str]) -> str:
    """Join the members of a tuple or a call, with XLA's comments that help to count them."""
    if len(items) <= _INDEX_EVERY:
        return ", ".join(items)
    return ", ".join(
        f"/*index={index}*/{item}" if index and not index % _INDEX_EVERY else item
        for index, item in enumerate(items)
    )


def boolean(value: object) -> str:
    return "true" if value else "false"


def narrow_float(value: float) -> str:
    """Five digits tell all floats of 16 bits apart."""
    return _signed(f"{value:.5g}")


def float32(value: float) -> str:
    """Six digits if they give the value back, and else nine, which always do."""
    short = f"{value:.6g}"
    return _signed(short) if _FLOAT32(float(short)) == _FLOAT32(value) else f"{value:.9g}"


def float64(value: float) -> str:
    return _signed(repr(float(value)).removesuffix(".0"))


def _signed(number: str) -> str:
    """XLA writes `-0`, but reads that as an integer, which has no sign."""
    return "-0.0" if number == "-0" else number
