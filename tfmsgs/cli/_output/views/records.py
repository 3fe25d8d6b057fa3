"""How `show` lays out record files."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import counted, size

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Summary


def show_records(page: Page, files: Summary) -> None:
    page.facts(
        {
            "Records": files["records"],
            "Size": f"{size(files['bytes'])} in {counted(files['files'], 'file')}",
            "Type": "not clear; name it with --type" * (files["records"] and not files["type"]),
        }
    )
    for key, title, unit in (
        ("features", "Features", "values"),
        ("feature_lists", "Feature lists", "steps"),
    ):
        rows = (
            (
                each["name"],
                each["dtype"],
                each["records"],
                _span(each["min_length"], each["max_length"]),
            )
            for each in files.get(key, ())
        )
        page.table(title, ["name", "dtype", ">in records", f">{unit} each"], rows, most=50)
    page.table("First record", ["", ""], (files.get("first") or {}).items())


def _span(least: int, most: int) -> str:
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"
