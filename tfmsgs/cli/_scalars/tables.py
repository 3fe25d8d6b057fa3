"""Scalars and comparisons as CSV or Parquet."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from tfmsgs._runtime.extras import require
from tfmsgs.cli._inputs.curves import Run
from tfmsgs.cli._scalars.comparison import Cell

CSV_HEADER = b"run,tag,step,wall_time,value\n"
_ROWS_AT_ONCE = 10_000
_ROW_GROUP = 2**20
_NEEDS_QUOTES = re.compile('[,;"]')  # in much of the world, spreadsheets cut at semicolons


class Csv:
    """`plain` spells out the controls in a text."""

    def __init__(self, plain: Callable[[str], str]) -> None:
        self._plain = plain

    def scalars(self, runs: Iterable[Run]) -> Iterator[bytes]:
        """Yield the lines after the header, many at a time."""
        for run in runs:
            name = self._cell(run.name)
            starts = [f"{name},{self._cell(tag)}" for tag in run.tags]
            for first in range(0, len(run.rows), _ROWS_AT_ONCE):
                rows = run.rows[first : first + _ROWS_AT_ONCE].tolist()
                yield "".join(
                    f"{starts[tag]},{step},{time!r},{value!r}\n" for tag, step, time, value in rows
                ).encode()

    def table(self, columns: dict[str, list[Cell]]) -> bytes:
        rows = (tuple(columns), *zip(*columns.values(), strict=True))
        return "".join(",".join(map(self._cell, row)) + "\n" for row in rows).encode()

    def _cell(self, value: Cell) -> str:
        if not isinstance(value, str):
            return "" if value is None else repr(value)
        text = self._plain(value)
        if text.lstrip().startswith(("=", "+", "-", "@")):
            text = f"'{text}"  # after an apostrophe, a spreadsheet sees no formula
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


class Parquet:
    def __init__(self) -> None:
        self._arrow = require("pyarrow", extra="arrow", purpose="Writing Parquet")
        self._parquet = require("pyarrow.parquet", extra="arrow", purpose="Writing Parquet")

    def scalars(self, runs: Iterable[Run], file: IO[bytes]) -> None:
        arrow, numbers = self._arrow, {"step": "int64", "wall_time": "float64", "value": "float64"}
        schema = arrow.schema({"run": "string", "tag": "string", **numbers})
        with self._parquet.ParquetWriter(file, schema) as writer:
            for run in runs:
                for first in range(0, len(run.rows), _ROW_GROUP):
                    rows = run.rows[first : first + _ROW_GROUP]
                    names = arrow.repeat(_as_utf8(run.name), len(rows))
                    tags = arrow.array(run.tags, "string").take(rows["series"])
                    columns = [names, tags, *(rows[name] for name in numbers)]
                    writer.write_table(arrow.table(columns, schema=schema))

    def table(self, columns: dict[str, list[Cell]], file: IO[bytes]) -> None:
        uniform = {name: _of_one_type(cells) for name, cells in columns.items()}
        self._parquet.write_table(self._arrow.table(uniform), file)


def _of_one_type(cells: list[Cell]) -> list[Cell]:
    """A hyperparameter may be a number in one run and a word in the next. Then all are text."""
    kinds = {type(cell) for cell in cells if cell is not None}
    if len(kinds) < 2 and str not in kinds:
        return cells
    return [None if cell is None else _as_utf8(str(cell)) for cell in cells]


def _as_utf8(name: str) -> str:
    """A folder's name may be no text at all."""
    return name.encode(errors="backslashreplace").decode()
