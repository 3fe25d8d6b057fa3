"""The metadata of a prepared folder: its splits, its features and their class names."""

from __future__ import annotations

import errno
import json

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.io._files import locations
from tfmsgs.io._records.sets import tfds_info
from tfmsgs.io._records.sets.audit import FEATURES_FILE, INFO_FILE
from tfmsgs.io._records.sets.tfds_info import content_of, parsed
from tfmsgs.io._tfds import old_features
from tfmsgs.io._tfds.features import Leaf
from tfmsgs.tensorflow_datasets import DatasetInfo, Feature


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
    return tfds_info.read_info(location)


def read_features(folder: str, info: DatasetInfo) -> Feature:
    location = locations.join(folder, FEATURES_FILE)
    if not locations.exists(location) and info.features.content is not None:
        return info.features
    data = content_of(location)
    with located(location):
        feature = parsed(Feature, data)
        if feature.python_class_name or feature.content is not None:
            return feature
        try:
            return parsed(Feature, json.dumps(old_features.upgraded(json.loads(data))))
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as cause:
            raise DecodeError(f"describes no features of TFDS ({cause!r})") from None


def class_names(folder: str, leaves: list[Leaf]) -> dict[str, list[str]]:
    """Return the names of each class label that has them, by the feature's key."""
    names = {}
    for leaf in leaves:
        stem = "-".join(part.replace("/", ".") for part in leaf.path)
        location = locations.join(folder, f"{stem}.labels.txt")
        if leaf.classes and locations.exists(location):
            names[leaf.key] = _names(location, leaf.classes)
    return names


def _names(location: str, classes: int) -> list[str]:
    try:
        lines = content_of(location).decode("utf-8-sig").split("\n")
    except UnicodeDecodeError as cause:
        raise DecodeError("is not UTF-8", source=location, offset=cause.start) from None
    names = [name for line in lines if (name := line.strip())]
    if len(names) != classes:
        problem = f"has {len(names)} names, but the feature has {classes} classes"
        raise DecodeError(problem, source=location, advice="is the file cut short?")
    return names
