"""Messages to ProtoJSON."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Callable
from json.encoder import encode_basestring_ascii as format_string
from typing import Any

from betterproto import Casing

from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import EncodeError
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.formats import payloads, transcoding, well_known
from tfmsgs._runtime.formats.json import scalars as json_scalars
from tfmsgs._runtime.formats.keys import KeyCasing, key_of
from tfmsgs._runtime.formats.reading import Fault, check_depth
from tfmsgs._runtime.formats.well_known import SPECIAL_FORMS
from tfmsgs._runtime.formats.writing import Writer, enum_formatter, with_extensions
from tfmsgs._runtime.limits import MAX_DEPTH, TOO_DEEP
from tfmsgs._runtime.message import Message


def to_json(message: Message, indent: int | str | None, defaults: bool, casing: KeyCasing) -> str:
    if not (indent is None or isinstance(indent, str)):
        indent = " " * indent
    return transcoding.to_json(message, indent, defaults, casing) or _write(
        message, indent, defaults, casing
    )


def to_dict(message: Message, casing: KeyCasing, defaults: bool) -> Any:
    if built := transcoding.to_dict(message, defaults, casing):
        return built[0]
    return json.loads(_write(message, None, defaults, casing))


def json_bytes(message: Message, indent: int | None = 2) -> tuple[bytes, bool]:
    """Return a file's content, which ends in a newline, and whether it may lack unknown fields."""
    spaces = None if indent is None else " " * indent
    return transcoding.json_file(message, spaces) or (
        _write(message, spaces, False, Casing.CAMEL).encode() + b"\n",
        True,
    )


def _write(message: Message, indent: str | None, defaults: bool, casing: KeyCasing) -> str:
    try:
        return _Writer(indent, defaults, casing).text(message, "" if indent is None else "\n")
    except Fault as fault:
        advice = "JSON cannot hold that, but the text and binary formats can"
        raise EncodeError(fault.problem, path=fault.path(type(message)), advice=advice) from None


class _Form:
    """How one field is written."""

    def __init__(self, field: FieldInfo, casing: KeyCasing) -> None:
        self.field = field
        self.label = f"{format_string(key_of(field, casing))}: "
        self.format = _formatter(field, field.type)
        self.format_key = _formatter(field, "string") if field.key_type == "string" else _format_key
        self.write: Callable[[_Writer, _Form, Any, str, int], None]
        if field.key_type:
            self.write = _Writer.entries
        else:
            self.write = _Writer.items if field.repeated else _Writer.one


@functools.lru_cache(maxsize=4096)
def _forms(cls: type[Message], casing: KeyCasing) -> tuple[dict[FieldInfo, _Form], bool]:
    """Return the forms of the fields, and whether JSON has a special form for the whole type."""
    info = describe(cls)
    forms = {field: _Form(field, casing) for field in info.fields}
    return forms, info.full_name in SPECIAL_FORMS


def _formatter(field: FieldInfo, kind: str) -> Any:
    """Return the function that gives the JSON of a scalar, or `None` for a message."""
    if kind == "string":
        return format_string if field.utf8 else lambda s: format_string(json_scalars.read_string(s))
    if kind != "enum":
        return json_scalars.FORMATTERS.get(kind)
    info = describe(field.of)
    if info.full_name == well_known.NULL_VALUE:
        return enum_formatter({0: "null"})
    return enum_formatter({number: f'"{name}"' for number, name in info.names.items()})


def _format_key(key: int) -> str:
    return f'"{key}"'.lower()  # which makes True into true


