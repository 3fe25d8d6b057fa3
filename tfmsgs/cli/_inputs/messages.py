"""The reader of a file of one message."""

import contextlib
import warnings
from typing import cast

from tfmsgs import Message
from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs import autotuning
from tfmsgs.cli._inputs.kinds import Input, MessageFile
from tfmsgs.cli._inputs.message_types import UnclearTypeError, best_verdict
from tfmsgs.cli._inputs.request import Choices, Request
from tfmsgs.io._files import HEAD_SIZE, sources
from tfmsgs.io._messages import (
    MessageFormat,
    Samples,
    file_names,
    magic,
    message_files,
    type_checks,
    wrong_files,
)

_LARGE = 2**26


def read(request: Request) -> Input:
    """Read a file of one message, in any of the three formats."""
    if (count := len(request.locations)) > 1:
        if caches := autotuning.read_files(request):
            return caches
        problem = f"matches {count} files; only records and autotuning caches may be many"
        raise DecodeError(problem, source=request.name)
    [content] = request.contents()
    name, cls, choices = content.name, request.type, request.choices
    if content.size > _LARGE:  # worth a look before it is all read
        if cls is None:
            magic.refuse_other_files(name, content.read(HEAD_SIZE))
        if content.size > limits.MAX_SIZE:
            raise DecodeError(limits.TOO_LARGE, source=name)
    with sources.opened(content.file) as file:
        data = message_files.read_whole(file, name)
    format = cast("MessageFormat | None", choices.format) or _message_format(name, data, cls)
    if format == "json":
        from tfmsgs.io._records import json_lines

        json_lines.refuse_an_array(name, data)
    if cls is None:
        message = _guessed(name, data, format, choices)
    else:
        lenient = choices.ignore_unknown
        message = message_files.decode(data, cls, format, name=name, ignore_unknown=lenient)
    return MessageFile(name, message, format=format)


def _guessed(name: str, data: bytes, format: MessageFormat, choices: Choices) -> Message:
    if not data and not file_names.may_be_empty(name):
        raise UnclearTypeError("is empty", source=name, advice="name its message type with --type")
    samples = Samples(name, format, [data], choices.ignore_unknown)
    try:
        verdict = best_verdict(samples, type_checks.IN_A_FILE, choices.types)
    except UnclearTypeError:
        magic.refuse_other_files(name, data)
        raise
    if error := verdict.error:
        error = wrong_files.cause(data, verdict.type, format, name) or error
        error.add_note(f"if it is no {verdict.full_name}, give --type or --proto")
        raise error
    for warning in verdict.warnings:
        warnings.warn(warning.message, stacklevel=1)
    return verdict.messages[0]


def _message_format(name: str, data: bytes, cls: type[Message] | None) -> MessageFormat:
    """The content outweighs the name, as text is often saved as `.pb`."""
    named, seen = message_files.format_of_name(name), magic.format_of_content(data)
    if seen == "binary":
        is_printable = not magic.CONTROL_BYTE.search(data, 0, HEAD_SIZE)
        # Text with a stray control in it is hardly ever valid as binary.
        return (
            named if named and (is_printable or not wrong_files.is_wire_format(data)) else "binary"
        )
    if cls and named in (None, "binary"):  # a short message can look like text
        with contextlib.suppress(DecodeError):
            if not codec.unknown_fields(codec.decode(cls, data)):
                return "binary"
    return seen
