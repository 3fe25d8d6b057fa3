"""What the writers of JSON and text share."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from tfmsgs._runtime import extensions
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.binary.values import to_float32
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.message import Message


class Writer:
    """Gathers the pieces of a text. `margin` is what starts a line at the present level."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.write = self.parts.append

    def text(self, root: Message, margin: str) -> str:
        # The user's lists and dicts may hold anything. A trip over the wire leaves clean values,
        # or raises the EncodeError that `bytes` would.
        self.message(codec.decode(type(root), codec.encode(root)), margin, 0)
        return "".join(self.parts)

    def message(self, message: Message, margin: str, depth: int) -> None:
        raise NotImplementedError


def with_extensions(
    message: Message, fields: list[tuple[FieldInfo, Any]]
) -> list[tuple[FieldInfo, Any]]:
    """Put the known extensions of a message among its fields, by number."""
    if not describe(message).extendable:
        return fields
    added = [codec.set_fields(holder)[0] for _, holder in extensions.split(message)[0]]
    return sorted(fields + added, key=lambda pair: pair[0].number)


def enum_formatter(names: Mapping[int, str]) -> Callable[[Any], str]:
    """Write a member by its name, and a number that has none as it is."""
    return lambda member: names.get(number := int(member)) or str(number)


def shortest_float32(value: float) -> float:
    """Return a number of few digits that rounds to this float32: 0.1, not 0.10000000149."""
    if math.isfinite(value):
        for digits in (".6g", ".7g", ".8g"):
            short = float(format(value, digits))
            if to_float32(short) == value:
                return short
    return float(format(value, ".9g"))
