"""The known extensions among a message's unknown fields, and the one form of their bytes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfmsgs._runtime import extension_registry
from tfmsgs._runtime.binary import extension_records
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.extension_registry import Declared
from tfmsgs._runtime.fields import MessageInfo


def holders(info: MessageInfo, unknown: bytes) -> tuple[list[tuple[Declared, Any]], bytes]:
    """Return the known extensions by number, each decoded into its holder, and the other bytes."""
    parts: dict[Declared, list[bytes]] = {}
    rest = []
    for number, encoded, record in extension_records.by_number(unknown, info.message_set):
        if extension := None if number is None else extension_registry.find(info, number):
            parts.setdefault(extension, []).append(encoded)
        else:
            rest.append(record)
    known = sorted(parts, key=lambda extension: extension.number)
    return [(e, e._holder.FromString(b"".join(parts[e]))) for e in known], b"".join(rest)


def canonical(
    info: MessageInfo, unknown: bytes, encode: Callable[[Any, bool, bool], bytes], one_nan: bool
) -> bytes:
    """Return unknown fields with each known extension written from its value, maps sorted."""
    try:
        known, rest = holders(info, unknown)
    except DecodeError:  # parsed before the extension was known: it stays unknown
        return unknown
    records = (
        extension_records.from_holder(each.number, encode(holder, True, one_nan), info.message_set)
        for each, holder in known
    )
    return b"".join([*records, rest])
