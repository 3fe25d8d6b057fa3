"""Parquet files as an input: each row is an Example, a SequenceExample, or any other message."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tfmsgs import Message, describe
from tfmsgs._runtime import registry
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.formats.reading import quoted
from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.records import EXAMPLE_TYPES, DataSet
from tfmsgs.cli._inputs.request import Request
from tfmsgs.io import _tables
from tfmsgs.io._examples import ExampleRows, Losses, ParquetTable, holds_sequences
from tfmsgs.io._files import Progress
from tfmsgs.io._records import Block, Records, runs_of, split_records
from tfmsgs.tensorflow import Example, SequenceExample

if TYPE_CHECKING:
    from tfmsgs.io._records import Run


@dataclass
class ParquetFiles(DataSet):
    title = "a table (Parquet)"
    has_features = True
    """Whether its columns are features, and not the fields of a message."""

    given: str = field(kw_only=True)
    casts: tuple[tuple[str, str], ...] = ()
    losses: Losses | None = None

    @property
    def table(self) -> ParquetTable:
        return ParquetTable(self.given, self.contents, self.report)

    def is_all_in(self, location: str) -> bool:
        return False  # records have fewer types than a table

    def runs(self, progress: Progress) -> Iterator[Run]:
        self.settle()
        as_sequences = self.type is SequenceExample
        rows = ExampleRows(self.table, as_sequences, self.cut, self.casts, self.losses)
        return rows.runs(progress)

    def blocks(self, progress: Progress) -> Iterator[Records]:
        number = 0
        for run in self.runs(progress):
            yield Block(self.name, number, None, split_records(run.data)[0])
            number += run.rows


@dataclass
class MessageTables(ParquetFiles):
    """Tables with the columns of `to_arrow`."""

    title = "a table of messages (Parquet)"
    has_features = False

    @property
    def holds(self) -> Holds:
        return super().holds & ~Holds.LOGS  # the readers of logs take only record files

    def stored(self, progress: Progress) -> Iterator[Records]:
        assert self.type
        progress.total += sum(content.size for content in self.contents)
        for content in self.contents:
            progress.total -= content.size  # which `batches` adds
            batches = self.table._replace(contents=[content]).batches(progress)
            yield from _tables.message_blocks(content.name, batches, self.type)

    def blocks(self, progress: Progress) -> Iterator[Records]:
        return DataSet.blocks(self, progress)

    def runs(self, progress: Progress) -> Iterator[Run]:
        return runs_of(self.blocks(progress))


def read(request: Request) -> ParquetFiles:
    files = ParquetFiles.of(request, given=request.given or request.name, format="parquet")
    stored = set(map(_tables.stored_type, files.table.schemas()))
    if stored - {None} or files.type_name not in (None, *EXAMPLE_TYPES):
        tables = MessageTables(**vars(files))
        tables.type = request.type or _only_type(request, stored)
        return tables
    if files.type is None:
        is_nested = any(map(holds_sequences, files.table.schemas()))
        files.type = SequenceExample if is_nested else Example
    return files


def _only_type(request: Request, names: set[str | None]) -> type[Message]:
    """Return the type that the files name. The user's own come before those of the same name."""
    name, *others = sorted(filter(None, names))
    if others:
        problem = f"has tables of both {quoted(name)} and {quoted(others[0])}"
        raise DecodeError(problem, source=request.name, advice="name those of one type")
    own = [cls for cls in request.choices.types if describe(cls).full_name == name]
    found = own[0] if own else registry.class_of_url(f"/{name}")
    if found is None:
        problem = f"is a table of the unknown type {quoted(name)}"
        raise DecodeError(problem, source=request.name, advice="give --proto or --import")
    return found
