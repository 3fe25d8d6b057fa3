"""Features to ragged columns: the rules, in Python, and the way into their C twin."""

from __future__ import annotations

import dataclasses
import enum
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import suggestion
from tfmsgs.io._examples.batch import Column, Ragged
from tfmsgs.io._examples.statistics import Measured, measured
from tfmsgs.tensorflow import Feature, FeatureList

T = TypeVar("T")

# Every batch has a column for every name so far, so endless new names would fill the memory.
MAX_FEATURES = 10_000


class Kind(enum.IntEnum):
    """Which list a Feature holds, by its field's name and number."""

    none = 0
    bytes_list = 1
    float_list = 2
    int64_list = 3


class Part(enum.IntEnum):
    """Where the features are: in an Example, or in one of the two parts of a SequenceExample."""

    features = 0
    context = 1
    feature_lists = 2


DTYPES: list[np.dtype[Any]] = [np.dtype(name) for name in ("bool", "O", "float32", "int64")]

Found: TypeAlias = tuple[int, Sequence[object], bytearray, bytearray | None, bytearray | None]
"""A kind, the values, the offsets of the rows, the end of each step of a feature list, and the rows
that have the feature with nothing in it."""
Row: TypeAlias = Mapping[str, Feature] | Mapping[str, FeatureList]


class Tally(NamedTuple):
    """A feature in some rows. The length of a row counts values, or a feature list's steps."""

    kind: int
    size: int
    """The values in all."""
    filled: int
    """The rows whose length is not 0. `least` and `most` are the extremes of those."""
    least: int
    most: int
    total: int
    """The sum of the lengths."""
    blanks: int
    """The rows that have the feature, with a length of 0."""
    typed_blanks: int
    """Those of them in which it has a kind."""
    values: Measured | None


class RowError(Exception):
    """A problem in one row of a batch, for the caller to trace to its record."""

    def __init__(self, row: int, problem: str, advice: str | None = None) -> None:
        self.row, self.problem, self.advice = row, problem, advice


@dataclasses.dataclass
class _Gathered:
    kind: int = Kind.none
    values: list[object] = dataclasses.field(default_factory=list)
    lengths: dict[int, int] = dataclasses.field(default_factory=dict)
    """Of the rows that are not empty."""
    step_ends: list[int] = dataclasses.field(default_factory=list)
    blanks: list[int] = dataclasses.field(default_factory=list)
    typed_blanks: int = 0


class Columns:
    """Turns batch after batch into columns, and remembers the features and their kinds.

    Only values settle a kind. An empty list suggests one, but is never in conflict.
    """

    def __init__(self, declared: dict[str, Kind] | None, part: Part = Part.features) -> None:
        self._declared = declared
        self.part = part
        self._has_steps = part is Part.feature_lists
        self._settled: dict[str, int] = dict(declared or {})
        self._suggested: dict[str, int] = {}
        self._others: set[str] = set()

    def run(self, loop: Callable[..., T], records: list[bytes], *options: object) -> T:
        """Run a C loop, which returns None if some record needs a closer look."""
        room = MAX_FEATURES - len(self._settled) if self._declared is None else -1
        return loop(records, self._settled, room, *options)

    def from_features(self, rows: Sequence[Row]) -> dict[str, Found | None]:
        """Return the columns that some rows have, and None for each that is not wanted."""
        found: dict[str, Found | None] = {}
        for name, column in self._gather(rows).items():
            found[name] = None
            if column is not None:
                lengths = np.zeros(len(rows) + 1, np.int64)
                lengths[1:][list(column.lengths)] = list(column.lengths.values())
                steps = bytearray(np.array(column.step_ends, np.int64).data)
                blanks = bytearray(np.array(column.blanks, np.int64).data) or None
                offsets = bytearray(lengths.cumsum().data)
                found[name] = column.kind, column.values, offsets, steps, blanks
        return found

    def tally_features(self, rows: Sequence[Row], statistics: bool) -> dict[str, Tally]:
        tallies = {}
        for name, column in self._gather(rows).items():
            if column is not None:
                lengths = column.lengths.values()
                extremes = min(lengths, default=0), max(lengths, default=0)
                sizes = len(column.values), len(lengths), *extremes, sum(lengths)
                blanks = len(column.blanks), column.typed_blanks
                values = measured(column.values) if statistics else None
                tallies[name] = Tally(column.kind, *sizes, *blanks, values)
        return tallies

    def _gather(self, rows: Sequence[Row]) -> dict[str, _Gathered | None]:
        columns: dict[str, _Gathered | None] = {}
        for row, features in enumerate(rows):
            for name, held in features.items():
                if name not in columns:
                    columns[name] = _Gathered() if self._wants(name, row) else None
                if (column := columns[name]) is None:
                    continue
                if isinstance(held, FeatureList):
                    length = len(held.feature)
                    for step in held.feature:
                        self._add(column, name, step, row)
                        column.step_ends.append(len(column.values))
                else:
                    length = self._add(column, name, held, row)
                if length:
                    column.lengths[row] = length
                else:
                    column.blanks.append(row)
                    column.typed_blanks += isinstance(held, Feature) and held.kind is not None
        return columns

    def _add(self, column: _Gathered, name: str, feature: Feature, row: int) -> int:
        kind = Kind[feature.kind_case or "none"]
        items = [] if feature.kind is None else feature.kind.value
        if items:
            self._settle(name, kind, row)
            column.values += items
        column.kind = self._settled[name] or column.kind or kind
        return len(items)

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

    def note(self, name: str, kind: int, has_values: bool) -> None:
        """Remember what a batch has shown of a feature."""
        self._settled[name] = kind if has_values else self._settled.get(name, Kind.none)
        self._suggested[name] = self._suggested.get(name) or kind

    def kind_of(self, name: str) -> int:
        return self._settled[name] or self._suggested.get(name, Kind.none)

    def finish(
        self, found: dict[str, Found | None], rows: int, ready: Mapping[str, Column]
    ) -> dict[str, Column]:
        """Return a column for every feature that is declared, or else for every one so far.

        Those that are `ready` are taken as they are.
        """
        for name, parts in found.items():
            if parts is not None:
                self.note(name, parts[0], bool(parts[1]))
            elif len(self._others) < MAX_FEATURES:
                self._others.add(name)
        columns: dict[str, Column] = {}
        for name in self._declared or sorted(self._settled):
            if name in ready:
                columns[name] = ready[name]
                continue
            parts = found.get(name) or (0, (), bytearray(8 * rows + 8), None, None)
            _, values, offsets, step_ends, _ = parts
            items: Any = _array(values, DTYPES[self.kind_of(name)])
            if self._has_steps:
                items = Ragged(items, np.frombuffer(bytearray(8) + (step_ends or b""), np.int64))
            columns[name] = Ragged(items, np.frombuffer(offsets, np.int64))
        return columns

    def declares(self, name: str) -> bool:
        return name in (self._declared or ())

    def unseen(self) -> list[str]:
        """Return the declared features that no record has had."""
        return [name for name in self._declared or () if name not in self._suggested]

    def nearest(self, name: str) -> str | None:
        """Return advice for a feature that no record has had."""
        known = sorted(itertools.chain(self._others, self._suggested))
        if name in self._suggested or not known:
            return None
        some = [repr(each[:100]) for each in known[:8]] + ["..."] * (len(known) > 8)
        return suggestion(name, known) or f"the records have {', '.join(some)}"


def _array(values: Iterable[object], dtype: np.dtype[Any]) -> NDArray[Any]:
    if isinstance(values, bytearray):
        return np.frombuffer(values, dtype)
    return np.fromiter(values, dtype)
