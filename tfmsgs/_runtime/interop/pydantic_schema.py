"""How pydantic, and so FastAPI, validates, writes and documents a message: as ProtoJSON."""

from __future__ import annotations

import functools
import json
import reprlib
from typing import TYPE_CHECKING

from pydantic_core import (
    CoreSchema,
    PydanticCustomError,
    PydanticSerializationUnexpectedValue,
    SchemaSerializer,
    ValidationError,
    core_schema,
)

from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.formats.json import reader as json_reader
from tfmsgs._runtime.interop.json_schema import Named, Schema, definition, reachable
from tfmsgs._runtime.message import Message

if TYPE_CHECKING:
    from pydantic import GetJsonSchemaHandler


def schema(cls: type[Message]) -> CoreSchema:
    return core_schema.no_info_plain_validator_function(
        functools.partial(_validate, cls),
        serialization=core_schema.plain_serializer_function_ser_schema(
            functools.partial(_serialize, cls)
        ),
        # `__get_pydantic_json_schema__` would have its reference replaced by a copy of the target.
        metadata={"pydantic_js_annotation_functions": [functools.partial(_json_schema, cls)]},
    )


def _validate(cls: type[Message], value: object) -> Message:
    if isinstance(value, cls):
        return value
    if not hasattr(cls, "_tfmsgs_info"):
        raise ValueError(f"expected a {cls.__qualname__}: JSON does not tell a message's type")
    try:
        return json_reader.from_dict(cls, value, False)
    except DecodeError as error:
        keys: tuple[str | int, ...] = getattr(error, "_keys", ())
        problem = "; ".join(filter(None, [error.problem, error.advice]))
        kind = PydanticCustomError(
            "protojson", "{problem}", {"problem": problem, "path": error.path}
        )
        # Pydantic puts the place of the message before these keys.
        raise ValidationError.from_exception_data(
            cls.__qualname__,
            [{"type": kind, "loc": keys, "input": _reportable(_member(value, keys))}],
        ) from None


def _member(value: object, keys: tuple[str | int, ...]) -> object:
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list | tuple) and isinstance(key, int):
            value = value[key]
    return value


def _reportable(value: object) -> object:
    """FastAPI sends the bad input back as strict JSON, which has no NaN and no lone surrogate."""
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False, skipkeys=True, default=repr).encode()
    except (ValueError, RecursionError):
        return reprlib.repr(value)
    return value


def _serialize(cls: type[Message], value: object) -> object:
    if not isinstance(value, Message):  # which makes a union try its next member
        raise PydanticSerializationUnexpectedValue(
            f"expected {cls.__qualname__}, got {type(value).__qualname__}"
        )
    return Message.to_dict(value)


def _json_schema(cls: type[Message], _: CoreSchema, handler: GetJsonSchemaHandler) -> Schema:
    """Enter every type that a message can hold among pydantic's definitions, and refer to it."""
    if not hasattr(cls, "_tfmsgs_info"):
        return {}

    def reference(each: Named) -> CoreSchema:
        return core_schema.definition_reference_schema(_ref(each))

    def defined(each: Named) -> CoreSchema:
        def build(_: CoreSchema, handler: GetJsonSchemaHandler) -> Schema:
            return definition(each, lambda other: handler(reference(other)))

        return core_schema.any_schema(ref=_ref(each), metadata={"pydantic_js_functions": [build]})

    types = reachable(cls)
    return handler(core_schema.definitions_schema(reference(types[0]), list(map(defined, types))))


def _ref(cls: Named) -> str:
    """Pydantic names a definition by the last part of this, or by all where that is ambiguous."""
    return f"{describe(cls).full_name}:{id(cls)}"


SERIALIZER = SchemaSerializer(schema(Message))
