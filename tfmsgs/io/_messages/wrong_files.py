"""Why a file is not the message that it was read as: its kind, its format or its type."""

from __future__ import annotations

from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.formats.text import reader as text_reader
from tfmsgs._runtime.message import Message
from tfmsgs.io._messages import advice, unknown
from tfmsgs.io._messages.magic import MessageFormat, format_of_content, other_file

_TITLES = {"binary": "binary", "text": "in the text format", "json": "JSON"}
_FEWEST_TELLING_PARTS = 4


def cause(data: bytes, cls: type[Message], format: MessageFormat, name: str) -> DecodeError | None:
    """Say what a file that failed to read is instead, where that is plain."""
    if other := other_file(data):
        return DecodeError(other[0], source=name, advice=other[1])
    if 0 < int.from_bytes(data[:8], "little") <= len(data) - 16:  # the size of a first record
        return DecodeError("the file holds records", source=name, advice=advice.READ_RECORDS)
    actual = format_of_content(data)
    if actual != format and (actual != "binary" or _is_binary_of(data, cls)):
        problem = f"the file is {_TITLES[actual]}, not {_TITLES[format]}"
        return DecodeError(problem, source=name, advice=advice.GIVE_FORMAT[actual])
    if format == "binary" and (likely := _likely_type(data, cls, name)):
        problem = f"the file seems to hold {likely}, not {describe(cls).full_name}"
        return DecodeError(problem, source=name)
    return None


def is_text_by_luck(message: Message, data: bytes) -> bool:
    """Whether a short text has passed for a binary message made of unknown fields."""
    if not codec.unknown_fields(message) or format_of_content(data) != "text":
        return False
    try:
        return bool(text_reader.from_text(type(message), data, False))
    except DecodeError:
        return False


def is_of_another_type(message: Message, data: bytes, name: str) -> bool:
    """Whether the bytes that a message was read from plainly were never one.

    A newer schema also brings unknown fields. But it gives no old number a new kind of value, and
    its files are not explained far better by an unrelated type.
    """
    sample = unknown.sampled_parts(message)
    if unknown.clashes(message) or 4 * sum(map(unknown.clashes, sample)) >= len(sample):
        return True
    far_more = 2 * len(sample) + 3
    if far_more > unknown.SAMPLE_SIZE or not any(map(unknown.stray_fields, sample)):
        return False
    return _likely_type(data, type(message), name, far_more) is not None


def _likely_type(data: bytes, cls: type[Message], name: str, least_parts: int = 0) -> str | None:
    from tfmsgs.io._messages.guess import Rank, Samples, verdicts
    from tfmsgs.io._messages.type_checks import IN_A_FILE

    best = verdicts(Samples(name, "binary", [data]), IN_A_FILE)[0]
    if best.rank == Rank.POSSIBLE:
        least_parts = max(least_parts, _FEWEST_TELLING_PARTS)
    is_likely = best.rank >= Rank.POSSIBLE and best.parts >= least_parts
    return best.full_name if is_likely and best.full_name != describe(cls).full_name else None


def _is_binary_of(data: bytes, cls: type[Message]) -> bool:
    try:
        return bool(codec.set_fields(codec.decode(cls, data)))
    except DecodeError:
        return False


def is_wire_format(data: bytes) -> bool:
    """Whether some bytes are a binary message of any type at all."""
    from tfmsgs.google.protobuf import Empty

    try:
        codec.decode(Empty, data)
    except DecodeError:
        return False
    return True
