"""The format of an input, worked out from its name and its content."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
from typing import Any

from tfmsgs import Message
from tfmsgs._operations import formats
from tfmsgs._operations.formats import FORMATS
from tfmsgs._operations.inputs import folders
from tfmsgs._operations.inputs.content import HEAD_SIZE, STANDARD_STREAM, Content
from tfmsgs._operations.inputs.kinds import Input
from tfmsgs._operations.inputs.request import Choices, Request
from tfmsgs._runtime.errors import UnknownTypeError
from tfmsgs.io._checkpoint import sstable
from tfmsgs.io._files import locations
from tfmsgs.io._messages import message_files
from tfmsgs.io._records.framing import starts_with_a_record


class Opener:
    """Opens paths under the user's choices. It reads a pipe once, however often it is asked."""

    def __init__(self, choices: Choices | None = None) -> None:
        self._choices = choices or Choices()
        self._content = functools.cache(Content)

    def open(self, location: str, cls: type[Any] | None = None) -> Input:
        """Return what a file, a folder, a checkpoint's prefix or a glob of record files holds."""
        if cls is not None and not issubclass(cls, Message):
            raise UnknownTypeError(f"{cls.__qualname__} is an enum; --type takes a message")
        chosen = self._choices.format
        request = Request(location, [location], self._content, cls, self._choices)
        if chosen == "checkpoint":
            return folders.read_checkpoint(request)
        files = [location] if location == STANDARD_STREAM else locations.matches(location)
        if not files:
            with contextlib.suppress(FileNotFoundError):
                return folders.read_checkpoint(request)
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), location)
        if chosen == "logs":
            return folders.read_logs(request)
        request = request._replace(locations=files)
        if len(files) == 1 and files != [STANDARD_STREAM]:
            request = request._replace(name=files[0])
            if locations.is_folder(files[0]):
                return folders.read_folder(request)
            if not (cls or chosen) and folders.is_part_of_checkpoint(files[0]):
                return folders.read_checkpoint(request)
        first = self._content(files[0])
        if len(files) == 1:
            request = request._replace(name=first.name)
        return FORMATS[chosen or format_of(first) or "binary"].read(request)


def format_of(content: Content) -> str | None:
    """Return the format of a file, or None for one message: its reader tells the three apart."""
    head = content.read(HEAD_SIZE)
    if starts_with_a_record(head):
        return "records"
    if declared := formats.of_start(head):
        return declared.name
    named = formats.of_name(content.name)
    if named == "records" and message_files.format_of_content(head) != "binary":
        return None
    if named in ("records", "jsonl"):
        return named
    return "checkpoint" if content.ends_with(sstable.MAGIC) else None  # V1, which is one table
