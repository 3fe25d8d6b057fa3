"""JSON Lines: one message of ProtoJSON on each line."""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs._runtime.formats.json import reader as json_reader
from tfmsgs._runtime.formats.json.lines import from_lines, to_lines
from tfmsgs._runtime.formats.json.writer import json_bytes
from tfmsgs._runtime.formats.reading import CUT_SHORT
from tfmsgs.io._files import lfs
from tfmsgs.io._files.content import HEAD_SIZE, Content
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._messages import unknown
from tfmsgs.io._messages.magic import FILLER
from tfmsgs.io._records.blocks import Block, OnUnknown, Records
from tfmsgs.io._records.damage import OnDamage, RecordError, Report, warn

_CHUNK_SIZE = 2**18
_BLANK = re.compile(FILLER)
_ARRAY = re.compile(rb"%s\[%s[{\]]" % (FILLER, FILLER))
_OBJECT = re.compile(rb"%s\{.*\}[ \t]*+(?:(?://|#)[^}]*+)?" % FILLER)
_OPENING = re.compile(rb"%s\{" % FILLER)


class JsonLinesReader(NamedTuple):
    cls: type[Message]
    ignore_unknown: bool
    on_damage: OnDamage

    def blocks(self, content: Content, progress: Progress) -> Iterator[Block]:
        if lfs.is_pointer(content.read(HEAD_SIZE)):
            error = RecordError(content.name, None, None, lfs.PROBLEM)._with(advice=lfs.ADVICE)
            if self.on_damage == "raise":
                raise error
            return warn(error)
        number, first = 0, 1
        for lines in _line_batches(content, progress):
            if records := self._encode(tuple(lines), content, first):
                yield Block(content.name, number, None, records)
            number, first = number + len(records), first + len(lines)
            del lines, records  # or two large records would be held at once

    def _encode(self, lines: tuple[bytes, ...], content: Content, first: int) -> list[bytes]:
        records, start = [], 0
        while start < len(lines):
            converted, stop = from_lines(self.cls, lines, start)
            records += converted
            if stop < len(lines):  # a line that the C has left
                message = self._parse(lines[stop], content, first + stop)
                records += [] if message is None else [bytes(message)]
            start = stop + 1
        return records

    def _parse(self, line: bytes, content: Content, number: int) -> Message | None:
        if _BLANK.fullmatch(line):
            return None
        try:
            message: Message = json_reader.from_json(
                self.cls, line, self.ignore_unknown, content.name
            )
        except DecodeError as error:
            error._with(line=number)
            if error.advice == CUT_SHORT and line.strip().removeprefix(b"\xef\xbb\xbf") == b"{":
                problem = "the object goes on past its line, which JSON Lines does not allow"
                advice = "`jq -c .` puts each on one line"
                raise DecodeError(
                    problem, source=content.name, line=number, advice=advice
                ) from None
            if self.on_damage == "raise":
                raise
            warn(error)
            return None
        return message


def _line_batches(content: Content, progress: Progress) -> Iterator[list[bytes]]:
    """Yield whole lines, a few at a time. LF, CRLF and CR all end one."""
    begun, after_cr = io.BytesIO(), False  # which gives up a long line without a copy
    with content.open() as file:
        while chunk := file.read(_CHUNK_SIZE):
            progress.advance(len(chunk))
            lines = chunk.splitlines()
            if after_cr and chunk.startswith(b"\n"):
                del lines[0]
            after_cr = chunk.endswith(b"\r")
            rest = b"" if chunk.endswith((b"\n", b"\r")) else lines.pop()
            if lines:
                begun.write(lines[0])
                lines[0], begun = begun.getvalue(), io.BytesIO()
                yield lines
            begun.write(rest)
    yield [begun.getvalue()]


def filled_lines(content: Content) -> Iterator[bytes]:
    """Yield each line that is not blank or a comment."""
    lines = itertools.chain.from_iterable(_line_batches(content, Progress()))
    return itertools.filterfalse(_BLANK.fullmatch, lines)


def is_an_object(line: bytes) -> bool:
    return _OBJECT.fullmatch(line) is not None


def has_several_objects(content: Content) -> bool:
    """Whether JSON is really JSON Lines: in one value, a comma would stand between the two."""
    if not _OPENING.match(content.read(HEAD_SIZE)):
        return False
    lines = filled_lines(content)
    return is_an_object(next(lines, b"")) and _OPENING.match(next(lines, b"")) is not None


def refuse_an_array(name: str, head: bytes) -> None:
    if _ARRAY.match(head):
        raise DecodeError(
            "expected an object, or one on each line, but the file holds a JSON array",
            source=name,
            advice="`jq -c '.[]'` makes JSON Lines of it",
        )


class JsonLinesWriter:
    def __init__(
        self, file: IO[bytes], name: str, report: Report | None, on_unknown: OnUnknown
    ) -> None:
        self._file, self._name, self._report, self._on_unknown = file, name, report, on_unknown
        self._written = 0

    def write(self, block: Records, cls: type[Message]) -> None:
        records, start = tuple(block.records), 0
        while start < len(records):
            text, stop = to_lines(cls, records, start)
            self._file.write(text)
            self._written += stop - start
            if stop < len(records):
                self._write_one(block, stop, cls)
            start = stop + 1

    def _write_one(self, block: Records, index: int, cls: type[Message]) -> None:
        """Write a record that the C has left, unless it is skipped as damaged."""
        if (message := block.parse(index, cls, self._report)) is None:
            return
        if place := next(unknown.unknown_field_places(message), None):
            self._on_unknown(block, index, place)
        with located(self._name, f"record {self._written}"):
            self._file.write(json_bytes(message, None)[0])
        self._written += 1
