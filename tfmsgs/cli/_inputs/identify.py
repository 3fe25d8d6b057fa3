"""The format of an input, worked out from its name and its content."""

import contextlib
import functools
import itertools
import warnings
from typing import Any

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError, UnknownTypeError
from tfmsgs.cli._inputs import folders, formats
from tfmsgs.cli._inputs.kinds import Input, read_as
from tfmsgs.cli._inputs.request import Choices, Request
from tfmsgs.io._checkpoint import MAGIC, index_file, is_part_of_checkpoint, is_prefix
from tfmsgs.io._files import HEAD_SIZE, STANDARD_STREAM, Content, lfs, locations, sources
from tfmsgs.io._messages import format_of_content
from tfmsgs.io._records import as_glob, starts_with_a_record


class Opener:
    """Opens paths under the user's choices. It reads a pipe once, however often it is asked."""

    def __init__(self, choices: Choices | None = None) -> None:
        self.choices = choices or Choices()
        self._content = functools.cache(Content)

    def open(self, location: str, cls: type[Any] | None = None) -> Input:
        """Return what a file, a folder, a checkpoint's prefix or a glob holds."""
        if cls is not None and not issubclass(cls, Message):
            raise UnknownTypeError(f"{cls.__qualname__} is an enum; --type takes a message")
        request = Request(location, [location], self._content, cls, self.choices, location)
        if location == STANDARD_STREAM and self.choices.format not in ("checkpoint", "logs"):
            return read_files(request._replace(name=self._content(location).name))
        if self.choices.format == "checkpoint" or _means_a_checkpoint(location):
            return folders.read_checkpoint(request)
        try:
            places = (
                [location] if location == STANDARD_STREAM else sources.places(as_glob(location))
            )
        except FileNotFoundError:
            with contextlib.suppress(FileNotFoundError):  # which may know of a missing index
                return folders.read_checkpoint(request)
            raise
        if self.choices.format == "logs":
            return folders.read_logs(request)
        request = request._replace(locations=places)
        if len(places) > 1:
            is_in_folders = any(map(locations.is_folder, places))
            return folders.read_folders(request) if is_in_folders else read_files(request)
        request = request._replace(name=places[0])
        if locations.is_folder(request.name):
            return folders.read_folder(request)
        if not (cls or self.choices.format) and is_part_of_checkpoint(request.name):
            return folders.read_checkpoint(request)
        try:
            return read_files(request)
        except DecodeError:
            # TensorFlow accepts a state file that gives a field twice, which no message may.
            if locations.split(request.name)[1] == "checkpoint" and not cls:
                with contextlib.suppress(DecodeError):
                    return folders.read_checkpoint(request)
            raise


def _means_a_checkpoint(location: str) -> bool:
    """A prefix goes before a glob, and before an empty file or folder of the same name."""
    if not locations.exists(location):
        return is_prefix(location)
    index = index_file(location)
    if not locations.split(location)[1] or not locations.exists(index):
        return False
    if sources.files_in(location) if locations.is_folder(location) else locations.size(location):
        warnings.warn(
            f"{location}: is also a checkpoint's prefix; {index} names that", stacklevel=1
        )
        return False
    return True


def read_files(request: Request) -> Input:
    """Read files in the format of the first that is not empty, as Spark's first part may be."""
    format = request.choices.format
    if format is None:
        contents = map(request.content, request.locations)
        first = next((content for content in contents if content.size), None)
        format = format_of(first or request.content(request.locations[0]))
        if format is None and first:  # it may be a broken shard
            format = next(filter(None, map(format_of, itertools.islice(contents, 2))), None)
            if (
                format is None
                and len(request.locations) > 1
                and lfs.is_pointer(first.read(HEAD_SIZE))
            ):
                raise DecodeError(lfs.PROBLEM, source=first.name, advice=lfs.ADVICE)
        if format is None and first is None and len(request.locations) > 1:
            format = "records"
    return read_as(format or "binary", request)


def format_of(content: Content) -> str | None:
    """Return the format of a file, or None for one message: its reader tells the three apart."""
    head = content.read(HEAD_SIZE)
    if starts_with_a_record(head):
        return "records"
    if declared := formats.of_start(head):
        return declared.name
    named, seen = formats.of_name(content.name), format_of_content(head)
    if named == "jsonl" or (named == "records" and seen == "binary"):
        return named
    if seen == "json":
        from tfmsgs.io._records import json_lines

        return "jsonl" if json_lines.has_several_objects(content) else None
    return "checkpoint" if content.ends_with(MAGIC) else None  # V1, which is one table
