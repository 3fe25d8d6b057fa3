"""The summary of TensorBoard logs: each run's scalars, and its other tags."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from tfmsgs._operations.runs.curves import Run
from tfmsgs._operations.runs.logs import Logs
from tfmsgs.io._events.plugins import SCALARS
from tfmsgs.io._events.runs import Filter
from tfmsgs.io._events.series import RunReader

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tfmsgs._operations.inputs.kinds import LogFolder, RecordFiles
    from tfmsgs.io._files.progress import Progress
    from tfmsgs.io._records.damage import Report
    from tfmsgs.tensorflow import Summary

_TREND_POINTS = 24


class ScalarFacts(TypedDict):
    tag: str
    count: int
    last_step: int
    last_value: float
    trend: list[float]


class TagFacts(TypedDict):
    tag: str
    plugin: str
    count: int


class RunFacts(TypedDict):
    name: str
    scalars: list[ScalarFacts]
    others: list[TagFacts]


class LogFacts(TypedDict):
    runs: list[RunFacts]


def logs(source: LogFolder | RecordFiles, progress: Progress) -> LogFacts:
    found = Logs(source, source.on_damage, progress)
    found.expect(found.names)
    return {"runs": [_run(found, name) for name in found.names]}


def _run(found: Logs, name: str) -> RunFacts:
    reader = _CountingReader(found.report)
    curves = Run(name, reader.tags, reader.read(found.files(name))).curves()
    return {
        "name": name,
        "scalars": [
            {
                "tag": tag,
                "count": len(rows),
                "last_step": int(rows["step"][-1]),
                "last_value": float(rows["value"][-1]),
                "trend": _trend(rows["value"]),
            }
            for tag, rows in sorted(curves.items())
        ],
        "others": [
            {"tag": tag, "plugin": plugin, "count": count}
            for (tag, plugin), count in sorted(reader.others.items())
        ],
    }


class _CountingReader(RunReader[float]):
    """Counts the values that are no scalars, by tag and plug-in."""

    def __init__(self, report: Report | None) -> None:
        super().__init__(SCALARS, Filter(None), report)
        self.others: Counter[tuple[str, str]] = Counter()

    def _pass_over(self, tag: str, plugin: str, value: Summary.Value) -> None:
        self.others[tag, plugin or value.value_case or "none"] += 1


def _trend(values: NDArray[np.float64]) -> list[float]:
    """Return the means of even stretches. One with a NaN stays NaN, so that it shows."""
    parts = min(len(values), _TREND_POINTS)
    edges = [len(values) * part // parts for part in range(parts + 1)]
    with np.errstate(all="ignore"):
        return [float(values[start:end].mean()) for start, end in itertools.pairwise(edges)]
