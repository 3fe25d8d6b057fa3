"""Fields that the schema does not know: where they are, and whether they betray another type."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, cast

from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import codec, error_paths, wire
from tfmsgs._runtime.errors import EncodeError, warn_caller
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.formats import payloads
from tfmsgs._runtime.formats.reading import Fault
from tfmsgs._runtime.message import Message
from tfmsgs.io._messages import advice

if TYPE_CHECKING:
    from tfmsgs.google.protobuf import Any

Steps = tuple[error_paths.Step, ...]

SAMPLE_SIZE = 100
_ITEMS_PER_FIELD = 5


def unknown_field_places(message: Message) -> Iterator[str]:
    """Yield the path of each message in a tree that has unknown fields, inside an Any too."""
    for steps, part in _walk(message, thorough=True):
        if stray_fields(part):
            yield error_paths.path(type(message), steps)


def stray_fields(message: Message) -> bytes:
    """Return the unknown fields, less the known extensions that are kept among them."""
    data: bytes = codec.unknown_fields(message)
    if data and describe(message).extendable:
        from tfmsgs._runtime.unknown_fields import known_and_unknown

        return known_and_unknown(message)[1]
    return data


def has_known_fields(message: Message) -> bool:
    return bool(codec.set_fields(message)) or stray_fields(message) != codec.unknown_fields(message)


def leave_out(name: str, place: str, is_accepted: bool) -> None:
    """Refuse to lose the unknown fields of a place, unless the user has accepted that."""
    if not is_accepted:
        problem = f"only the binary format can hold the unknown fields of {place}"
        raise EncodeError(problem, source=name, advice=advice.DROP_UNKNOWN)
    warn_left_out(name, place)


def warn_left_out(name: str, place: str) -> None:
    warn_caller(
        f"{name}: left out the unknown fields of {place}; only the binary format keeps them"
    )


def _walk(root: Message, thorough: bool) -> Iterator[tuple[Steps, Message]]:
    """Yield messages of a tree with their paths, level by level. No other value is decoded."""
    queue: deque[tuple[Steps, Message, int]] = deque([((), root, 0)])
    while queue:
        steps, message, depth = queue.popleft()
        yield steps, message
        if depth == limits.MAX_DEPTH:
            continue
        if thorough and describe(message).full_name == payloads.ANY:
            with contextlib.suppress(Fault):  # then its bytes are written whole, or not at all
                queue.append((steps, payloads.unpacked(cast("Any", message)), depth + 1))
        for field in describe(message).fields:
            value = codec.stored(message, field.index) if field.type == "message" else None
            if value is None:
                continue
            if field.key_type:
                children = value.items()
            else:
                children = enumerate(value if field.repeated else [value])
            for place, child in islice(children, None if thorough else _ITEMS_PER_FIELD):
                queue.append(((*steps, (field, place)), child, depth + 1))


def sampled_parts(message: Message) -> list[Message]:
    return [part for _, part in islice(_walk(message, thorough=False), SAMPLE_SIZE)]


def clashes(message: Message) -> bool:
    """Whether the number of a declared field came with another kind of value than it holds."""
    data, fields = codec.unknown_fields(message), describe(message).by_number
    position = open_groups = 0
    for _ in range(SAMPLE_SIZE):
        if position == len(data):
            break
        number, wire_type, _, position = wire.read_record(data, position, len(data))
        field = None if open_groups else fields.get(number)
        open_groups += (wire_type == wire.GROUP) - (wire_type == wire.END_GROUP)
        # A closed enum's new number, or a map entry with a new field, is unknown in its own kind.
        if field and wire_type != (wire.BYTES if field.key_type else wire.WIRE_TYPES[field.type]):
            return True
    return False
