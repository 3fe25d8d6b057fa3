"""Messages into and out of `google.protobuf.Any`."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar, overload

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.registry import class_of_url

if TYPE_CHECKING:
    from tfmsgs.google.protobuf import Any

M = TypeVar("M", bound=Message)


def pack(cls: type[Any], message: Message) -> Any:
    """Return a new Any that holds a message."""
    url = f"type.googleapis.com/{describe(message).full_name}"
    return cls(type_url=url, value=Message.SerializeToString(message, deterministic=True))


@overload
def unpack(packed: Any, type: None = None) -> Message: ...
@overload
def unpack(packed: Any, type: type[M]) -> M: ...
def unpack(packed: Any, type: type[Message] | None = None) -> Message:
    """Return the message inside. An unknown type, or another than `type`, is a `DecodeError`."""
    held = held_type(packed, type)
    if type is not None and held is not type:
        raise DecodeError(f"the Any holds {packed.type_url!r}, not a {describe(type).full_name}")
    if held is None:
        raise DecodeError(f"the Any holds {packed.type_url!r}, which is not a known message type")
    return held.FromString(packed.value)


def held_type(packed: Any, expected: type[Message] | None = None) -> type[Message] | None:
    """Return the class that the type URL names, now or formerly, or None if there is none."""
    name = packed.type_url.rpartition("/")[2]
    found = class_of_url(f"/{name}")
    # Another package may have registered the same type first.
    names = name, found and describe(found).full_name
    return expected if expected and describe(expected).full_name in names else found
