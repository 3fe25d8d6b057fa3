"""The summary of record files: how many records, and for Examples, which features."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from tfmsgs._operations.inputs.content import Progress
from tfmsgs._operations.summaries.messages import message
from tfmsgs._runtime.fields import describe

if TYPE_CHECKING:
    from tfmsgs._operations.inputs.kinds import RecordFiles
    from tfmsgs._operations.summaries import Summary
    from tfmsgs.tensorflow import Feature


def records(files: RecordFiles, progress: Progress) -> Summary:
    held = describe(files.type).full_name if files.type else None
    if held == "tensorflow.Example":
        facts = examples(files, progress)
    elif held == "tensorflow.SequenceExample":
        facts = _sequences(files, progress)
    elif held or files.format == "jsonl":
        first = next(files.messages(Progress()), None)
        facts = {"records": sum(1 for _ in files.messages(progress))}
        facts["first"] = None if first is None else message(first)["fields"]
    else:
        facts = {"records": sum(1 for _ in files.records(progress))}
    return {"files": len(files.contents), "bytes": sum(c.size for c in files.contents), **facts}


def examples(files: RecordFiles, progress: Progress) -> Summary:
    """Return the number of Examples, and the dtype and the extent of each feature."""
    tallies, count = _Tallies(), 0
    for batch in files.batches(progress):
        count += batch.num_rows
        for name, column in batch.items():
            tally, lengths = tallies[name], column.lengths
            if column.values.dtype != bool:  # which stands for no type so far
                tally.dtypes = {column.values.dtype.name.replace("object", "bytes")}
            if len(filled := lengths[lengths > 0]):
                tally.add(len(filled), int(filled.sum()), int(filled.min()), int(filled.max()))
    return {"records": count, "features": tallies.rows()}


def _sequences(files: RecordFiles, progress: Progress) -> Summary:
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

    def rows(self) -> list[Summary]:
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
