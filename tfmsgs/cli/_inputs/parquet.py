"""Parquet files as an input: each row is an Example, or a SequenceExample."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs.cli._inputs.records import EXAMPLE_TYPES, DataSet
from tfmsgs.cli._inputs.request import Request
from tfmsgs.io._examples import ExampleRows, ParquetTable, holds_sequences
from tfmsgs.io._files import Progress
from tfmsgs.io._records import Block, Records, split_records
from tfmsgs.tensorflow import Example, SequenceExample

if TYPE_CHECKING:
    from tfmsgs.io._records import Run


@dataclass
class ParquetFiles(DataSet):
    title = "a table (Parquet)"

    given: str = field(kw_only=True)
    casts: tuple[tuple[str, str], ...] = ()
    on_unfit: Callable[[str, EncodeError], None] | None = None

    @property
    def table(self) -> ParquetTable:
        return ParquetTable(self.given, self.contents, self.report)

    def is_all_in(self, location: str) -> bool:
        return False  # records have fewer types than a table

    def runs(self, progress: Progress) -> Iterator[Run]:
        self.settle()
        as_sequences = self.type is SequenceExample
        rows = ExampleRows(self.table, as_sequences, self.cut, self.casts, self.on_unfit)
        return rows.runs(progress)

    def blocks(self, progress: Progress) -> Iterator[Records]:
        number = 0
        for run in self.runs(progress):
            yield Block(self.name, number, None, split_records(run.data)[0])
            number += run.rows


def read(request: Request) -> ParquetFiles:
    files = ParquetFiles.of(request, given=request.given, format="parquet")
    if files.type is None:
        is_nested = any(map(holds_sequences, files.table.schemas()))
        files.type = SequenceExample if is_nested else Example
    if files.type_name not in EXAMPLE_TYPES:
        problem = "is Parquet, whose rows can only be Examples or SequenceExamples"
        raise DecodeError(problem, source=request.name)
    return files
