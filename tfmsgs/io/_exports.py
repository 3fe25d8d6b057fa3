"""What `io` and each of its packages offer. Nothing loads before it is used."""

from collections.abc import Callable
from typing import Any

from tfmsgs._runtime.lazy import lazy_exports


def exports(
    package: str, modules: str = "", /, **names: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a package's `__getattr__` and `__dir__`, given whole modules and names by module."""
    places = {name: f".{home}:{name}" for home, own in names.items() for name in own.split()}
    return lazy_exports(package, {module: f".{module}" for module in modules.split()} | places)
