"""How `show` lays out record files."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import counted, size

if TYPE_CHECKING:
    from tfmsgs._operations.summaries.records import RecordFacts

    class _Shown(RecordFacts):
        type: str | None


def show_records(page: Page, files: _Shown) -> None:
    page.facts(
        {
            "Records": files["records"],
            "Size": f"{size(files['bytes'])} in {counted(files['files'], 'file')}",
            "Type": "not clear; name it with --type" * bool(files["records"] and not files["type"]),
        }
    )
    for features, title, unit in (
        (files.get("features", []), "Features", "values"),
        (files.get("feature_lists", []), "Feature lists", "steps"),
    ):
        rows = (
            (
                each["name"],
                each["dtype"],
                each["records"],
                _span(each["min_length"], each["max_length"]),
            )
            for each in features
        )
        page.table(title, ["name", "dtype", ">in records", f">{unit} each"], rows, most=50)
    page.table("First record", ["", ""], (files.get("first") or {}).items())


def _span(least: int, most: int) -> str:
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"
