"""`tfmsgs scalars`."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from typing import IO, TYPE_CHECKING

import click

from tfmsgs.cli import _options
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.progress import working

if TYPE_CHECKING:
    from tfmsgs._operations.runs import Run

_ROWS_AT_ONCE = 10_000


@click.command()
@click.argument("logdir", type=_options.LOCATION)
@click.option("-o", "--output", type=_options.LOCATION, help="Write the CSV to this file.")
@click.option("--plot", type=_options.LOCATION, help="Draw the curves: a .png, .svg or .pdf file.")
@click.option("--run", "runs", multiple=True, metavar="GLOB", help="Only these runs; repeatable.")
@click.option("--tag", "tags", multiple=True, metavar="GLOB", help="Only these tags; repeatable.")
@click.option("--drop-superseded", is_flag=True, help="Leave out steps that a restart did again.")
@click.option("--skip-damage", is_flag=True, help="Pass over damaged records, with a warning.")
def scalars(
    logdir: str,
    output: str | None,
    plot: str | None,
    runs: tuple[str, ...],
    tags: tuple[str, ...],
    drop_superseded: bool,
    skip_damage: bool,
) -> None:
    """Write the scalars of TensorBoard logs as CSV, or draw them.

    LOGDIR is a folder of runs, or one event file. The columns are run, tag, step, wall_time and
    value, and nothing is sampled.

    \b
    Examples:
      tfmsgs scalars logs/ > scalars.csv
      tfmsgs scalars logs/ --tag '*loss*' --plot loss.png
    """
    from tfmsgs._operations.runs import read_runs, selected
    from tfmsgs.cli._output.plot import draw, format_of

    picture_format = format_of(plot) if plot else ""
    with working("Reading") as progress:
        found: Iterable[Run] = selected(
            read_runs(
                logdir,
                progress,
                drop_superseded=drop_superseded,
                on_damage="warn" if skip_damage else "raise",
            ),
            runs,
            tags,
        )
        if plot:
            found = list(found)
            with terminal.output(plot, is_text=False) as file:
                draw(found, file, picture_format)
        if output or not plot:
            if output in (None, "-"):
                found = list(found)  # so that damage in a late run leaves no half of a table
                progress.stop_for_output()
            with terminal.output(output or "-", is_text=True) as file:
                _write_csv(found, file)


def _write_csv(runs: Iterable[Run], file: IO[bytes]) -> None:
    file.write(b"run,tag,step,wall_time,value\n")
    for run in runs:
        starts = [_names(run.name, tag) for tag in run.tags]
        for first in range(0, len(run.rows), _ROWS_AT_ONCE):
            rows = run.rows[first : first + _ROWS_AT_ONCE].tolist()
            lines = (
                f"{starts[tag]},{step},{time!r},{value!r}\n" for tag, step, time, value in rows
            )
            file.write("".join(lines).encode())


def _names(*names: str) -> str:
    """Return the first cells of a row. After an apostrophe, a spreadsheet sees no formula."""
    cells = map(terminal.plain, names)
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(
        f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell for cell in cells
    )
    return text.getvalue()
