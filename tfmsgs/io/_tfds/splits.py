"""TFDS's way to name a part of a data set, such as `train[:50%]+test`."""

from __future__ import annotations

import re
from typing import NamedTuple

from tfmsgs._runtime.errors import DecodeError, Error, suggestion
from tfmsgs.io._records.sets import tfds_info
from tfmsgs.tensorflow_datasets import DatasetInfo, SplitInfo

_BOUND = r"(?:(-?[\d_.]+)(%|shard)?)?"
_TERM = re.compile(rf"([\w-]+)(?:\[{_BOUND}(:){_BOUND}\]|\[(-?\d+)shard\])?")
_EXAMPLES = "write it as TFDS does: train, train[:50%], train[100:200], train+test or all"


class SplitError(Error, ValueError):
    """A split that a data set lacks, or that is misspelt."""


class Piece(NamedTuple):
    """Some records of one shard."""

    split: str
    file: str
    listed: int | None
    """How many the shard has, if the folder says."""
    rows: slice


def pieces(folder: str, info: DatasetInfo, wanted: str) -> list[Piece]:
    """Return the records that a split, a slice of one or a sum of those stands for, in order."""
    if (format := tfds_info.file_format(info)) not in tfds_info.READABLE_FORMATS:
        advice = f"prepare it as {' or '.join(tfds_info.READABLE_FORMATS)}"
        raise DecodeError(f"is stored as {format}", source=folder, advice=advice)
    splits = {split.name: split for split in info.splits}
    found: list[Piece] = []
    for text in map(str.strip, wanted.split("+")):
        if text == "all":
            found += [piece for split in info.splits for piece in _cut(folder, info, split, None)]
            continue
        if not (term := _TERM.fullmatch(text)):
            raise SplitError(f"{folder}: {text!r} is no split; {_EXAMPLES}")
        if (split := splits.get(name := term[1])) is None:
            advice = suggestion(name, splits) or f"it has {', '.join(map(repr, splits)) or 'none'}"
            raise SplitError(f"{folder}: has no split {name!r}; {advice}")
        try:
            rows = None if text == name else _rows(term, list(split.shard_lengths))
        except ValueError as error:
            raise SplitError(f"{folder}: cannot take {text}: {error}") from None
        found += _cut(folder, info, split, rows)
    return found


def _rows(term: re.Match[str], lengths: list[int]) -> range:
    _, start, unit, _, stop, other_unit, shard = term.groups()
    total, unit = sum(lengths), unit or other_unit
    if not lengths:
        raise ValueError("the folder does not list the lengths of its shards")
    if shard is not None:
        start, stop, unit = shard, str(int(shard) + 1), "shard"
    elif start is None and stop is None:
        raise ValueError(_EXAMPLES)

    def row(bound: str, is_stop: bool) -> int:
        if unit == "shard":  # a stop of 0 is the end, so that -1 can name the last shard
            return sum(lengths[: int(bound) or (None if is_stop else 0)])
        if unit == "%" and abs(float(bound)) > 100:
            raise ValueError("a percentage is from -100 to 100")
        number = round(float(bound) * total / 100) if unit == "%" else int(bound)
        if abs(number) > total:
            raise ValueError(f"the split has {total:,} records")
        return number + total if number < 0 else number

    return range(row(start, False) if start else 0, row(stop, True) if stop else total)


def _cut(folder: str, info: DatasetInfo, split: SplitInfo, rows: range | None) -> list[Piece]:
    found, first = [], 0
    for file, listed in tfds_info.shards_of(folder, info, split).items():
        if rows is None or listed is None:
            found.append(Piece(split.name, file, listed, slice(0, None)))
            continue
        if own := range(max(rows.start - first, 0), min(rows.stop - first, listed)):
            found.append(Piece(split.name, file, listed, slice(own.start, own.stop)))
        first += listed
    return found
