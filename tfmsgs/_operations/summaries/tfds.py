"""The summary of a TFDS folder: its splits and features. No record is read."""

from __future__ import annotations

from typing import TypedDict

from tfmsgs.io._tfds import folder as metadata
from tfmsgs.io._tfds.features import leaves


class SplitFacts(TypedDict):
    name: str
    records: int
    files: int
    bytes: int


class LeafFacts(TypedDict):
    name: str
    kind: str
    dtype: str | None
    shape: list[int | None] | None
    classes: int | None
    class_names: list[str] | None


class DatasetFacts(TypedDict):
    name: str
    config: str | None
    version: str
    file_format: str
    splits: list[SplitFacts]
    features: list[LeafFacts]


def dataset(folder: str) -> DatasetFacts:
    info = metadata.read_info(folder)
    found = list(leaves(metadata.read_features(folder, info)))
    names = metadata.class_names(folder, found)
    return {
        "name": info.name,
        "config": info.config_name or None,
        "version": info.version,
        "file_format": metadata.file_format(info),
        "splits": [
            {
                "name": split.name,
                "records": sum(split.shard_lengths),
                "files": len(split.shard_lengths) or split.num_shards,
                "bytes": split.num_bytes,
            }
            for split in info.splits
        ],
        "features": [
            {
                "name": leaf.key,
                "kind": leaf.title,
                "dtype": leaf.dtype_name,
                "shape": None if leaf.dtype is None else leaf.whole_shape,
                "classes": leaf.classes or None,
                "class_names": names.get(leaf.key),
            }
            for leaf in found
        ],
    }
