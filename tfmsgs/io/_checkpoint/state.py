"""The text file named `checkpoint`, read as `tf.train.latest_checkpoint` reads it."""

from __future__ import annotations

import re

import betterproto

from tfmsgs import Message, field, message
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._checkpoint.sstable import CUT_SHORT
from tfmsgs.io._files import locations
from tfmsgs.io._messages.message_files import decode

_LONE_BACKSLASH = re.compile(rb"(?<!\\)\\(?!\\)")


@message("tfmsgs.CheckpointState")
class CheckpointState(Message):
    """TensorFlow merges the text, so that any field may come again. Lists allow the same."""

    model_checkpoint_path: list[str] = field(betterproto.string_field(1), repeated=True)
    all_model_checkpoint_paths: list[str] = field(betterproto.string_field(2), repeated=True)
    all_model_checkpoint_timestamps: list[float] = field(betterproto.double_field(3), repeated=True)
    last_preserved_timestamp: list[float] = field(betterproto.double_field(4), repeated=True)


def latest_paths(location: str) -> list[str]:
    """Return each way to read the last `model_checkpoint_path` of a state file.

    One that was typed on Windows has backslashes that are meant as they stand.
    """
    with locations.open_binary(location) as file:
        text = file.read()
    readings: list[str] = []
    errors = []
    for spelling in dict.fromkeys([text, _LONE_BACKSLASH.sub(rb"\\\\", text)]):
        try:
            state = decode(spelling, CheckpointState, "text", name=location)
            readings += filter(None, state.model_checkpoint_path[-1:])
        except DecodeError as error:
            errors.append(error)
    if not readings:
        raise [*errors, DecodeError("names no checkpoint", source=location, advice=CUT_SHORT)][0]
    return readings
