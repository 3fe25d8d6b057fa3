"""A split of a TFDS or RLDS folder, as a sequence of nested dicts."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any

from tfmsgs._runtime.errors import DecodeError, did_you_mean
from tfmsgs.io._display import html_table
from tfmsgs.io._examples.batch import Batch
from tfmsgs.io._examples.dataset import IndexedSequence
from tfmsgs.io._examples.parsers import ExampleParser
from tfmsgs.io._files import locations
from tfmsgs.io._files.locations import Location
from tfmsgs.io._files.progress import OnProgress
from tfmsgs.io._records.blocks import Records
from tfmsgs.io._records.files import Found
from tfmsgs.io._records.index_builder import index_of
from tfmsgs.io._records.sets.audit import missing_shards
from tfmsgs.io._tfds import folder as metadata
from tfmsgs.io._tfds.decoding import as_stored, decoded
from tfmsgs.io._tfds.features import Form, Leaf, leaves
from tfmsgs.io._tfds.splits import pieces


class TfdsDataset(IndexedSequence[dict[str, Any]]):
    """A split of a folder that TensorFlow Datasets prepared, in the order of its files.

    An item is a nested dict of the values that TFDS gives. Text is `bytes`, and a class label is
    its number. An image, or a video's frames, is an array, which needs the extra `images`; a JPEG
    differs from TensorFlow's by rounding. Audio that is kept as files needs the extra `audio`.
    An optional value that is absent is its dtype's least value, or `b""`.

    A sequence or a nested dataset, such as the `steps` of RLDS, is stacked on a first axis. Arrays
    of different shapes give an array of objects, and sequences of different lengths a `Ragged`.

    Like a `RecordDataset`, it pickles and verifies every read.

    Args:
        folder: The path or URL that holds `dataset_info.json` and `features.json`.
        split: As in TFDS: `train`, `train[:50%]`, `train[100:200]`, `train[2shard]`,
            `train+test` or `all`. Only the shards that it touches are opened.
        raw: The keys of features to give as they are stored, such as `["steps/image"]`. A feature
            of a data set's own class, which only that class can decode, must be named here.
        index: As for `RecordDataset`, and so is `progress`.

    Attributes:
        info: The `DatasetInfo`, with the name, the version and every split.
        features: The `Feature` that describes an item.
        split: As given.
        class_names: For each class label, such as `"objects/label"`, its names by number.
    """

    __module__ = "tfmsgs.io"

    _raw: frozenset[str] = frozenset()

    def __init__(
        self,
        folder: Location,
        split: str = "train",
        *,
        raw: Iterable[str] = (),
        index: Location | None = None,
        progress: OnProgress | None = None,
    ) -> None:
        folder = os.fspath(folder)
        self.info = metadata.read_info(folder)
        self.features = metadata.read_features(folder, self.info)
        self.split = split
        self._raw = frozenset([raw] if isinstance(raw, str) else raw)
        self._leaves = list(leaves(self.features))
        self._check_raw(folder)
        self.class_names = metadata.class_names(folder, self._leaves)
        wanted = pieces(folder, self.info, split)
        listed = {piece.file: piece.listed for piece in wanted}
        counts = {file: count for file, count in listed.items() if count is not None}
        try:
            self._index = index_of(Found([*listed], counts), index, progress)
        except FileNotFoundError:
            if missing := [file for file in listed if not locations.exists(file)]:
                raise missing_shards(missing, len(listed)) from None
            raise
        bounds = itertools.pairwise(self._index.firsts.tolist())
        rows = dict(zip(listed, itertools.starmap(range, bounds), strict=True))
        self._parts = [rows[piece.file][piece.rows] for piece in wanted]

    def _check_raw(self, folder: str) -> None:
        keys = [leaf.key for leaf in self._leaves]
        if name := min(self._raw.difference(keys), default=None):
            raise ValueError(f"{folder}: has no feature {name!r}{did_you_mean(name, keys)}")
        unknown = [leaf for leaf in self._leaves if leaf.form is Form.UNKNOWN]
        if refused := [leaf for leaf in unknown if leaf.key not in self._raw]:
            names = ", ".join(f"{leaf.key!r} ({leaf.title})" for leaf in refused)
            advice = f"raw={[leaf.key for leaf in unknown]} gives the stored values"
            raise DecodeError(f"cannot decode {names}", source=folder, advice=advice)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_leaves": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._leaves = list(leaves(self.features))

    def _column(self, leaf: Leaf, batch: Batch) -> Iterator[object]:
        return as_stored(leaf.key, batch) if leaf.key in self._raw else decoded(leaf, batch)

    def _items(self, block: Records) -> Iterator[dict[str, Any]]:
        for batch in ExampleParser(None).parse(block):
            columns = [(leaf, ("", *leaf.path), self._column(leaf, batch)) for leaf in self._leaves]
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
