"""Reading record files as a stream."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator
from typing import IO, TypeVar, overload

from tfmsgs import Message
from tfmsgs._runtime.lazy import public
from tfmsgs.io._files import sources
from tfmsgs.io._files.progress import OnProgress, Progress
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._records import shuffling
from tfmsgs.io._records.blocks import Block, Records
from tfmsgs.io._records.damage import OnDamage, Report, reporter
from tfmsgs.io._records.files import record_files
from tfmsgs.io._records.scanner import Scanner
from tfmsgs.io._records.sets.audit import NAME_A_PART

M = TypeVar("M", bound=Message)


@overload
def read_records(
    source: Source,
    type: None = None,
    *,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
    shuffle_buffer: int = 0,
    seed: int = 0,
    progress: OnProgress | None = None,
) -> Iterator[bytes]: ...
@overload
def read_records(
    source: Source,
    type: type[M],
    *,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
    shuffle_buffer: int = 0,
    seed: int = 0,
    progress: OnProgress | None = None,
) -> Iterator[M]: ...
@public("tfmsgs.io")
def read_records(
    source: Source,
    type: type[Message] | None = None,
    *,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
    shuffle_buffer: int = 0,
    seed: int = 0,
    progress: OnProgress | None = None,
) -> Iterator[bytes | Message]:
    """Yield the records of TFRecord files, plain or compressed, and verify every checksum.

    ArrayRecord files are read too, with the extra `array-record`; one that is not a local path is
    first copied to a temporary file.

    A file that is cut short is damaged, and so is a record that is no valid message of `type`.
    Past a damaged length, reading goes on at the next header with a good checksum. If the record
    held a whole record file, the inner records then come out.

    Args:
        source: A path, URL, folder, glob, `name@8` or open binary file, or a list of them.
        type: The message class of the records. Without it they come as bytes.
        shard: `(index, count)` reads only every `count`-th file, from the one at `index`.
        on_damage: `"raise"` raises `RecordError` after the good records before the damage.
            `"warn"` skips the damage with a `DamageWarning`. A function also skips it, and is
            called with each `RecordError`. A missing shard is damage that is found at once.
        shuffle_buffer: If not 0, the files are read in a random order, and each record that is
            yielded is drawn at random from a buffer of this many.
        seed: Fixes that order, on every machine.
        progress: Is called with the bytes read so far, and the bytes in all.
    """
    check_type(type)
    report = reporter(on_damage)
    blocks = read_blocks(source, shard, report, progress, shuffle_buffer, seed)
    if type is None:
        return itertools.chain.from_iterable(map(operator.attrgetter("records"), blocks))
    return (message for block in blocks for message in block.messages(type, report))


def read_blocks(
    source: Source,
    shard: Shard | None,
    report: Report | None,
    on_progress: OnProgress | None,
    shuffle_buffer: int,
    seed: int,
) -> Iterator[Records]:
    """Find the files of a source at once, and return an iterator of their records."""
    if isinstance(shuffle_buffer, bool) or operator.index(shuffle_buffer) < 0:
        raise ValueError(f"shuffle_buffer is a number of records, not {shuffle_buffer}")
    own = sources.share(shard)
    files, listed = record_files(source, report, f"{NAME_A_PART}, or give on_damage='warn'")
    files = files[own]
    progress = Progress(on_progress, sources.total_size(files) if on_progress else 0)
    if not shuffle_buffer:
        return _blocks(files, listed, report, progress)
    draw = shuffling.drawer(seed)
    return shuffling.buffered(
        _blocks(shuffling.shuffled(files, draw), listed, report, progress), shuffle_buffer, draw
    )


def _blocks(
    files: list[str | IO[bytes]], listed: dict[str, int], report: Report | None, progress: Progress
) -> Iterator[Block]:
    for file in files:
        count = listed.get(file) if isinstance(file, str) else None
        yield from Scanner(file, report, advance=progress.advance, listed=count).blocks()


def check_type(cls: object) -> None:
    if cls is not None and not (isinstance(cls, type) and issubclass(cls, Message)):
        raise TypeError(f"type is a message class of tfmsgs, such as Example, not {cls!r}")
