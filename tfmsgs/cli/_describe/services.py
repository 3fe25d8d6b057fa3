"""Services by the names that people type. No index has them, so their packages are searched."""

from __future__ import annotations

import importlib.util
import pkgutil
from collections.abc import Iterator, Sequence
from typing import Any

from tfmsgs import Message
from tfmsgs._runtime import registry
from tfmsgs._runtime.errors import UnknownTypeError, public_module
from tfmsgs._runtime.fields import describe


def find_stub(name: str, given: Sequence[type[Message]]) -> Any:
    """Return the stub of the service whose full name ends so, or `None`. A user's come first."""
    ours = {f"tfmsgs.{known.partition('.')[0]}" for known in registry.known_names()}
    class_name = f"{name.rpartition('.')[2]}Stub".lower()
    for roots in {_root(cls) for cls in given}, ours:
        stubs = {
            describe(stub).full_name: stub
            for root in sorted(roots)
            for stub in _stubs(root, class_name)
        }
        found = [name] if name in stubs else registry.ending_in(name, stubs)
        if len(found) > 1:
            raise UnknownTypeError(f"{name!r} may be {' or '.join(found)}; give the full name")
        if found:
            return stubs[found[0]]
    return None


def _root(cls: type[Message]) -> str:
    """Return the generated package that a class is in, below which lie its proto packages."""
    depth = describe(cls).full_name.count(".") - cls.__qualname__.count(".")
    return public_module(cls).rsplit(".", depth)[0]


def _stubs(package: str, class_name: str) -> Iterator[Any]:
    if importlib.util.find_spec(package) is None:  # a user's proto package, sought among ours
        return
    module = importlib.import_module(package)
    for name in getattr(module, "__all__", ()):
        if name.lower() == class_name and hasattr(getattr(module, name), "_tfmsgs_service"):
            yield getattr(module, name)
    for each in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if each.ispkg and each.name != "ext":
            yield from _stubs(f"{package}.{each.name}", class_name)
