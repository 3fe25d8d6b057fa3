"""The types of `--import` and `--proto`."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence

from tfmsgs import Message
from tfmsgs._runtime import registry
from tfmsgs._runtime.errors import UnknownTypeError


def load(packages: Sequence[str], protos: Sequence[str]) -> tuple[type[Message], ...]:
    """Import packages and compile .proto files, and return the message classes that they bring."""
    found: list[type[Message]] = []
    for package in packages:
        found += _import(*_place(package), f"--import {package}")
    if protos:
        from tfmsgs._codegen.cache import compiled

        folder, name = compiled(protos)
        found += _import(os.fspath(folder), name, f"--proto {protos[0]}")
    return tuple(dict.fromkeys(found))


def _place(package: str) -> tuple[str, str]:
    """A package is named as for `python -m`, or by the folder that was given to `generate`."""
    is_dotted = all(map(str.isidentifier, package.split(".")))
    return (os.getcwd(), package) if is_dotted else os.path.split(os.path.abspath(package))


def _import(folder: str, name: str, option: str) -> list[type[Message]]:
    importlib.invalidate_caches()
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that no file there can pass for a module that we need
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise UnknownTypeError(f"{option}: no such package is here or installed") from None
    classes = [
        cls
        for cls in map(registry.find, list(registry._others))
        if issubclass(cls, Message) and f"{cls.__module__}.".startswith(f"{name}.")
    ]
    if not classes:
        raise UnknownTypeError(f"{option}: defines no message; is it from `tfmsgs generate`?")
    return classes
