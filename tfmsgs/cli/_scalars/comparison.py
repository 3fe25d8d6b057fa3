"""Trials side by side: one row for each, with its hyperparameters and how its curves went."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tfmsgs.cli._inputs.curves import Run
from tfmsgs.cli._inputs.logs import Logs
from tfmsgs.cli._output.sheets import Cell
from tfmsgs.io._events import Family, Filter, Rows

# The folders that Keras and Estimator write in, for one model.
_PHASE = re.compile(r"train|validation|eval(_.+)?")


class Outcome(NamedTuple):
    """The least and the greatest value pass over NaN. The last shows it."""

    last: float
    min: float
    max: float


def _outcomes(curves: dict[str, Rows]) -> Iterator[tuple[str, Outcome]]:
    for tag, rows in curves.items():
        values = rows["value"]
        yield (
            tag,
            Outcome(*map(float, (values[-1], np.fmin.reduce(values), np.fmax.reduce(values)))),
        )


class Comparison(NamedTuple):
    """Each column has its filled cells, by the number of their trial."""

    trials: list[str]
    hparams: dict[str, dict[int, Cell]]
    outcomes: dict[str, dict[int, Outcome]]

    def columns(self) -> dict[str, dict[int, Cell]]:
        """Return `run`, each hyperparameter, then `TAG.last`, `TAG.min` and `TAG.max`."""
        numbers: dict[str, dict[int, Cell]] = {
            f"{tag}.{name}": {row: outcome[index] for row, outcome in outcomes.items()}
            for tag, outcomes in self.outcomes.items()
            for index, name in enumerate(Outcome._fields)
        }
        columns: dict[str, dict[int, Cell]] = {"run": dict(enumerate(self.trials))}
        for name, cells in self.hparams.items():
            column = name
            while column in columns or column in numbers:
                column = f"hparams.{column}"
            columns[column] = cells
        return columns | numbers


def compare(logs: Logs, runs: Iterable[Run], is_chosen: Filter) -> Comparison:
    """The logs are read twice, and only one run's scalars are held at a time."""
    found = {run.name: dict(_outcomes(run.curves())) for run in runs}
    family, names = Family(logs.names), set(logs.names)
    logs.expect(relatives := sorted(family.relatives(found) & names))
    for name in relatives:
        family.read(name, logs.files(name), logs.report)
    trials: defaultdict[str, dict[str, Outcome]] = defaultdict(dict)
    described = set()
    for name, own in found.items():
        trial, spelling = _trial_of(name, list(own), family, names)
        if not (is_chosen(name) or is_chosen(trial)):
            continue
        if family.has_own(name):
            described.add(trial)
        outcomes = trials[trial]
        for tag, outcome in own.items():
            column = spelling[0] + tag + spelling[1]
            while column in outcomes:
                column = f"{posixpath.basename(name)}/{column}"
            outcomes[column] = outcome
    # A run with nothing to show is no trial if it lies above others, or below another.
    parents = {_parent(name) for name in trials if name != "."}
    apart = {n for n in trials if n not in parents and (n == "." or _parent(n) not in names)}
    kept = sorted(name for name in trials if trials[name] or name in described or name in apart)
    result = Comparison(kept, {}, {})
    for row, name in enumerate(kept):
        for key, value in family.of(name).items():
            cells = result.hparams.setdefault(key, {})
            if value is not None:
                cells[row] = json.dumps(value) if isinstance(value, list | dict) else value
        for tag, outcome in trials[name].items():
            result.outcomes.setdefault(tag, {})[row] = outcome
    return Comparison(
        kept, dict(sorted(result.hparams.items())), dict(sorted(result.outcomes.items()))
    )


def _trial_of(
    run: str, tags: list[str], family: Family, runs: set[str]
) -> tuple[str, tuple[str, str]]:
    """Return the trial that a run is part of, and what goes before and after its tags there."""
    parent, own = _parent(run), posixpath.basename(run)
    if run == ".":
        return run, ("", "")
    if family.timed_children(parent) == [run] and not family.has_own(parent):
        spelling = "", ""  # PyTorch's `add_hparams`
    elif family.has_own(run):
        return run, ("", "")
    elif (
        parent in runs
        and len(tags) == 1
        and own.startswith(start := tags[0].replace("/", "_") + "_")
    ):
        spelling = "", f"/{own.removeprefix(start)}"  # PyTorch's `add_scalars`
    elif _PHASE.fullmatch(own) or family.has_own(parent):
        spelling = f"{own}/", ""
    else:
        return run, ("", "")
    trial, (before, _) = _trial_of(parent, [], family, runs)
    return trial, (before + spelling[0], spelling[1])


def _parent(run: str) -> str:
    return posixpath.dirname(run) or "."
