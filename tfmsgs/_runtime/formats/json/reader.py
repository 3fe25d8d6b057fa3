"""ProtoJSON to messages."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from tfmsgs._runtime import registry
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.enums import Enum
from tfmsgs._runtime.fields import FieldInfo, _camel_case, describe
from tfmsgs._runtime.formats import payloads, reading, transcoding, well_known
from tfmsgs._runtime.formats.json import scalars as json_scalars
from tfmsgs._runtime.formats.json import syntax as json_syntax
from tfmsgs._runtime.formats.json.scalars import READERS, expected, is_string
from tfmsgs._runtime.formats.json.syntax import under
from tfmsgs._runtime.formats.keys import fields_by_key
from tfmsgs._runtime.formats.reading import Fault, M, Skipped, check_depth, quoted
from tfmsgs._runtime.formats.well_known import SPECIAL_FORMS
from tfmsgs._runtime.limits import MAX_DEPTH, TOO_DEEP
from tfmsgs._runtime.message import Message

_NULLABLE = (well_known.VALUE, well_known.NULL_VALUE)


def from_json(target: M | type[M], data: str | bytes, ignore_unknown: bool, source: str = "") -> M:
    """`source` names the file in errors and warnings. Only a file may have comments."""
    if (message := transcoding.read(target, data, True)) is not None:
        return message
    root = reading.class_of(target)
    text = reading.decoded(data, root, source)
    if source and (bare := json_syntax.without_comments(text)) != text:
        text = bare
        if text[0] != "\ufeff" and (message := transcoding.read(target, text, True)) is not None:
            return message
    try:
        return _read(target, json_syntax.parse(text), ignore_unknown, source)
    except Fault as fault:
        if fault.offset is None:
            fault.offset = json_syntax.offset_of(fault, text)
        raise fault.decode_error(root, source, text) from None


def from_dict(target: M | type[M], value: object, ignore_unknown: bool) -> M:
    if (message := transcoding.read_dict(target, value, True)) is not None:
        return message
    try:
        return _read(target, value, ignore_unknown, "")
    except Fault as fault:
        raise fault.decode_error(reading.class_of(target)) from None


def _read(target: M | type[M], value: object, ignore_unknown: bool, source: str) -> M:
    def fill(message: Message, skipped: Skipped) -> None:
        _Reader(skipped).message(message, value, 0)

    return reading.read_into(target, fill, ignore_unknown, source)


class _Form:
    """How one field is read."""

    def __init__(self, field: FieldInfo) -> None:
        self.field = field
        self.slot = field.oneof or field  # what may be given only once
        self.read = (
            _Reader.entries if field.key_type else _Reader.items if field.repeated else _Reader.one
        )
        self.is_string = field.type == "string" and self.read is _Reader.one
        self.scalar = READERS.get(field.type)
        self.cls = field.of if field.type == "message" else None
        self.members: Mapping[str, Enum] = (
            describe(field.of).by_name if field.type == "enum" else {}
        )
        self.is_enum = field.type == "enum" and self.read is _Reader.one
        # For any other type, null means unset.
        self.holds_null = bool(field.of and describe(field.of).full_name in _NULLABLE)


@functools.cache
def _forms(cls: type[Message]) -> tuple[dict[str, _Form], bool]:
    """Return the form for each key, and whether JSON has a special form for the whole type."""
    info = describe(cls)
    forms = {key: _Form(field) for key, field in fields_by_key(info).items()}
    return forms, info.full_name in SPECIAL_FORMS


def _object(value: object) -> Mapping[Any, Any]:
    if isinstance(value, json_syntax.Ambiguous):
        raise json_syntax.repeated_key(value)
    if not isinstance(value, Mapping):
        raise expected("an object", value)
    return value


class _Reader:
    def __init__(self, skipped: Skipped) -> None:
        self.skipped = skipped

    def message(self, message: M, value: object, depth: int) -> M:
        if depth > MAX_DEPTH:
            raise Fault(TOO_DEEP)
        forms, is_special = _forms(message.__class__)
        if is_special:
            self.special(message, forms, value, depth)
            return message
        seen: dict[object, FieldInfo] = {}
        owner: Message | None
        for key, member in (value if type(value) is dict else _object(value)).items():
            owner, form = message, forms.get(key)
            if form is None:
                if (owner := reading.extension_holder(message, key)) is None:
                    self.unknown_key(message, key)
                    continue
                form = _Form(describe(owner).fields[0])
            field = form.field
            unset = member is None and not (form.holds_null and field.has_presence)
            slot = field if unset else form.slot
            if slot in seen:
                raise under(reading.given_twice(field, seen[slot]), key, in_key=True)
            seen[slot] = field
            try:
                if unset:
                    codec.clear_field(owner, field.index)
                elif form.is_string and type(member) is str and member.isascii():
                    setattr(owner, field.attribute, member)  # the commonest cases, with no call
                elif form.is_enum and type(member) is str and member in form.members:
                    setattr(owner, field.attribute, form.members[member])
                else:
                    form.read(self, owner, form, member, depth)
            except Fault as fault:
                raise under(fault, key) from None
        return message

    def unknown_key(self, message: Message, key: object) -> None:
        name = str(key)
        try:
            self.skipped.field(type(message), name, str if "_" in name else _camel_case)
        except Fault as fault:
            raise under(fault, name, in_key=True) from None

    def one(self, message: Message, form: _Form, value: object, depth: int) -> None:
        field = form.field
        try:
            if form.scalar:
                result = form.scalar(value)
            elif form.cls:
                result = self.message(reading.child_to_fill(message, field), value, depth + 1)
            elif (result := self.member(form, value)) is None:
                return
        except Fault as fault:
            fault.steps.append((field, None))
            raise
        setattr(message, field.attribute, result)

    def items(self, message: Message, form: _Form, values: object, depth: int) -> None:
        items, index = [], None
        try:
            if not isinstance(values, (list, tuple)):
                raise expected("an array", values)
            for index, value in enumerate(values):  # noqa: B007 (a fault names it)
                if form.scalar:
                    items.append(form.scalar(value))
                elif form.cls:
                    items.append(self.message(form.cls(), value, depth + 1))
                elif (member := self.member(form, value)) is not None:
                    items.append(member)
        except Fault as fault:
            fault.steps.append((form.field, index))
            raise fault if index is None else under(fault, index) from None
        setattr(message, form.field.attribute, items)

    def entries(self, message: Message, form: _Form, values: object, depth: int) -> None:
        assert form.field.key_type
        read_key = json_scalars.KEY_READERS[form.field.key_type]
        entries: dict[Any, Any] = {}
        name = key = None
        try:
            for name, value in (values if type(values) is dict else _object(values)).items():
                key = None
                if (key := read_key(name)) in entries:
                    raise Fault(f"the key {quoted(key)} is given twice")
                if form.cls:
                    entries[key] = self.message(form.cls(), value, depth + 2)
                    continue
                check_depth(depth + 1)
                item = form.scalar(value) if form.scalar else self.member(form, value)
                if item is not None:
                    entries[key] = item
        except Fault as fault:
            fault.steps.append((form.field, key))
            raise fault if name is None else under(fault, name, in_key=key is None) from None
        setattr(message, form.field.attribute, entries)

    def member(self, form: _Form, value: Any) -> Enum | None:
        """Return the member of an enum, or `None` if it is unknown and skipped."""
        if type(value) is str and value in form.members:
            return form.members[value]
        if value is None and form.holds_null:
            value = 0
        try:
            value = json_scalars.read_integer("int32", value)
        except Fault:
            if not is_string(value):
                raise
        return self.skipped.member(form.field.of, value)

    def special(self, message: Any, forms: dict[str, _Form], value: object, depth: int) -> None:
        info = describe(message)
        if info.full_name == payloads.ANY:
            self.any(message, _object(value), depth)
        elif info.full_name in well_known.STRING_FORMS:
            well_known.STRING_FORMS[info.full_name][0](message, json_scalars.read_string(value))
        elif info.full_name == well_known.VALUE:
            self.one(message, forms[_kind_of(value)], value, depth)
        elif (form := forms[info.fields[0].name]).scalar:
            message.value = form.scalar(value)
        else:
            form.read(self, message, form, value, depth)

    def any(self, holder: payloads.AnyMessage, members: Mapping[Any, Any], depth: int) -> None:
        if not members:
            return
        if "@type" not in members:
            raise Fault("an Any needs the key '@type'")
        rest = dict(members)
        url = rest.pop("@type")
        try:
            if not json_scalars.read_string(url).rpartition("/")[1]:
                raise expected("a type URL such as 'type.googleapis.com/xla.HloProto'", url)
            cls = registry.class_of_url(url)
            if cls is None:
                self.skipped.payload(url)
                return
        except Fault as fault:
            raise under(fault, "@type") from None
        if describe(cls).full_name not in SPECIAL_FORMS:
            payloads.pack(holder, url, self.message(cls(), rest, depth + 1))
            return
        if list(rest) != ["value"]:
            raise Fault(f"an Any that holds a {cls.__qualname__} has the keys '@type' and 'value'")
        try:
            payloads.pack(holder, url, self.message(cls(), rest["value"], depth + 1))
        except Fault as fault:
            raise under(fault, "value") from None


def _kind_of(value: object) -> str:
    """Return the member of `google.protobuf.Value` that holds this."""
    if value is None:
        return "null_value"
    if isinstance(value, bool):
        return "bool_value"
    if isinstance(value, Mapping):
        return "struct_value"
    if isinstance(value, list | tuple):
        return "list_value"
    return "string_value" if is_string(value) else "number_value"
