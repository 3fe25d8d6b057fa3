"""What a path holds, worked out from its name and its content."""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import re
import warnings
from typing import Any, Literal, cast

from tfmsgs import Message
from tfmsgs._operations import formats
from tfmsgs._operations.convert import json_lines
from tfmsgs._operations.inputs.content import STANDARD_STREAM, Content, Progress
from tfmsgs._operations.inputs.kinds import (
    CheckpointFiles,
    Input,
    LogFolder,
    MessageFile,
    RecordFiles,
)
from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError, UnknownTypeError
from tfmsgs.io._checkpoint import sstable
from tfmsgs.io._checkpoint.files import MEMBER, SAVED_MODEL_FILES, find_prefix, index_file
from tfmsgs.io._files import locations
from tfmsgs.io._messages import message_files, type_checks
from tfmsgs.io._messages.guess import NearMissError, UnclearTypeError, guess
from tfmsgs.io._messages.message_files import Format
from tfmsgs.io._records.framing import starts_with_a_record

HEAD_SIZE = 2**16
_LARGE = 2**26
_SAMPLE_RECORDS = 50
_SAMPLE_BYTES = 2**24
_NOT_MESSAGES = {
    **message_files.OTHER_FILES,
    rb"HloModule ": "XLA's own text, which is no protobuf; dump with --xla_dump_hlo_as_proto",
    rb"PAR1": "Parquet, which tfmsgs writes but does not read",
    rb"\x93NUMPY": "a numpy array, which is no protobuf",
    rb'.{4}\0{4}\{"': "safetensors, which tfmsgs writes but does not read",
}


class Opener:
    """Opens paths under the user's choices. It reads a pipe once, however often it is asked."""

    def __init__(self, format: str | None = None, ignore_unknown: bool = False) -> None:
        self._format = format
        self._ignore_unknown = ignore_unknown
        self._contents: dict[str, Content] = {}

    def open(self, location: str, cls: type[Any] | None = None) -> Input:
        """Return what a file, a folder, a checkpoint's prefix or a glob of record files holds."""
        if cls is not None and not issubclass(cls, Message):
            raise UnknownTypeError(f"{cls.__qualname__} is an enum; --type takes a message")
        if self._format == "checkpoint":
            return _checkpoint(location)
        files = [location] if location == STANDARD_STREAM else locations.matches(location)
        if not files:
            return _missing(location)
        if self._format == "logs":
            return LogFolder(location)
        if len(files) == 1 and files != [STANDARD_STREAM]:
            location = files[0]
            if locations.is_folder(location):
                return _folder(location)
            if not (cls or self._format) and is_part_of_checkpoint(location):
                return _checkpoint(location)
        contents = [self._content(file) for file in files]
        name = contents[0].name if len(files) == 1 else location
        format = self._format or format_of(contents[0])
        if format in ("records", "jsonl"):
            return self._records(name, contents, cast("Literal['records', 'jsonl']", format), cls)
        if len(files) > 1:
            raise DecodeError(f"{location}: matches {len(files)} files; only records may be many")
        return self._message(contents[0], cast("Format | None", format), cls)

    def _content(self, location: str) -> Content:
        if location not in self._contents:
            self._contents[location] = Content(location)
        return self._contents[location]

    def _message(self, content: Content, format: Format | None, cls: type[Any] | None) -> Input:
        name, lenient = content.name, self._ignore_unknown
        if content.size > _LARGE:  # worth a look before it is all read
            head = content.read(HEAD_SIZE)
            if cls is None:
                _refuse_other_files(name, head)
            if content.size > limits.MAX_SIZE and message_files.format_of_content(head) == "binary":
                raise DecodeError(f"{name}: {limits.TOO_LARGE}")
        data = content.read()
        if format is None:
            format = _message_format(name, data, cls)
            if format == "json" and json_lines.has_several_objects(data):
                return self._records(name, [content], "jsonl", cls)
        if cls:
            message = message_files.decode(data, cls, format, name=name, ignore_unknown=lenient)
            return MessageFile(name, message, format)
        try:
            if not data:
                raise UnclearTypeError(f"{name}: is empty; name its message type with --type")
            found = guess([data], format, type_checks.IN_A_FILE, name=name, ignore_unknown=lenient)
        except DecodeError:
            _refuse_other_files(name, data)
            raise
        for warning in found.warnings:
            warnings.warn(warning.message, stacklevel=1)
        return MessageFile(name, found.messages[0], format)

    def _records(
        self,
        name: str,
        contents: list[Content],
        format: Literal["records", "jsonl"],
        cls: type[Message] | None,
    ) -> RecordFiles:
        files = RecordFiles(name, contents, format, cls, self._ignore_unknown)
        if format == "jsonl":
            _refuse_other_files(contents[0].name, contents[0].read(HEAD_SIZE))
        if cls is None:
            files.type = _type_of_records(files)
        return files


def format_of(content: Content) -> str | None:
    """Return "records" or "jsonl" for a file of many messages, and else None."""
    head = content.read(HEAD_SIZE)
    if starts_with_a_record(head):
        return "records"
    named = formats.of_name(content.name)
    if named == "records" and message_files.format_of_content(head) != "binary":
        return None
    return named if named in ("records", "jsonl") else None


def is_part_of_checkpoint(location: str) -> bool:
    """Whether a file is an index or a data file. A `.meta` file stands for itself."""
    name = locations.split(location)[1]
    return MEMBER.fullmatch(name) is not None and not name.endswith(".meta")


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
    if data.endswith(sstable.MAGIC):
        find_prefix(name)  # which knows a V1 checkpoint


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


def _checkpoint(location: str) -> CheckpointFiles:
    from tfmsgs.io._checkpoint.checkpoint import Checkpoint

    checkpoint = Checkpoint(location)
    return CheckpointFiles(checkpoint.prefix, checkpoint)


def _missing(location: str) -> CheckpointFiles:
    with contextlib.suppress(FileNotFoundError):
        return _checkpoint(location)
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), location)


def _folder(location: str) -> Input:
    from tfmsgs.io._events.reader import is_event_file
    from tfmsgs.io._saved_model import SavedModelDir

    names = locations.list_folder(location)
    if found := [name for name in SAVED_MODEL_FILES if name in names]:
        model = SavedModelDir(location)
        return MessageFile(
            location, model.message, message_files.format_of_name(found[0]) or "binary", model
        )
    state = locations.join(location, "checkpoint")
    if (
        ("checkpoint" in names and not locations.is_folder(state))
        or any(map(is_part_of_checkpoint, names))
        or locations.exists(index_file(locations.join(location, "variables", "variables")))
    ):
        if any(map(is_event_file, names)):
            warnings.warn(f"{location}: also holds logs, which --from logs reads", stacklevel=1)
        return _checkpoint(location)
    files = locations.files_under(location)
    if any(map(is_event_file, files)):
        return LogFolder(location)
    # TF Serving keeps each version of a model in a folder of its own.
    models = [folder for folder, name in map(locations.split, files) if name in SAVED_MODEL_FILES]
    hint = (
        f"did you mean {max(models, key=lambda m: (len(m), m))}?" if models else "name a file in it"
    )
    raise DecodeError(f"{location}: is a folder with no SavedModel, checkpoint or logs; {hint}")
