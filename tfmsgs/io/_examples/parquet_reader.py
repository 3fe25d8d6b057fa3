"""The rows of a Parquet table as Examples or SequenceExamples."""

from __future__ import annotations

import dataclasses
import glob
import itertools
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfmsgs._runtime.errors import EncodeError
from tfmsgs.io._examples import parquet_columns, parquet_notes
from tfmsgs.io._examples.columns import Kind
from tfmsgs.io._examples.cuts import Cut, FeatureChooser, Globs
from tfmsgs.io._examples.encoding import Column, encoded, field
from tfmsgs.io._examples.parquet_columns import UnitError, has_steps, leaves
from tfmsgs.io._examples.parquet_groups import pyarrow
from tfmsgs.io._examples.parquet_tables import ParquetTable
from tfmsgs.io._examples.statistics import Statistics
from tfmsgs.io._examples.values import RoundingError, Values, nans_as_nulls, values_of
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._records.framing import framed, split_records
from tfmsgs.io._records.shards import Run

_LONG_RECORD = 2**14
# What comes before the size of the Feature in an Example whose one feature has an empty name.
_BEFORE_FEATURE = re.compile(rb"\n[\x80-\xff]*+.\n[\x80-\xff]*+.\n\0\x12", re.DOTALL)


def holds_sequences(schema: Any) -> bool:
    """Whether the rows of a table are SequenceExamples."""
    is_marked = parquet_notes.type_name(schema) == "tensorflow.SequenceExample"
    return is_marked or any(has_steps(array.type) for *_, array in _leaves(_empty(schema)))


@dataclasses.dataclass
class Losses:
    """What Examples lose of a table, by feature."""

    unfit: dict[str, EncodeError] = dataclasses.field(default_factory=dict)
    """Why a column is left out."""
    exact: dict[str, Statistics] = dataclasses.field(
        default_factory=lambda: defaultdict(Statistics)
    )
    """Those of numbers before they are rounded to float32."""


class ExampleRows:
    """Encodes a table's rows.

    Args:
        casts: Pairs of a glob of features and `"int64"` or `"float32"`. The last match counts.
        looking: If given, nothing is refused, and it is told what the rows could not hold.
    """

    def __init__(
        self,
        table: ParquetTable,
        as_sequences: bool,
        cut: Cut,
        casts: tuple[tuple[str, str], ...] = (),
        looking: Losses | None = None,
    ) -> None:
        self._table, self._as_sequences, self._cut = table, as_sequences, cut
        self._casts, self._cast_globs = dict(casts), Globs("--cast", dict(casts))
        self._losses = looking
        self._is_kept = FeatureChooser(cut)
        self._kinds: dict[tuple[str, bool], int] = {}

    def runs(self, progress: Progress) -> Iterator[Run]:
        """Yield each row as a framed record."""
        done = 0
        for batch in self._table.batches(progress, self._cut, self._wanted_columns()):
            context, lists = self._features(batch)
            runs = encoded(context, len(batch), done)
            yield from _sequences(runs, lists, batch.schema) if self._as_sequences else runs
            done += len(batch)
            del batch, context, lists, runs  # or two large rows would be held at once

    def _wanted_columns(self) -> set[str] | None:
        """Refuse a misspelt glob before any row is read."""
        if not (self._cut.only or self._cut.drop or self._casts):
            return None
        columns = set()
        for schema in self._table.schemas():
            for column, name, _ in _leaves(_empty(schema)):
                self._cast_globs.matching(name)
                if self._is_kept[name]:
                    columns.add(column.name)
        self._is_kept.finish()
        if self._is_kept:
            self._cast_globs.refuse_unused(self._is_kept)
        return columns if self._cut.only or self._cut.drop else None

    def _features(self, batch: Any) -> tuple[tuple[Column, ...], list[Iterator[bytes]]]:
        context: list[Column] = []
        lists, seen = [], set()
        for column, name, array in _leaves(batch):
            if not self._is_kept[name]:
                continue
            is_list = self._as_sequences and has_steps(array.type)
            try:
                if (name, is_list) in seen:
                    raise EncodeError("occurs twice")
                seen.add((name, is_list))
                values = self._values(name, array.flatten() if is_list else array, is_list)
            except EncodeError as error:
                self._refuse(name, error)
                continue
            if is_list:
                lists.append(_feature_lists(name, array, values, parquet_notes.blanks(column)))
            else:
                context += _columns(name, values, parquet_notes.blanks(column))
        return tuple(context), lists

    def _values(self, name: str, array: Any, is_list: bool) -> Values:
        globs = self._cast_globs.matching(name) if self._casts else []
        cast = self._casts[globs[-1]] if globs else None
        if self._losses is not None and (numbers := parquet_columns.wide_numbers(array)):
            self._losses.exact[name].add(numbers, 1)
            cast = "float32"
        values = values_of(parquet_columns.storable(array, cast))
        if (before := self._kinds.get((name, is_list))) == Kind.bytes_list:
            values = nans_as_nulls(values)
        if (
            len(values.values)
            and self._kinds.setdefault((name, is_list), values.kind) != values.kind
        ):
            kinds = Kind(values.kind).name, Kind(before or 0).name
            raise EncodeError("is a {}, but was a {} in an earlier file".format(*kinds))
        return values

    def _refuse(self, name: str, error: EncodeError) -> None:
        spelt = glob.escape(name)
        advice = f"--drop {shlex.quote(spelt)} leaves it out"
        as_integers, as_floats = (shlex.quote(f"{spelt}={type}") for type in ("int64", "float32"))
        if isinstance(error, RoundingError):
            advice = f"--cast {as_floats} rounds it"
            if "whole" in (error.problem or ""):
                advice = f"--cast {as_integers} keeps it, and {advice}"
        elif isinstance(error, UnitError):
            advice = f"--cast {as_integers} keeps its own unit, and {advice}"
        error._with(source=self._table.given, path=f"column {name!r}", advice=advice)
        if self._losses is None:
            raise error
        self._losses.unfit.setdefault(name, error)


