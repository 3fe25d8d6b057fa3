"""The descriptions of fields and enum members, which only a generated module's source keeps."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import sys
from collections.abc import Iterator, Mapping

from tfmsgs._runtime.fields import declaring_class


def of_class(cls: type) -> str | None:
    """Return the description of a message or enum, on one line."""
    return " ".join((declaring_class(cls).__doc__ or "").split()) or None


def of_members(cls: type) -> Mapping[str, str]:
    """Return the descriptions by attribute. There are none where the source is not installed."""
    declared: type = declaring_class(cls)
    return _of_module(declared.__module__).get(declared.__qualname__, {})


@functools.cache
def _of_module(name: str) -> dict[str, dict[str, str]]:
    try:
        source = inspect.getsource(sys.modules[name])
    except (KeyError, OSError, TypeError):
        return {}
    return dict(_classes(ast.parse(source).body, ""))


def _classes(body: list[ast.stmt], outer: str) -> Iterator[tuple[str, dict[str, str]]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield outer + node.name, dict(_members(node.body))
            yield from _classes(node.body, f"{outer}{node.name}.")


def _members(body: list[ast.stmt]) -> Iterator[tuple[str, str]]:
    for statement, after in itertools.pairwise([*body, None]):
        match statement, after:
            case (
                ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]),
                ast.Expr(value=ast.Constant(value=str(text))),
            ):
                yield name, " ".join(text.split())
            case ast.If(body=for_checkers), _:  # oneofs and former names
                yield from _members(for_checkers)
            case ast.FunctionDef(name=name) as function, _ if doc := ast.get_docstring(function):
                yield name, " ".join(doc.split())
