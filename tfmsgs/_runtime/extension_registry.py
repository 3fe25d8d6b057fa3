"""The known extensions of each message, which are imported on first use."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

from tfmsgs._runtime.lazy import public

Entry: TypeAlias = tuple[str, int, str, str]
"""The extended message's full name; the extension's number, full name and `module:Name`."""


class Extended(Protocol):
    """A `MessageInfo`."""

    full_name: str


class Declared(Protocol):
    """What the codec needs of an `Extension`."""

    full_name: str
    number: int

    @property
    def extends(self) -> type[Any]: ...
    @property
    def _holder(self) -> type[Any]: ...


# Several packages may hold one schema, each with its own classes, so a key has several places.
_places: dict[tuple[str, int | str], list[str]] = {}


@public("tfmsgs")
def register_extensions(entries: Iterable[Entry]) -> None:
    """Make extensions known to the messages that they extend. Generated code calls this.

    Each entry has the extended message's full name, then the extension's number, its full name,
    and its place as `"module:Qualified.Name"`.
    """
    for extended, number, full_name, place in entries:
        for key in (number, full_name):
            _places.setdefault((extended, key), []).append(place)


@functools.cache
def _register_ours() -> None:
    register_extensions(importlib.import_module("tfmsgs._index").EXTENSIONS)


def find(info: Extended, key: int | str) -> Declared | None:
    """Return a message's extension with a number or a full name."""
    _register_ours()
    for place in _places.get((info.full_name, key), ()):
        found: Declared = pkgutil.resolve_name(place)
        if found.extends._tfmsgs_info is info:
            return found
    return None


def nearest(extended: str, full_name: str, module: str) -> Declared | None:
    """Return an extension as the generated package of a module has it."""
    places = _places.get((extended, full_name), [])
    while module := module.rpartition(".")[0]:
        if near := [place for place in places if place.startswith(f"{module}.")]:
            return pkgutil.resolve_name(near[0])  # type: ignore[no-any-return]
    return pkgutil.resolve_name(places[0]) if places else None


def names(info: Extended) -> list[str]:
    """Return the full names of a message's extensions."""
    _register_ours()
    return [key for name, key in _places if name == info.full_name and isinstance(key, str)]
