"""Writing JSON Lines: one message of ProtoJSON on each line."""

from __future__ import annotations

from typing import IO, TYPE_CHECKING

from tfmsgs import Message
from tfmsgs._runtime.errors import located
from tfmsgs._runtime.formats.json.lines import to_lines
from tfmsgs._runtime.formats.json.writer import json_bytes
from tfmsgs.io._messages import unknown

if TYPE_CHECKING:
    from tfmsgs._operations.convert.options import Options
    from tfmsgs._operations.inputs.kinds import Input
    from tfmsgs._operations.outputs import Target
    from tfmsgs.io._files.progress import Progress
    from tfmsgs.io._records.blocks import Block


def write(source: Input, target: Target, options: Options, progress: Progress) -> None:
    with target.open() as file:
        writer = _Writer(source, file, target.name)
        for block in source.blocks(progress):
            writer.write(block)
            del block  # or two large records would be held at once
    writer.warn()


class _Writer:
    def __init__(self, source: Input, file: IO[bytes], name: str) -> None:
        self._source, self._file, self._name = source, file, name
        self._written = 0
        self._first_loss, self._losses = "", 0

    def write(self, block: Block) -> None:
        if (cls := self._source.type) is None:
            raise self._source.unclear_type()
        records, start = tuple(block.records), 0
        while start < len(records):
            text, stop = to_lines(cls, records, start)
            self._file.write(text)
            self._written += stop - start
            if stop < len(records):
                self._write_one(block.parse(stop, cls, self._source.report))
            start = stop + 1

    def _write_one(self, message: Message | None) -> None:
        """Write a record that the C has left, unless it was skipped as damaged."""
        if message is None:
            return
        with located(self._name, f"record {self._written}"):
            self._file.write(json_bytes(message, None)[0])
        if place := next(unknown.unknown_field_places(message), None):
            self._first_loss = self._first_loss or f"{place} in record {self._written}"
            self._losses += 1
        self._written += 1

    def warn(self) -> None:
        if self._losses:
            others = f" and of {self._losses - 1:,} more records" if self._losses > 1 else ""
            unknown.warn_left_out(self._name, self._first_loss + others)
