"""What a feature's values are like, in bounded memory: the rules, which `statistics.c` follows."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from tfmsgs.io._files.crc32c import crc32c

_FEW_ENOUGH = 2**10
_COMMONEST = 32
_LONGEST_KEY = 100
_KEYS_IN_ALL = 2**18  # shared by the features


class Numbers(NamedTuple):
    """All but `nans` are of the values that are not NaN."""

    size: int
    least: float
    greatest: float
    sum: float
    nans: int


class Strings(NamedTuple):
    counts: list[dict[bytes, int]]
    """Of each stretch of strings, by their keys: all, or if many differ, only the commonest.

    The twin has one stretch. In the C, one that has many that differ ends after some 16,000."""
    is_exact: bool


Measured: TypeAlias = tuple[Any, ...]
"""The fields of `Numbers` or of `Strings`."""


class Common(NamedTuple):
    """A string, or the start of a long one, and how often it occurs."""

    start: bytes
    size: int
    times: int


def measured(values: Sequence[Any]) -> Measured | None:
    if not values:
        return None
    if not isinstance(values[0], bytes):
        numbers = [value for value in values if value == value]
        extremes = min(numbers, default=math.inf), max(numbers, default=-math.inf)
        return Numbers(len(numbers), *extremes, float(sum(numbers)), len(values) - len(numbers))
    counts = Counter(map(_key, values))
    is_exact = len(counts) <= _FEW_ENOUGH
    return Strings([dict(counts if is_exact else counts.most_common(_COMMONEST))], is_exact)


def _key(string: bytes) -> bytes:
    """A long string is known by its start, its checksum and its size."""
    if len(string) <= _LONGEST_KEY:
        return string
    return string[:_LONGEST_KEY] + (len(string) << 32 | crc32c(string)).to_bytes(8, "little")


@dataclasses.dataclass
class Statistics:
    """Those of one feature, over all the batches so far."""

    numbers: Numbers | None = None
    counts: Counter[bytes] = dataclasses.field(default_factory=Counter)
    is_exact: bool = True
    """If not, a string may occur more often than its count says."""

    def add(self, values: Measured, features: int) -> None:
        """Take in a batch. The more `features` there are, the fewer strings each may remember."""
        if len(values) == len(Numbers._fields):
            return self._add_numbers(Numbers(*values))
        strings = Strings(*values)
        for counts in strings.counts:
            self.counts.update(counts)
        self.is_exact &= strings.is_exact
        if len(self.counts) > (most := min(_KEYS_IN_ALL // features, 8 * _FEW_ENOUGH)):
            self.counts = Counter(dict(self.counts.most_common(most // 4)))
            self.is_exact = False

    def _add_numbers(self, new: Numbers) -> None:
        if old := self.numbers:
            extremes = min(old.least, new.least), max(old.greatest, new.greatest)
            new = Numbers(old.size + new.size, *extremes, old.sum + new.sum, old.nans + new.nans)
        self.numbers = new

    def commonest(self, count: int) -> list[Common]:
        return [
            Common(key[:_LONGEST_KEY], int.from_bytes(key[-4:], "little"), times)
            if len(key) > _LONGEST_KEY
            else Common(key, len(key), times)
            for key, times in self.counts.most_common(count)
        ]
