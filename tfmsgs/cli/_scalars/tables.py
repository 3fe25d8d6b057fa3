"""Scalars as CSV or Parquet, a row for each."""

from collections.abc import Iterable, Iterator
from typing import IO

from tfmsgs.cli._inputs.curves import Run
from tfmsgs.cli._output.sheets import as_utf8, csv_cell, pyarrow

CSV_HEADER = b"run,tag,step,wall_time,value\n"
_ROWS_AT_ONCE = 10_000
_ROW_GROUP = 2**20


def csv_lines(runs: Iterable[Run]) -> Iterator[bytes]:
    """Yield the header, and then many lines at a time."""
    yield CSV_HEADER
    for run in runs:
        name = csv_cell(run.name)
        starts = [f"{name},{csv_cell(tag)}" for tag in run.tags]
        for first in range(0, len(run.rows), _ROWS_AT_ONCE):
            rows = run.rows[first : first + _ROWS_AT_ONCE].tolist()
            yield "".join(
                f"{starts[tag]},{step},{time!r},{value!r}\n" for tag, step, time, value in rows
            ).encode()


def write_parquet(runs: Iterable[Run], file: IO[bytes]) -> None:
    arrow, parquet = pyarrow()
    numbers = {"step": "int64", "wall_time": "float64", "value": "float64"}
    schema = arrow.schema({"run": "string", "tag": "string", **numbers})
    with parquet.ParquetWriter(file, schema) as writer:
        for run in runs:
            for first in range(0, len(run.rows), _ROW_GROUP):
                rows = run.rows[first : first + _ROW_GROUP]
                names = arrow.repeat(as_utf8(run.name), len(rows))
                tags = arrow.array(run.tags, "string").take(rows["series"])
                columns = [names, tags, *(rows[name] for name in numbers)]
                writer.write_table(arrow.table(columns, schema=schema))
