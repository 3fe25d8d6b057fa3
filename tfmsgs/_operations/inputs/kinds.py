"""The kinds of thing that a path can stand for, besides a `Checkpoint`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, Literal

from tfmsgs import Message
from tfmsgs._operations.inputs.content import Content, Progress, as_stream
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs.io._records.framing import framed
from tfmsgs.io._records.tfrecord import read_records

if TYPE_CHECKING:
    from tfmsgs.io._checkpoint.checkpoint import Checkpoint
    from tfmsgs.io._examples.batch import Batch
    from tfmsgs.io._messages.message_files import Format
    from tfmsgs.io._saved_model import SavedModelDir

_BATCH_ROWS = 2048
_BATCH_BYTES = 2**24


@dataclass
class Input:
    name: str

    @property
    def title(self) -> str:
        """What the input was taken for."""
        raise NotImplementedError


@dataclass
class MessageFile(Input):
    message: Any
    format: Format
    model: SavedModelDir | None = None
    """The rest of a SavedModel, where its folder was named."""

    @property
    def title(self) -> str:
        form = "folder" if self.model else "JSON" if self.format == "json" else self.format
        return f"{describe(self.message).full_name} ({form})"


@dataclass
class RecordFiles(Input):
    contents: list[Content]
    format: Literal["records", "jsonl"]
    type: type[Message] | None
    """None where it could not be worked out."""
    ignore_unknown: bool = False

    @property
    def title(self) -> str:
        form = "JSON Lines" if self.format == "jsonl" else "TFRecord"
        held = describe(self.type).full_name if self.type else "unknown type"
        return f"records of {held} ({form})"

    def streams(self, progress: Progress) -> list[IO[bytes]]:
        """Return the files in the TFRecord format, for one pass."""
        if self.format == "records":
            return [content.stream(progress) for content in self.contents]
        return [as_stream(self.name, (framed(bytes(each)) for each in self.messages(progress)))]

    def records(self, progress: Progress) -> Iterator[bytes]:
        if self.format == "records":
            return read_records(self.streams(progress))
        return map(bytes, self.messages(progress))

    def messages(self, progress: Progress) -> Iterator[Any]:
        from tfmsgs._operations.convert import json_lines

        if self.type is None:
            if self.format == "jsonl":
                empty = not any(any(json_lines.lines(c, progress)) for c in self.contents)
            else:
                empty = next(self.records(progress), None) is None
            if not empty:
                raise DecodeError(
                    f"{self.name}: cannot be sure of the records' type; name it with --type"
                )
        elif self.format == "records":
            yield from read_records(self.streams(progress), self.type)
        else:
            for content in self.contents:
                yield from json_lines.read(content, self.type, self.ignore_unknown, progress)

    def batches(self, progress: Progress) -> Iterator[Batch]:
        """Read Examples in batches of a few megabytes, to judge by the first."""
        from tfmsgs.io._examples.reader import read_examples

        size = len(next(self.records(Progress()), b""))
        rows = min(_BATCH_ROWS, _BATCH_BYTES // (size + 1) + 1)
        return read_examples(self.streams(progress), batch_size=rows)


@dataclass
class CheckpointFiles(Input):
    checkpoint: Checkpoint

    @property
    def title(self) -> str:
        return "checkpoint"


@dataclass
class LogFolder(Input):
    @property
    def title(self) -> str:
        return "TensorBoard logs"
