"""The readers of messages: one in a file, or many as records."""

from __future__ import annotations

import contextlib
import itertools
import re
import warnings
from typing import Any, Literal, cast

from tfmsgs import Message
from tfmsgs._operations.convert import json_lines
from tfmsgs._operations.inputs.content import HEAD_SIZE
from tfmsgs._operations.inputs.kinds import Input, MessageFile, RecordFiles
from tfmsgs._operations.inputs.request import Request
from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._messages import message_files, type_checks
from tfmsgs.io._messages.guess import NearMissError, UnclearTypeError, guess
from tfmsgs.io._messages.message_files import Format

_LARGE = 2**26
_SAMPLE_RECORDS = 50
_SAMPLE_BYTES = 2**24
_NOT_MESSAGES = {
    **message_files.OTHER_FILES,
    rb"HloModule ": "XLA's own text, which is no protobuf; dump with --xla_dump_hlo_as_proto",
    rb"\x93NUMPY": "a numpy array, which is no protobuf",
    rb"PAR1": "Parquet, which tfmsgs writes but does not read",
    rb'.{4}\0{4}\{"': "safetensors, which tfmsgs writes but does not read",
}


def read(request: Request) -> Input:
    """Read a file of one message. JSON may turn out to be JSON Lines."""
    if (count := len(request.locations)) > 1:
        raise DecodeError(f"matches {count} files; only records may be many", source=request.name)
    [content] = request.contents()
    name, cls, lenient = content.name, request.type, request.choices.ignore_unknown
    if content.size > _LARGE:  # worth a look before it is all read
        head = content.read(HEAD_SIZE)
        if cls is None:
            _refuse_other_files(name, head)
        if content.size > limits.MAX_SIZE and message_files.format_of_content(head) == "binary":
            raise DecodeError(limits.TOO_LARGE, source=name)
    data = content.read()
    format = cast("Format | None", request.choices.format)
    if format is None:
        format = _message_format(name, data, cls)
        if format == "json" and json_lines.has_several_objects(data):
            return read_json_lines(request)
    if cls:
        message = message_files.decode(data, cls, format, name=name, ignore_unknown=lenient)
        return MessageFile(name, message, format=format)
    try:
        if not data:
            raise UnclearTypeError(f"{name}: is empty; name its message type with --type")
        found = guess([data], format, type_checks.IN_A_FILE, name=name, ignore_unknown=lenient)
    except DecodeError:
        _refuse_other_files(name, data)
        raise
    for warning in found.warnings:
        warnings.warn(warning.message, stacklevel=1)
    return MessageFile(name, found.messages[0], format=format)


def read_records(request: Request) -> RecordFiles:
    return _records(request, "records")


def read_json_lines(request: Request) -> RecordFiles:
    first = request.content(request.locations[0])
    _refuse_other_files(first.name, first.read(HEAD_SIZE))
    return _records(request, "jsonl")


def _records(request: Request, format: Literal["records", "jsonl"]) -> RecordFiles:
    _, ignore_unknown, on_damage = request.choices
    files = RecordFiles(request.name, request.contents(), ignore_unknown, on_damage, format=format)
    files.type = request.type or _type_of_records(files)
    return files


def _message_format(name: str, data: bytes, cls: type[Any] | None) -> Format:
    """The content outweighs the name, as text is often saved as `.pb`."""
    named, seen = message_files.format_of_name(name), message_files.format_of_content(data)
    if seen == "binary":
        is_printable = not re.search(rb"[\0-\x08\x0e-\x1f]", data[:HEAD_SIZE])
        return named if named and is_printable else "binary"
    if cls and named in (None, "binary"):  # a short message can look like text
        with contextlib.suppress(DecodeError):
            if not codec.unknown_fields(codec.decode(cls, data)):
                return "binary"
    return seen


def _refuse_other_files(name: str, data: bytes) -> None:
    for start, what in _NOT_MESSAGES.items():
        if re.match(start, data[:HEAD_SIZE], re.DOTALL):
            raise DecodeError(f"{name}: the file is {what}") from None


def _type_of_records(files: RecordFiles) -> type[Message] | None:
    if files.format == "records":
        format: Format = "binary"
        records = files.records(Progress())
    else:
        format = "json"
        records = (line for c in files.contents for _, line in json_lines.lines(c, Progress()))
    samples, size = [], 0
    with contextlib.suppress(DecodeError):  # whoever reads the records will report the damage
        for record in itertools.islice(records, _SAMPLE_RECORDS):
            samples.append(record)
            if (size := size + len(record)) > _SAMPLE_BYTES:
                break
    name, lenient = files.contents[0].name, files.ignore_unknown
    try:
        return guess(
            samples, format, type_checks.IN_RECORDS, name=name, ignore_unknown=lenient
        ).type
    except NearMissError as miss:
        return miss.type  # reading will fail again, and say in which record or line
    except UnclearTypeError:
        return None
