"""How pydantic, and so FastAPI, validates, writes and documents our types: as ProtoJSON."""

from __future__ import annotations

import contextlib
import functools
import json
import re
import reprlib
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from pydantic_core import (
    CoreSchema,
    PydanticCustomError,
    PydanticSerializationUnexpectedValue,
    SchemaSerializer,
    ValidationError,
    core_schema,
)

from tfmsgs._runtime import registry, times
from tfmsgs._runtime.binary import values
from tfmsgs._runtime.enums import Enum
from tfmsgs._runtime.errors import DecodeError, EncodeError, warning_once
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.formats.json import reader as json_reader
from tfmsgs._runtime.interop import json_schema
from tfmsgs._runtime.interop.json_schema import Named, Schema
from tfmsgs._runtime.message import Message

if TYPE_CHECKING:
    from pydantic import GetJsonSchemaHandler

_BILLION = 10**9


def schema(cls: type[Any]) -> CoreSchema:
    """Return pydantic's account of a message, an enum, `NanoTimedelta` or `NanoDatetime`."""
    if issubclass(cls, Message):
        return _message_schema(cls, ignore_unknown=False)
    validate: Callable[[Any, object], object]
    if issubclass(cls, Enum):
        validate, serialize, documented = _validate_enum, _serialize_enum, cls
    else:
        validate, serialize, documented = _validate_time, _serialize_time, _time_message(cls)
    return core_schema.no_info_plain_validator_function(
        functools.partial(validate, cls),
        serialization=core_schema.plain_serializer_function_ser_schema(
            functools.partial(serialize, cls), when_used="json"
        ),
        metadata=_documented(documented, ignore_unknown=False),
    )


