"""The dtype and the extent of each feature, over many Examples."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypedDict

from tfmsgs.io._examples.columns import Kind
from tfmsgs.io._examples.grouping import groups
from tfmsgs.io._examples.parsers import TallyParser
from tfmsgs.io._records.blocks import Block
from tfmsgs.io._records.damage import Report
from tfmsgs.tensorflow import Feature, SequenceExample

_GROUP_ROWS = 2**16
_GROUP_BYTES = 2**22
_DTYPES = {"bytes_list": "bytes", "float_list": "float32", "int64_list": "int64"}


class FeatureFacts(TypedDict):
    name: str
    dtype: str | None
    records: int
    min_length: int
    max_length: int
    total_length: int


class Features(TypedDict):
    records: int
    features: list[FeatureFacts]


class FeatureLists(Features):
    feature_lists: list[FeatureFacts]


def tally_examples(blocks: Iterable[Block], report: Report | None) -> Features:
    """Return the number of Examples, and the dtype and the extent of each feature."""

    tallies, count, parser = _Tallies(), 0, TallyParser(report)
    for rows, found in parser.parse_all(groups(blocks, _GROUP_ROWS, _GROUP_BYTES)):
        count += rows
        for name, each in found.items():
            tally = tallies[name]
            if each.filled:
                tally.add(each.filled, each.total, each.least, each.most)
    for name, tally in tallies.items():
        if kind := parser.columns.kind_of(name):
            tally.dtypes = {_DTYPES[Kind(kind).name]}
    return {"records": count, "features": tallies.rows()}


def tally_sequences(examples: Iterable[SequenceExample]) -> FeatureLists:
    context, lists, count = _Tallies(), _Tallies(), 0
    for example in examples:
        count += 1
        for name, feature in example.context.feature.items():
            context[name].note([feature], 0 if feature.kind is None else len(feature.kind.value))
        for name, steps in example.feature_lists.feature_list.items():
            lists[name].note(steps.feature, len(steps.feature))
    return {"records": count, "features": context.rows(), "feature_lists": lists.rows()}


class _Tally:
    """The lengths of one feature, over the records in which it is not empty."""

    def __init__(self) -> None:
        self.dtypes: set[str] = set()
        self.records = self.total = self.least = self.most = 0

    def add(self, records: int, total: int, least: int, most: int) -> None:
        self.least = min(self.least, least) if self.records else least
        self.most = max(self.most, most)
        self.records += records
        self.total += total

    def note(self, features: Iterable[Feature], length: int) -> None:
        self.dtypes.update(_DTYPES[case] for each in features if (case := each.kind_case))
        if length:
            self.add(1, length, length, length)


class _Tallies(defaultdict[str, _Tally]):
    def __init__(self) -> None:
        super().__init__(_Tally)

    def rows(self) -> list[FeatureFacts]:
        return [
            {
                "name": name,
                "dtype": "|".join(sorted(tally.dtypes)) or None,
                "records": tally.records,
                "min_length": tally.least,
                "max_length": tally.most,
                "total_length": tally.total,
            }
            for name, tally in sorted(self.items())
        ]
