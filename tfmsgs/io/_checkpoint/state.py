"""The text file named `checkpoint`, read as `tf.train.latest_checkpoint` reads it."""

from __future__ import annotations

import betterproto

from tfmsgs import Message, field, message
from tfmsgs.io._messages.message_files import load


@message("tfmsgs.CheckpointState")
class CheckpointState(Message):
    """TensorFlow merges the text, so that any field may come again. Lists allow the same."""

    model_checkpoint_path: list[str] = field(betterproto.string_field(1), repeated=True)
    all_model_checkpoint_paths: list[str] = field(betterproto.string_field(2), repeated=True)
    all_model_checkpoint_timestamps: list[float] = field(betterproto.double_field(3), repeated=True)
    last_preserved_timestamp: list[float] = field(betterproto.double_field(4), repeated=True)


def latest_path(location: str) -> str:
    """Return the last `model_checkpoint_path` of a state file, or nothing."""
    return ["", *load(location, CheckpointState, format="text").model_checkpoint_path][-1]
