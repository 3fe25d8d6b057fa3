"""Record files as a sequence: a length, indexing, shuffles and even shards."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, SupportsIndex, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

from tfmsgs import Message
from tfmsgs.io._display import html_table
from tfmsgs.io._examples.batch import Batch
from tfmsgs.io._examples.features import Features
from tfmsgs.io._examples.grouping import checked_batch_size, groups
from tfmsgs.io._examples.parsers import ExampleParser
from tfmsgs.io._files import sources
from tfmsgs.io._files.locations import Location
from tfmsgs.io._files.progress import OnProgress
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._records.blocks import Records
from tfmsgs.io._records.files import record_files
from tfmsgs.io._records.index import IndexedFile, RecordIndex
from tfmsgs.io._records.index_builder import index_of
from tfmsgs.io._records.sets.audit import NAME_A_PART
from tfmsgs.io._records.shuffling import permutation
from tfmsgs.io._records.tfrecord import check_type
from tfmsgs.io._records.windows import windows

T = TypeVar("T")
M = TypeVar("M", bound=Message)


class IndexedSequence(Sequence[T], Generic[T]):
    """The records of an index, each as an item that a subclass makes of it."""

    _index: RecordIndex
    _parts: list[range] | None = None
    """The records that are items, in order. By default, all."""

    def _items(self, block: Records) -> Iterable[T]:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds plain values, and so names no private class."""
        files = list(map(tuple, self._index.files))
        state = {name: value for name, value in vars(self).items() if name != "_layout"}
        return {**state, "_index": (files, self._index.firsts, self._index.bounds)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        files, firsts, bounds = state["_index"]
        vars(self).update(state)
        self._index = RecordIndex(list(map(IndexedFile._make, files)), firsts, bounds)

    @functools.cached_property
    def _layout(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The item at which each part starts, and how far its records' numbers are ahead."""
        parts = self._parts or []
        starts = np.cumsum([0, *map(len, parts)], dtype=np.int64)
        return starts, np.array([part.start for part in parts], np.int64) - starts[:-1]

    def __len__(self) -> int:
        return len(self._index) if self._parts is None else int(self._layout[0][-1])

    @overload
    def __getitem__(self, index: SupportsIndex) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> T | list[T]:
        if isinstance(index, slice):
            return self.__getitems__(range(len(self))[index])
        return self.__getitems__([index])[0]

    def __getitems__(self, indexes: Iterable[SupportsIndex]) -> list[T]:
        """Return several items, far sooner than one by one. PyTorch's `DataLoader` calls this."""
        numbers, count = list(map(operator.index, indexes)), len(self)
        for number in (min(numbers), max(numbers)) if numbers else ():
            if not -count <= number < count:
                raise IndexError(f"index {number} is out of range for {count} records")
        records = np.array(numbers, np.int64) % max(count, 1)
        if self._parts is not None:
            starts, leads = self._layout
            records += leads[starts.searchsorted(records, "right") - 1]
        block, damage = self._index.read(records)
        if damage:
            raise damage
        return list(self._items(block))

    def __iter__(self) -> Iterator[T]:
        for part in [range(len(self))] if self._parts is None else self._parts:
            for block in windows(self._index, part, 1):
                yield from self._items(block)


class RecordDataset(IndexedSequence[T]):
    """The records of uncompressed TFRecord files, or of ArrayRecord files, as a sequence.

    Making one reads the records' headers. Every later read verifies its checksums. It holds no
    TFRecord file open, and it pickles, so threads and forked or spawned workers may all use it.
    In an object store, a shuffled record costs one request, and 16 run at a time. A remote
    ArrayRecord file is copied whole when it is opened, and the last 32 stay open.

    Args:
        source: A path, URL, folder, glob, `name@8` or seekable binary file, or a list of them.
        type: The message class of the items. Without it they are bytes.
        index: A path or URL at which to keep the index, which takes 8 bytes a record. It is built
            anew when a file's name, size or time of change is not as it was.
        progress: Is called with the bytes indexed so far, and the bytes in all.
    """

    __module__ = "tfmsgs.io"

    @overload
    def __init__(
        self: RecordDataset[bytes],
        source: Source,
        type: None = None,
        *,
        index: Location | None = None,
        progress: OnProgress | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self: RecordDataset[M],
        source: Source,
        type: type[M],
        *,
        index: Location | None = None,
        progress: OnProgress | None = None,
    ) -> None: ...
    def __init__(
        self,
        source: Source,
        type: type[Message] | None = None,
        *,
        index: Location | None = None,
        progress: OnProgress | None = None,
    ) -> None:
        check_type(type)
        self._type = type
        self._index = index_of(record_files(source, None, NAME_A_PART), index, progress)

    def _items(self, block: Records) -> Iterable[T]:
        items = block.records if self._type is None else block.messages(self._type, None)
        return cast("Iterable[T]", items)

    def batches(
        self,
        features: Features | None = None,
        *,
        batch_size: int = 1024,
        shuffle: bool = False,
        seed: int = 0,
        epoch: int = 0,
        shard: Shard | None = None,
        drop_remainder: bool = False,
        start: int = 0,
        progress: OnProgress | None = None,
    ) -> Iterator[Batch]:
        """Yield one epoch of Examples, in batches like those of `read_examples`.

        Args:
            features: As for `read_examples`.
            batch_size: The rows in each batch but the last.
            shuffle: Whether to read a permutation of all records.
            seed: With `epoch`, fixes that permutation on every machine.
            epoch: Give each pass its own number.
            shard: `(index, count)` reads one of `count` parts, whose sizes differ by one at most.
            drop_remainder: Gives every shard the same number of batches, all full. Without it,
                the shards together have every record exactly once.
            start: The number of batches to skip, without reading them.
            progress: Is called with the bytes read so far, and the bytes of this call in all.
        """
        size, share = checked_batch_size(batch_size), sources.share(shard)
        if operator.index(start) < 0:
            raise ValueError(f"start is 0 or more, not {start}")
        parser = ExampleParser(features)
        each, longer = divmod(len(self), share.step)
        first = share.start * each + min(share.start, longer)
        count = each - each % size if drop_remainder else each + (share.start < longer)
        order = permutation(len(self), seed, epoch) if shuffle else range(len(self))
        numbers = order[first : first + count][start * size :]
        return parser.parse_all(groups(windows(self._index, numbers, size, progress), size))

    def to_dask(self, features: Features, *, partition_size: int = 2**25) -> Any:
        """Return the Examples as a Dask DataFrame, indexed by record. Needs the extra `dask`.

        Args:
            features: As for `read_examples`. A `Dense` of one value is a plain column, and any
                other feature a column of Arrow lists. One that is named with no type takes that of
                the first 64 MiB of records.
            partition_size: The bytes of records in a partition. Large files are cut, and small
                ones joined.
        """
        from tfmsgs.io._examples import dask_frames

        return dask_frames.to_dask(self._index, features, partition_size)

    def _title(self) -> str:
        files, held = len(self._index.files), self._type.__name__[:200] if self._type else "bytes"
        return (
            f"RecordDataset of {held}: {len(self):,} records in {files:,} file{'s' * (files != 1)}"
        )

    def __repr__(self) -> str:
        return f"<{self._title()}>"

    def _repr_html_(self) -> str:
        files, counts = self._index.files, np.diff(self._index.firsts)
        rows = ((f.name, f"{n:,}", f"{f.size:,}") for f, n in zip(files, counts, strict=True))
        return html_table(self._title(), ["file", "records", "bytes"], rows, len(files))
