"""Parquet files as an input: each row is an Example."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.kinds import RecordFiles
from tfmsgs.cli._inputs.request import Request
from tfmsgs.io._examples import read_parquet
from tfmsgs.io._files import Progress
from tfmsgs.io._records import Block, split_records
from tfmsgs.tensorflow import Example

if TYPE_CHECKING:
    from tfmsgs.io._records import Run


@dataclass
class ParquetFiles(RecordFiles):
    title = "a table (Parquet)"

    def is_all_in(self, location: str) -> bool:
        return False  # records have fewer types than a table

    def runs(self, progress: Progress) -> Iterator[Run]:
        return read_parquet(self.name, self.contents, progress)

    def blocks(self, progress: Progress) -> Iterator[Block]:
        number = 0
        for run in self.runs(progress):
            yield Block(self.name, number, None, split_records(run.data)[0])
            number += run.rows


def read(request: Request) -> ParquetFiles:
    if request.type not in (None, Example):
        raise DecodeError("is Parquet, whose rows can only be Examples", source=request.name)
    return ParquetFiles(request.name, request.contents(), type=Example, format="parquet")
