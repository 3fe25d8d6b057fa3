"""Classes by their proto name: in full, in a type URL, or as short as people type it."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tfmsgs._runtime.errors import UnknownTypeError
from tfmsgs._runtime.lazy import public

# Users' types: each a class, or "module:Qualified.Name" where it is not imported yet.
# Several packages may hold one name, which then stands for the first of them.
_others: dict[str, tuple[type | str, ...]] = {}

watchers: list[Callable[[type], None]] = []
"""Each is called with every new subclass of `Message`."""


@functools.cache
def _ours() -> Mapping[str, str]:
    types: Mapping[str, str] = importlib.import_module("tfmsgs._index").TYPES
    return types


@functools.cache
def _import(place: str) -> type:
    import pkgutil  # importing a class does not need it

    cls: type = pkgutil.resolve_name(place)
    return cls


def is_ours(cls: type) -> bool:
    return cls.__module__.startswith("tfmsgs.")


@public("tfmsgs")
def register(types: Mapping[str, type[Any] | str]) -> None:
    """Make types known to `find`: each a class, or its place as `"module:Qualified.Name"`.

    Generated code calls this. A name keeps its class for the life of the process: tfmsgs' own, or
    else the first that was registered.
    """
    for name, place in types.items():
        if place not in _others.get(name, ()):
            _others[name] = (*_others.get(name, ()), place)


def registered_in(package: str) -> list[type[Any]]:
    """Return the types of a user's package, even those whose names another package took first."""
    places = (
        place
        for name, all_places in list(_others.items())
        for place in all_places
        if name not in _ours()
        and (place if isinstance(place, str) else f"{place.__module__}:").startswith(
            (f"{package}.", f"{package}:")
        )
    )
    return list(dict.fromkeys(_import(p) if isinstance(p, str) else p for p in places))


def known_names() -> list[str]:
    return sorted({*_ours(), *_others})


def lookup(full_name: str) -> type[Any] | None:
    """Return the message or enum that has this full name, or once had it."""
    found = _ours().get(full_name) or _others.get(full_name, [None])[0]
    return _import(found) if isinstance(found, str) else found


def class_of_url(url: str) -> type[Any] | None:
    """Return the message class that the type URL of an Any names."""
    _, slash, name = url.rpartition("/")
    found = lookup(name) if slash else None
    return None if found is None or issubclass(found, int) else found


def former_names(cls: type) -> list[str]:
    """Return every full name under which one of our classes is known, today's included."""
    place = f"{cls.__module__}:{cls.__qualname__}"
    return [name for name, found in _ours().items() if found == place]


def pickled(cls: type, full_name: str) -> type | str:
    """Refer to our classes by proto name, so that their modules may move; to others as usual."""
    return full_name if is_ours(cls) else cls


def unpickled(reference: type | str) -> Any:
    return find(reference) if isinstance(reference, str) else reference


@public("tfmsgs")
def find(full_name: str) -> Any:
    """Return the class of a message or enum, given its full proto name or a type URL.

    Raises:
        UnknownTypeError: No such type is known.
    """
    name = full_name.rpartition("/")[2].removeprefix(".")
    found = lookup(name)
    if found is None:
        hint = "".join(f"; did you mean {close!r}?" for close in similar_names(name)[:1])
        raise UnknownTypeError(f"no message or enum is named {name[:200]!r}{hint}")
    return found


def ending_in(ending: str, names: Iterable[str]) -> list[str]:
    found = [name for name in names if f".{name}".lower().endswith(f".{ending}".lower())]
    # TensorBoard has a copy of TensorFlow's basic messages, which nobody means by a short name.
    return [n for n in found if n.replace("tensorboard.", "tensorflow.", 1) not in {*found} - {n}]


def similar_names(wanted: str) -> list[str]:
    """Return the full names that a short or misspelt name may stand for, the likeliest first."""
    import difflib  # only errors need it, and it is slow to import

    wanted, names = wanted[:200], known_names()
    package, _, last = wanted.rpartition(".")
    last_parts = {name.rpartition(".")[2].lower() for name in names}

    def distance(name: str) -> tuple[bool, int, bool]:
        in_package = bool(package) and f".{package}." in f".{name}"
        return not in_package, name.count("."), not name.startswith("tensorflow.")

    return [
        name
        for part in difflib.get_close_matches(last.lower(), last_parts, n=3)
        for name in sorted(ending_in(part, names), key=distance)
    ]
