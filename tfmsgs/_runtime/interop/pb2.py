"""To and from the classes of Google's protobuf. It is never imported here: the caller has it."""

from __future__ import annotations

import contextlib
import functools
import sys
from typing import Protocol, TypeVar

from tfmsgs._runtime import registry
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import UnknownTypeError, import_name
from tfmsgs._runtime.fields import declaring_class, describe
from tfmsgs._runtime.message import Message

# The packages of TensorFlow that TensorBoard has copied into its own, the likeliest first.
_COPIED = ("tensorflow.", "tensorflow.core.", "tensorflow.tfprof.")
_COPY = "tensorboard."


class GoogleMessage(Protocol):
    """An instance of a class in a `_pb2` module."""

    def SerializePartialToString(self) -> bytes: ...
    def MergeFromString(self, serialized: bytes, /) -> int: ...


G = TypeVar("G", bound=GoogleMessage)


def to_bytes(ours: type[Message], theirs: GoogleMessage) -> bytes:
    """Return the bytes of one of Google's messages, which must be of our class's type."""
    if isinstance(theirs, type):
        raise TypeError(f"from_pb2 takes a message, not the class {theirs.__qualname__}")
    _check(ours, type(theirs))
    return theirs.SerializePartialToString()


def to_pb2(message: Message, cls: type[G] | None) -> G:
    if cls is None:
        cls = _imported_class(type(message))
    elif not isinstance(cls, type):
        raise TypeError(f"to_pb2 takes a class, not an instance of {type(cls).__qualname__}")
    _check(type(message), cls)
    theirs = cls()
    theirs.MergeFromString(codec.encode(message))
    return theirs


def _names(cls: type[Message]) -> list[str]:
    """Return the full names that Google's class of a type may have, the likeliest first."""
    name = describe(cls).full_name
    names = [name, *registry.former_names(declaring_class(cls))]
    if name.startswith(_COPY):
        return names + [package + name.removeprefix(_COPY) for package in _COPIED]
    copies = [_COPY + n.removeprefix(p) for n in names for p in _COPIED if n.startswith(p)]
    return names + copies


@functools.lru_cache(maxsize=256)
def _check(ours: type[Message], theirs: type) -> None:
    name = getattr(getattr(theirs, "DESCRIPTOR", None), "full_name", None)
    if name is None or not hasattr(theirs, "MergeFromString"):
        raise TypeError(
            f"expected one of Google's messages, from a _pb2 module, got {import_name(theirs)}"
        )
    if name != describe(ours).full_name and name not in _names(ours):
        raise TypeError(f"expected Google's {describe(ours).full_name}, got its {name}")


def _imported_class(ours: type[Message]) -> type:
    # Every _pb2 module imports this one, and enters its classes there.
    if database := sys.modules.get("google.protobuf.symbol_database"):
        for name in _names(ours):
            with contextlib.suppress(KeyError):
                cls: type = database.Default().GetSymbol(name)
                return cls
    raise UnknownTypeError(
        f"Google's class for {describe(ours).full_name} is not imported; "
        "import its _pb2 module first, or pass the class to to_pb2"
    )
