"""Indexed records, fetched many at a time, which saves opens and reads where they are small."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tfmsgs.io._files.progress import OnProgress, Progress
from tfmsgs.io._records.blocks import Records
from tfmsgs.io._records.index import RecordIndex

_WINDOW_BYTES = 2**22
_WINDOW_RECORDS = 2**14


def windows(
    index: RecordIndex,
    numbers: range | NDArray[np.int64],
    batch_size: int,
    on_progress: OnProgress | None = None,
) -> Iterator[Records]:
    """Yield the records of some numbers, a whole number of batches at a time."""
    # Each record of a shuffle may be a request, and the first batch must not wait for thousands.
    is_slow = index.is_remote and not isinstance(numbers, range)
    most = limit = max(batch_size, 0 if is_slow else _WINDOW_RECORDS)

    def some(start: int) -> NDArray[np.int64]:
        part = numbers[start : start + most]
        return np.arange(part.start, part.stop, dtype=np.int64) if isinstance(part, range) else part

    starts = range(0, len(numbers) if on_progress else 0, most)
    progress = Progress(on_progress, sum(int(index.sizes(some(at)).sum()) for at in starts))
    done = 0
    while done < len(numbers):
        ends = index.sizes(window := some(done)).cumsum()
        count = max(int(ends.searchsorted(_WINDOW_BYTES)) // batch_size, 1) * batch_size
        window = window[:count]
        block, damage = index.read(window)
        progress.advance(int(ends[len(window) - 1]))
        yield block
        if damage:
            raise damage
        done += len(window)
        most = min(2 * count, limit)  # measuring thousands of large records would be a waste
