"""Writing JSON Lines: one message of ProtoJSON on each line."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfmsgs import Message
from tfmsgs._runtime.errors import located
from tfmsgs.io._messages import unknown

if TYPE_CHECKING:
    from tfmsgs._operations.convert.options import Options
    from tfmsgs._operations.inputs.kinds import Input
    from tfmsgs._operations.outputs import Target
    from tfmsgs.io._files.progress import Progress


def write(source: Input, target: Target, options: Options, progress: Progress) -> None:
    first_loss, losses = "", 0
    with target.open() as file:
        for number, message in enumerate(source.messages(progress)):
            with located(target.name, f"record {number}"):
                file.write(Message.to_json(message).encode() + b"\n")
            if place := next(unknown.unknown_field_places(message), None):
                first_loss, losses = first_loss or f"{place} in record {number}", losses + 1
    if losses:
        others = f" and of {losses - 1:,} more records" if losses > 1 else ""
        unknown.warn_left_out(target.name, first_loss + others)
