"""The JSON Schema of a message's ProtoJSON."""

from __future__ import annotations

import copy
import inspect
import re
import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from tfmsgs._runtime.binary.values import INTEGER_RANGES
from tfmsgs._runtime.enums import Enum
from tfmsgs._runtime.fields import FieldInfo, MessageInfo, declaring_class, describe
from tfmsgs._runtime.formats.keys import fields_by_key
from tfmsgs._runtime.interop import docstrings
from tfmsgs._runtime.lazy import public
from tfmsgs._runtime.message import Message
from tfmsgs._runtime.options import Options
from tfmsgs._runtime.unknown_fields import known_extensions

Schema: TypeAlias = dict[str, Any]
Named: TypeAlias = type[Message] | type[Enum]
Refer: TypeAlias = Callable[[Named], Schema]
"""Returns the `$ref` of a message or enum."""


class Style(NamedTuple):
    """Where a schema for OpenAPI differs from the exact one."""

    plain: bool = False
    """An enum is only its names and a required field has one spelling, as client tools expect."""
    unknown_keys: bool = False


_EXACT = Style()
_DECIMAL = r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?"
_LARGEST_FLOAT32 = 3.4028235e38


def _integer_pattern(kind: str) -> str:
    """Allow as many digits as the largest number has."""
    numbers = INTEGER_RANGES[kind]
    return f"{'-?' if numbers.start else ''}[0-9]{{1,{len(str(numbers.stop))}}}"


def _integer(kind: str) -> Schema:
    numbers = INTEGER_RANGES[kind]
    return {
        # The type that is written comes first: tools that make examples take it.
        "type": ["string", "integer"] if kind.endswith("64") else ["integer", "string"],
        "format": ("int" if numbers.start else "uint") + kind[-2:],
        "minimum": numbers.start,
        "maximum": numbers.stop - 1,
        "pattern": rf"^{_integer_pattern(kind)}(\.0+)?([eE]\+?[0-9])?$",
    }


_DOUBLE = {"type": ["number", "string"], "pattern": f"^({_DECIMAL}|NaN|-?Infinity)$"}
_SCALARS: dict[str, Schema] = {
    **{kind: _integer(kind) for kind in INTEGER_RANGES},
    "double": {**_DOUBLE, "format": "double"},
    "float": {
        **_DOUBLE,
        "format": "float",
        "minimum": -_LARGEST_FLOAT32,
        "maximum": _LARGEST_FLOAT32,
    },
    "bool": {"type": "boolean"},
    "string": {"type": "string"},
    "bytes": {"type": "string", "contentEncoding": "base64", "pattern": "^[A-Za-z0-9+/_-]*={0,2}$"},
}
_KEYS: dict[str, Schema] = {
    **{kind: {"pattern": f"^{_integer_pattern(kind)}$"} for kind in INTEGER_RANGES},
    "bool": {"enum": ["true", "false"]},
}
# The types that JSON does not show as an object of their fields, or by their members' names.
_WELL_KNOWN: dict[str, Schema] = {
    "google.protobuf.Any": {
        "type": "object",
        "properties": {"@type": {"type": "string", "pattern": "/"}},
        "additionalProperties": True,
        "if": {"minProperties": 1},
        "then": {"required": ["@type"]},
    },
    "google.protobuf.Duration": {
        "type": "string",
        "pattern": r"^-?[0-9]{1,12}(\.[0-9]{1,9})?s$",
        "examples": ["1.5s"],
    },
    "google.protobuf.Timestamp": {
        "type": "string",
        "format": "date-time",
        "pattern": r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$",
    },
    "google.protobuf.FieldMask": {"type": "string", "pattern": "^[^_]*$"},
    "google.protobuf.ListValue": {"type": "array", "items": {}},
    "google.protobuf.NullValue": {"enum": [None, "NULL_VALUE", 0]},
    "google.protobuf.Struct": {"type": "object", "additionalProperties": True},
    "google.protobuf.Value": {},
    **{
        f"google.protobuf.{name}Value": _SCALARS[name.lower()]
        for name in ("Bool", "Bytes", "Double", "Float", "String")
    },
    **{
        f"google.protobuf.{sign}Int{bits}Value": _SCALARS[f"{sign.lower()}int{bits}"]
        for sign in ("", "U")
        for bits in (32, 64)
    },
}
_WIRE_OPTIONS = ("packed", "features")  # which say nothing of JSON
_HOLD_NULL = ("google.protobuf.Value", "google.protobuf.NullValue")


@public("tfmsgs")
def json_schema(type: type[Message]) -> dict[str, Any]:
    """Return the JSON Schema (draft 2020-12) of a message's ProtoJSON, with descriptions.

    Like `from_json`, it takes both spellings of a name, null for an unset field and numbers in
    quotes, and refuses unknown keys and two members of one oneof. It also demands `required`
    fields. It does not check the range of a number in quotes, one field under both spellings, or
    what an Any holds.

    The types of the fields are in `$defs`, by their full names. The options of a field or type
    are in its `x-options`; they also give `deprecated`, `readOnly` and `writeOnly`.
    """
    if not (inspect.isclass(type) and issubclass(type, Message)):
        raise TypeError(f"json_schema takes a message class, not {reprlib.repr(type)}")
    root = describe(type)

    def refer(cls: Named) -> Schema:
        info = describe(cls)
        return {"$ref": "#" if info is root else f"#/$defs/{info.full_name}"}

    others = {describe(cls).full_name: definition(cls, refer) for cls in reachable(type)[1:]}
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **definition(type, refer)}
    return {**schema, "$defs": dict(sorted(others.items()))} if others else schema


