"""`tfmsgs scalars`."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from tfmsgs.cli import _options
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.progress import working

if TYPE_CHECKING:
    from tfmsgs.cli._inputs.curves import Run
    from tfmsgs.cli._scalars.comparison import Comparison
    from tfmsgs.io._records import OnDamage

# CSV under one of these names would be misread, as under that of any format of `convert`.
_NOT_CSV = re.compile(r"\.(xlsx?|ods|tsv|feather|arrow|bz2|xz|zst|zip|png|svg|pdf)\Z", re.I)


@click.command()
@click.argument("logdir", type=_options.LOCATION)
@click.option("-o", "--output", type=_options.LOCATION, help="Write a .csv or .parquet file.")
@click.option("--plot", type=_options.LOCATION, help="Draw the curves: a .png, .svg or .pdf file.")
@click.option("--summary", is_flag=True, help="One row for each trial, with its hyperparameters.")
@click.option("--follow", is_flag=True, help="Go on writing rows as they are logged, until Ctrl-C.")
@click.option(
    "--idle-timeout",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Stop following after this long with nothing new.",
)
@click.option("--run", "runs", multiple=True, metavar="GLOB", help="Only these runs; repeatable.")
@click.option("--tag", "tags", multiple=True, metavar="GLOB", help="Only these tags; repeatable.")
@click.option("--drop-superseded", is_flag=True, help="Leave out steps that a restart did again.")
@_options.skip_damage
def scalars(
    logdir: str,
    output: str | None,
    plot: str | None,
    summary: bool,
    follow: bool,
    idle_timeout: float | None,
    runs: tuple[str, ...],
    tags: tuple[str, ...],
    drop_superseded: bool,
    skip_damage: bool,
) -> None:
    """Write the scalars of TensorBoard logs as a table, or draw them.

    LOGDIR is a folder of runs, or one event file. The columns are run, tag, step, wall_time and
    value, and nothing is sampled. --summary gives each tag's last, least and greatest value.

    \b
    Examples:
      tfmsgs scalars logs/ > scalars.csv
      tfmsgs scalars logs/ --tag '*loss*' --plot loss.png
      tfmsgs scalars logs/ --summary
      tfmsgs scalars logs/ --follow --tag accuracy
    """
    from tfmsgs._runtime.errors import warning_once
    from tfmsgs.cli._inputs import curves
    from tfmsgs.cli._inputs.logs import Logs, filter_of
    from tfmsgs.cli._output.targets import refuse_overwriting
    from tfmsgs.cli._scalars import comparison
    from tfmsgs.cli._scalars.plot import draw, format_of
    from tfmsgs.io._events import find_files

    on_damage: OnDamage = "warn" if skip_damage else "raise"
    if follow:
        if plot or summary or drop_superseded or output not in (None, "-") or logdir == "-":
            raise click.UsageError(
                "--follow reads a path or URL and writes CSV to standard output, so it does not go "
                "with --output, --plot, --summary or --drop-superseded"
            )
        with contextlib.suppress(OSError):  # it may come later, and following tells of the rest
            refuse_overwriting(["-"], (str(each.file) for each in find_files(logdir)))
        return _follow(curves.follow(logdir, runs, tags, on_damage, idle_timeout))
    if idle_timeout is not None:
        raise click.UsageError("--idle-timeout needs --follow")
    picture_format = format_of(plot) if plot else ""
    output = output or ("-" if summary or not plot else None)
    if plot and plot == output:
        raise click.UsageError("the table and the picture cannot both go to one place")
    with working("Reading") as progress, warning_once(set()):
        logs = Logs(logdir, on_damage, progress)
        refuse_overwriting(filter(None, [output, plot]), logs.locations())
        parquet = _is_parquet(output) if output else False
        below = [f"{glob}/*" for glob in runs] if summary else []  # the folders of a trial
        found: Iterable[Run] = curves.read_runs(logs, [*runs, *below], tags, drop_superseded)
        if plot or (output == "-" and not summary):
            found = list(found)  # so that damage in a late run leaves no half of a table
        compared = comparison.compare(logs, found, filter_of(runs)) if summary else None
        if plot:
            with terminal.output(plot, is_text=False) as file:
                draw(found, file, picture_format)
        if output == "-":
            progress.stop_for_output()
        if output and compared:
            _write_comparison(compared, output, parquet)
        elif output:
            _write_scalars(found, output, parquet)


def _is_parquet(output: str) -> bool:
    """Whether the name asks for Parquet. Fail now if that is not installed."""
    from tfmsgs.cli._inputs import formats
    from tfmsgs.cli._output import sheets
    from tfmsgs.io._files import gzipped

    format = formats.of_name(output)
    if format not in (None, "text", "csv", "parquet") or _NOT_CSV.search(
        gzipped.plain_name(output)
    ):
        raise click.BadParameter("only .csv and .parquet are written", param_hint="--output")
    return format == "parquet" and bool(sheets.pyarrow())


def _write_scalars(runs: Iterable[Run], output: str, parquet: bool) -> None:
    from tfmsgs.cli._scalars import tables

    with terminal.output(output, is_text=not parquet) as file:
        if parquet:
            return tables.write_parquet(runs, file)
        for lines in tables.csv_lines(runs):
            file.write(lines)


def _write_comparison(compared: Comparison, output: str, parquet: bool) -> None:
    from tfmsgs.cli._output import sheets
    from tfmsgs.cli._scalars.screen import show_comparison

    if output == "-" and sys.stdout.isatty():
        return show_comparison(compared)
    with terminal.output(output, is_text=not parquet) as file:
        write = sheets.write_parquet if parquet else sheets.write_csv
        write(compared.columns(), len(compared.trials), file)


def _follow(pieces: Iterable[Run]) -> None:
    from tfmsgs.cli._scalars.tables import csv_lines

    for lines in csv_lines(pieces):
        with terminal.output("-", is_text=True) as file:
            file.write(lines)
        sys.stdout.flush()
