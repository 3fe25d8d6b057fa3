"""The readers of messages: one in a file, or many as records."""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections.abc import Iterator
from typing import cast

from tfmsgs import Message
from tfmsgs._operations.inputs import json_lines
from tfmsgs._operations.inputs.content import HEAD_SIZE, Content
from tfmsgs._operations.inputs.kinds import Input, MessageFile, RecordFiles
from tfmsgs._operations.inputs.message_types import UnclearTypeError, best_verdict
from tfmsgs._operations.inputs.request import Choices, Request
from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._messages import file_names, message_files, signatures, type_checks, wrong_files
from tfmsgs.io._messages.guess import Samples
from tfmsgs.io._messages.signatures import Format

_LARGE = 2**26
_SAMPLE_RECORDS = 50
_SAMPLE_BYTES = 2**22


def read(request: Request) -> Input:
    """Read a file of one message, in any of the three formats."""
    if (count := len(request.locations)) > 1:
        raise DecodeError(f"matches {count} files; only records may be many", source=request.name)
    [content] = request.contents()
    name, cls, choices = content.name, request.type, request.choices
    if content.size > _LARGE:  # worth a look before it is all read
        head = content.read(HEAD_SIZE)
        if cls is None:
            _refuse_other_files(name, head)
        if content.size > limits.MAX_SIZE and signatures.format_of_content(head) == "binary":
            raise DecodeError(limits.TOO_LARGE, source=name)
    data = content.read()
    format = cast("Format | None", choices.format) or _message_format(name, data, cls)
    if format == "json":
        json_lines.refuse_an_array(name, data)
    if cls is None:
        message = _guessed(name, data, format, choices)
    else:
        lenient = choices.ignore_unknown
        message = message_files.decode(data, cls, format, name=name, ignore_unknown=lenient)
    return MessageFile(name, message, format=format)


def _guessed(name: str, data: bytes, format: Format, choices: Choices) -> Message:
    if not data and not file_names.may_be_empty(name):
        raise UnclearTypeError("is empty", source=name, advice="name its message type with --type")
    samples = Samples(name, format, [data], choices.ignore_unknown)
    try:
        verdict = best_verdict(samples, type_checks.IN_A_FILE, choices.types)
    except UnclearTypeError:
        _refuse_other_files(name, data)
        raise
    if error := verdict.error:
        error = wrong_files.cause(data, verdict.type, format, name) or error
        error.add_note(f"if it is no {verdict.full_name}, give --type or --proto")
        raise error
    for warning in verdict.warnings:
        warnings.warn(warning.message, stacklevel=1)
    return verdict.messages[0]


def _message_format(name: str, data: bytes, cls: type[Message] | None) -> Format:
    """The content outweighs the name, as text is often saved as `.pb`."""
    named, seen = message_files.format_of_name(name), signatures.format_of_content(data)
    if seen == "binary":
        is_printable = not signatures.CONTROL_BYTE.search(data, 0, HEAD_SIZE)
        return named if named and is_printable else "binary"
    if cls and named in (None, "binary"):  # a short message can look like text
        with contextlib.suppress(DecodeError):
            if not codec.unknown_fields(codec.decode(cls, data)):
                return "binary"
    return seen


def _refuse_other_files(name: str, data: bytes) -> None:
    if other := signatures.other_file(data):
        raise DecodeError(other[0], source=name, advice=other[1]) from None


def read_records(request: Request) -> RecordFiles:
    choices = request.choices
    files = RecordFiles(request.name, request.contents(), on_damage=choices.on_damage)
    files.type = request.type or _type_of(files, files.records(Progress()), "binary", choices)
    return files


def read_json_lines(request: Request) -> RecordFiles:
    choices, contents = request.choices, request.contents()
    for content in contents[:1]:
        _refuse_other_files(content.name, head := content.read(HEAD_SIZE))
        json_lines.refuse_an_array(content.name, head)
    files = json_lines.JsonLines(request.name, contents, choices.on_damage, choices.ignore_unknown)
    files.type = request.type or _type_of(files, _lines(contents, choices), "json", choices)
    return files


def _lines(contents: list[Content], choices: Choices) -> Iterator[bytes]:
    lines = (line for content in contents for line in json_lines.filled_lines(content))
    return lines if choices.on_damage == "raise" else filter(json_lines.is_an_object, lines)


def _type_of(
    files: RecordFiles, records: Iterator[bytes], format: Format, choices: Choices
) -> type[Message] | None:
    """Return the type of the first records. After a near miss, reading will say which is wrong."""
    data, size = [], 0
    with contextlib.suppress(DecodeError), warnings.catch_warnings(action="ignore"):
        for record in itertools.islice(records, _SAMPLE_RECORDS):
            data.append(record)
            if (size := size + len(record)) > _SAMPLE_BYTES:
                break
    samples = Samples(files.contents[0].name, format, data, choices.ignore_unknown)
    # If damage is to be skipped, one bad record must not hide the type of the others.
    alone = [] if choices.on_damage == "raise" else [samples._replace(data=[d]) for d in data[:3]]
    for attempt in (samples, *alone):
        with contextlib.suppress(UnclearTypeError):
            return best_verdict(attempt, type_checks.IN_RECORDS, choices.types).type
    return None
