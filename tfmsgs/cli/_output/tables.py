"""Facts and tables in aligned columns: cut to the screen for a person, whole for a pipe.

rich's tables would take longer to import and to lay out than all else that `show` does.
"""

import shutil
import sys
from collections.abc import Iterable, Sequence

from tfmsgs.cli._output.terminal import line, plain

MOST_ROWS = 20
_NARROWEST = 12
_GAP = "  "


class Page:
    """Writes to standard output. A column whose name starts with `>` is aligned to the right."""

    def __init__(self, whole: bool = False) -> None:
        self._fits_screen = sys.stdout.isatty() and not whole
        self._has_cut = False

    def heading(self, text: str) -> None:
        text = plain(text)
        if self._fits_screen:
            room = max(shutil.get_terminal_size().columns, _NARROWEST)
            text = self._fitted(text, room, right=False).rstrip()
        line()
        line(text, bold=True)

    def facts(self, facts: dict[str, object]) -> None:
        """Write each fact that is known, after its label."""
        self._lines(
            [[label, _cell(value)] for label, value in facts.items() if value not in (None, "")], []
        )

    def table(
        self,
        title: str,
        columns: Sequence[str],
        rows: Iterable[Sequence[object]],
        most: int | None = MOST_ROWS,
    ) -> None:
        """Write a table, unless it has no rows. The screen gets the first `most` of them."""
        rows = list(rows)
        if not rows:
            return
        shown = rows[:most] if self._fits_screen and most and len(rows) > most + 1 else rows
        if title:
            self.heading(title)
        self._lines([list(map(_cell, row)) for row in shown], columns)
        if len(shown) < len(rows):
            self._has_cut = True
            line(f"{_GAP}... and {len(rows) - len(shown):,} more", dim=True)

    def has_room(self) -> bool:
        """Whether long details may follow. If not, the page ends by saying how to see them."""
        self._has_cut |= self._fits_screen
        return not self._fits_screen

    def end(self) -> None:
        if self._has_cut:
            line()
            line("Shortened for the screen; --all shows everything.", dim=True)

    def _lines(self, rows: list[list[str]], columns: Sequence[str]) -> None:
        if has_header := any(column.lstrip(">") for column in columns):
            rows = [[column.lstrip(">") for column in columns], *rows]
        rows = [list(map(plain, row)) for row in rows]
        widths = [max(map(_width, cells)) for cells in zip(*rows, strict=True)]
        if self._fits_screen:
            _narrow(widths, shutil.get_terminal_size().columns - len(_GAP) * len(widths))
        right = [column.startswith(">") for column in columns] or [False] * len(widths)
        for number, row in enumerate(rows):
            cells = map(self._fitted, row, widths, right)
            text = (_GAP + _GAP.join(cells)).rstrip()
            line(text, **({"dim": True} if has_header and not number else {}))

    def _fitted(self, cell: str, width: int, right: bool) -> str:
        if _width(cell) > width:
            self._has_cut = True
            # Names often differ only at their ends.
            keep = width - 3
            while (
                _width(short := f"{cell[: keep - keep // 3]}...{cell[len(cell) - keep // 3 :]}")
                > width
            ):
                keep -= 1
            cell = short
        padding = " " * (width - _width(cell))
        return padding + cell if right else cell + padding


def _narrow(widths: list[int], room: int) -> None:
    """Take from the widest columns until all fit."""
    widths[:] = [min(width, max(room, _NARROWEST)) for width in widths]
    while sum(widths) > room and max(widths) > _NARROWEST:
        widths[widths.index(max(widths))] -= 1


def _cell(value: object) -> str:
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