def _empty(schema: Any) -> Any:
    return pyarrow().RecordBatch.from_pylist([], schema)


def _leaves(batch: Any) -> Iterator[tuple[Any, str, Any]]:
    """Yield the field of each column, with the name and the array of each feature in it."""
    for column, array in zip(batch.schema, batch.columns, strict=True):
        for name, leaf in leaves(parquet_notes.feature_name(column, batch.schema), array):
            yield column, name, leaf


def _columns(name: str, values: Values, blanks: str | None) -> list[Column]:
    """The rows in which a feature has no type are a column of their own, with the same name."""
    column = Column(name.encode(), *values)
    if blanks is None:
        return [column]
    is_blank = np.diff(values.offsets) == 0
    if blanks == parquet_notes.EMPTY_IS_MISSING:
        return [column._replace(present=~is_blank)]
    if blanks == parquet_notes.EMPTY_IS_UNTYPED:
        is_blank &= values.present
    untyped = Column(column.key, Kind.none, [], np.zeros_like(values.offsets), is_blank)
    return [column._replace(present=values.present & ~is_blank), untyped]


def _records(runs: Iterator[Run]) -> Iterator[bytes]:
    return itertools.chain.from_iterable(split_records(run.data)[0] for run in runs)


def _feature_lists(name: str, array: Any, steps: Values, blanks: str | None) -> Iterator[bytes]:
    """Yield each row's entry of `FeatureLists`, or nothing for a null."""
    count = len(steps.present)
    nameless = Column(b"", *steps._replace(present=np.ones(count, bool)))
    features = (
        _BEFORE_FEATURE.sub(b"\n", example, 1)
        for example in _records(encoded((nameless,), count, 0))
    )
    key = field(1, name.encode())
    for length in array.value_lengths().to_pylist():
        if length is None or (not length and blanks == parquet_notes.EMPTY_IS_MISSING):
            yield b""
        else:
            yield field(1, key + field(2, b"".join(itertools.islice(features, length))))


def _sequences(contexts: Iterator[Run], lists: list[Iterator[bytes]], schema: Any) -> Iterator[Run]:
    """A context has the number and the layout of an Example's features."""
    kept = parquet_notes.empty_parts(schema)
    for run in contexts:
        records = []
        for context in split_records(run.data)[0]:
            entries = b"".join(map(next, lists))
            record = context if context != b"\n\0" or "context" in kept else b""
            record += field(2, entries) if entries or "feature_lists" in kept else b""
            records.append(framed(record))
            if len(record) > _LONG_RECORD:
                yield Run(len(records), b"".join(records))
                records = []
        yield Run(len(records), b"".join(records))
