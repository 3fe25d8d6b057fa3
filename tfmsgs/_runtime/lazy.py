"""Import on first use, so that one message costs only the modules that it needs."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")


def public(module: str) -> Callable[[T], T]:
    """Make a class or function report the module that exports it, which pickles then name."""

    def rename(value: T) -> T:
        value.__module__ = module
        return value

    return rename


@public("tfmsgs")
def lazy_exports(
    package: str, places: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return the `__getattr__` and `__dir__` of a package that imports its names on first use.

    Generated packages call this. `places` gives each name as `"module:Qualified.Name"`, or as
    `"module"` for a module itself; a module may be relative to `package`.
    """
    namespace = vars(sys.modules[package])

    def __getattr__(name: str) -> Any:
        if name not in places:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module, _, qualified = places[name].partition(":")
        value: Any = import_module(module, package)
        for part in qualified.split(".") if qualified else ():
            value = getattr(value, part)
        namespace[name] = value
        return value

    def __dir__() -> list[str]:
        """Leave out what the package imported for its own use."""
        own = (n for n in namespace if n.startswith("__") or f"{package}.{n}" in sys.modules)
        return sorted({*own, *places})

    return __getattr__, __dir__


class LazyMethod:
    """A hand-written function as a method. It is imported on first use. For generated code.

    Args:
        function: `module.function`, as an import in `package` would spell it.
        on_class: The function takes the class.
        package: Without it, the module is one of `tfmsgs.ext`.
    """

    __module__ = "tfmsgs"

    def __init__(
        self, function: str, *, on_class: bool = False, package: str | None = None
    ) -> None:
        self._function = function if package else f"tfmsgs.ext.{function}"
        self._package = package
        self._on_class = on_class

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner = owner
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        module, _, name = self._function.rpartition(".")
        function = getattr(import_module(module, self._package), name)
        method = classmethod(function) if self._on_class else function
        setattr(self._owner, self._name, method)
        return method.__get__(instance, owner)
