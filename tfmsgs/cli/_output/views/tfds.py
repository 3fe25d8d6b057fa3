"""How `show` lays out a TFDS folder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import size

if TYPE_CHECKING:
    from tfmsgs._operations.summaries.tfds import DatasetFacts, LeafFacts

_SOME_NAMES = 5


def show_dataset(page: Page, dataset: DatasetFacts) -> None:
    name = "/".join(filter(None, [dataset["name"], dataset["config"]]))
    page.facts({"Name": name, "Version": dataset["version"], "Files": dataset["file_format"]})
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
