"""The readers of many messages: as records, or as JSON Lines."""

from __future__ import annotations

import builtins
import contextlib
import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self, cast

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.kinds import RecordFiles
from tfmsgs.cli._inputs.message_types import UnclearTypeError, best_verdict
from tfmsgs.cli._inputs.request import Choices, Request
from tfmsgs.io import _examples
from tfmsgs.io._examples import Cut, some_features, some_rows
from tfmsgs.io._files import HEAD_SIZE, Content, Progress, lfs
from tfmsgs.io._messages import MessageFormat, Samples, magic, type_checks
from tfmsgs.io._records import NAME_A_PART, Records, audit, json_lines, settle, without_notes
from tfmsgs.tensorflow import Example, SequenceExample

_SAMPLE_RECORDS = 50
_SAMPLE_BYTES = 2**22
# A record with no feature in it says nothing of the type, and `--only` may leave many of them.
_BLANK = re.compile(rb'(?:[\n\x12]\0){0,2}|\s*\{(?:\s*"\w+":\s*\{\s*\},?){0,2}\s*\}\s*')
_MOST_BLANK = 2**20
EXAMPLE_TYPES = ("tensorflow.Example", "tensorflow.SequenceExample")


class TypeChangedError(DecodeError):
    """A record has disproved the guess of the type. The input has the right one now: read again."""


@dataclass
class DataSet(RecordFiles):
    """Files of rows that the user named, or the part of them that `cut` keeps."""

    ignore_unknown: bool = field(default=False, kw_only=True)
    is_guessed: bool = field(default=False, kw_only=True)
    problems: list[DecodeError] = field(default_factory=list, kw_only=True)
    """Those of its sets of shards."""
    cut: Cut = field(default=Cut(), kw_only=True)

    @classmethod
    def of(cls, request: Request, **more: Any) -> Self:
        found = audit(request.given or request.name, without_notes(request.locations))
        return cls(
            request.name,
            list(map(request.content, found.files)),
            request.choices.on_damage,
            type=request.type,
            listed=found.listed,
            ignore_unknown=request.choices.ignore_unknown,
            is_guessed=request.type is None,
            problems=found.problems,
            **more,
        )

    def stored(self, progress: Progress) -> Iterator[Records]:
        """Yield all that the files have."""
        return super().blocks(progress)

    def settle(self) -> None:
        """Raise for a shard that is missing, unless damage is skipped."""
        settle(self.problems, self.report, f"{NAME_A_PART}, or give --skip-damage")

    def blocks(self, progress: Progress) -> Iterator[Records]:
        self.settle()
        blocks = some_rows(self.stored(progress), self.cut)
        if not (self.cut.only or self.cut.drop):
            return blocks
        return some_features(blocks, self.cut, self.example_type, self.report, self.doubt)

    @property
    def example_type(self) -> builtins.type[Example | SequenceExample]:
        """The type, where it is one of `EXAMPLE_TYPES`."""
        return cast("builtins.type[Example | SequenceExample]", self.type)

    @property
    def may_be_sequences(self) -> bool:
        """The bytes of a SequenceExample with no lists are those of an Example."""
        return self.is_guessed and self.format != "jsonl" and self.type_name == EXAMPLE_TYPES[0]

    def doubt(self, block: Records, index: int) -> None:
        """Hear of a record with unknown fields.

        Raises:
            TypeChangedError: They are feature lists.
        """
        sequence = _examples.as_sequence(block.records[index]) if self.may_be_sequences else None
        if sequence is not None:
            self.type = type(sequence)
            problem = str(block.error(index, "is a SequenceExample, unlike those before it"))
            raise TypeChangedError(problem, advice="give --type SequenceExample")


@dataclass
class JsonLines(DataSet):
    format: str = field(default="jsonl", kw_only=True)

    def stored(self, progress: Progress) -> Iterator[Records]:
        progress.total += sum(content.size for content in self.contents)
        for content in self.contents:
            if self.type:
                reader = json_lines.JsonLinesReader(self.type, self.ignore_unknown, self.on_damage)
                yield from reader.blocks(content, progress)
            elif any(json_lines.filled_lines(content)):
                raise self.unclear_type()


def read_records(request: Request) -> DataSet:
    files = DataSet.of(request)
    records = (record for block in files.stored(Progress()) for record in block.records)
    files.type = request.type or _type_of(files, records, "binary", request.choices)
    return files


def read_json_lines(request: Request) -> DataSet:
    files, choices = JsonLines.of(request), request.choices
    fetched = (each for each in files.contents if not lfs.is_pointer(each.read(HEAD_SIZE)))
    first = next(fetched, files.contents[0])
    magic.refuse_other_files(first.name, head := first.read(HEAD_SIZE))
    json_lines.refuse_an_array(first.name, head)
    lines = _lines(itertools.chain([first], fetched), choices)
    files.type = request.type or _type_of(files, lines, "json", choices)
    return files


def _lines(contents: Iterator[Content], choices: Choices) -> Iterator[bytes]:
    lines = (line for content in contents for line in json_lines.filled_lines(content))
    return lines if choices.on_damage == "raise" else filter(json_lines.is_an_object, lines)


def _type_of(
    files: RecordFiles, records: Iterator[bytes], format: MessageFormat, choices: Choices
) -> type[Message] | None:
    """Return the type of the first records. After a near miss, reading will say which is wrong."""
    data: list[bytes] = []
    size = 0
    with contextlib.suppress(DecodeError), warnings.catch_warnings(action="ignore"):
        for record in itertools.islice(records, _MOST_BLANK):
            if not data or not _BLANK.fullmatch(record):
                data.append(record)
            if (size := size + len(record)) > _SAMPLE_BYTES or len(data) == _SAMPLE_RECORDS:
                break
    samples = Samples(files.contents[0].name, format, data, choices.ignore_unknown)
    # If damage is to be skipped, one bad record must not hide the type of the others.
    alone = [] if choices.on_damage == "raise" else [samples._replace(data=[d]) for d in data[:3]]
    for attempt in (samples, *alone):
        with contextlib.suppress(UnclearTypeError):
            return best_verdict(attempt, type_checks.IN_RECORDS, choices.types).type
    return _contexts_only(data) if format == "json" else None


def _contexts_only(lines: list[bytes]) -> type[Message] | None:
    """The guesser wants to see feature lists, since bytes need them. JSON names its fields."""
    with contextlib.suppress(DecodeError):
        if any(each.context.feature for each in list(map(SequenceExample.from_json, lines))):
            return SequenceExample
    return None
