"""A table as CSV or Parquet. A column has only its filled cells, by the number of their row."""

import re
from collections.abc import Iterator, Mapping
from typing import IO, Any, TypeAlias

from tfmsgs._runtime.extras import require
from tfmsgs.cli._output.terminal import plain

Cell: TypeAlias = bool | int | float | str
Columns: TypeAlias = Mapping[str, Mapping[int, Cell]]

_NEEDS_QUOTES = re.compile('[,;"]')  # in much of the world, spreadsheets cut at semicolons
_MOSTLY_EMPTY = 16


def csv_cell(value: Cell) -> str:
    if not isinstance(value, str):
        return repr(value)
    text = plain(value)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = f"'{text}"  # after an apostrophe, a spreadsheet sees no formula
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def write_csv(columns: Columns, rows: int, file: IO[bytes]) -> None:
    file.write((",".join(map(csv_cell, columns)) + "\n").encode())
    by_row: list[list[tuple[int, Cell]]] = [[] for _ in range(rows)]
    for place, cells in enumerate(columns.values()):
        for row, cell in cells.items():
            by_row[row].append((place, cell))
    for filled in by_row:
        parts, at = [], 0
        for place, cell in filled:
            parts.append("," * (place - at) + csv_cell(cell))
            at = place
        file.write(("".join(parts) + "," * (len(columns) - 1 - at) + "\n").encode())


def pyarrow() -> tuple[Any, Any]:
    """Return `pyarrow` and `pyarrow.parquet`."""
    arrow = require("pyarrow", extra="arrow", purpose="Writing Parquet")
    return arrow, require("pyarrow.parquet", extra="arrow", purpose="Writing Parquet")


def write_parquet(columns: Columns, rows: int, file: IO[bytes]) -> None:
    arrow, parquet = pyarrow()
    nulls: dict[object, Any] = {}

    def chunks(cells: Mapping[int, Cell]) -> Iterator[Any]:
        """The empty stretches of all columns share one array."""
        values = arrow.array([cells[row] for row in sorted(cells)])
        if values.type not in nulls:
            nulls[values.type] = arrow.nulls(rows, values.type)
        done = 0
        for number, row in enumerate(sorted(cells)):
            yield from (nulls[values.type][done:row], values[number : number + 1])
            done = row + 1
        yield nulls[values.type][done:]

    def column(cells: Mapping[int, Cell]) -> Any:
        if len(cells) * _MOSTLY_EMPTY < rows:
            return arrow.chunked_array(list(chunks(cells)))
        return arrow.array(list(map(cells.get, range(rows))))

    table = arrow.table({name: column(_of_one_type(cells)) for name, cells in columns.items()})
    parquet.write_table(table, file, use_dictionary=False, write_statistics=False)


def _of_one_type(cells: Mapping[int, Cell]) -> Mapping[int, Cell]:
    """A hyperparameter may be a number in one run and a word in the next. Then all are text."""
    kinds = set(map(type, cells.values()))
    if len(kinds) < 2 and str not in kinds:
        return cells
    return {row: as_utf8(str(cell)) for row, cell in cells.items()}


def as_utf8(name: str) -> str:
    """A folder's name may be no text at all."""
    return name.encode(errors="backslashreplace").decode()
