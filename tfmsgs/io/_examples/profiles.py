"""The features of a data set, with their types, their lengths and their statistics."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tfmsgs.io._examples.columns import Tally
from tfmsgs.io._examples.grouping import groups
from tfmsgs.io._examples.parsers import TallyParser
from tfmsgs.io._examples.statistics import Statistics
from tfmsgs.io._records.blocks import OnUnknown, Records
from tfmsgs.io._records.damage import Report
from tfmsgs.tensorflow import Example, SequenceExample

_GROUP_ROWS = 2**16
_GROUP_BYTES = 2**22
_DTYPES = (None, "bytes", "float32", "int64")


@dataclasses.dataclass
class FeatureProfile:
    """The lengths are those of the records in which the feature is not empty."""

    dtype: str | None = None
    records: int = 0
    total_length: int = 0
    min_length: int = 0
    max_length: int = 0
    typed_blanks: int = 0
    """The records that have it with no value, but with a type."""
    untyped_blanks: int = 0
    values: Statistics = dataclasses.field(default_factory=Statistics)

    def add(self, tally: Tally, features: int) -> None:
        if tally.filled:
            self.min_length = min(self.min_length, tally.least) if self.records else tally.least
            self.max_length = max(self.max_length, tally.most)
        self.records += tally.filled
        self.total_length += tally.total
        self.typed_blanks += tally.typed_blanks
        self.untyped_blanks += tally.blanks - tally.typed_blanks
        if tally.values:
            self.values.add(tally.values, features)


class Profile(NamedTuple):
    """Each dict is in the order of its names."""

    records: int
    features: dict[str, FeatureProfile]
    feature_lists: dict[str, FeatureProfile]


def profile(
    blocks: Iterable[Records],
    type: type[Example | SequenceExample],
    report: Report | None,
    on_unknown: OnUnknown,
    *,
    statistics: bool,
) -> Profile:
    """Read records once, in memory that does not grow with their number."""
    parser = TallyParser(type, report, statistics)
    parser.on_unknown = on_unknown
    count = 0
    parts: list[dict[str, FeatureProfile]] = [defaultdict(FeatureProfile) for _ in range(2)]
    for rows, *found in parser.parse_all(groups(blocks, _GROUP_ROWS, _GROUP_BYTES)):
        count += rows
        for features, tallies in zip(parts, found, strict=True):
            most = max(len(features), len(tallies))
            for name, tally in tallies.items():
                features[name].add(tally, most)
    for features, columns in zip(parts, (parser.features, parser.lists), strict=True):
        for name, feature in features.items():
            feature.dtype = _DTYPES[columns.kind_of(name)]
    return Profile(count, *(dict(sorted(features.items())) for features in parts))
