"""Record files: how many records, and for Examples, which features."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NotRequired, TypedDict, cast

from tfmsgs.cli._inputs.kinds import RecordFiles
from tfmsgs.cli._output.field_values import leaves_of
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import counted, size
from tfmsgs.io import _examples
from tfmsgs.io._files import Progress

if TYPE_CHECKING:
    from tfmsgs.io._examples import FeatureFacts


class ContentFacts(TypedDict):
    records: int
    features: NotRequired[list[FeatureFacts]]
    feature_lists: NotRequired[list[FeatureFacts]]
    first: NotRequired[Mapping[str, object] | None]


class RecordFacts(ContentFacts):
    files: int
    bytes: int


def records(files: RecordFiles, progress: Progress) -> RecordFacts:
    if files.type_name == "tensorflow.Example":
        facts = cast(ContentFacts, _examples.tally_examples(files.blocks(progress), files.report))
    elif files.type_name == "tensorflow.SequenceExample":
        facts = cast(ContentFacts, _examples.tally_sequences(files.messages(progress)))
    elif files.type or files.format == "jsonl":
        messages = files.messages(progress)
        first = next((dict(leaves_of(each)) for each in messages), None)
        facts = {"records": (first is not None) + _count(messages), "first": first}
    else:
        facts = {"records": _count(files.records(progress))}
    return {"files": len(files.contents), "bytes": sum(c.size for c in files.contents), **facts}


def _count(items: Iterable[object]) -> int:
    """Unlike a loop, `map` lets go of each item before it reads the next."""
    return sum(map(lambda _: 1, items))  # noqa: C417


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
