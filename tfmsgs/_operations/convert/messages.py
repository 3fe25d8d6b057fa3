"""The writers of one message."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from tfmsgs.io._messages import message_files

if TYPE_CHECKING:
    from tfmsgs._operations.convert.options import Options
    from tfmsgs._operations.inputs.kinds import Input
    from tfmsgs._operations.outputs import Target
    from tfmsgs.io._files.progress import Progress
    from tfmsgs.io._messages.signatures import Format
    from tfmsgs.tensorflow.profiler import XSpace


def write_binary(source: Input, target: Target, options: Options, progress: Progress) -> None:
    _write(source, target, "binary", progress)


def write_text(source: Input, target: Target, options: Options, progress: Progress) -> None:
    _write(source, target, "text", progress)


def write_json(source: Input, target: Target, options: Options, progress: Progress) -> None:
    _write(source, target, "json", progress)


def _write(source: Input, target: Target, format: Format, progress: Progress) -> None:
    [message] = source.messages(progress)
    with target.open() as file:
        file.write(message_files.encode(message, format, name=target.name))


def write_trace(source: Input, target: Target, options: Options, progress: Progress) -> None:
    [space] = source.messages(progress)
    with target.open() as file:
        file.write(cast("XSpace", space).to_chrome_trace().encode() + b"\n")