class _Writer(Writer):
    """The margin is a newline and the indentation, or nothing where there is no indent."""

    def __init__(self, indent: str | None, defaults: bool, casing: KeyCasing) -> None:
        super().__init__()
        self.indent = indent or ""
        self.comma = ", " if indent is None else ","
        self.defaults = defaults
        self.casing = casing

    def message(self, message: Message, margin: str, depth: int, first_member: str = "") -> None:
        if depth > MAX_DEPTH:
            raise Fault(TOO_DEEP)
        forms, is_special = _forms(message.__class__, self.casing)
        if is_special:
            self.special(message, forms, margin, depth)
            return
        write, inner = self.write, margin + self.indent
        lead, comma = "{" + inner, self.comma + inner
        if first_member:
            write(lead + first_member)
            lead = comma
        fields = _with_defaults(message) if self.defaults else codec.set_fields(message)
        fields = with_extensions(message, fields)
        for field, value in fields:
            form = forms.get(field) or _Form(field, self.casing)
            write(lead + form.label)
            form.write(self, form, value, inner, depth)
            lead = comma
        write(margin + "}" if fields or first_member else "{}")

    def one(self, form: _Form, value: Any, margin: str, depth: int) -> None:
        try:
            if form.format:
                self.write(form.format(value))
            else:
                self.message(value, margin, depth + 1)
        except Fault as fault:
            fault.steps.append((form.field, None))
            raise

    def items(self, form: _Form, items: list[Any], margin: str, depth: int) -> None:
        inner, index = margin + self.indent, None
        comma = self.comma + inner
        try:
            if not items:
                self.write("[]")
            elif form.format:
                self.write(f"[{inner}{comma.join(map(form.format, items))}{margin}]")
            else:
                for index, item in enumerate(items):
                    self.write(comma if index else "[" + inner)
                    self.message(item, inner, depth + 1)
                    items[index] = None  # of our own copy; freed now, it burdens no collection
                self.write(margin + "]")
        except Fault as fault:
            fault.steps.append((form.field, index))
            raise

    def entries(self, form: _Form, entries: dict[Any, Any], margin: str, depth: int) -> None:
        write, format_value, format_key = self.write, form.format, form.format_key
        inner = margin + self.indent
        lead, comma = "{" + inner, self.comma + inner
        try:
            for key, item in entries.items():
                if format_value:
                    check_depth(depth + 1)
                    write(f"{lead}{format_key(key)}: {format_value(item)}")
                else:
                    write(f"{lead}{format_key(key)}: ")
                    self.message(item, inner, depth + 2)
                lead = comma
        except Fault as fault:
            fault.steps.append((form.field, key))
            raise
        write(margin + "}" if entries else "{}")

    def special(self, message: Any, forms: dict[FieldInfo, _Form], margin: str, depth: int) -> None:
        name = describe(message).full_name
        if name == payloads.ANY:
            self.any(message, margin, depth)
        elif name in well_known.STRING_FORMS:
            self.write(format_string(well_known.STRING_FORMS[name][1](message)))
        elif name != well_known.VALUE:
            [form] = forms.values()
            form.write(self, form, getattr(message, form.field.attribute), margin, depth)
        elif message.kind_case in (None, "null_value"):
            self.write("null")
        elif not math.isfinite(message.number_value or 0):
            raise Fault(f"the Value is {message.kind}, which would be read back as a string")
        else:
            [(field, value)] = codec.set_fields(message)
            self.one(forms[field], value, margin, depth)

    def any(self, holder: payloads.AnyMessage, margin: str, depth: int) -> None:
        if not (holder.type_url or holder.value):
            self.write("{}")
            return
        message = payloads.unpacked(holder)
        type_member = f'"@type": {format_string(holder.type_url)}'
        if describe(message).full_name in SPECIAL_FORMS:
            inner = margin + self.indent
            self.write(f'{{{inner}{type_member}{self.comma}{inner}"value": ')
            self.message(message, inner, depth + 1)
            self.write(margin + "}")
        else:
            self.message(message, margin, depth + 1, type_member)


def _with_defaults(message: Message) -> list[tuple[FieldInfo, Any]]:
    """Add the unset fields that have no presence: any other would be read back as set.

    Retired fields stay out too, since TensorFlow refuses their names.
    """
    present = dict(codec.set_fields(message))
    return [
        (field, present[field] if field in present else getattr(message, field.attribute))
        for field in describe(message).fields
        if field in present or not (field.has_presence or field.retired)
    ]
