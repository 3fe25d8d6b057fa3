"""Groups of records to batches: in C where they are plain, and else as messages."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeAlias, TypeVar, cast

import numpy as np

from tfmsgs._runtime.errors import warn_caller
from tfmsgs.io._examples.batch import Batch, Column, Ragged
from tfmsgs.io._examples.columns import DTYPES, Columns, Found, RowError, Tally
from tfmsgs.io._examples.features import Dense, Features, declarations, to_dense
from tfmsgs.io._loops import COMPILED
from tfmsgs.io._records.blocks import Records
from tfmsgs.io._records.damage import RecordError, Report, warn
from tfmsgs.tensorflow import Example, SequenceExample

if COMPILED:
    from tfmsgs.io._native import context_columns, example_columns, example_tallies, list_columns

M = TypeVar("M", Example, SequenceExample)
R = TypeVar("R")

Sequences: TypeAlias = tuple[Batch, dict[str, Ragged[Any]]]
"""The contexts of some SequenceExamples, and their feature lists."""

_NOT_AN_EXAMPLE = (
    "has fields that an Example lacks, which are left out; "
    "if it is a SequenceExample or another message, read it as that type"
)
_NOT_A_SEQUENCE = "has fields that a SequenceExample lacks, which are left out"


class _Selection(Columns):
    """The features that a caller asked for, in the forms that were asked for."""

    def __init__(self, features: Features | None, *, has_steps: bool = False) -> None:
        kinds, self._dense = (None, {}) if features is None else declarations(features)
        super().__init__(kinds, has_steps=has_steps)

    def batch(self, found: dict[str, Found | None], rows: int) -> Batch:
        ready = {} if self._has_steps else self._full_numbers(found, rows)
        batch = Batch(self.finish(found, rows, ready))
        batch.num_rows = rows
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
            kind, values, offsets, *_ = found.get(name) or (0, (), None, None)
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
    """Remembers the features from one group to the next."""

    _type: type[M]
    _foreign_fields: str

    def __init__(self, report: Report | None, *selections: _Selection) -> None:
        self._selections = selections
        self._report = report
        self._has_warned = self._has_rows = False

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
            if message.unknown_fields and not self._has_warned:
                self._has_warned = True
                warn(group.error(index, self._foreign_fields))
            messages.append(message)
            kept.append(index)
        return messages, kept, None


class ExampleParser(_Parser[Example, Batch]):
    _type, _foreign_fields = Example, _NOT_AN_EXAMPLE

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
    _type, _foreign_fields = SequenceExample, _NOT_A_SEQUENCE

    def __init__(
        self, context: Features | None, features: Features | None, report: Report | None = None
    ) -> None:
        self._context, self._lists = _Selection(context), _Selection(features, has_steps=True)
        super().__init__(report, self._context, self._lists)

    def _from_plain_records(self, records: list[bytes]) -> Sequences | None:
        context = self._context.run(context_columns, records)
        lists = self._lists.run(list_columns, records)
        if context is None or lists is None:
            return None
        return self._result(context, lists, len(records))

    def _from_messages(self, messages: list[SequenceExample]) -> Sequences:
        context = self._context.from_features([each.context.feature for each in messages])
        lists = self._lists.from_features([each.feature_lists.feature_list for each in messages])
        return self._result(context, lists, len(messages))

    def _result(
        self, context: dict[str, Found | None], lists: dict[str, Found | None], rows: int
    ) -> Sequences:
        return self._context.batch(context, rows), self._lists.batch(lists, rows)


class TallyParser(_Parser[Example, tuple[int, dict[str, Tally]]]):
    """Gives the number of Examples and a tally of each feature in them, and keeps no value."""

    _type, _foreign_fields = Example, _NOT_AN_EXAMPLE

    def __init__(self, report: Report | None) -> None:
        super().__init__(report)
        self.columns = Columns(None)

    def _from_plain_records(self, records: list[bytes]) -> tuple[int, dict[str, Tally]] | None:
        found = self.columns.run(example_tallies, records)
        if found is None:
            return None
        return len(records), self._noted({name: Tally(*each[:5]) for name, each in found.items()})

    def _from_messages(self, messages: list[Example]) -> tuple[int, dict[str, Tally]]:
        rows = [each.features.feature for each in messages]
        return len(rows), self._noted(self.columns.tally_features(rows))

    def _noted(self, tallies: dict[str, Tally]) -> dict[str, Tally]:
        for name, tally in tallies.items():
            self.columns.note(name, tally.kind, tally.total > 0)
        return tallies
