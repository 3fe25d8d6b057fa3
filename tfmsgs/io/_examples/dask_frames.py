"""Indexed Examples as a Dask DataFrame. A task is a few byte ranges, so it can be run again."""

from __future__ import annotations

import itertools
import operator
import os
from typing import Any, NamedTuple

import numpy as np

from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.extras import require
from tfmsgs.io._examples.columns import DTYPES, Kind
from tfmsgs.io._examples.features import Dense, Features, declarations
from tfmsgs.io._examples.grouping import groups
from tfmsgs.io._examples.parsers import ExampleParser
from tfmsgs.io._records import random_access
from tfmsgs.io._records.blocks import Block
from tfmsgs.io._records.damage import RecordError
from tfmsgs.io._records.framing import record_ends, split_records
from tfmsgs.io._records.index import IndexedFile, RecordIndex, open_array_record
from tfmsgs.io._records.windows import windows

_SAMPLE_BYTES = 2**26


class _Piece(NamedTuple):
    """Records that follow one another in a file."""

    file: IndexedFile
    rows: range
    start: int
    end: int


class _Partition(NamedTuple):
    rows: range
    pieces: list[_Piece]


def to_dask(index: RecordIndex, features: Features, partition_size: int) -> Any:
    frames = require("dask.dataframe", extra="dask", purpose="to_dask", package="'dask[dataframe]'")
    if operator.index(partition_size) < 1:
        raise ValueError(f"partition_size is 1 or more, not {partition_size}")
    typed = _typed(index, features)
    cuts, at = [0], 0
    while len(cuts) == 1 or at < len(index):
        at = min(int(index.bounds.searchsorted(index.bounds[at] + partition_size)), len(index))
        cuts.append(at)
    partitions = [_partition(index, range(a, b)) for a, b in itertools.pairwise(cuts)]
    return frames.from_map(
        _read,
        partitions,
        features=typed,
        meta=_read(_Partition(range(0), []), features=typed),
        divisions=(*cuts[:-1], max(len(index) - 1, 0)),
        label="read-examples",
        enforce_metadata=False,
    )


def _typed(index: RecordIndex, features: Features) -> dict[str, Dense | np.dtype[Any]]:
    """Give every feature a type, as all partitions need the same. The first records tell."""
    kinds, dense = declarations(features)
    parser = ExampleParser({name: DTYPES[kind] if kind else None for name, kind in kinds.items()})
    untyped = {name for name, kind in kinds.items() if not kind}
    sample = range(min(int(index.bounds.searchsorted(_SAMPLE_BYTES)), len(index)))
    for block in windows(index, sample, 1):
        for batch in parser.parse(block):
            untyped -= {name for name in untyped if len(batch[name].values)}
        if not untyped and not parser.columns.unseen():
            break
    if untyped and len(sample) < len(index):
        raise DecodeError(
            f"the first {len(sample):,} records have no value for {min(untyped)!r}",
            advice=parser.columns.nearest(min(untyped)) or "declare its type",
        )
    parser.warn_of_unseen()
    found = {name: parser.columns.kind_of(name) or Kind.bytes_list for name in kinds}
    return {name: dense.get(name) or DTYPES[kind] for name, kind in found.items()}


def _partition(index: RecordIndex, rows: range) -> _Partition:
    pieces = []
    low, high = index.firsts.searchsorted([rows.start + 1, rows.stop]).tolist()
    for at in range(max(low - 1, 0), min(high, len(index.files))):
        first, stop = index.firsts[at : at + 2].tolist()
        if part := range(max(first, rows.start), min(stop, rows.stop)):
            start, end = (index.bounds[[part.start, part.stop]] - index.bounds[first]).tolist()
            own = range(part.start - first, part.stop - first)
            pieces.append(_Piece(index.files[at], own, start, end))
    return _Partition(rows, pieces)


def _read(
    partition: _Partition,
    columns: list[str] | None = None,
    *,
    features: dict[str, Dense | np.dtype[Any]],
) -> Any:
    """Dask passes the `columns` that a query needs."""
    pandas = require("pandas", extra="dask", purpose="to_dask")
    wanted = features if columns is None else {name: features[name] for name in columns}
    blocks = list(map(_block, partition.pieces))
    group = next(groups(blocks, len(partition.rows)), Block("", 0, None, []))
    (batch,) = ExampleParser(wanted).parse(group)
    table = batch.to_arrow()
    # Dask would take a column of Python objects for text.
    arrays = {
        name: column
        if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype != object
        else pandas.arrays.ArrowExtensionArray(table[name])
        for name, column in batch.items()
    }
    return pandas.DataFrame(arrays, pandas.RangeIndex(partition.rows.start, partition.rows.stop))


def _block(piece: _Piece) -> Block:
    each, rows = piece.file, piece.rows
    if each.is_array_record:
        return Block(each.name, rows.start, None, open_array_record(each, os.getpid()).read(rows))
    data = random_access.read_range(each.file, piece.start, piece.end - piece.start)
    records, used = split_records(data)
    if (len(records), used) != (len(rows), piece.end - piece.start):
        start = piece.start + used
        end = next(iter(memoryview(record_ends(data[used:], start)).cast("q")), start)
        problem = random_access.problem_at(each.file, start, min(end, piece.end))
        raise RecordError(each.name, rows.start + len(records), start, problem)
    return Block(each.name, rows.start, piece.start, records)
