"""Parquet files as an input: each row is an Example."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tfmsgs._operations.inputs.kinds import RecordFiles
from tfmsgs._runtime.errors import DecodeError, warn_caller
from tfmsgs._runtime.extras import require
from tfmsgs.io._examples.writer import example_runs
from tfmsgs.io._files import locations
from tfmsgs.io._records.blocks import Block
from tfmsgs.io._records.framing import split_records
from tfmsgs.tensorflow import Example

if TYPE_CHECKING:
    from tfmsgs._operations.inputs.content import Content
    from tfmsgs._operations.inputs.request import Request
    from tfmsgs.io._files.progress import Progress
    from tfmsgs.io._records.shards import Run

_BATCH_ROWS = 4096
_BATCH_BYTES = 2**23


@dataclass
class ParquetFiles(RecordFiles):
    @property
    def title(self) -> str:
        return "a table (Parquet)"

    def is_all_in(self, location: str) -> bool:
        return False  # records have fewer types than a table

    def runs(self, progress: Progress) -> Iterator[Run]:
        progress.total += sum(content.size for content in self.contents)
        if keys := _partition_keys(self.name, self.contents):
            warn_caller(
                f"{self.name}: the values of {', '.join(map(repr, keys))} in the names of its "
                "folders are not read; only columns in the files become features"
            )
        yield from example_runs(
            (table for content in self.contents for table in _tables(content, progress)), self.name
        )

    def blocks(self, progress: Progress) -> Iterator[Block]:
        number = 0
        for run in self.runs(progress):
            yield Block(self.name, number, None, split_records(run.data)[0])
            number += run.rows


def read(request: Request) -> ParquetFiles:
    if request.type not in (None, Example):
        raise DecodeError("is Parquet, whose rows can only be Examples", source=request.name)
    return ParquetFiles(request.name, request.contents(), type=Example, format="parquet")


def _partition_keys(source: str, contents: list[Content]) -> list[str]:
    """Spark and pandas keep a column that they partition by in folders such as `label=3` alone."""
    spelt = set(locations.absolute_parts(source))
    folders = {part for each in contents for part in locations.absolute_parts(each.name)[:-1]}
    return sorted({part.partition("=")[0] for part in folders - spelt if "=" in part})


def _tables(content: Content, progress: Progress) -> Iterator[Any]:
    arrow = require("pyarrow", extra="arrow", purpose="Reading Parquet")
    parquet = require("pyarrow.parquet", extra="arrow", purpose="Reading Parquet")
    with content.open() as stream:
        try:
            file = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            # pandas stores an index that has no name as a column.
            names = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
            rows = done = 0
            for group in range(file.num_row_groups):
                for table in _batches(file, group):
                    yield table if table.num_columns == len(names) else table.select(names)
                    rows += len(table)
                    progress.advance(step := content.size * rows // file.metadata.num_rows - done)
                    done += step
        except (arrow.ArrowException, OSError) as cause:
            if isinstance(cause, MemoryError) or getattr(cause, "errno", None):
                raise
            problem = f"cannot be read as Parquet: {' '.join(str(cause).split())}"
            raise DecodeError(problem, source=content.name) from None


def _batches(file: Any, group: int) -> Iterator[Any]:
    """Start small: the stored size says little of a large value that is repeated."""
    facts = file.metadata.row_group(group)
    most = min(_BATCH_ROWS, facts.num_rows * _BATCH_BYTES // (facts.total_byte_size + 1) + 1)
    for batch in file.iter_batches(1, [group], use_threads=False):
        yield batch
        fitting = len(batch) * _BATCH_BYTES // (batch.nbytes + 1) + 1
        file.reader.set_batch_size(min(most, fitting, 4 * len(batch)))
