"""One split of a TFDS or RLDS folder, as a sequence of nested dicts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfmsgs._runtime.errors import DecodeError, warn_caller
from tfmsgs.io._display import html_table
from tfmsgs.io._examples.dataset import IndexedSequence
from tfmsgs.io._examples.parsers import ExampleParser
from tfmsgs.io._files.locations import Location
from tfmsgs.io._files.progress import OnProgress
from tfmsgs.io._records.blocks import Records
from tfmsgs.io._records.index_builder import index_of
from tfmsgs.io._tfds import folder as metadata
from tfmsgs.io._tfds.decoding import decoded
from tfmsgs.io._tfds.features import leaves


class TfdsDataset(IndexedSequence[dict[str, Any]]):
    """One split of a folder that TensorFlow Datasets prepared, in the order of its files.

    An item is a nested dict. Text is `bytes`, a class label is its number, and an image is an
    array, which needs the extra `images`. A sequence or a nested dataset, such as the `steps` of
    RLDS, is stacked on a first axis. Other features come as they are stored, with one warning.

    Like a `RecordDataset`, it pickles and verifies every read.

    Args:
        folder: The path or URL that holds `dataset_info.json` and `features.json`.
        split: The name of one split.
        index: As for `RecordDataset`, and so is `progress`.

    Attributes:
        info: The `DatasetInfo`, with the name, the version and every split.
        features: The `Feature` that describes an item.
        split: As given.
        class_names: For each class label, such as `"objects/label"`, its names by number.
    """

    __module__ = "tfmsgs.io"

    def __init__(
        self,
        folder: Location,
        split: str = "train",
        *,
        index: Location | None = None,
        progress: OnProgress | None = None,
    ) -> None:
        folder = os.fspath(folder)
        self.info = metadata.read_info(folder)
        self.features = metadata.read_features(folder, self.info)
        self.split = split
        self._leaves = list(leaves(self.features))
        self.class_names = metadata.class_names(folder, self._leaves)
        found = metadata.find_split(folder, self.info, split)
        self._index = index_of([*metadata.shard_files(folder, self.info, found)], index, progress)
        counts = np.diff(self._index.firsts).tolist()
        for each, count, listed in zip(
            self._index.files, counts, found.shard_lengths, strict=False
        ):
            if count != listed:
                problem = f"has {count} records, but {metadata.INFO_FILE} lists {listed}"
                raise DecodeError(problem, source=each.name, advice="is the file cut short?")
        if raw := [f"{leaf.key!r} ({leaf.title})" for leaf in self._leaves if leaf.is_raw]:
            warn_caller(f"{folder}: these features come raw, as they are stored: {', '.join(raw)}")

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_leaves": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._leaves = list(leaves(self.features))

    def _items(self, block: Records) -> Iterator[dict[str, Any]]:
        for batch in ExampleParser(None).parse(block):
            columns = [(leaf, ("", *leaf.path), decoded(leaf, batch)) for leaf in self._leaves]
            for row in range(batch.num_rows):
                root: dict[str, Any] = {"": {}}
                for leaf, path, column in columns:
                    node = root
                    for name in path[:-1]:
                        node = node.setdefault(name, {})
                    try:
                        node[path[-1]] = next(column)
                    except ValueError as cause:
                        problem = (
                            f"has a {leaf.key!r} that is not the {leaf.title} declared: {cause}"
                        )
                        raise block.error(row, problem)._with(path=leaf.key) from None
                yield root[""]

    def _title(self) -> str:
        name = "/".join(filter(None, [self.info.name, self.info.config_name, self.info.version]))
        return f"TfdsDataset {name[:200]!r}, split {self.split[:200]!r}: {len(self):,} items"

    def __repr__(self) -> str:
        return f"<{self._title()}>"

    def _repr_html_(self) -> str:
        rows = ((f.key, f.title, f.dtype_name or "", tuple(f.whole_shape)) for f in self._leaves)
        header = ["feature", "kind", "dtype", "shape"]
        return html_table(self._title(), header, rows, len(self._leaves))
