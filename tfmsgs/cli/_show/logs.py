"""TensorBoard logs: each run's scalars, and its other tags."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from tfmsgs.cli._inputs.curves import Run
from tfmsgs.cli._inputs.kinds import LogFolder, RecordFiles
from tfmsgs.cli._inputs.logs import Logs
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import sparkline
from tfmsgs.io._events import SCALARS, Filter, RunReader
from tfmsgs.io._files import Progress
from tfmsgs.io._records import Report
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


def show_logs(page: Page, logs: LogFacts) -> None:
    page.facts({"Runs": len(logs["runs"])})
    for run in logs["runs"]:
        page.heading(f"Run {run['name']}")
        scalars = (
            (s["tag"], s["count"], s["last_step"], f"{s['last_value']:.6g}", sparkline(s["trend"]))
            for s in run["scalars"]
        )
        page.table("", ["scalar", ">count", ">last step", ">last value", "trend"], scalars)
        others = ((each["tag"], each["count"], each["plugin"]) for each in run["others"])
        page.table("", ["other tag", ">count", "plugin"], others)
