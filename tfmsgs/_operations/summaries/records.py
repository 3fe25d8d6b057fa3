"""The summary of record files: how many records, and for Examples, which features."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NotRequired, TypedDict

from tfmsgs._operations.summaries.messages import message
from tfmsgs.io._files.progress import Progress

if TYPE_CHECKING:
    from tfmsgs._operations.inputs.kinds import RecordFiles
    from tfmsgs.io._records.blocks import Block
    from tfmsgs.io._records.damage import Report
    from tfmsgs.tensorflow import Feature

_GROUP_ROWS = 2**16
_GROUP_BYTES = 2**22


class FeatureFacts(TypedDict):
    name: str
    dtype: str | None
    records: int
    min_length: int
    max_length: int
    total_length: int


class ContentFacts(TypedDict):
    records: int
    features: NotRequired[list[FeatureFacts]]
    feature_lists: NotRequired[list[FeatureFacts]]
    first: NotRequired[Mapping[str, object] | None]


class RecordFacts(ContentFacts):
    files: int
    bytes: int


def records(files: RecordFiles, progress: Progress) -> RecordFacts:
    if files.type_name == "tensorflow.Example":
        facts = examples(files.blocks(progress), files.report)
    elif files.type_name == "tensorflow.SequenceExample":
        facts = _sequences(files, progress)
    elif files.type or files.format == "jsonl":
        messages = files.messages(progress)
        first = next((message(each)["fields"] for each in messages), None)
        facts = {"records": (first is not None) + _count(messages), "first": first}
    else:
        facts = {"records": _count(files.records(progress))}
    return {"files": len(files.contents), "bytes": sum(c.size for c in files.contents), **facts}


def _count(items: Iterable[object]) -> int:
    """Unlike a loop, `map` lets go of each item before it reads the next."""
    return sum(map(lambda _: 1, items))  # noqa: C417


def examples(blocks: Iterable[Block], report: Report | None) -> ContentFacts:
    """Return the number of Examples, and the dtype and the extent of each feature."""
    from tfmsgs.io._examples.columns import Kind
    from tfmsgs.io._examples.grouping import groups
    from tfmsgs.io._examples.parsers import TallyParser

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


def _sequences(files: RecordFiles, progress: Progress) -> ContentFacts:
    context, lists, count = _Tallies(), _Tallies(), 0
    for example in files.messages(progress):
        count += 1
        _add_features(context, example.context.feature)
        for name, steps in example.feature_lists.feature_list.items():
            lists[name].note(steps.feature, len(steps.feature))
    return {"records": count, "features": context.rows(), "feature_lists": lists.rows()}


def _add_features(tallies: _Tallies, features: Mapping[str, Feature]) -> None:
    for name, feature in features.items():
        tallies[name].note([feature], 0 if feature.kind is None else len(feature.kind.value))


_DTYPES = {"bytes_list": "bytes", "float_list": "float32", "int64_list": "int64"}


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
