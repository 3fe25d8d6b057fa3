"""Blocks of records, cut and joined into the groups that become batches."""

from __future__ import annotations

import bisect
import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._records.blocks import Place, Records, Scattered

_Parts: TypeAlias = list[tuple[Records, range]]


def checked_batch_size(batch_size: int) -> int:
    if operator.index(batch_size) < 1:
        raise ValueError(f"batch_size is 1 or more, not {batch_size}")
    return operator.index(batch_size)


def groups(
    blocks: Iterable[Records], size: int, most_bytes: int | None = None
) -> Iterator[Records]:
    """Yield groups of `size` records. A group also ends at the record that reaches `most_bytes`."""
    parts: _Parts = []
    room, held = size, 0
    try:
        for block in blocks:
            rest = range(len(block.records))
            ends = _ends(block) if most_bytes else []
            while rest:
                part = rest[:room]
                if most_bytes:
                    last = bisect.bisect_left(ends, ends[part.start] + most_bytes - held)
                    part = part[: last - part.start]
                    held += ends[part.stop] - ends[part.start]
                parts.append((block, part))
                rest, room = rest[len(part) :], room - len(part)
                if not room or (most_bytes and held >= most_bytes):
                    yield _joined(parts)
                    parts, room, held = [], size, 0
            del block  # or two large records would be held at once
    except DecodeError:
        if parts:
            yield _joined(parts)  # the good records come first
        raise
    if parts:
        yield _joined(parts)


def _ends(block: Records) -> list[int]:
    return list(itertools.accumulate(map(len, block.records), initial=0))


def _joined(parts: _Parts) -> Records:
    def locate(index: int) -> Place:
        at = bisect.bisect_right(starts, index) - 1
        block, part = parts[at]
        return block.place(part[index - starts[at]])

    records: list[bytes] = []
    starts = []
    for block, part in parts:
        starts.append(len(records))
        records += block.records[part.start : part.stop]
    return Scattered(records, locate)