def ignoring_unknown(original: CoreSchema, annotation: object) -> CoreSchema:
    """Return a copy of a schema whose messages skip unknown names. It enters no other model."""
    found = []

    def copied(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return type(part)(map(copied, part)) if type(part) in (list, tuple) else part
        if not isinstance(part, dict) or "cls" in part:
            return part
        if isinstance(metadata := part.get("metadata"), dict) and "tfmsgs_message" in metadata:
            found.append(metadata["tfmsgs_message"])
            return _message_schema(found[-1], ignore_unknown=True)
        return {key: copied(value) for key, value in part.items()}

    lenient: CoreSchema = copied(original)
    if not found:
        raise TypeError(f"IgnoreUnknown() goes on a message, or a container of them: {annotation}")
    return lenient


# Messages


def _message_schema(cls: type[Message], ignore_unknown: bool) -> CoreSchema:
    return core_schema.no_info_plain_validator_function(
        functools.partial(_validate, cls, ignore_unknown),
        serialization=core_schema.plain_serializer_function_ser_schema(
            functools.partial(_serialize, cls)
        ),
        metadata={"tfmsgs_message": cls, **_documented(cls, ignore_unknown)},
    )


class _EveryWarning(set[str]):
    """Python remembers each warning's text for good, and here a client would choose those."""

    def __contains__(self, warning: object) -> bool:
        return True


def _validate(cls: type[Message], ignore_unknown: bool, value: object) -> Message:
    if isinstance(value, cls):
        return value
    if not hasattr(cls, "_tfmsgs_info"):
        raise ValueError(f"expected a {cls.__qualname__}: JSON does not tell a message's type")
    try:
        with warning_once(_EveryWarning()) if ignore_unknown else contextlib.nullcontext():
            message = json_reader.from_dict(cls, value, ignore_unknown)
        if describe(cls)._holds_required:
            bytes(message)  # which demands them, as OpenAPI does
        return message
    except EncodeError as error:
        raise _refusal(cls, str(error), value) from None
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


def _expect(value: object, kind: type, cls: type) -> None:
    if not isinstance(value, kind):  # which makes a union try its next member
        raise PydanticSerializationUnexpectedValue(
            f"expected {cls.__qualname__}, got {type(value).__qualname__}"
        )


def _serialize(cls: type[Message], value: Any) -> object:
    _expect(value, Message, cls)
    return Message.to_dict(value)


def _refusal(cls: type, problem: str, value: object) -> ValidationError:
    kind = PydanticCustomError("protojson", "{problem}", {"problem": problem})
    return ValidationError.from_exception_data(
        cls.__qualname__, [{"type": kind, "input": _reportable(value)}]
    )


# Enums


def _validate_enum(cls: type[Enum], value: object) -> Enum:
    if isinstance(value, str) and re.fullmatch("-?[0-9]{1,10}", value):
        value = int(value)  # in a URL, a number is text too
    try:
        return values._enum(cls, value)
    except TypeError:
        raise _refusal(cls, f"expected the name of a {cls.__qualname__}", value) from None
    except ValueError as error:
        raise _refusal(cls, str(error), value) from None


def _serialize_enum(cls: type[Enum], value: Any) -> object:
    _expect(value, cls, cls)
    return describe(cls).names.get(value, int(value))


# Times


def _time_message(cls: type) -> Any:
    return registry.find(
        f"google.protobuf.{'Duration' if issubclass(cls, timedelta) else 'Timestamp'}"
    )


def _validate_time(cls: type[times.NanoTimedelta | times.NanoDatetime], value: object) -> object:
    is_duration = issubclass(cls, timedelta)
    if is_duration and isinstance(value, timedelta):
        return cls.from_nanoseconds(times.duration_nanoseconds(value))
    if not is_duration and isinstance(value, datetime):
        if value.tzinfo is None or value.utcoffset() is None:
            raise _refusal(cls, "a datetime needs a time zone", value)
        return times.NanoDatetime.from_nanoseconds(times.timestamp_nanoseconds(value), value.tzinfo)
    parsed: Any = _validate(_time_message(cls), False, value)
    return cls.from_nanoseconds(parsed.seconds * _BILLION + parsed.nanos)


def _serialize_time(cls: type, value: Any) -> object:
    if issubclass(cls, timedelta):
        _expect(value, timedelta, cls)
        return _time_message(cls).from_timedelta(value).to_dict()
    _expect(value, datetime, cls)
    return _time_message(cls).from_datetime(value).to_dict()


# OpenAPI


def _documented(cls: Named, ignore_unknown: bool) -> dict[str, Any]:
    # `__get_pydantic_json_schema__` would have its reference replaced by a copy of the target.
    function = functools.partial(_json_schema, cls, ignore_unknown)
    return {"pydantic_js_annotation_functions": [function]}


def _json_schema(
    cls: Named, ignore_unknown: bool, _: CoreSchema, handler: GetJsonSchemaHandler
) -> Schema:
    """Enter every type that a message can hold among pydantic's definitions, and refer to it."""
    if not hasattr(cls, "_tfmsgs_info"):
        return {}
    style = json_schema.Style(
        plain=True, unknown_keys=ignore_unknown and handler.mode == "validation"
    )

    def ref(each: Named) -> str:
        """Pydantic names a definition by the last part, or by all where that is ambiguous."""
        is_open = style.unknown_keys and json_schema.lists_its_keys(each)
        return f"{describe(each).full_name}{'OrNewer' * is_open}:{id(each)}"

    def reference(each: Named) -> CoreSchema:
        return core_schema.definition_reference_schema(ref(each))

    def defined(each: Named) -> CoreSchema:
        def build(_: CoreSchema, handler: GetJsonSchemaHandler) -> Schema:
            return json_schema.definition(each, lambda other: handler(reference(other)), style)

        return core_schema.any_schema(ref=ref(each), metadata={"pydantic_js_functions": [build]})

    types = json_schema.reachable(cls)
    return handler(core_schema.definitions_schema(reference(types[0]), list(map(defined, types))))


SERIALIZER = SchemaSerializer(schema(Message))
