"""A message or enum as a programmer looks it up: import line, fields, and what they mean."""

from __future__ import annotations

import ast
import inspect
import itertools
import sys
from typing import Any

from tfmsgs import Message
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.lazy import LazyMethod


def reference(cls: type[Any]) -> dict[str, Any]:
    """Return the values of `tfmsgs describe --json`."""
    docs = _docstrings(cls)
    package, outermost = cls.__module__.rpartition(".")[0], cls.__qualname__.partition(".")[0]
    info: Any = describe(cls)
    facts: dict[str, Any] = {
        "name": info.full_name,
        "import": f"from {package} import {outermost}",
        "class": cls.__qualname__,
        "doc": docs.get(""),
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


def _docstrings(cls: type[Any]) -> dict[str, str]:
    """Return each member's docstring, which only the source keeps, and the class's under ""."""
    node: Any = ast.parse(inspect.getsource(sys.modules[cls.__module__]))
    for name in cls.__qualname__.split("."):
        node = next(n for n in node.body if isinstance(n, ast.ClassDef) and n.name == name)
    docs = {"": ast.get_docstring(node) or ""}
    for statement, after in itertools.pairwise(node.body):
        match statement, after:
            case (
                ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]),
                ast.Expr(value=ast.Constant(value=str(text))),
            ):
                docs[name] = text
    return {name: " ".join(text.split()) for name, text in docs.items() if text}
