"""The metadata of a prepared folder: its splits, their files, and the features."""

from __future__ import annotations

import errno
import json
import re
import warnings
from typing import TypeVar

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError, located, suggestion
from tfmsgs.io._files import locations
from tfmsgs.io._tfds import old_features
from tfmsgs.io._tfds.features import Leaf
from tfmsgs.tensorflow_datasets import DatasetInfo, Feature, SplitInfo

M = TypeVar("M", bound=Message)

INFO_FILE = "dataset_info.json"
FEATURES_FILE = "features.json"

_FORMATS = ("tfrecord", "array_record")
_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"


def read_info(folder: str) -> DatasetInfo:
    location = locations.join(folder, INFO_FILE)
    if not locations.exists(location):
        problem = f"Holds no {INFO_FILE}"
        # TFDS keeps a data set in name/version, or in name/config/version.
        for depth in (1, 2):
            if found := locations.matches(locations.join(folder, *"*" * depth, INFO_FILE)):
                problem += f" (did you mean {locations.split(found[-1])[0]}?)"
                break
        raise FileNotFoundError(errno.ENOENT, problem, folder)
    with located(location):
        return _parsed(DatasetInfo, _content(location))


def read_features(folder: str, info: DatasetInfo) -> Feature:
    location = locations.join(folder, FEATURES_FILE)
    if not locations.exists(location) and info.features.content is not None:
        return info.features
    data = _content(location)
    with located(location):
        feature = _parsed(Feature, data)
        if feature.python_class_name or feature.content is not None:
            return feature
        try:
            return _parsed(Feature, json.dumps(old_features.upgraded(json.loads(data))))
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as cause:
            raise DecodeError(f"describes no features of TFDS ({cause!r})") from None


def _parsed(cls: type[M], data: str | bytes) -> M:
    """Other releases of TFDS have other fields, of which nobody needs to hear."""
    with warnings.catch_warnings(action="ignore"):
        return cls.from_json(data, ignore_unknown=True)


def _content(location: str) -> bytes:
    with locations.open_binary(location) as file:
        return file.read()


def find_split(folder: str, info: DatasetInfo, name: str) -> SplitInfo:
    splits = {split.name: split for split in info.splits}
    if name not in splits:
        advice = suggestion(name, splits) or f"it has {', '.join(map(repr, splits)) or 'none'}"
        raise ValueError(f"{folder}: has no split {name!r}; {advice}")
    return splits[name]


def file_format(info: DatasetInfo) -> str:
    """Return the first format that can be read, or else the main one."""
    formats = [info.file_format or _FORMATS[0], *info.alternative_file_formats]
    return next((format for format in formats if format in _FORMATS), formats[0])


def shard_files(folder: str, info: DatasetInfo, split: SplitInfo) -> list[str]:
    if (format := file_format(info)) not in _FORMATS:
        advice = f"prepare it as {' or '.join(_FORMATS)}"
        raise DecodeError(f"is stored as {format}", source=folder, advice=advice)
    count = len(split.shard_lengths) or split.num_shards
    digits = max(5, len(str(count)))
    words = {"DATASET": info.name, "SPLIT": split.name, "FILEFORMAT": format}
    words["NUM_SHARDS"] = f"{count:0{digits}}"
    files = []
    for index in range(count):
        words["SHARD_INDEX"] = f"{index:0{digits}}"
        words["SHARD_X_OF_Y"] = f"{words['SHARD_INDEX']}-of-{words['NUM_SHARDS']}"
        template = split.filepath_template or _TEMPLATE
        name = re.sub(r"\{(\w+)\}", lambda found: words.get(found[1], found[0]), template)
        files.append(locations.join(folder, name))
    return files


def class_names(folder: str, leaves: list[Leaf]) -> dict[str, list[str]]:
    """Return the names of each class label that has them, by the feature's key."""
    names = {}
    for leaf in leaves:
        stem = "-".join(part.replace("/", ".") for part in leaf.path)
        location = locations.join(folder, f"{stem}.labels.txt")
        if leaf.classes and locations.exists(location):
            try:
                lines = _content(location).decode("utf-8-sig").split("\n")
            except UnicodeDecodeError as cause:
                raise DecodeError("is not UTF-8", source=location, offset=cause.start) from None
            names[leaf.key] = [name for line in lines if (name := line.strip())]
    return names
