"""The type of a message, worked out from its content and the name of its file.

Each candidate gets one verdict. `load` names the best when it is given a wrong type, and the
command takes the best if it stands alone.
"""

from __future__ import annotations

import enum
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.formats.json import reader as json_reader
from tfmsgs._runtime.formats.reading import unknown_name
from tfmsgs._runtime.formats.text import reader as text_reader
from tfmsgs._runtime.message import Message
from tfmsgs._runtime.registry import find
from tfmsgs.io._files import locations
from tfmsgs.io._messages import file_names, unknown
from tfmsgs.io._messages.magic import FILLER, MessageFormat
from tfmsgs.io._messages.type_checks import CHECKS, COMMONPLACE, has_a_telling_field

# This many sub-messages, all without a stray field, leave no room for a rival.
_CONVINCING = 12
_LARGE = 2**24  # each rival would copy so much, and none passes by chance
_FEW_LINES = 100
_FIELD_NAME = re.compile(r'(?m)(?:^|[\s{,])"?(\w+)"?\s*[:{<]')
_FIRST_FIELD = re.compile(rb'%s(?:\{%s")?(\w+)' % (FILLER, FILLER))


class Rank(enum.IntEnum):
    """How well a type explains some content, from worst to best."""

    NO = enum.auto()
    NEAR_MISS = enum.auto()
    """The content starts as the type does, or has its file name, and then goes wrong."""
    POSSIBLE = enum.auto()
    """It reads without a stray field, as foreign bytes often do."""
    OTHER_RELEASE = enum.auto()
    """It passes the type's check, but has a few fields that the schema lacks."""
    CHECKED = enum.auto()
    """It passes the type's check, and has no stray field."""
    CERTAIN = enum.auto()
    """It has the type's file name too, or is too large to pass by chance."""
    GIVEN = enum.auto()
    """It reads without a stray field as a type from the user's own schema."""


class Verdict(NamedTuple):
    type: type[Message]
    rank: Rank
    messages: Sequence[Message] = ()
    parts: int = 0
    """How many messages a sample of the content has, at every depth."""
    warnings: Sequence[warnings.WarningMessage] = ()
    """What reading had to say, held back while the type is in doubt."""
    error: DecodeError | None = None

    @property
    def full_name(self) -> str:
        return describe(self.type).full_name


class Samples(NamedTuple):
    """Encoded messages of one type, from the file of that name."""

    name: str
    format: MessageFormat
    data: Sequence[bytes]
    ignore_unknown: bool = False


def verdicts(
    samples: Samples, usual: Sequence[str], given: Sequence[type[Message]] = ()
) -> list[Verdict]:
    """Judge the user's types, those that the file's name implies, and the usual ones; best first.

    Judging stops as soon as no later type could come first.
    """
    found = [_judge(samples, cls, is_given=True) for cls in _by_first_field(samples, given)]
    named = file_names.types_of(locations.split(samples.name)[1])
    if not any(verdict.rank == Rank.GIVEN for verdict in found):
        for verdict in _usual_verdicts(samples, named, usual):
            found.append(verdict)
            if verdict.rank == Rank.CERTAIN:
                break
    return sorted(found, key=_merit, reverse=True)


def _usual_verdicts(samples: Samples, named: list[str], usual: Sequence[str]) -> Iterator[Verdict]:
    for name in named:
        yield _judge(samples, find(name), is_named=True)
    for name in usual:
        for cls in () if name in named else _by_first_field(samples, [find(name)]):
            yield _judge(samples, cls)


def _merit(verdict: Verdict) -> tuple[int, ...]:
    """Of two that fail, the one that came further was more likely right."""
    error = verdict.error
    return verdict.rank, verdict.parts, *((error.line or 0, error.column or 0) if error else ())


def _by_first_field(samples: Samples, types: Sequence[type[Message]]) -> Sequence[type[Message]]:
    """Spare a whole parse of text or JSON where the first field already rules a type out."""
    if samples.format == "binary":
        return types
    first = next(filter(None, map(_FIRST_FIELD.match, samples.data)), None)
    if first is None:
        return types
    name = first[1].decode().lower()  # text spells a group as its type, with a capital
    return [
        cls
        for cls in types
        if any(name in (f.name.lower(), f.json_name.lower()) for f in describe(cls).fields)
    ]


def _judge(
    samples: Samples, cls: type[Message], *, is_named: bool = False, is_given: bool = False
) -> Verdict:
    is_binary = samples.format == "binary"
    try:
        with warnings.catch_warnings(record=True) as held:
            warnings.simplefilter("always")
            messages = [_read(samples, data, cls) for data in samples.data]
    except DecodeError as error:
        is_near = is_named or (not is_binary and (is_given or _came_far(samples, error)))
        rank = Rank.NEAR_MISS if is_near else Rank.NO
        return Verdict(cls, rank, error=error.with_traceback(None))
    parts = [part for message in messages for part in unknown.sampled_parts(message)]
    strange = [part for part in parts if unknown.stray_fields(part)]
    has_fields = any(map(unknown.has_known_fields, messages))
    if is_given:
        passes = has_fields and not strange
    elif check := CHECKS.get(describe(cls).full_name):
        passes = any(map(check, messages))
    elif is_named:
        passes = has_fields
    else:
        passes = not is_binary and any(map(has_a_telling_field, messages))

    if any(map(unknown.clashes, strange)):
        return Verdict(cls, Rank.NO)
    if is_named and (passes or not strange):
        rank = Rank.CERTAIN
    elif passes and not (strange or held):
        is_large = len(parts) >= _CONVINCING or max(map(len, samples.data)) > _LARGE
        rank = Rank.GIVEN if is_given else Rank.CERTAIN if is_large else Rank.CHECKED
    elif passes and 3 * len(strange) <= len(parts):
        rank = Rank.OTHER_RELEASE
    elif has_fields and not strange:
        return Verdict(cls, Rank.POSSIBLE, parts=len(parts))
    else:
        return Verdict(cls, Rank.NO)
    return Verdict(cls, rank, messages, len(parts), held)


def _came_far(samples: Samples, error: DecodeError) -> bool:
    """Whether text or JSON had a telling field before an unknown one. Anything has a `name`."""
    if unknown_name(error) is None or len(samples.data) > 1 or (error.line or 0) > _FEW_LINES:
        return True
    lines = samples.data[0].split(b"\n", _FEW_LINES)[: error.line]
    before = b"\n".join([*lines[:-1], lines[-1][: (error.column or 1) - 1]]).decode(errors="ignore")
    return not COMMONPLACE.issuperset(_FIELD_NAME.findall(before))


def _read(samples: Samples, data: bytes, cls: type[Message]) -> Message:
    if samples.format == "binary":
        with located(samples.name):
            return codec.decode(cls, data)
    read = text_reader.from_text if samples.format == "text" else json_reader.from_json
    return read(cls, data, samples.ignore_unknown, samples.name)
