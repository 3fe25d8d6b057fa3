"""The differences between two inputs of any kind."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tfmsgs._operations.diff.checkpoints import asset_differences, checkpoint_differences
from tfmsgs._operations.diff.messages import Difference, message_differences
from tfmsgs._operations.field_values import spell_bytes, spell_message
from tfmsgs._operations.inputs.content import Progress
from tfmsgs._operations.inputs.identify import Opener
from tfmsgs._operations.inputs.kinds import (
    CheckpointFiles,
    Input,
    LogFolder,
    MessageFile,
    RecordFiles,
)
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._messages.guess import UnclearTypeError

if TYPE_CHECKING:
    pass


def open_pair(opener: Opener, a: str, b: str, cls: type[Any] | None) -> tuple[Input, Input]:
    """Open two inputs. Where the type of only one is clear, it is taken for both."""
    opened: dict[str, Input] = {}
    for location in dict.fromkeys([a, b]):
        with contextlib.suppress(UnclearTypeError):
            opened[location] = opener.open(location, cls)
    known = next(filter(None, map(_type_of, opened.values())), None)
    for location in (a, b):
        source = opened.get(location)
        if source is None:
            opened[location] = opener.open(location, known)
        elif isinstance(source, RecordFiles):
            source.type = source.type or known
    return opened[a], opened[b]


def _type_of(source: Input) -> type[Any] | None:
    if isinstance(source, MessageFile):
        return type(source.message)
    return source.type if isinstance(source, RecordFiles) else None


def differences(a: Input, b: Input, progress: Progress) -> Iterator[Difference]:
    if _type_of(a) is not _type_of(b) or type(a) is not type(b):
        raise DecodeError(f"cannot compare {a.name}, {a.title}, with {b.name}, {b.title}")
    if isinstance(a, MessageFile) and isinstance(b, MessageFile):
        yield from message_differences("", a.message, b.message, 0)
        if a.model and b.model:
            yield from checkpoint_differences(a.model.variables, b.model.variables, progress)
            yield from asset_differences(a.model, b.model)
    elif isinstance(a, RecordFiles) and isinstance(b, RecordFiles):
        yield from _records(a, b, progress)
    elif isinstance(a, CheckpointFiles) and isinstance(b, CheckpointFiles):
        yield from checkpoint_differences(a.checkpoint, b.checkpoint, progress)
    else:
        assert isinstance(a, LogFolder)
        raise DecodeError("cannot compare folders of logs; name one event file of each")


def _records(a: RecordFiles, b: RecordFiles, progress: Progress) -> Iterator[Difference]:
    typed = a.type is not None
    sides = (side.messages(progress) if typed else side.records(progress) for side in (a, b))
    for number, pair in enumerate(itertools.zip_longest(*sides)):
        path = f"record[{number}]"
        if typed and pair[0] is not None and pair[1] is not None:
            yield from message_differences(path, pair[0], pair[1], 0)
        elif pair[0] != pair[1]:
            spelt = spell_message if typed else spell_bytes
            left, right = (None if record is None else spelt(record) for record in pair)
            yield Difference(path, left, right)
