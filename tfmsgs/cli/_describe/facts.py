"""A message, enum or service as a programmer looks it up: import line, fields and meaning."""

import inspect
import re
from typing import Any, NotRequired, TypedDict

from tfmsgs import Enum, Message, ServiceInfo, ServiceStub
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
    required: bool
    options: dict[str, Any]
    doc: str | None


class MemberFacts(TypedDict):
    number: int
    name: str
    options: dict[str, Any]
    doc: str | None


class CallFacts(TypedDict):
    name: str
    attribute: str
    request: str
    response: str
    options: dict[str, Any]
    doc: str | None


Facts = TypedDict(
    "Facts",
    {
        "name": str,
        "import": str,
        "class": str,
        "doc": str | None,
        "options": dict[str, Any],
        "calls": NotRequired[list[CallFacts]],
        "members": NotRequired[list[MemberFacts]],
        "fields": NotRequired[list[FieldFacts]],
        "extensions": NotRequired[list[FieldFacts]],
        "methods": NotRequired[list[str]],
    },
)


def reference(cls: type[Message] | type[Enum] | type[ServiceStub]) -> Facts:
    """Return the values of `tfmsgs describe --json`."""
    if issubclass(cls, ServiceStub):
        return _service(cls)
    docs = docstrings.of_members(cls)
    facts: Facts = {
        "name": describe(cls).full_name,
        "import": _import_line(public_module(cls), cls),
        "class": cls.__qualname__,
        "doc": docstrings.of_class(cls),
        "options": describe(cls).options.to_dict(),
    }
    if issubclass(cls, Enum):
        pairs = zip(cls.__members__.items(), describe(cls).value_options.values(), strict=True)
        facts["members"] = [
            {"number": int(member), "name": name, "options": own.to_dict(), "doc": docs.get(name)}
            for (name, member), own in pairs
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


def _import_line(package: str, cls: type) -> str:
    outermost = cls.__qualname__.partition(".")[0]
    return f"from {_CACHED_PACKAGE.sub('YOUR_PACKAGE', package)} import {outermost}"


def _service(stub: Any) -> Facts:
    info: ServiceInfo = describe(stub)
    return {
        "name": info.full_name,
        "import": _import_line(stub.__module__.rpartition(".")[0], stub),
        "class": stub.__qualname__,
        "doc": _doc(stub),
        "options": info.options.to_dict(),
        "calls": [
            {
                "name": method.name,
                "attribute": method.attribute,
                "request": "stream " * method.client_streaming + describe(method.request).full_name,
                "response": "stream " * method.server_streaming
                + describe(method.response).full_name,
                "options": method.options.to_dict(),
                "doc": _doc(getattr(stub, method.attribute)),
            }
            for method in info.methods.values()
        ],
    }


def _doc(subject: object) -> str | None:
    return " ".join((subject.__doc__ or "").split()) or None


def _field(field: FieldInfo, doc: str | None) -> FieldFacts:
    return {
        "number": field.number,
        "name": field.name,
        "attribute": field.attribute,
        "type": _type(field),
        "oneof": field.oneof,
        "required": field.required,
        "options": field.options.to_dict(),
        "doc": doc,
    }


def _type(field: FieldInfo) -> str:
    """Write a field's type as a .proto file does."""
    item = describe(field.of).full_name if field.of else field.type
    if field.key_type:
        return f"map<{field.key_type}, {item}>"
    if field.required:
        return f"required {item}"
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
