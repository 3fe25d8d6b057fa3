"""JSON Lines: one message of ProtoJSON on each line."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any

from tfmsgs import Message
from tfmsgs._operations.inputs.content import Content
from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs._runtime.formats.json import reader as json_reader
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._messages import unknown
from tfmsgs.io._messages.message_files import FILLER

if TYPE_CHECKING:
    from tfmsgs._operations.convert.options import Options
    from tfmsgs._operations.inputs.kinds import Input
    from tfmsgs._operations.outputs import Target

_BLANK = re.compile(FILLER)
_TWO_OBJECTS = re.compile(
    rb"%s\{[^\r\n]*\}[ \t]*+(?:(?://|#)[^\r\n}]*+)?[\r\n]%s\{" % (FILLER, FILLER)
)


def has_several_objects(data: bytes) -> bool:
    """Whether JSON is really JSON Lines: in one value, a comma would stand between the two."""
    return _TWO_OBJECTS.match(data) is not None


def lines(content: Content, progress: Progress) -> Iterator[tuple[int, bytes]]:
    """Yield each line that is not blank or a comment, with its number."""
    progress.total += content.size
    with content.open() as file:
        pieces = (line for stretch in file for line in stretch.splitlines(keepends=True))  # CR too
        for number, line in enumerate(pieces, 1):
            progress.done += len(line)
            if not _BLANK.fullmatch(line):
                yield number, line.rstrip()


def read(
    content: Content, cls: type[Message], ignore_unknown: bool, progress: Progress
) -> Iterator[Any]:
    for number, line in lines(content, progress):
        try:
            yield json_reader.from_json(cls, line, ignore_unknown, content.name)
        except DecodeError as error:
            problem = str(error).removeprefix(f"{content.name}:1:")
            raise DecodeError(f"{content.name}:{number}:{problem}") from None


def write(source: Input, target: Target, options: Options, progress: Progress) -> None:
    with target.open() as file:
        _write(source.messages(progress), file, target.name)


def _write(messages: Iterable[Message], file: IO[bytes], name: str) -> None:
    first_loss, losses = "", 0
    for number, message in enumerate(messages):
        try:
            file.write(Message.to_json(message).encode() + b"\n")
        except EncodeError as error:
            raise EncodeError(f"{name}: record {number}: {error}") from None
        if place := next(unknown.unknown_field_places(message), None):
            first_loss, losses = first_loss or f"{place} in record {number}", losses + 1
    if losses:
        others = f" and of {losses - 1:,} more records" if losses > 1 else ""
        warnings.warn(
            f"{name}: left out the unknown fields of {first_loss}{others}; "
            "only the binary format keeps them",
            stacklevel=1,
        )
