"""A message or enum as a programmer looks it up: import line, fields, and what they mean."""

from __future__ import annotations

from typing import Any

from tfmsgs import Message
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.interop import docstrings
from tfmsgs._runtime.lazy import LazyMethod


def reference(cls: type[Any]) -> dict[str, Any]:
    """Return the values of `tfmsgs describe --json`."""
    docs = docstrings.of_members(cls)
    package, outermost = cls.__module__.rpartition(".")[0], cls.__qualname__.partition(".")[0]
    info: Any = describe(cls)
    facts: dict[str, Any] = {
        "name": info.full_name,
        "import": f"from {package} import {outermost}",
        "class": cls.__qualname__,
        "doc": docstrings.of_class(cls),
    }
    if not issubclass(cls, Message):
        return facts | {
            "members": [
                {"number": int(member), "name": name, "doc": docs.get(name)}
                for name, member in cls.__members__.items()
            ]
        }
    fields = [
        {
            "number": field.number,
            "name": field.name,
            "attribute": field.attribute,
            "type": _type(field),
            "oneof": field.oneof,
            "doc": docs.get(field.attribute),
        }
        for field in info.fields
    ]
    return facts | {"fields": fields, "methods": _methods(cls)}


def _type(field: FieldInfo) -> str:
    """Write a field's type as a .proto file does."""
    item = describe(field.of).full_name if field.of else field.type
    if field.key_type:
        return f"map<{field.key_type}, {item}>"
    is_optional = field.has_presence and not field.oneof and field.type != "message"
    return f"repeated {item}" if field.repeated else f"optional {item}" if is_optional else item


def _methods(cls: type[Any]) -> list[str]:
    """A method from `tfmsgs.ext` is a stand-in until its first use."""
    return sorted(
        name
        for name, member in vars(cls).items()
        if isinstance(member, LazyMethod)
        or getattr(member, "__module__", "").startswith("tfmsgs.ext")
    )
