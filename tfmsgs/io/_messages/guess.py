"""The type of a message, worked out from its content and the name of its file."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.registry import find
from tfmsgs.io._files import locations
from tfmsgs.io._messages import message_files, unknown
from tfmsgs.io._messages.message_files import FILLER, Format
from tfmsgs.io._messages.type_checks import Candidate, has_a_telling_field

# This many sub-messages, all without a stray field, leave no room for a rival.
_CONVINCING = 12
_FIRST_FIELD = re.compile(rb'%s(?:\{%s")?(\w+)' % (FILLER, FILLER))


class UnclearTypeError(DecodeError):
    """Content that no usual type explains, or that several do."""


class NearMissError(DecodeError):
    """Content that starts as a usual type does, or has its file name, and then goes wrong."""

    def __init__(self, error: DecodeError, type: type[Any]) -> None:
        super().__init__(f"{error} (if it is no {describe(type).full_name}, give --type)")
        self.type = type


class Guess(NamedTuple):
    type: type[Any]
    messages: list[Any]
    warnings: list[warnings.WarningMessage]
    """What reading them had to say, held back while the type was in doubt."""


def guess(
    samples: Sequence[bytes],
    format: Format,
    candidates: Sequence[Candidate],
    *,
    name: str,
    ignore_unknown: bool = False,
) -> Guess:
    """Return the one candidate that explains some encoded messages of the same type.

    Raises:
        UnclearTypeError: None does, or several do.
        NearMissError: None does, because of a mistake that can be pointed at.
    """
    file_name = locations.split(name)[1].lower()
    named = [c for c in candidates if c.file_name and re.fullmatch(c.file_name, file_name)]
    clean, tolerable, possible, errors = [], [], [], []
    others = [candidate for candidate in candidates if candidate not in named]
    for candidate in chain(
        named, others if format == "binary" else _by_first_field(samples, others)
    ):
        cls = find(candidate.full_name)
        try:
            found = _read(samples, cls, format, name, ignore_unknown)
        except DecodeError as error:
            if format != "binary" or candidate in named:
                errors.append(NearMissError(error, cls))
            continue
        parts = [part for message in found.messages for part in unknown.sampled_parts(message)]
        strange = [part for part in parts if codec.unknown_fields(part)]
        if any(map(unknown.clashes, strange)):
            continue
        if candidate.hallmark:
            marked = any(map(candidate.hallmark, found.messages))
        else:
            marked = format != "binary" and any(map(has_a_telling_field, found.messages))
        if candidate in named and (marked or not strange):
            return found
        if marked and not (strange or found.warnings):
            if len(parts) >= _CONVINCING:
                return found
            clean.append(found)
        elif marked and 3 * len(strange) <= len(parts):  # written with another release's schema
            tolerable.append(found)
        elif not strange and any(map(codec.set_fields, found.messages)):
            possible.append(found)
    fitting = clean or tolerable
    if len(fitting) == 1:
        return fitting[0]
    if errors and not fitting:
        raise max(errors, key=_position)
    raise UnclearTypeError(_advice(name, fitting or possible))


def _by_first_field(
    samples: Sequence[bytes], candidates: Sequence[Candidate]
) -> Iterator[Candidate]:
    """Spare a whole parse of text or JSON where the first field already rules a type out."""
    first = next(filter(None, map(_FIRST_FIELD.match, samples)), None)
    if first is None:
        yield candidates[0]  # any reader can say what is wrong
        return
    for candidate in candidates:
        fields = describe(find(candidate.full_name)).fields
        if any(first[1].decode() in (field.name, field.json_name) for field in fields):
            yield candidate


def _read(
    samples: Sequence[bytes], cls: type[Any], format: Format, name: str, ignore_unknown: bool
) -> Guess:
    with warnings.catch_warnings(record=True) as held:
        warnings.simplefilter("always")
        if format == "binary":
            try:
                messages = [codec.decode(cls, data) for data in samples]
            except DecodeError as error:
                raise DecodeError(f"{name}: {error}") from None
        else:
            messages = [
                message_files.decode(data, cls, format, name=name, ignore_unknown=ignore_unknown)
                for data in samples
            ]
    return Guess(cls, messages, held)


def _position(error: DecodeError) -> tuple[int, ...]:
    """The reader that came furthest was most likely of the right type."""
    place = re.search(r":(\d+):(\d+): ", str(error))
    return tuple(map(int, place.groups())) if place else ()


def _advice(name: str, readers: list[Guess]) -> str:
    names = [describe(found.type).full_name for found in readers]
    problem = (
        f"it reads as {' and as '.join(names[:4])}"
        if names
        else "it is no usual one, or is damaged"
    )
    return f"{name}: cannot be sure of the message type ({problem}); name it with --type"
