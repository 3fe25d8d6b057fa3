"""The summary of TensorBoard logs: each run's scalars, and its other tags."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import numpy as np

from tfmsgs._operations.inputs.kinds import LogFolder, RecordFiles
from tfmsgs._operations.runs import read_runs

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tfmsgs._operations.inputs.content import Progress
    from tfmsgs._operations.summaries import Summary

_TREND_POINTS = 24


def logs(source: LogFolder | RecordFiles, progress: Progress) -> Summary:
    runs = []
    for run in read_runs(source.name if isinstance(source, LogFolder) else source, progress):
        scalars = [
            {
                "tag": tag,
                "count": len(rows),
                "last_step": int(rows["step"][-1]),
                "last_value": float(rows["value"][-1]),
                "trend": _trend(rows["value"]),
            }
            for tag, rows in sorted(run.curves().items())
        ]
        others = [
            {"tag": tag, "plugin": plugin, "count": count}
            for (tag, plugin), count in sorted(run.others.items())
        ]
        runs.append({"name": run.name, "scalars": scalars, "others": others})
    return {"runs": runs}


def _trend(values: NDArray[np.float64]) -> list[float]:
    """Return the means of even stretches. One with a NaN stays NaN, so that it shows."""
    parts = min(len(values), _TREND_POINTS)
    edges = [len(values) * part // parts for part in range(parts + 1)]
    with np.errstate(all="ignore"):
        return [float(values[start:end].mean()) for start, end in itertools.pairwise(edges)]
