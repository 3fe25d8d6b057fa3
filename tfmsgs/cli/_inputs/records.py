"""The readers of many messages: as records, or as JSON Lines."""

import contextlib
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.kinds import RecordFiles
from tfmsgs.cli._inputs.message_types import UnclearTypeError, best_verdict
from tfmsgs.cli._inputs.request import Choices, Request
from tfmsgs.io._files import HEAD_SIZE, Content, Progress
from tfmsgs.io._messages import MessageFormat, Samples, magic, type_checks
from tfmsgs.io._records import Block, json_lines

_SAMPLE_RECORDS = 50
_SAMPLE_BYTES = 2**22


@dataclass
class JsonLines(RecordFiles):
    ignore_unknown: bool = False
    format: str = field(default="jsonl", kw_only=True)

    def blocks(self, progress: Progress) -> Iterator[Block]:
        progress.total += sum(content.size for content in self.contents)
        for content in self.contents:
            if self.type:
                reader = json_lines.JsonLinesReader(self.type, self.ignore_unknown, self.on_damage)
                yield from reader.blocks(content, progress)
            elif any(json_lines.filled_lines(content)):
                raise self.unclear_type()


def read_records(request: Request) -> RecordFiles:
    choices = request.choices
    files = RecordFiles(request.name, request.contents(), on_damage=choices.on_damage)
    files.type = request.type or _type_of(files, files.records(Progress()), "binary", choices)
    return files


def read_json_lines(request: Request) -> RecordFiles:
    choices, contents = request.choices, request.contents()
    for content in contents[:1]:
        magic.refuse_other_files(content.name, head := content.read(HEAD_SIZE))
        json_lines.refuse_an_array(content.name, head)
    files = JsonLines(request.name, contents, choices.on_damage, choices.ignore_unknown)
    files.type = request.type or _type_of(files, _lines(contents, choices), "json", choices)
    return files


def _lines(contents: list[Content], choices: Choices) -> Iterator[bytes]:
    lines = (line for content in contents for line in json_lines.filled_lines(content))
    return lines if choices.on_damage == "raise" else filter(json_lines.is_an_object, lines)


def _type_of(
    files: RecordFiles, records: Iterator[bytes], format: MessageFormat, choices: Choices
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
