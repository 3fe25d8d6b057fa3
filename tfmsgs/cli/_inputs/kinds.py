"""The kinds of thing that a path can stand for. A reader of a new format may add its own."""

from __future__ import annotations

import builtins
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs.cli._inputs.formats import FORMATS, Holds
from tfmsgs.cli._inputs.message_types import NAME_THE_TYPE
from tfmsgs.cli._inputs.request import Request
from tfmsgs.io import _checkpoint, _model, _records
from tfmsgs.io._files import Content, Progress, locations
from tfmsgs.io._messages import MessageFormat
from tfmsgs.io._records import OnDamage, Records, Report, blocks_of, reporter, warn

if TYPE_CHECKING:
    from tfmsgs.io._checkpoint import Checkpoint, Variables
    from tfmsgs.io._model import SavedModelDir


# What a message has to give besides itself. Weights are its constants, or lie beside it.
IN_A_MESSAGE = {
    "tensorflow.GraphDef": Holds.GRAPH | Holds.WEIGHTS,
    "tensorflow.MetaGraphDef": Holds.GRAPH | Holds.WEIGHTS,
    "tensorflow.SavedModel": Holds.GRAPH | Holds.WEIGHTS,
    "tensorflow.CheckpointState": Holds.WEIGHTS,
    "tensorflow.profiler.XSpace": Holds.PROFILE,
    **dict.fromkeys(["xla.HloModuleProto", "xla.HloProto"], Holds.HLO),
    **dict.fromkeys(["xla.HloSnapshot", "xla.HloUnoptimizedSnapshot"], Holds.HLO),
    **dict.fromkeys(["xla.AutotuneResults", "xla.autotuner.AutotuneCache"], Holds.AUTOTUNING),
    **dict.fromkeys(["xla.AutotuneResult", "xla.autotuner.AutotuneEntry"], Holds.AUTOTUNING),
}
_IN_RECORDS = {
    None: Holds.EXAMPLES,  # perhaps: reading them will ask for the type
    "tensorflow.Example": Holds.EXAMPLES,
    "tensorflow.SequenceExample": Holds.SEQUENCE_EXAMPLES,
    "tensorflow.Event": Holds.LOGS,
}


@dataclass
class Input:
    """A kind has `title`, `holds` and `files`, and the methods of what it holds."""

    kind: ClassVar[str]
    """What the table of `show` calls it."""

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

    def messages(self, progress: Progress) -> Iterator[Any]:
        """For `Holds.MESSAGE` and `Holds.RECORDS`."""
        raise NotImplementedError

    def records(self, progress: Progress) -> Iterator[bytes]:
        """For `Holds.MESSAGE` and `Holds.RECORDS`."""
        return map(bytes, self.messages(progress))

    def blocks(self, progress: Progress) -> Iterator[Records]:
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
    kind = "message"

    message: Any
    format: MessageFormat = field(kw_only=True)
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
        return Holds.MESSAGE | IN_A_MESSAGE.get(self.type_name or "", Holds.NOTHING)

    def files(self) -> Iterator[str]:
        yield self.name
        if Holds.WEIGHTS in self.holds and self.type_name != "tensorflow.GraphDef":
            yield from _model.model_files(self.name)

    def is_all_in(self, location: str) -> bool:
        return locations.same_file(self.name, location)

    def messages(self, progress: Progress) -> Iterator[Any]:
        yield self.message

    def weights(self) -> Variables:
        if self.type_name == "tensorflow.GraphDef":
            from tfmsgs.io._weights import Constants

            return Constants(self.message, self.name)
        return self.model.variables if self.model else _checkpoint.Checkpoint(self.name)


@dataclass
class RecordFiles(Input):
    kind = "records"

    contents: list[Content]
    on_damage: OnDamage = "raise"
    format: str = field(default="records", kw_only=True)
    listed: dict[str, int] = field(default_factory=dict, kw_only=True)
    """How many records a file must have, where that is known."""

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

    @property
    def report(self) -> Report | None:
        return reporter(self.on_damage)

    def blocks(self, progress: Progress) -> Iterator[Records]:
        """The last record of a log may be half written, as in `read_events`."""
        progress.total += sum(content.size for content in self.contents)
        for content in self.contents:
            is_log = Holds.LOGS in self.holds
            scanner = _records.Scanner(
                content.file,
                self.report,
                is_log,
                advance=progress.advance,
                name=content.name,
                listed=self.listed.get(content.name),
            )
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
    kind = "checkpoint"
    title = "checkpoint"
    holds = Holds.WEIGHTS

    checkpoint: Checkpoint

    def files(self) -> Iterator[str]:
        return _checkpoint.checkpoint_files(self.checkpoint.prefix)

    def weights(self) -> Variables:
        return self.checkpoint


@dataclass
class LogFolder(Input):
    kind = "logs"
    title = "TensorBoard logs"
    holds = Holds.LOGS

    on_damage: OnDamage = "raise"

    def files(self) -> Iterator[str]:
        from tfmsgs.io._events import find_files

        return (str(each.file) for each in find_files(self.name))


def read_as(format: str, request: Request) -> Input:
    for content in request.contents() if FORMATS[format].starts else ():  # these readers seek
        content.unpack()
    source: Input = pkgutil.resolve_name(f"{__package__}.{FORMATS[format].reader}")(request)
    return source
