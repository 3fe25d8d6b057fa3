"""How `scalars --summary` lays out trials on a screen."""

import shutil
from collections.abc import Iterator
from typing import NamedTuple

from tfmsgs.cli._output.sheets import Cell
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.terminal import line
from tfmsgs.cli._scalars.comparison import Comparison

_GAP = 2


class _Column(NamedTuple):
    heading: str
    cells: dict[int, str]

    @property
    def width(self) -> int:
        return _GAP + max(map(len, [self.heading, *self.cells.values()]))


def show_comparison(compared: Comparison) -> None:
    """Columns that do not fit go on in a table below, beside the trials that have a value there."""
    page, names = Page(whole=True), _Column("run", dict(enumerate(compared.trials)))
    room = shutil.get_terminal_size().columns - names.width
    for number, columns in enumerate(_side_by_side(_groups(compared), room)):
        if number:
            line()
        rows = (
            sorted({row for column in columns for row in column.cells}) if number else names.cells
        )
        columns = [names, *columns]
        cells = ([column.cells.get(row, "") for column in columns] for row in rows)
        page.table("", [column.heading for column in columns], cells)


def _groups(compared: Comparison) -> Iterator[list[_Column]]:
    """Yield the columns that belong together."""
    for name, cells in compared.hparams.items():
        yield [_Column(f">{name}", {row: _text(cell) for row, cell in cells.items()})]
    for tag, outcomes in compared.outcomes.items():
        yield [
            _Column(heading, {row: _text(outcome[index]) for row, outcome in outcomes.items()})
            for index, heading in enumerate([f">{tag}: last", ">min", ">max"])
        ]


def _side_by_side(groups: Iterator[list[_Column]], room: int) -> Iterator[list[_Column]]:
    table: list[_Column] = []
    for group in groups:
        if table and sum(column.width for column in table + group) > room:
            yield table
            table = []
        table += group
    yield table


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e15 else f"{cell:.6g}"
    return str(cell)
