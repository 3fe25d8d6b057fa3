"""A folder that TensorFlow Datasets prepared, as an input."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.records import DataSet
from tfmsgs.cli._inputs.request import Request
from tfmsgs.io._files import Progress, locations, sources
from tfmsgs.io._records import Records
from tfmsgs.io._tfds import Leaf, has_features, leaves, split_blocks
from tfmsgs.io._tfds import folder as metadata
from tfmsgs.tensorflow import Example
from tfmsgs.tensorflow_datasets import DatasetInfo, Feature, FeaturesDict

_UNDERSTOOD = re.compile(
    r"dataset_info\.json|features\.json|.*\.labels\.txt|.*-\d+-of-\d+(_index\.json)?"
)


@dataclass
class TfdsFolder(DataSet):
    """Its records are the Examples that it stores."""

    kind = "tfds"
    title = "TFDS data set"

    split: str | None = field(default=None, kw_only=True)

    @functools.cached_property
    def info(self) -> DatasetInfo:
        return metadata.read_info(self.name)

    def features(self) -> Feature:
        """Releases before 4.0 stored none."""
        if not (has_features(self.name, self.info) or self.info.file_format):
            return Feature(features_dict=FeaturesDict())
        return metadata.read_features(self.name, self.info)

    def leaves(self) -> list[Leaf]:
        return list(leaves(self.features()))

    def class_names(self) -> dict[str, list[str]]:
        return metadata.class_names(self.name, self.leaves())

    def files(self) -> Iterator[str]:
        return iter(locations.files_under(self.name))

    def other_files(self) -> Iterator[str]:
        """Yield the files that hold neither records, nor their features and class names."""
        for file in sources.files_in(self.name):
            if not _UNDERSTOOD.fullmatch(locations.split(file)[1]):
                yield file

    def is_all_in(self, location: str) -> bool:
        return False

    def stored(self, progress: Progress) -> Iterator[Records]:
        """Splits must not be mixed unnoticed, so unless one is named, each record tells its own."""
        is_mixed = self.split is None and len(self.info.splits) > 1
        tag = self._free_name() if is_mixed else None
        return split_blocks(self.name, self.info, self.split or "all", tag, self.report, progress)

    def _free_name(self) -> str:
        name, taken = "split", {leaf.key for leaf in self.leaves()}
        while name in taken:
            name = f"tfds_{name}"
        return name


def read(request: Request) -> TfdsFolder:
    if request.type not in (None, Example):
        raise DecodeError("is a TFDS data set, whose records are Examples", source=request.name)
    choices = request.choices
    return TfdsFolder(
        request.name,
        [],
        choices.on_damage,
        type=Example,
        format="tfds",
        ignore_unknown=choices.ignore_unknown,
    )
