"""A message or enum as a programmer looks it up: import line, fields, and what they mean."""

import inspect
import re
from typing import NotRequired, TypedDict

from tfmsgs import Enum, Message
from tfmsgs._runtime.errors import public_module
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.interop import docstrings
from tfmsgs._runtime.lazy import LazyMethod
from tfmsgs._runtime.unknown_fields import known_extensions

# The package of `--proto` lies in a cache. A program imports the one that `generate` writes.
_CACHED_PACKAGE = re.compile(r"^protos_[0-9a-f]{32}")


class FieldFacts(TypedDict):
    number: int
    name: str
    attribute: str
    type: str
    oneof: str | None
    doc: str | None


class MemberFacts(TypedDict):
    number: int
    name: str
    doc: str | None


Facts = TypedDict(
    "Facts",
    {
        "name": str,
        "import": str,
        "class": str,
        "doc": str | None,
        "members": NotRequired[list[MemberFacts]],
        "fields": NotRequired[list[FieldFacts]],
        "extensions": NotRequired[list[FieldFacts]],
        "methods": NotRequired[list[str]],
    },
)


def reference(cls: type[Message] | type[Enum]) -> Facts:
    """Return the values of `tfmsgs describe --json`."""
    docs = docstrings.of_members(cls)
    package, outermost = public_module(cls), cls.__qualname__.partition(".")[0]
    package = _CACHED_PACKAGE.sub("YOUR_PACKAGE", package)
    facts: Facts = {
        "name": describe(cls).full_name,
        "import": f"from {package} import {outermost}",
        "class": cls.__qualname__,
        "doc": docstrings.of_class(cls),
    }
    if issubclass(cls, Enum):
        facts["members"] = [
            {"number": int(member), "name": name, "doc": docs.get(name)}
            for name, member in cls.__members__.items()
        ]
        return facts
    info = describe(cls)
    facts["fields"] = [_field(field, docs.get(field.attribute)) for field in info.fields]
    if info.extendable:
        facts["extensions"] = [
            {**_field(each.field, None), "number": each.number, "attribute": each.field.name}
            for each in known_extensions(info)
        ]
    facts["methods"] = _methods(cls)
    return facts


def _field(field: FieldInfo, doc: str | None) -> FieldFacts:
    return {
        "number": field.number,
        "name": field.name,
        "attribute": field.attribute,
        "type": _type(field),
        "oneof": field.oneof,
        "doc": doc,
    }


def _type(field: FieldInfo) -> str:
    """Write a field's type as a .proto file does."""
    item = describe(field.of).full_name if field.of else field.type
    if field.key_type:
        return f"map<{field.key_type}, {item}>"
    is_optional = field.has_presence and not field.oneof and field.type != "message"
    return f"repeated {item}" if field.repeated else f"optional {item}" if is_optional else item


def _methods(cls: type[Message]) -> list[str]:
    """A method from an `ext` package is a stand-in until its first use."""
    members = {name: getattr(member, "__func__", member) for name, member in vars(cls).items()}
    return sorted(
        name
        for name, member in members.items()
        if isinstance(member, LazyMethod)
        or (inspect.isfunction(member) and not name.startswith("_"))
    )
