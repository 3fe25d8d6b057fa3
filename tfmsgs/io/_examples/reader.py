"""Files of Examples, in batches of numpy columns."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import TypeAlias

from tfmsgs._runtime.lazy import public
from tfmsgs.io._examples.batch import Batch, Ragged
from tfmsgs.io._examples.columns import Columns, RowError
from tfmsgs.io._examples.features import Features, declarations, to_dense
from tfmsgs.io._files import sources
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._records.damage import OnDamage, RecordError, Report, reporter, warn
from tfmsgs.io._records.framing import Block, read_blocks
from tfmsgs.tensorflow import Example

# The records of one batch, as stretches of blocks.
_Group: TypeAlias = list[tuple[Block, range]]


@public("tfmsgs.io")
def read_examples(
    source: Source,
    features: Features | None = None,
    *,
    batch_size: int = 1024,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
) -> Iterator[Batch]:
    """Yield the Examples of TFRecord files in batches, each a dict of numpy columns.

    A feature that is missing from a record, empty or without a kind is an empty row. One that
    changes type raises `RecordError`, whatever `on_damage` says.

    Args:
        source: A path, URL, glob or open binary file, or a list of them.
        features: By default, every feature seen so far, each as a `Ragged`. A list of names reads
            only those. So does a dict, whose values are a `Dense` for a plain array, a dtype for
            a `Ragged` of that type, or None for a `Ragged` of any.
        batch_size: The most rows in a batch. Batches run on from one file into the next.
        shard: As for `read_records`.
        on_damage: As for `read_records`.
    """
    if operator.index(batch_size) < 1:
        raise ValueError(f"batch_size is 1 or more, not {batch_size}")
    report = reporter(on_damage)
    batcher = _Batcher(features, report)
    blocks = read_blocks(sources.expand(source)[sources.share(shard)], report)
    return (batch for group in _groups(blocks, batch_size) for batch in batcher.batches(group))


def _groups(blocks: Iterator[Block], size: int) -> Iterator[_Group]:
    group: _Group = []
    room = size
    try:
        for block in blocks:
            rest = range(len(block.records))
            while rest:
                part, rest = rest[:room], rest[room:]
                group.append((block, part))
                room -= len(part)
                if not room:
                    yield group
                    group, room = [], size
    except RecordError:
        if group:
            yield group  # the good records come first
        raise
    if group:
        yield group


class _Batcher:
    def __init__(self, features: Features | None, report: Report | None) -> None:
        kinds, self._dense = (None, {}) if features is None else declarations(features)
        self._columns = Columns(kinds)
        self._report = report
        self._has_warned = False

    def batches(self, group: _Group) -> Iterator[Batch]:
        """Yield the batch of a group, unless it has no good record."""
        records = []
        for block, part in group:
            records += block.records[part.start : part.stop]
        places = ((block, index) for block, part in group for index in part)
        damage = None
        try:
            columns, rows = self._columns.from_plain_records(records), len(records)
            if columns is None:
                examples, kept, damage = self._parse(places)
                places = (place for place in kept)
                columns, rows = self._columns.from_examples(examples), len(examples)
            if rows:
                yield self._batch(columns, rows)
        except RowError as error:
            block, index = list(places)[error.row]
            raise block.error(index, error.problem) from None
        if damage:
            raise damage

    def _parse(
        self, places: Iterator[tuple[Block, int]]
    ) -> tuple[list[Example], list[tuple[Block, int]], RecordError | None]:
        """Return the good Examples, their places, and the damage that ended them, if any."""
        examples: list[Example] = []
        kept: list[tuple[Block, int]] = []
        for block, index in places:
            try:
                example = block.parse(index, Example, self._report)
            except RecordError as damage:
                return examples, kept, damage
            if example is None:
                continue
            if example.unknown_fields and not self._has_warned:
                self._has_warned = True
                warn(block.error(index, _FOREIGN_FIELDS))
            examples.append(example)
            kept.append((block, index))
        return examples, kept, None

    def _batch(self, columns: dict[str, Ragged], rows: int) -> Batch:
        batch = Batch(columns)
        batch.num_rows = rows
        for name, dense in self._dense.items():
            batch[name] = to_dense(name, columns[name], dense)
        return batch


_FOREIGN_FIELDS = (
    "has fields that an Example lacks, which are left out; "
    "if it is a SequenceExample or another message, use read_records"
)
