"""The text format to messages."""

from __future__ import annotations

import functools
from typing import Any, cast

from tfmsgs._runtime import registry
from tfmsgs._runtime.fields import FieldInfo, MessageInfo, describe
from tfmsgs._runtime.formats import payloads, reading, transcoding
from tfmsgs._runtime.formats.reading import Fault, M, Skipped, check_depth, quoted
from tfmsgs._runtime.formats.text.scalars import (
    WORD_READERS,
    expected,
    read_integer,
    unescape,
)
from tfmsgs._runtime.formats.text.tokens import Tokens
from tfmsgs._runtime.message import Message

_ZERO_KEYS = {"string": "", "bool": False}


def from_text(target: M | type[M], data: str | bytes, ignore_unknown: bool, source: str = "") -> M:
    """`source` names the file in errors and warnings."""
    if (message := transcoding.read(target, data, False)) is not None:
        return message
    root = reading.class_of(target)
    text = reading.decoded(data, root, source)

    def fill(message: Message, skipped: Skipped) -> None:
        reader = _Reader(text, skipped)
        try:
            reader.fields(message, "", 0)
        except Fault as fault:
            if fault.offset is None:
                fault.offset = reader.offset
            raise fault.decode_error(root, source, text) from None

    return reading.read_into(target, fill, ignore_unknown, source)


@functools.cache
def _fields_by_name(info: MessageInfo) -> dict[str, FieldInfo]:
    """A group goes by the name of its type too."""
    return {**{field.text_name: field for field in info.fields}, **info.by_name}


def _give_once(field: FieldInfo, seen: dict[object, FieldInfo], offset: int) -> None:
    if not (field.repeated or field.key_type):
        slot = field.oneof or field
        if slot in seen:
            fault = reading.given_twice(field, seen[slot])
            fault.offset = offset
            raise fault
        seen[slot] = field


class _Reader(Tokens):
    """A fault with no offset of its own lies at the present token."""

    def __init__(self, text: str, skipped: Skipped) -> None:
        super().__init__(text)
        self.skipped = skipped

    def fields(self, message: M, closer: str, depth: int) -> M:
        by_name = _fields_by_name(describe(message))
        seen: dict[object, FieldInfo] = {}
        while self.token != closer:
            field = by_name.get(self.token)
            if field is None:
                self.other_field(message, closer, depth, seen)
            else:
                _give_once(field, seen, self.match.start(1))
                self.advance()
                self.field(message, field, depth)
            self.end_field()
        self.advance()
        return message

    def field(self, message: Message, field: FieldInfo, depth: int) -> None:
        place = None
        entry: dict[str, Any] = {}
        try:
            self.colon(field.type == "message" or field.key_type is not None)
            if field.key_type:
                entries = getattr(message, field.attribute)
                for _ in self.items():
                    self.entry(field, entry, depth + 1)
                    key = entry.pop("key", _ZERO_KEYS.get(field.key_type, 0))
                    if (value := entry.pop("value")) is not None:
                        entries[key] = value
            elif field.repeated:
                items = getattr(message, field.attribute)
                for _ in self.items():
                    place = len(items)
                    if (item := self.item(field, depth)) is not None:
                        items.append(item)
            elif field.type == "message":
                child = self.block(reading.child_to_fill(message, field), depth + 1)
                setattr(message, field.attribute, child)
            elif (value := self.scalar(field, field.type)) is not None:
                setattr(message, field.attribute, value)
        except Fault as fault:
            fault.steps.append((field, entry.get("key", place)))
            raise

    def colon(self, optional: bool) -> None:
        if self.token == ":":
            self.advance()
        elif not optional:
            raise expected("':'", self.token)

    def item(self, field: FieldInfo, depth: int) -> Any:
        """Return one value of the field's type, or `None` for a skipped member of an enum."""
        if field.type == "message":
            return self.block(field.of(), depth + 1)
        return self.scalar(field, field.type)

    def block(self, message: M, depth: int) -> M:
        return self.fields(message, self.open_message(depth), depth)

    def scalar(self, field: FieldInfo, kind: str) -> Any:
        start = self.match
        try:
            if kind == "bytes":
                return b"".join(map(unescape, self.strings()))
            if kind == "string":
                return _string(self.strings(), field.utf8)
            word = self.word()
            if kind != "enum":
                return WORD_READERS[kind](word)
            if word.isidentifier():
                return self.skipped.member(field.of, word)
            if not word.lstrip("-")[:1].isdigit():
                raise expected(f"a member of {field.of.__qualname__}, with no quotes", word)
            return self.skipped.member(field.of, read_integer("int32", word))
        except Fault as fault:
            fault.offset = start.start(1)
            raise

    def entry(self, field: FieldInfo, entry: dict[str, Any], depth: int) -> None:
        """Read the key, if it is given, and the value of a map's entry."""
        assert field.key_type
        closer = self.open_message(depth)
        while (name := self.token) != closer:
            if name not in ("key", "value"):
                raise expected(f"'key', 'value' or {closer!r}", name)
            if name in entry:
                raise Fault(
                    f"the field {name!r} is given twice", "each entry needs braces of its own"
                )
            self.advance()
            self.colon(name == "value" and field.type == "message")
            is_key = name == "key"
            entry[name] = self.scalar(field, field.key_type) if is_key else self.item(field, depth)
            self.end_field()
        self.advance()
        if "value" not in entry:
            if field.type == "message":
                check_depth(depth + 1)
            entry["value"] = field.of() if field.type == "message" else field.default

    def other_field(
        self, message: Message, closer: str, depth: int, seen: dict[object, FieldInfo]
    ) -> None:
        """Read an extension or an Any's payload, or deal with a name that the message lacks."""
        start, name, info = self.offset, self.name(closer), describe(message)
        if (holder := reading.extension_holder(message, name)) is not None:
            [field] = describe(holder).fields
            _give_once(field, seen, start)
            self.field(holder, field, depth)
            return
        url, cls = name[1:-1], None
        try:
            if info.full_name != payloads.ANY or "/" not in name:
                self.skipped.field(type(message), name)
            elif not payloads.TYPE_URL.fullmatch(url):
                raise Fault(f"{quoted(url)} is not a type URL")
            elif seen:
                raise Fault("an Any holds only one message")
            elif (cls := registry.class_of_url(url)) is None:
                self.skipped.payload(url)
        except Fault as fault:
            fault.offset = start
            raise
        if cls is None:
            self.skip_value(depth)
            return
        seen.update({field: field for field in info.fields})
        self.colon(optional=True)
        payloads.pack(cast(payloads.AnyMessage, message), url, self.block(cls(), depth + 1))


def _string(literals: list[str], utf8: bool) -> str:
    if len(literals) == 1 and "\\" not in literals[0] and literals[0].isascii():
        return literals[0][1:-1]
    try:
        return b"".join(map(unescape, literals)).decode(
            errors="strict" if utf8 else "surrogateescape"
        )
    except UnicodeDecodeError:
        raise Fault("the string is not valid UTF-8") from None
