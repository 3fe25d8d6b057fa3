"""Runs side by side: one row for each, with its hyperparameters and how its curves went."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from tfmsgs.cli._inputs.curves import Run
from tfmsgs.cli._inputs.logs import Logs
from tfmsgs.io._events import Family, HParam, Rows

Cell: TypeAlias = bool | float | str | None


class Outcome(NamedTuple):
    """The least and the greatest value pass over NaN. The last shows it."""

    last: float
    min: float
    max: float


class Comparison(NamedTuple):
    runs: list[str]
    hparams: dict[str, list[Cell]]
    outcomes: dict[str, list[Outcome | None]]

    def columns(self) -> dict[str, list[Cell]]:
        """Return `run`, each hyperparameter, then `TAG.last`, `TAG.min` and `TAG.max`."""
        numbers: dict[str, list[Cell]] = {
            f"{tag}.{name}": [outcome and outcome[index] for outcome in outcomes]
            for tag, outcomes in self.outcomes.items()
            for index, name in enumerate(Outcome._fields)
        }
        columns: dict[str, list[Cell]] = {"run": list(self.runs)}
        for name, cells in self.hparams.items():
            column = name
            while column in columns or column in numbers:
                column = f"hparams.{column}"
            columns[column] = cells
        return columns | numbers


def compare(logs: Logs, runs: Iterable[Run]) -> Comparison:
    """The logs are read twice, and only one run's scalars are held at a time."""
    outcomes = {run.name: dict(_outcomes(run.curves())) for run in runs}
    family = Family(logs.names)
    logs.expect(relatives := sorted(family.relatives(outcomes) & set(logs.names)))
    for name in relatives:
        family.read(name, logs.files(name), logs.report)
    hparams = [family.of(name) for name in outcomes]
    return Comparison(
        list(outcomes),
        {name: [_cell(each.get(name)) for each in hparams] for name in _names(hparams)},
        {tag: [each.get(tag) for each in outcomes.values()] for tag in _names(outcomes.values())},
    )


def _outcomes(curves: dict[str, Rows]) -> Iterator[tuple[str, Outcome]]:
    for tag, rows in curves.items():
        values = rows["value"]
        yield (
            tag,
            Outcome(*map(float, (values[-1], np.fmin.reduce(values), np.fmax.reduce(values)))),
        )


def _names(groups: Iterable[Iterable[str]]) -> list[str]:
    return sorted({name for group in groups for name in group})


def _cell(value: HParam) -> Cell:
    return json.dumps(value) if isinstance(value, list | dict) else value
