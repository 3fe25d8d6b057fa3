"""Files of Examples, in batches of numpy columns."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

from tfmsgs._runtime.lazy import public
from tfmsgs.io._examples.batch import Batch, Ragged
from tfmsgs.io._examples.columns import Columns, RowError
from tfmsgs.io._examples.features import Features, declarations, to_dense
from tfmsgs.io._examples.grouping import checked_batch_size, groups
from tfmsgs.io._files import sources
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._records.blocks import Records
from tfmsgs.io._records.damage import OnDamage, RecordError, Report, reporter, warn
from tfmsgs.io._records.files import record_files
from tfmsgs.io._records.tfrecord import read_blocks
from tfmsgs.tensorflow import Example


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
    report = reporter(on_damage)
    blocks = read_blocks(record_files(source)[sources.share(shard)], report)
    return batches_of(blocks, features, batch_size=batch_size, report=report)


def batches_of(
    blocks: Iterable[Records],
    features: Features | None = None,
    *,
    batch_size: int = 1024,
    batch_bytes: int | None = None,
    report: Report | None = None,
) -> Iterator[Batch]:
    """Yield the Examples of some blocks. A batch also ends once it has `batch_bytes` of records."""
    batcher = _Batcher(features, report)
    grouped = groups(blocks, checked_batch_size(batch_size), batch_bytes)
    return itertools.chain.from_iterable(map(batcher.batches, grouped))


class _Batcher:
    def __init__(self, features: Features | None, report: Report | None) -> None:
        kinds, self._dense = (None, {}) if features is None else declarations(features)
        self._columns = Columns(kinds)
        self._report = report
        self._has_warned = False

    def batches(self, group: Records) -> Iterator[Batch]:
        """Yield the batch of a group, unless it has no good record."""
        records = group.records
        places = ((group, index) for index in range(len(records)))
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
        self, places: Iterator[tuple[Records, int]]
    ) -> tuple[list[Example], list[tuple[Records, int]], RecordError | None]:
        """Return the good Examples, their places, and the damage that ended them, if any."""
        examples: list[Example] = []
        kept: list[tuple[Records, int]] = []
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
