"""Files of Examples and SequenceExamples, in batches of numpy columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tfmsgs import Message
from tfmsgs._runtime.lazy import public
from tfmsgs.io._examples.batch import Batch
from tfmsgs.io._examples.features import Features
from tfmsgs.io._examples.grouping import checked_batch_size, groups
from tfmsgs.io._examples.parsers import ExampleParser, SequenceParser, Sequences
from tfmsgs.io._files.progress import OnProgress
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._records.blocks import Block
from tfmsgs.io._records.damage import OnDamage, reporter
from tfmsgs.io._records.tfrecord import read_blocks
from tfmsgs.io._records.writer import Record, record_bytes


@public("tfmsgs.io")
def read_examples(
    source: Source,
    features: Features | None = None,
    *,
    batch_size: int = 1024,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
    shuffle_buffer: int = 0,
    seed: int = 0,
    progress: OnProgress | None = None,
) -> Iterator[Batch]:
    """Yield the Examples of record files in batches, each a dict of numpy columns.

    A feature that is missing from a record, empty or without a kind is an empty row. One that
    changes type raises `RecordError`, whatever `on_damage` says. So does a SequenceExample, unless
    `features` names only its context. A feature that was asked for, and that no record had, gets a
    warning at the end.

    Args:
        source: As for `read_records`, and so are the arguments after `batch_size`.
        features: By default, every feature seen so far, each as a `Ragged`. A list of names reads
            only those. So does a dict, whose values are a `Dense` for a plain array, a dtype for
            a `Ragged` of that type, or None for a `Ragged` of any.
        batch_size: The most rows in a batch. Batches run on from one file into the next.
    """
    report = reporter(on_damage)
    blocks = read_blocks(source, shard, report, progress, shuffle_buffer, seed)
    grouped = groups(blocks, checked_batch_size(batch_size))
    return ExampleParser(features, report).parse_all(grouped)


@public("tfmsgs.io")
def read_sequence_examples(
    source: Source,
    context: Features | None = None,
    features: Features | None = None,
    *,
    batch_size: int = 1024,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
    shuffle_buffer: int = 0,
    seed: int = 0,
    progress: OnProgress | None = None,
) -> Iterator[Sequences]:
    """Yield the SequenceExamples of record files in batches: the contexts, and the feature lists.

    A feature list is a `Ragged` of `Ragged`: `lists[name][row][step]` is an array. The other
    arguments are those of `read_examples`.

    Args:
        context: The features of the context to read, as for `read_examples`.
        features: The feature lists to read, in the same forms. A `Dense` describes one step, and
            makes each row an array of shape `(steps, *shape)`.
    """
    report = reporter(on_damage)
    blocks = read_blocks(source, shard, report, progress, shuffle_buffer, seed)
    grouped = groups(blocks, checked_batch_size(batch_size))
    return SequenceParser(context, features, report).parse_all(grouped)


@public("tfmsgs.io")
def parse_examples(records: Iterable[Record], features: Features | None = None) -> Batch:
    """Return some Examples, as bytes or messages, in one batch like those of `read_examples`."""
    if isinstance(records, str | bytes | bytearray | memoryview | Message):
        raise TypeError(f"records is a list of records, not {type(records).__name__}")
    held = [record if type(record) is bytes else record_bytes(record) for record in records]
    (batch,) = ExampleParser(features).parse_all([Block("<records>", 0, None, held)])
    return batch
