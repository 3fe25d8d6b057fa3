"""Which rows of a run a restart has superseded."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

ROW = np.dtype([("series", "i8"), ("step", "i8"), ("wall_time", "f8"), ("value", "f8")])
Rows: TypeAlias = NDArray[np.void]
Indexes: TypeAlias = NDArray[np.intp]


class Restart(NamedTuple):
    """A `SessionLog.START`, which does away with every tag's rows from its step on."""

    file: int
    """The number of its file, from 1."""
    row: int
    """How many rows come before it."""
    step: int
    wall_time: float


def each_series(rows: Rows) -> Iterator[Indexes]:
    """Yield the indexes of the rows of each series that has any."""
    order = np.argsort(rows["series"], kind="stable")
    yield from filter(len, np.split(order, np.flatnonzero(np.diff(rows["series"][order])) + 1))


def standing(rows: Rows, file_starts: list[int], restarts: list[Restart]) -> NDArray[np.bool_]:
    """Mark the rows whose step is below that of every later row of their series, and restart."""
    result = np.ones(len(rows), bool)
    marks = np.array(restarts, [("file", "i8"), ("row", "i8"), ("step", "i8"), ("time", "f8")])
    for series in each_series(rows):
        at = np.searchsorted(series, marks["row"])
        indexes = np.insert(series, at, -1)
        files = np.insert(np.searchsorted(file_starts, series, "right"), at, marks["file"])
        times = np.insert(rows["wall_time"][series], at, marks["time"])
        order = _in_time(files, times)
        indexes, steps = indexes[order], np.insert(rows["step"][series], at, marks["step"])[order]
        lowest_from_here = np.minimum.accumulate(steps[::-1])[::-1]
        result[indexes[:-1][(steps[:-1] >= lowest_from_here[1:]) & (indexes[:-1] >= 0)]] = False
    return result


def _in_time(files: Indexes, times: NDArray[np.float64]) -> Indexes:
    """Return the order in which rows were written.

    Within a file that is the order that they stand in, whatever the clock did. Several writers may
    be at work in one folder, so between files the wall times decide, where there are any.
    """
    latest = -np.inf
    for part in np.split(times, np.flatnonzero(np.diff(files)) + 1):
        if not part[0] > 0:
            part[0] = latest
        np.fmax.accumulate(part, out=part)
        latest = max(latest, part[-1])
    return np.argsort(times, kind="stable")
