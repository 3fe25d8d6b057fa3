"""The message inside a `google.protobuf.Any`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tfmsgs._runtime import registry
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.formats.reading import Fault, quoted

if TYPE_CHECKING:
    from tfmsgs._runtime.message import Message

ANY = "google.protobuf.Any"


def payload_class(url: str) -> type[Message] | None:
    """Return the message class that a type URL or a full name means, or `None`."""
    name = url.rpartition("/")[2]
    # Asked first, because `find` takes long to word its failure.
    if name not in registry._ours() and name not in registry._others:
        return None
    found = registry.find(name)
    return found if issubclass(found, codec.Storage) else None


def unpacked(holder: Any) -> Any:
    """Return the message in an Any, or raise a Fault."""
    cls = payload_class(holder.type_url) if "/" in holder.type_url else None
    if cls is None:
        raise Fault(f"the Any holds the unknown type {quoted(holder.type_url.rpartition('/')[2])}")
    try:
        return codec.decode(cls, holder.value)
    except DecodeError as error:
        raise Fault(f"the Any holds damaged bytes ({error})") from None


def pack(holder: Any, url: str, message: Any) -> None:
    holder.type_url = url
    holder.value = codec.encode(message)
