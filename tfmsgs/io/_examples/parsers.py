"""Groups of records to batches: in C where they are plain, and else as messages."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeAlias, TypeVar, cast

import numpy as np

from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs._runtime.errors import DecodeError, warn_caller
from tfmsgs.io._examples.batch import Batch, Column, Ragged
from tfmsgs.io._examples.columns import DTYPES, Columns, Found, Part, RowError, Tally
from tfmsgs.io._examples.features import Dense, Features, declarations, to_dense
from tfmsgs.io._messages.unknown import unknown_field_places
from tfmsgs.io._records.blocks import OnUnknown, Records
from tfmsgs.io._records.damage import RecordError, Report
from tfmsgs.tensorflow import Example, SequenceExample

if COMPILED:
    from tfmsgs._runtime._native import (
        context_columns,
        example_columns,
        example_tallies,
        list_columns,
    )

M = TypeVar("M", Example, SequenceExample)
R = TypeVar("R")

Sequences: TypeAlias = tuple[Batch, dict[str, Ragged[Any]]]
"""The contexts of some SequenceExamples, and their feature lists."""

Tallies: TypeAlias = tuple[int, dict[str, Tally], dict[str, Tally]]
"""A number of records, and the tallies of their features and of their feature lists."""


class _Selection(Columns):
    """The features that a caller asked for, in the forms that were asked for."""

    def __init__(self, features: Features | None, part: Part = Part.features) -> None:
        kinds, self._dense = (None, {}) if features is None else declarations(features)
        super().__init__(kinds, part)
        self.is_all = features is None
        self.latest_blanks: dict[str, bytearray] = {}
        """By feature, the rows of the latest batch that have it with nothing in it."""

    def batch(self, found: dict[str, Found | None], rows: int) -> Batch:
        ready = {} if self._has_steps else self._full_numbers(found, rows)
        batch = Batch(self.finish(found, rows, ready))
        batch.num_rows = rows
        if self.is_all:
            self.latest_blanks = {name: each[4] for name, each in found.items() if each and each[4]}
        for name, dense in self._dense.items():
            if name in ready:
                continue
            try:
                batch[name] = (_dense_steps if self._has_steps else to_dense)(
                    name, batch[name], dense
                )
            except RowError as error:
                error.advice = self.nearest(name)
                raise
        return batch

    def _full_numbers(self, found: dict[str, Found | None], rows: int) -> dict[str, Column]:
        """Return the dense columns that need no filling and no cast, which is the usual case."""
        ready: dict[str, Column] = {}
        for name, dense in self._dense.items():
            kind, values, offsets, _, _ = found.get(name) or (0, (), None, None, None)
            is_exact = isinstance(values, bytearray) and DTYPES[kind] == dense.dtype
            if is_exact and offsets == _even_offsets(dense.shape, rows):
                ready[name] = np.ndarray(
                    (rows, *dense.shape), dense.dtype, cast("bytearray", values)
                )
        return ready

    def warn_of_unseen(self) -> None:
        what = "feature list" if self._has_steps else "feature"
        for name in self.unseen():
            problem = f"no record that was read has the {what} {name!r}"
            warn_caller("; ".join(filter(None, [problem, self.nearest(name)])))


@functools.lru_cache(16)
def _even_offsets(shape: tuple[int, ...], rows: int) -> bytearray:
    return bytearray((np.arange(rows + 1, dtype=np.int64) * math.prod(shape)).data)


def _dense_steps(name: str, column: Ragged[Ragged], dense: Dense) -> Ragged:
    try:
        return Ragged(to_dense(name, column.values, dense), column.offsets)
    except RowError as error:
        error.row = int(np.searchsorted(column.offsets, error.row, "right")) - 1
        raise


class _Parser(Generic[M, R]):
    """Remembers the features from one group to the next.

    Attributes:
        on_unknown: Is called with a record that has fields which no column can hold, and may
            raise. By default it does, unless the features to read were named.
    """

    _type: type[M]

    def __init__(self, report: Report | None, *selections: _Selection) -> None:
        self._selections = selections
        self._report = report
        self._has_rows = False
        self.on_unknown: OnUnknown = self._refuse_unknown

    def _from_plain_records(self, records: list[bytes]) -> R | None:
        raise NotImplementedError

    def _from_messages(self, messages: list[M]) -> R:
        raise NotImplementedError

    def parse_all(self, groups: Iterable[Records]) -> Iterator[R]:
        """Yield the result of each group. At the end, warn of the features that never came."""
        yield from itertools.chain.from_iterable(map(self.parse, groups))
        self.warn_of_unseen()

    def warn_of_unseen(self) -> None:
        for selection in self._selections if self._has_rows else ():
            selection.warn_of_unseen()

    def parse(self, group: Records) -> Iterator[R]:
        """Yield the result of a group, unless it has no good record, and then raise its damage."""
        kept: range | list[int] = range(len(group.records))
        damage = None
        try:
            result = self._from_plain_records(group.records) if COMPILED else None
            if result is None:
                messages, kept, damage = self._messages(group)
                result = self._from_messages(messages)
        except RowError as error:
            blamed = group.error(kept[error.row], error.problem)
            raise blamed._with(advice=error.advice) from None
        if kept or not group.records:
            del group  # the result has its own copy of each value
            self._has_rows |= bool(kept)
            yield result
        if damage:
            raise damage

    def _messages(self, group: Records) -> tuple[list[M], list[int], RecordError | None]:
        """Return the good messages, their indexes, and the damage that ended them, if any."""
        messages: list[M] = []
        kept: list[int] = []
        for index in range(len(group.records)):
            try:
                message = group.parse(index, self._type, self._report)
            except RecordError as damage:
                return messages, kept, damage
            if message is None:
                continue
            if place := next(unknown_field_places(message), None):
                self.on_unknown(group, index, place)
            messages.append(message)
            kept.append(index)
        return messages, kept, None

    def _refuse_unknown(self, group: Records, index: int, place: str) -> None:
        is_all = not self._selections or any(each.is_all for each in self._selections)
        sequence = as_sequence(group.records[index]) if self._type is Example else None
        for name in () if sequence is None else sorted(sequence.feature_lists.feature_list):
            if is_all or self._selections[0].declares(name):
                error = group.error(index, f"is a SequenceExample, with the feature list {name!r}")
                raise error._with(advice="read it with read_sequence_examples")
        if is_all and sequence is None and place == self._type.__name__:
            advice = "read another type of message with read_records, or name the features to read"
            raise group.error(index, f"has fields that {place} lacks")._with(advice=advice)


def as_sequence(record: bytes) -> SequenceExample | None:
    """Return a record as a SequenceExample, if that type has all its fields."""
    with contextlib.suppress(DecodeError):
        if not (sequence := SequenceExample.FromString(record)).unknown_fields:
            return sequence
    return None


class ExampleParser(_Parser[Example, Batch]):
    _type = Example

    def __init__(self, features: Features | None, report: Report | None = None) -> None:
        self.columns = _Selection(features)
        super().__init__(report, self.columns)

    def _from_plain_records(self, records: list[bytes]) -> Batch | None:
        found = self.columns.run(example_columns, records)
        return None if found is None else self.columns.batch(found, len(records))

    def _from_messages(self, messages: list[Example]) -> Batch:
        found = self.columns.from_features([each.features.feature for each in messages])
        return self.columns.batch(found, len(messages))


class SequenceParser(_Parser[SequenceExample, Sequences]):
    _type = SequenceExample

    def __init__(
        self, context: Features | None, features: Features | None, report: Report | None = None
    ) -> None:
        self.context = _Selection(context, Part.context)
        self.lists = _Selection(features, Part.feature_lists)
        super().__init__(report, self.context, self.lists)

    def _from_plain_records(self, records: list[bytes]) -> Sequences | None:
        context = self.context.run(context_columns, records)
        lists = self.lists.run(list_columns, records)
        if context is None or lists is None:
            return None
        return self._result(context, lists, len(records))

    def _from_messages(self, messages: list[SequenceExample]) -> Sequences:
        context = self.context.from_features([each.context.feature for each in messages])
        lists = self.lists.from_features([each.feature_lists.feature_list for each in messages])
        return self._result(context, lists, len(messages))

    def _result(
        self, context: dict[str, Found | None], lists: dict[str, Found | None], rows: int
    ) -> Sequences:
        return self.context.batch(context, rows), self.lists.batch(lists, rows)


class TallyParser(_Parser[Any, Tallies]):
    """Tallies each feature of Examples or SequenceExamples, and keeps no value."""

    def __init__(
        self, type: type[Example | SequenceExample], report: Report | None, statistics: bool
    ) -> None:
        super().__init__(report)
        self._type, self._statistics = type, statistics
        self.features = Columns(None, Part.features if type is Example else Part.context)
        self.lists = Columns(None, Part.feature_lists)

    def _from_plain_records(self, records: list[bytes]) -> Tallies | None:
        found: list[dict[str, Tally]] = [{}, {}]
        for part, columns in enumerate([self.features, self.lists][: 1 + (self._type != Example)]):
            tallies = columns.run(example_tallies, records, columns.part, self._statistics)
            if tallies is None:
                return None
            found[part] = {name: Tally._make(each) for name, each in tallies.items()}
        return self._noted(len(records), *found)

    def _from_messages(self, messages: list[Any]) -> Tallies:
        if self._type is Example:
            rows, lists = [each.features.feature for each in messages], []
        else:
            rows = [each.context.feature for each in messages]
            lists = [each.feature_lists.feature_list for each in messages]
        return self._noted(
            len(rows),
            self.features.tally_features(rows, self._statistics),
            self.lists.tally_features(lists, self._statistics),
        )

    def _noted(self, rows: int, features: dict[str, Tally], lists: dict[str, Tally]) -> Tallies:
        for columns, tallies in ((self.features, features), (self.lists, lists)):
            for name, tally in tallies.items():
                columns.note(name, tally.kind, tally.size > 0)
        return rows, features, lists
