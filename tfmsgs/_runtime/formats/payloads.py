"""The message inside a `google.protobuf.Any`."""

from __future__ import annotations

import re
from typing import Any, Protocol, cast

from tfmsgs._runtime import registry
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.formats.reading import Fault, quoted
from tfmsgs._runtime.message import Message

ANY = "google.protobuf.Any"
TYPE_URL = re.compile(r"(?:[\w.~!$&()*+,;=/-]|%[0-9a-fA-F]{2})++", re.ASCII)
"""What may stand between the square brackets that name the payload of an Any."""


class AnyMessage(Protocol):
    """An Any. Importing the generated class, even for types, would make mypy check in a circle."""

    type_url: str
    value: bytes


def unpacked(message: Message | AnyMessage) -> Any:
    """Return the message in an Any, or raise a Fault."""
    holder = cast("AnyMessage", message)
    cls = registry.class_of_url(holder.type_url)
    if cls is None:
        raise Fault(f"the Any holds the unknown type {quoted(holder.type_url.rpartition('/')[2])}")
    try:
        return codec.decode(cls, holder.value)
    except DecodeError as error:
        raise Fault(f"the Any holds damaged bytes ({error})") from None


def pack(holder: AnyMessage, url: str, message: Message) -> None:
    holder.type_url = url
    holder.value = codec.encode(message)
