"""The writers of one message."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._output.targets import Target
from tfmsgs.io._files import Progress
from tfmsgs.io._messages import MessageFormat, message_files

if TYPE_CHECKING:
    from tfmsgs.tensorflow.profiler import XSpace


def write(source: Input, target: Target, options: Options, progress: Progress) -> None:
    format = cast(MessageFormat, target.format)
    [message] = source.messages(progress)
    data = message_files.encode(
        message, format, name=target.name, ignore_unknown=target.ignore_unknown
    )
    with target.open() as file:
        file.write(data)


def write_trace(source: Input, target: Target, options: Options, progress: Progress) -> None:
    [space] = source.messages(progress)
    with target.open() as file:
        file.write(cast("XSpace", space).to_chrome_trace().encode() + b"\n")
