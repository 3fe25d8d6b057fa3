"""What `help`, `inspect.signature` and notebooks show of a message class."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping

from tfmsgs._runtime.fields import FieldInfo, declaring_class, describe
from tfmsgs._runtime.interop import docstrings
from tfmsgs._runtime.message import Message

_TIMES = {"DurationField": "timedelta | None", "TimestampField": "datetime | None"}
_SUB_MESSAGE = re.compile(r"^(?:\w+\.)?MessageField\[(.*)\]$")
_CONVERTING = re.compile(r"^(?:\w+\.)?ConvertingField\[(.*?\]), .*$")


class _Code(str):
    """Text that a signature shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


def signature(cls: type[Message]) -> inspect.Signature:
    """Return the fields as keyword parameters, in the order of the schema; then the oneofs."""
    annotations = _annotations(cls)
    fields = describe(cls)._by_keyword
    oneofs = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
        for name in describe(cls)._oneofs_by_keyword
    ]
    return inspect.Signature(
        [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=_default(fields[name]),
                annotation=annotation,
            )
            for name, annotation in annotations.items()
            if name in fields  # and is no extension that the class declares
        ]
        + oneofs
    )


def attribute_doc(cls: type[Message], name: str) -> str:
    """Return the type and the description of a field or oneof."""
    annotation = _annotations(cls).get(name)
    return "\n".join(map(str, filter(None, [annotation, docstrings.of_members(cls).get(name)])))


def _annotations(cls: type[Message]) -> Mapping[str, object]:
    written = inspect.get_annotations(declaring_class(cls))
    return {
        name: _as_read(text) if isinstance(text, str) else text for name, text in written.items()
    }


def _as_read(annotation: str) -> _Code:
    """Return the type that a field reads as, without the wrapper that is only for checkers."""
    wrapped = _SUB_MESSAGE.match(annotation) or _CONVERTING.match(annotation)
    return _Code(wrapped[1] if wrapped else _TIMES.get(annotation, annotation))


def _default(field: FieldInfo) -> object:
    if field.repeated or field.key_type:
        return [] if field.repeated else {}
    return None if field.optional or field.type == "message" else field.default
