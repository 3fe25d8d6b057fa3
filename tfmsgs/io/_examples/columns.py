"""Examples to ragged columns: the rules, in Python, and the way into their C twin."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs.io._examples.batch import Ragged
from tfmsgs.io._loops import COMPILED

if TYPE_CHECKING:
    from tfmsgs.tensorflow import Example

if COMPILED:
    from tfmsgs.io._native import example_columns

# Every batch has a column for every name so far, so endless new names would fill the memory.
MAX_FEATURES = 10_000


class Kind(enum.IntEnum):
    """Which list a Feature holds, by its field's name and number."""

    none = 0
    bytes_list = 1
    float_list = 2
    int64_list = 3


DTYPES: list[np.dtype[Any]] = [np.dtype(name) for name in ("bool", "O", "float32", "int64")]


class RowError(Exception):
    """A problem in one row of a batch, for the caller to trace to its record."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


class Columns:
    """Turns batch after batch into columns, and remembers the features and their kinds.

    Only values settle a kind. An empty list suggests one, but is never in conflict.
    """

    def __init__(self, declared: dict[str, Kind] | None) -> None:
        self._declared = declared
        self._settled: dict[str, int] = dict(declared or {})
        self._suggested: dict[str, int] = {}

    def from_plain_records(self, records: list[bytes]) -> dict[str, Ragged] | None:
        """Return what `from_examples` would, or None if some record needs its closer look."""
        room = MAX_FEATURES - len(self._settled) if self._declared is None else -1
        found = example_columns(records, self._settled, room) if COMPILED else None
        return None if found is None else self._finish(found, len(records))

    def from_examples(self, examples: list[Example]) -> dict[str, Ragged]:
        kinds: dict[str, int] = {}
        values: dict[str, list[Any]] = {}
        lengths: dict[str, NDArray[np.int64]] = {}
        for row, example in enumerate(examples):
            for name, feature in example.features.feature.items():
                if not self._wants(name, row):
                    continue
                if name not in values:
                    values[name], lengths[name] = [], np.zeros(len(examples) + 1, np.int64)
                kind = Kind[feature.kind_case or "none"]
                if feature.kind is not None and (items := feature.kind.value):
                    self._settle(name, kind, row)
                    values[name] += items
                    lengths[name][row + 1] = len(items)
                kinds[name] = self._settled[name] or kinds.get(name) or kind
        found = {name: (kinds[name], values[name], lengths[name].cumsum()) for name in values}
        return self._finish(found, len(examples))

    def _wants(self, name: str, row: int) -> bool:
        if name not in self._settled and self._declared is None:
            if len(self._settled) == MAX_FEATURES:
                problem = f"has a feature past the limit of {MAX_FEATURES}; name those to read"
                raise RowError(row, problem)
            self._settled[name] = Kind.none
        return name in self._settled

    def _settle(self, name: str, kind: Kind, row: int) -> None:
        settled = Kind(self._settled[name] or kind)
        if settled != kind:
            declared = self._declared and self._declared[name]
            other = "it is declared as" if declared else "earlier records have"
            raise RowError(row, f"has {name!r} as {kind.name}, but {other} {settled.name}")
        self._settled[name] = kind

    def _finish(self, found: dict[str, tuple[int, Any, Any]], rows: int) -> dict[str, Ragged]:
        for name, (kind, values, _) in found.items():
            self._settled[name] = kind if values else self._settled.get(name, Kind.none)
            self._suggested[name] = self._suggested.get(name) or kind
        columns = {}
        for name in self._declared or sorted(self._settled):
            _, values, offsets = found.get(name) or (Kind.none, [], np.zeros(rows + 1, np.int64))
            dtype = DTYPES[self._settled[name] or self._suggested.get(name, Kind.none)]
            columns[name] = Ragged(_array(values, dtype), np.frombuffer(offsets, np.int64))
        return columns


def _array(values: bytearray | Iterable[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if isinstance(values, bytearray):
        return np.frombuffer(values, dtype)
    return np.fromiter(values, dtype)
