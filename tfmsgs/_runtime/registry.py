"""Classes by their full proto name."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from typing import Any

from tfmsgs._runtime.errors import UnknownTypeError, did_you_mean
from tfmsgs._runtime.lazy import public

# Users' types: each a class, or "module:Qualified.Name" where it is not imported yet.
_others: dict[str, type[Any] | str] = {}


@functools.cache
def _ours() -> Mapping[str, str]:
    types: Mapping[str, str] = importlib.import_module("tfmsgs._index").TYPES
    return types


@functools.cache
def _import(place: str) -> Any:
    return pkgutil.resolve_name(place)


def is_ours(cls: type[Any]) -> bool:
    return cls.__module__.startswith("tfmsgs.")


@public("tfmsgs")
def register(types: Mapping[str, type[Any] | str]) -> None:
    """Make types known to `find`: each a class, or its place as `"module:Qualified.Name"`.

    Generated code calls this. It never displaces one of tfmsgs' own types.
    """
    _others.update(types)


def known_names() -> list[str]:
    return sorted({*_ours(), *_others})


@public("tfmsgs")
def find(full_name: str) -> Any:
    """Return the class of a message or enum, given its full proto name or a type URL.

    Raises:
        UnknownTypeError: No such type is known.
    """
    name = full_name.rpartition("/")[2].removeprefix(".")
    found = _ours().get(name) or _others.get(name)
    if found is None:
        raise UnknownTypeError(f"no message or enum is named {name[:200]!r}{_hint(name)}")
    return _import(found) if isinstance(found, str) else found


def _hint(name: str) -> str:
    names = known_names()
    ending = f".{name}".lower()
    in_a_package = [known for known in names if f".{known}".lower().endswith(ending)]
    if in_a_package:
        return f"; did you mean {min(in_a_package, key=_shallow_then_tensorflow)!r}?"
    return did_you_mean(name, names)


def _shallow_then_tensorflow(name: str) -> tuple[int, bool]:
    return name.count("."), not name.startswith("tensorflow.")
