"""The `dataset_info.json` of TFDS, which declares the shards of a folder and their records."""

from __future__ import annotations

import re
import warnings
from typing import TypeVar

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.io._files import lfs, locations
from tfmsgs.tensorflow_datasets import DatasetInfo, SplitInfo

M = TypeVar("M", bound=Message)

READABLE_FORMATS = ("tfrecord", "array_record")
_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"


def read_info(location: str) -> DatasetInfo:
    with located(location):
        return parsed(DatasetInfo, content_of(location))


def parsed(cls: type[M], data: str | bytes) -> M:
    """Other releases of TFDS have other fields, of which nobody needs to hear."""
    with warnings.catch_warnings(action="ignore"):
        return cls.from_json(data, ignore_unknown=True)


def content_of(location: str) -> bytes:
    with locations.open_binary(location) as file:
        data = file.read()
    if lfs.is_pointer(data):
        raise DecodeError(lfs.PROBLEM, source=location, advice=lfs.ADVICE)
    return data


def file_format(info: DatasetInfo) -> str:
    """Return the first format that can be read, or else the main one."""
    formats = [info.file_format or READABLE_FORMATS[0], *info.alternative_file_formats]
    return next((format for format in formats if format in READABLE_FORMATS), formats[0])


def shards_of(folder: str, info: DatasetInfo, split: SplitInfo) -> dict[str, int | None]:
    """Return the files of a split, each with its number of records. Old releases list none."""
    count = len(split.shard_lengths) or split.num_shards
    digits = max(5, len(str(count)))
    words = {"DATASET": info.name, "SPLIT": split.name, "FILEFORMAT": file_format(info)}
    words["NUM_SHARDS"] = f"{count:0{digits}}"
    shards = {}
    for index in range(count):
        words["SHARD_INDEX"] = f"{index:0{digits}}"
        words["SHARD_X_OF_Y"] = f"{words['SHARD_INDEX']}-of-{words['NUM_SHARDS']}"
        template = split.filepath_template or _TEMPLATE
        name = re.sub(r"\{(\w+)\}", lambda found: words.get(found[1], found[0]), template)
        records = split.shard_lengths[index] if split.shard_lengths else None
        shards[locations.join(folder, name)] = records
    return shards
