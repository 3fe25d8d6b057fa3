"""The types of `--import` and `--proto`."""

import importlib
import os
import sys

from tfmsgs import Message
from tfmsgs._runtime import registry
from tfmsgs._runtime.errors import UnknownTypeError


def of_package(package: str) -> list[type[Message]]:
    """A package is named as for `python -m`, or by the folder that was given to `generate`."""
    is_dotted = all(map(str.isidentifier, package.split(".")))
    folder, name = (os.getcwd(), package) if is_dotted else os.path.split(os.path.abspath(package))
    return imported(folder, name, f"--import {package}")


def imported(folder: str, name: str, option: str) -> list[type[Message]]:
    """Import a generated package, and return its message classes. `option` starts each error."""
    importlib.invalidate_caches()
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that no file there can pass for a module that we need
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise UnknownTypeError(f"{option}: no such package is here or installed") from None
    classes = [cls for cls in registry.registered_in(name) if issubclass(cls, Message)]
    if not classes:
        raise UnknownTypeError(f"{option}: defines no message; is it from `tfmsgs generate`?")
    return classes
