"""A TFDS folder: its splits and features, and what it lacks. No record is read."""

import contextlib
from typing import NotRequired, TypedDict

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.tfds import TfdsFolder
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import size
from tfmsgs.cli._show.records import show_problems
from tfmsgs.io._files import Progress
from tfmsgs.io._records import file_format
from tfmsgs.io._tfds import metadata_problems, size_problems
from tfmsgs.tensorflow_datasets import DatasetInfo

_SOME_NAMES = 5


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
    problems: NotRequired[list[str]]


def dataset(source: TfdsFolder, progress: Progress) -> DatasetFacts:
    problems = metadata_problems(source.name)
    info, found, names = DatasetInfo(), [], {}
    with contextlib.suppress(DecodeError, FileNotFoundError):  # which is among the problems
        info = source.info
        found = source.leaves()
        names = source.class_names()
    for split in info.splits if file_format(info) in ("tfrecord", "array_record") else ():
        problems += size_problems(source.name, info, split)
    facts: DatasetFacts = {
        "name": info.name,
        "config": info.config_name or None,
        "version": info.version,
        "file_format": file_format(info),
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
    if problems:
        facts["problems"] = list(map(str, problems))
    return facts


def show_dataset(page: Page, dataset: DatasetFacts) -> None:
    name = "/".join(filter(None, [dataset["name"], dataset["config"]]))
    page.facts({"Name": name, "Version": dataset["version"], "Files": dataset["file_format"]})
    show_problems(page, dataset.get("problems", []))
    splits = ((s["name"], s["records"], s["files"], size(s["bytes"])) for s in dataset["splits"])
    page.table("Splits", ["name", ">records", ">files", ">size"], splits)
    rows = ((f["name"], f["kind"], f["dtype"], _shape(f), _classes(f)) for f in dataset["features"])
    page.table("Features", ["name", "kind", "dtype", "shape", "classes"], rows, most=50)


def _shape(feature: LeafFacts) -> str:
    sizes = feature["shape"]
    return "" if sizes is None else f"[{', '.join('?' if n is None else str(n) for n in sizes)}]"


def _classes(feature: LeafFacts) -> str:
    names = feature["class_names"] or []
    some = ", ".join(names[:_SOME_NAMES] + ["..."] * (len(names) > _SOME_NAMES))
    return ": ".join(filter(None, [str(feature["classes"] or ""), some]))
