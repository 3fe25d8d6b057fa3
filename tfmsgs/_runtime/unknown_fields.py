"""What a message holds besides its own fields: extensions, and bytes that nobody knows."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any

from tfmsgs._runtime import extension_registry, extensions
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import FieldInfo, MessageInfo, describe
from tfmsgs._runtime.message import Message


def known_extensions(info: MessageInfo) -> list[extensions.Extension[Any]]:
    """Return every known extension of a message type, by number."""
    names = dict.fromkeys(extension_registry.names(info) if info.extendable else ())
    found = filter(None, (extensions.find(info, name) for name in names))
    return sorted(found, key=lambda extension: extension.number)


def known_and_unknown(message: Message) -> tuple[list[tuple[FieldInfo, Any]], bytes]:
    """Return the stored values of the fields and known extensions, and the bytes of the rest."""
    fields, rest = codec.set_fields(message), codec.unknown_fields(message)
    if rest:
        with contextlib.suppress(DecodeError):  # a damaged extension counts as unknown
            present, rest = extensions.split(message)
            fields += [field for _, holder in present for field in codec.set_fields(holder)]
    return fields, rest


def discard(root: Message) -> None:
    """Drop the unknown fields at every depth. Known extensions stay."""
    seen = {id(root): root}  # a message may be shared, or hold itself
    waiting = [root]
    while waiting:
        message = waiting.pop()
        if codec.is_all_known(message):
            continue
        if describe(message).extendable:
            waiting += extensions.keep_only_known(message)
        else:
            codec.set_unknown_fields(message, b"")
        for field, value in codec.set_fields(message):
            if field.type == "message":
                for child in _items(field, value):
                    if isinstance(child, Message) and id(child) not in seen:
                        seen[id(child)] = child
                        waiting.append(child)


def _items(field: FieldInfo, value: Any) -> Iterable[object]:
    items: Iterable[object] = value.values() if field.key_type else value
    return items if field.key_type or field.repeated else [value]
