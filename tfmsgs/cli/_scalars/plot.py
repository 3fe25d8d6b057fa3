"""Curves as a picture: a panel for each tag, and a colour for each run."""

from __future__ import annotations

import math
import os
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from typing import IO, TYPE_CHECKING

import click
import numpy as np

from tfmsgs._runtime.extras import require
from tfmsgs.cli._inputs.curves import Run
from tfmsgs.cli._output.terminal import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

    from tfmsgs.io._events import Rows

MOST_TAGS = 48
MOST_RUNS = 40
_FORMATS = ("png", "svg", "pdf")
_PANEL_INCHES = (4.4, 3.0)
_DASHES = ("-", "--", ":", "-.")
_STYLE = {
    "text.parse_math": False,  # a tag may have dollar signs
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.3,
    "font.size": 9,
    "agg.path.chunksize": 10_000,  # a long, noisy curve would overflow the renderer
}


def format_of(location: str) -> str:
    """Return the format of a picture, and fail now if it could not be drawn later."""
    format = "png" if location == "-" else os.path.splitext(location)[1][1:].lower()
    if format not in _FORMATS:
        raise click.BadParameter("the name must end in .png, .svg or .pdf", param_hint="--plot")
    require("matplotlib", extra="plot", purpose="--plot")
    return format


def draw(runs: Iterable[Run], file: IO[bytes], format: str) -> None:
    matplotlib = require("matplotlib", extra="plot", purpose="--plot")
    figures = require("matplotlib.figure", extra="plot", purpose="--plot")
    panels: defaultdict[str, dict[str, Rows]] = defaultdict(dict)
    for run in runs:
        for tag, rows in run.curves().items():
            panels[tag][run.name] = rows
    names = sorted({name for curves in panels.values() for name in curves})
    if not panels:
        raise click.ClickException("there are no scalars to draw")
    for count, most, what in (len(panels), MOST_TAGS, "tag"), (len(names), MOST_RUNS, "run"):
        if count > most:
            raise click.ClickException(
                f"{count} {what}s are too many for a picture; choose up to {most} with --{what}"
            )

    columns = min(math.ceil(math.sqrt(len(panels))), 4)
    lines = math.ceil(len(panels) / columns)
    width, height = _PANEL_INCHES if len(panels) > 1 else (7.0, 4.0)
    labels = [_label(name, 50) for name in names]
    longest = max(len(part) for label in labels for part in label.split("\n"))
    legend_columns = max(1, min(len(names), int(width * columns / (0.8 + 0.075 * longest))))
    legend_height = 0.2 * math.ceil(len(names) / legend_columns)
    with matplotlib.rc_context(_STYLE):
        size = (width * columns, height * lines + legend_height)
        figure = figures.Figure(size, dpi=130, layout="constrained")
        handles = {}
        for number, (tag, curves) in enumerate(sorted(panels.items()), 1):
            axes = figure.add_subplot(lines, columns, number, title=_label(tag, 45), xlabel="step")
            axes.locator_params(axis="x", integer=True, nbins=6, min_n_ticks=1)
            for name, rows in curves.items():
                handles[name] = _curve(axes, rows, names.index(name))
        if names != ["."]:
            blanks = [" "] * len(names)  # matplotlib hides a label that starts with an underscore
            legend = figure.legend(
                [handles[name] for name in names],
                blanks,
                loc="outside lower center",
                ncols=legend_columns,
                frameon=False,
            )
            for text, label in zip(legend.get_texts(), labels, strict=True):
                text.set_text(label)
        figure.savefig(file, format=format)


def _curve(axes: Axes, rows: Rows, run: int) -> Line2D:
    """The line breaks where a restart goes back, and a cross on the axis marks NaN or infinity."""
    colour = f"C{run % 10}"
    finite = np.isfinite(rows["value"])
    restarts = np.flatnonzero(np.diff(rows["step"]) < 0) + 1
    steps = np.insert(rows["step"].astype(float), restarts, np.nan)
    values = np.insert(np.where(finite, rows["value"], np.nan), restarts, np.nan)
    [line] = axes.plot(steps, values, color=colour, linestyle=_DASHES[run // 10], linewidth=1.2)
    drawn = np.pad(~np.isnan(values), 1)
    alone = drawn[1:-1] & ~drawn[:-2] & ~drawn[2:]
    axes.plot(steps[alone], values[alone], ".", color=colour)
    if len(broken := rows["step"][~finite]):
        on_axis = axes.get_xaxis_transform()
        axes.plot(broken, [0] * len(broken), "x", color=colour, transform=on_axis, clip_on=False)
    return line


def _label(name: str, width: int) -> str:
    return textwrap.fill(plain(name[:500]), width, max_lines=3, placeholder="...")