def reachable(root: Named) -> list[Named]:
    """Return a type, and then every type that its schema refers to at any depth."""
    found: list[Named] = [declaring_class(root)]
    for cls in found:
        info = describe(cls)
        if isinstance(info, MessageInfo) and info.full_name not in _WELL_KNOWN:
            types = dict.fromkeys(field.of for field in _fields(info) if field.of)
            found += [each for each in types if each not in found]
    return found


def lists_its_keys(cls: Named) -> bool:
    return issubclass(cls, Message) and describe(cls).full_name not in _WELL_KNOWN


def definition(cls: Named, refer: Refer, style: Style = _EXACT) -> Schema:
    """Return the schema of one type."""
    name = describe(cls).full_name
    if name in _WELL_KNOWN:
        body = copy.deepcopy(_WELL_KNOWN[name])
    elif issubclass(cls, Enum):
        body = _enum(cls, style)
    else:
        body = _message(cls, refer, style)
    return {
        "title": name,
        **_described(docstrings.of_class(cls)),
        **body,
        **_notes(describe(cls).options),
    }


def _notes(options: Options) -> Schema:
    """Return a schema's options, with JSON Schema's own words for those that it knows."""
    values = options.to_dict()
    behaviors = values.get("google.api.field_behavior", ())
    notes = {
        "deprecated": values.pop("deprecated", False),
        "readOnly": "OUTPUT_ONLY" in behaviors,
        "writeOnly": "INPUT_ONLY" in behaviors,
        "x-options": {name: value for name, value in values.items() if name not in _WIRE_OPTIONS},
    }
    return {word: note for word, note in notes.items() if note}


def _described(text: str | None) -> Schema:
    return {"description": text} if text else {}


def _enum(cls: type[Enum], style: Style) -> Schema:
    info, docs = describe(cls), docstrings.of_members(cls)
    numbers = INTEGER_RANGES["int32"]
    any_number = {"minimum": numbers.start, "maximum": numbers.stop - 1}
    by_name = {"type": "string", "enum": list(info.by_name)}
    by_number = {"type": "integer", **({"enum": list(info.names)} if info.closed else any_number)}
    lines = (f"- `{info.names[m]}`: {docs[m.name]}" for m in cls if m.name in docs)
    if not style.plain:
        return {"anyOf": [{**by_name, **_described("\n".join(lines))}, by_number]}
    paragraphs = filter(None, [docstrings.of_class(cls), "\n".join(lines)])
    return {**by_name, **_described("\n\n".join(paragraphs))}


def _fields(info: MessageInfo) -> list[FieldInfo]:
    return [*info.fields, *(extension.field for extension in known_extensions(info))]


def _message(cls: type[Message], refer: Refer, style: Style) -> Schema:
    info, docs = describe(cls), docstrings.of_members(cls)
    keys = {field: [field.json_name] for field in _fields(info)}
    for key, field in fields_by_key(info).items():
        if key != field.json_name:
            keys[field].append(key)

    properties, other_spellings = {}, {}
    for field, (key, *others) in keys.items():
        doc = docs.get(field.attribute) if field in info.fields else None
        properties[key] = {**_described(doc), **_field(field, refer), **_notes(field.options)}
        if field.retired:
            properties[key]["deprecated"] = True
        if others:  # as patterns, so that documentation lists each field once
            other_spellings[f"^({'|'.join(map(re.escape, others))})$"] = _field(field, refer)
    required = [
        keys[field][: 1 if style.plain else None] for field in info.fields if field.required
    ]
    always = [key for key, *others in required if not others]
    rules = [{"anyOf": [{"required": [key]} for key in each]} for each in required if each[1:]]
    rules += [
        _at_most_one([(key, field) for field in members for key in keys[field]])
        for members in info.oneofs.values()
        if len(members) > 1
    ]
    return {
        "type": "object",
        "properties": properties,
        **({"patternProperties": other_spellings} if other_spellings else {}),
        "additionalProperties": style.unknown_keys,
        **({"required": always} if always else {}),
        **({"allOf": rules} if rules else {}),
    }


def _at_most_one(members: list[tuple[str, FieldInfo]]) -> Schema:
    def given(key: str, field: FieldInfo) -> Schema:
        if field.of and describe(field.of).full_name in _HOLD_NULL:
            return {"required": [key]}
        return {"required": [key], "properties": {key: {"not": {"type": "null"}}}}

    return {
        "if": {"anyOf": [given(*member) for member in members]},
        "then": {"oneOf": [given(*member) for member in members]},
    }


def _field(field: FieldInfo, refer: Refer) -> Schema:
    """Return the schema of a field's value. Null means that it is unset."""
    schema = refer(field.of) if field.of else dict(_SCALARS[field.type])
    if field.key_type:
        schema = {"type": "object", "additionalProperties": copy.deepcopy(schema)}
        if field.key_type in _KEYS:
            schema["propertyNames"] = copy.deepcopy(_KEYS[field.key_type])
    elif field.repeated:
        schema = {"type": "array", "items": copy.deepcopy(schema)}
    if field.required:
        return schema
    if "type" not in schema:
        return {"anyOf": [schema, {"type": "null"}]}
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return {**schema, "type": [*types, "null"]}
