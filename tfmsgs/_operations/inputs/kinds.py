"""The kinds of thing that a path can stand for. A reader of a new format may add its own."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from tfmsgs import Message
from tfmsgs._operations.formats import Holds
from tfmsgs._operations.inputs.content import Content
from tfmsgs._operations.inputs.message_types import NAME_THE_TYPE
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs.io._files import locations
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._records.blocks import Block, blocks_of
from tfmsgs.io._records.damage import OnDamage, Report, reporter, warn

if TYPE_CHECKING:
    from tfmsgs._operations.inputs.request import Request
    from tfmsgs._operations.summaries import Facts
    from tfmsgs.io._checkpoint.checkpoint import Checkpoint
    from tfmsgs.io._checkpoint.variables import Variables
    from tfmsgs.io._messages.signatures import Format
    from tfmsgs.io._saved_model import SavedModelDir


# What a message has to give besides itself. Weights are its constants, or lie beside it.
_IN_A_MESSAGE = {
    "tensorflow.GraphDef": Holds.GRAPH | Holds.WEIGHTS,
    "tensorflow.MetaGraphDef": Holds.GRAPH | Holds.WEIGHTS,
    "tensorflow.SavedModel": Holds.GRAPH | Holds.WEIGHTS,
    "tensorflow.CheckpointState": Holds.WEIGHTS,
    "tensorflow.profiler.XSpace": Holds.PROFILE,
}
_IN_RECORDS = {
    None: Holds.EXAMPLES,  # perhaps: reading them will ask for the type
    "tensorflow.Example": Holds.EXAMPLES,
    "tensorflow.SequenceExample": Holds.SEQUENCE_EXAMPLES,
    "tensorflow.Event": Holds.LOGS,
}


@dataclass
class Input:
    """A kind has `title`, `holds`, `files` and `summary`, and the methods of what it holds."""

    name: str
    type: builtins.type[Message] | None = field(default=None, kw_only=True)
    """That of its messages, where it has any and the type is clear."""
    format: str | None = field(default=None, kw_only=True)
    folder: Request | None = field(default=None, kw_only=True)
    """The folder that was named, if it may hold more than this."""

    @property
    def title(self) -> str:
        """What the input was taken for."""
        raise NotImplementedError

    @property
    def holds(self) -> Holds:
        raise NotImplementedError

    @property
    def type_name(self) -> str | None:
        return describe(self.type).full_name if self.type else None

    def files(self) -> Iterator[str]:
        """Yield the files that make it up, which no output may replace."""
        raise NotImplementedError

    def is_all_in(self, location: str) -> bool:
        """Whether this one file has all its messages, so that they may be written back to it."""
        return False

    def summary(self, progress: Progress) -> tuple[str, Facts]:
        """Return the `kind` of `show`, which chooses the view, and the facts of that kind."""
        raise NotImplementedError

    def messages(self, progress: Progress) -> Iterator[Any]:
        """For `Holds.MESSAGE` and `Holds.RECORDS`."""
        raise NotImplementedError

    def records(self, progress: Progress) -> Iterator[bytes]:
        """For `Holds.MESSAGE` and `Holds.RECORDS`."""
        return map(bytes, self.messages(progress))

    def blocks(self, progress: Progress) -> Iterator[Block]:
        """The records, a few at a time."""
        return blocks_of(self.records(progress), self.name)

    @property
    def report(self) -> Report | None:
        """What to tell of a record that is skipped, or None if damage is an error."""
        return None

    def unclear_type(self) -> DecodeError:
        problem = "cannot be sure of the records' type"
        return DecodeError(problem, source=self.name, advice=NAME_THE_TYPE)

    def weights(self) -> Variables:
        """For `Holds.WEIGHTS`."""
        raise NotImplementedError


@dataclass
class MessageFile(Input):
    message: Any
    format: Format = field(kw_only=True)
    model: SavedModelDir | None = None
    """The rest of a SavedModel, where its folder was named."""

    def __post_init__(self) -> None:
        self.type = type(self.message)

    @property
    def title(self) -> str:
        form = "folder" if self.model else "JSON" if self.format == "json" else self.format
        return f"{self.type_name} ({form})"

    @property
    def holds(self) -> Holds:
        return Holds.MESSAGE | _IN_A_MESSAGE.get(self.type_name or "", Holds.NOTHING)

    def files(self) -> Iterator[str]:
        from tfmsgs._operations.inputs import folders

        yield self.name
        if Holds.WEIGHTS in self.holds and self.type_name != "tensorflow.GraphDef":
            yield from folders.model_files(self.name)

    def is_all_in(self, location: str) -> bool:
        from tfmsgs._operations.inputs import folders

        own = folders.saved_model_file(self.name) if self.model else self.name
        return locations.same_file(own, location)

    def summary(self, progress: Progress) -> tuple[str, Facts]:
        from tfmsgs._operations import summaries

        return summaries.of_message(self.message, self.model)

    def messages(self, progress: Progress) -> Iterator[Any]:
        yield self.message

    def weights(self) -> Variables:
        from tfmsgs.io._checkpoint.checkpoint import Checkpoint

        if self.type_name == "tensorflow.GraphDef":
            from tfmsgs._operations.inputs.arrays import Constants

            return Constants(self.message, self.name)
        return self.model.variables if self.model else Checkpoint(self.name)


@dataclass
class RecordFiles(Input):
    contents: list[Content]
    on_damage: OnDamage = "raise"
    format: str = field(default="records", kw_only=True)

    @property
    def title(self) -> str:
        form = "JSON Lines" if self.format == "jsonl" else "TFRecord"
        return f"records of {self.type_name or 'unknown type'} ({form})"

    @property
    def holds(self) -> Holds:
        return Holds.RECORDS | _IN_RECORDS.get(self.type_name, Holds.NOTHING)

    def files(self) -> Iterator[str]:
        return (content.name for content in self.contents)

    def is_all_in(self, location: str) -> bool:
        return len(self.contents) == 1 and locations.same_file(self.contents[0].name, location)

    def summary(self, progress: Progress) -> tuple[str, Facts]:
        if Holds.LOGS in self.holds:
            from tfmsgs._operations.summaries.logs import logs

            return "logs", logs(self, progress)
        from tfmsgs._operations.summaries.records import records

        return "records", records(self, progress)

    @property
    def report(self) -> Report | None:
        return reporter(self.on_damage)

    def blocks(self, progress: Progress) -> Iterator[Block]:
        """The last record of a log may be half written, as in `read_events`."""
        progress.total += sum(content.size for content in self.contents)
        for content in self.contents:
            scanner = content.scanner(self.report, progress, growing=Holds.LOGS in self.holds)
            yield from scanner.blocks()
            if scanner.half_written:
                warn(scanner.half_written)

    def records(self, progress: Progress) -> Iterator[bytes]:
        return chain.from_iterable(map(attrgetter("records"), self.blocks(progress)))

    def messages(self, progress: Progress) -> Iterator[Any]:
        for block in self.blocks(progress):
            if self.type is None:
                raise self.unclear_type()
            yield from block.messages(self.type, self.report)
            del block  # or two large records would be held at once


@dataclass
class CheckpointFiles(Input):
    checkpoint: Checkpoint

    @property
    def title(self) -> str:
        return "checkpoint"

    @property
    def holds(self) -> Holds:
        return Holds.WEIGHTS

    def files(self) -> Iterator[str]:
        from tfmsgs._operations.inputs import folders

        return folders.checkpoint_files(self.checkpoint.prefix)

    def summary(self, progress: Progress) -> tuple[str, Facts]:
        from tfmsgs._operations.summaries.models import checkpoint

        return "checkpoint", checkpoint(self.checkpoint)

    def weights(self) -> Variables:
        return self.checkpoint


@dataclass
class LogFolder(Input):
    on_damage: OnDamage = "raise"

    @property
    def title(self) -> str:
        return "TensorBoard logs"

    @property
    def holds(self) -> Holds:
        return Holds.LOGS

    def files(self) -> Iterator[str]:
        from tfmsgs._operations.inputs import folders

        return folders.log_files(self.name)

    def summary(self, progress: Progress) -> tuple[str, Facts]:
        from tfmsgs._operations.summaries.logs import logs

        return "logs", logs(self, progress)
