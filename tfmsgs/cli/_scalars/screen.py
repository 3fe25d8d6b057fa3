"""How `scalars --summary` lays out runs on a screen."""

import shutil
from collections.abc import Iterator
from typing import TypeAlias

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.terminal import line
from tfmsgs.cli._scalars.comparison import Cell, Comparison

_Column: TypeAlias = list[str]
"""A heading, and the cells under it."""


def show_comparison(compared: Comparison) -> None:
    """Columns that do not fit the screen go on in another table below, beside the runs again."""
    page, names = Page(whole=True), ["run", *compared.runs]
    tables = _side_by_side(list(_groups(compared)), shutil.get_terminal_size().columns, names)
    for number, columns in enumerate(tables):
        if number:
            line()
        page.table(
            "", [column[0] for column in columns], zip(*(c[1:] for c in columns), strict=True)
        )


def _groups(compared: Comparison) -> Iterator[list[_Column]]:
    """Yield the columns that belong together."""
    for name, cells in compared.hparams.items():
        yield [[f">{name}", *map(_text, cells)]]
    for tag, outcomes in compared.outcomes.items():
        yield [
            [heading, *(_text(outcome and outcome[index]) for outcome in outcomes)]
            for index, heading in enumerate([f">{tag}: last", ">min", ">max"])
        ]


def _side_by_side(groups: list[list[_Column]], room: int, first: _Column) -> list[list[_Column]]:
    tables = [[first]]
    for group in groups:
        width = sum(2 + max(map(len, column)) for column in tables[-1] + group)
        if width > room and len(tables[-1]) > 1:
            tables.append([first])
        tables[-1] += group
    return tables


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e15 else f"{cell:.6g}"
    return "" if cell is None else str(cell)
