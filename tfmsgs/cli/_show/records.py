"""Record files: how many records, and for Examples, what each feature is like."""

from __future__ import annotations

import dataclasses
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict, cast

from tfmsgs.cli._inputs.records import EXAMPLE_TYPES, DataSet, TypeChangedError
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.field_values import leaves_of
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import counted, size
from tfmsgs.cli._show.records_cells import cell, readable
from tfmsgs.io import _examples
from tfmsgs.io._files import Progress

if TYPE_CHECKING:
    from tfmsgs.io._examples import FeatureProfile, Losses, Profile

_COMMONEST = 5
_COMMONEST_SHOWN = 3
_LONGEST_SHOWN = 24


class StringFacts(TypedDict):
    value: object
    count: int


class FeatureFacts(TypedDict):
    name: str
    dtype: str | None
    records: int
    min_length: int
    max_length: int
    total_length: int
    min: NotRequired[float | None]
    max: NotRequired[float | None]
    mean: NotRequired[float | None]
    nans: NotRequired[int]
    top: NotRequired[list[StringFacts]]
    top_is_exact: NotRequired[bool]
    """If not, the strings were too many to count all, and a count may be too low."""


class ContentFacts(TypedDict):
    records: int
    features: NotRequired[list[FeatureFacts]]
    feature_lists: NotRequired[list[FeatureFacts]]
    first: NotRequired[Mapping[str, object] | None]


class RecordFacts(ContentFacts):
    type: str | None
    """Reading may have disproved the first guess."""
    files: int
    bytes: int
    problems: NotRequired[list[str]]


def records(source: DataSet, progress: Progress) -> RecordFacts:
    """Describe the shards that there are, and tell of those that are missing."""
    losses = _examples.Losses() if source.format == "parquet" else None
    changes: dict[str, Any] = {"problems": [], **({"losses": losses} if losses else {})}
    files = dataclasses.replace(source, **changes)
    try:
        content = _content(files, losses, progress)
    except TypeChangedError:
        content, source.type = _content(files, losses, progress), files.type
    stored = sum(each.size for each in files.contents)
    facts = {"type": files.type_name, "files": len(files.contents), "bytes": stored, **content}
    problems = list(map(str, source.problems))
    for error in losses.unfit.values() if losses else ():
        problems.append(f"{error.path}: {error.problem}")
    return cast("RecordFacts", facts | {"problems": problems} if problems else facts)


def _content(files: DataSet, losses: Losses | None, progress: Progress) -> ContentFacts:
    if files.type_name in EXAMPLE_TYPES:
        found = _profile(files, progress)
        for name, values in losses.exact.items() if losses else ():
            if feature := found.features.get(name) or found.feature_lists.get(name):
                feature.dtype, feature.values = "float64", values
        facts: ContentFacts = {"records": found.records, "features": _features(found.features)}
        if files.type_name == "tensorflow.SequenceExample":
            facts["feature_lists"] = _features(found.feature_lists)
        return facts
    if files.type or files.format == "jsonl":
        messages = files.messages(progress)
        first = next((dict(leaves_of(each)) for each in messages), None)
        return {"records": (first is not None) + _count(messages), "first": first}
    return {"records": _count(files.records(progress))}


def _profile(files: DataSet, progress: Progress) -> Profile:
    return _examples.profile(
        files.blocks(progress),
        files.example_type,
        files.report,
        lambda block, index, _: files.doubt(block, index),
        statistics=True,
    )


def _count(items: Iterable[object]) -> int:
    """Unlike a loop, `map` lets go of each item before it reads the next."""
    return sum(map(lambda _: 1, items))  # noqa: C417


def _features(features: dict[str, FeatureProfile]) -> list[FeatureFacts]:
    return [_feature(name, feature) for name, feature in features.items()]


def _feature(name: str, feature: FeatureProfile) -> FeatureFacts:
    facts: FeatureFacts = {
        "name": name,
        "dtype": feature.dtype,
        "records": feature.records,
        "min_length": feature.min_length,
        "max_length": feature.max_length,
        "total_length": feature.total_length,
    }
    if feature.dtype == "bytes":
        common = feature.values.commonest(_COMMONEST)
        facts["top"] = [{"value": readable(s.start, s.size), "count": s.times} for s in common]
        facts["top_is_exact"] = feature.values.is_exact
    elif feature.dtype:
        numbers = feature.values.numbers
        facts |= {"min": None, "max": None, "mean": None, "nans": numbers.nans if numbers else 0}
        if numbers and numbers.size:
            mean = min(max(numbers.sum / numbers.size, numbers.least), numbers.greatest)
            facts |= {"min": numbers.least, "max": numbers.greatest, "mean": float(mean)}
    return facts


def show_records(page: Page, files: RecordFacts) -> None:
    page.facts(
        {
            "Records": files["records"],
            "Size": f"{size(files['bytes'])} in {counted(files['files'], 'file')}",
            "Type": "not clear; name it with --type" * bool(files["records"] and not files["type"]),
        }
    )
    show_problems(page, files.get("problems", []))
    features, lists = files.get("features", []), files.get("feature_lists", [])
    for own, title, unit in ((features, "Features", "values"), (lists, "Feature lists", "steps")):
        rows = ((each["name"], each["dtype"], each["records"], _span(each)) for each in own)
        page.table(title, ["name", "dtype", ">in records", f">{unit} each"], rows, most=50)
    names = {each["name"] for each in features}
    both: list[FeatureFacts] = features + [
        {**each, "name": f"feature_lists.{each['name']}"} if each["name"] in names else each
        for each in lists
    ]
    numbers = (_numbers(each) for each in both if "nans" in each)
    page.table("Numbers", ["name", ">min", ">max", ">mean", ">NaNs"], numbers, most=50)
    strings = ((each["name"], _strings(each)) for each in both if each.get("top"))
    page.table("Strings", ["name", "commonest"], strings, most=50)
    page.table("First record", ["", ""], (files.get("first") or {}).items())


def show_problems(page: Page, problems: list[str]) -> None:
    """They are wrapped, where a table's cells would be cut."""
    if problems:
        page.heading("Problems")
    for problem in problems:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
        for line in textwrap.wrap(
            terminal.plain(problem),
            width,
            initial_indent="  ",
            subsequent_indent="    ",
            break_on_hyphens=False,
        ):
            terminal.line(line, fg="red")


def _numbers(feature: FeatureFacts) -> tuple[object, ...]:
    least, most, mean = feature["min"], feature["max"], feature["mean"]
    if least is None or most is None or mean is None:
        return feature["name"], None, None, None, feature["nans"]
    return feature["name"], _number(least), _number(most), _number(mean), feature["nans"]


def _number(number: float) -> str:
    is_large = isinstance(number, int) or 1e6 <= abs(number) < 1e16
    return f"{round(number):,}" if is_large else f"{number:,.6g}"


def _strings(feature: FeatureFacts) -> str:
    more = "" if feature["top_is_exact"] else "+"
    top = feature["top"][:_COMMONEST_SHOWN]
    if top[0]["count"] == 1 and len(top) > 1:
        return f"no repeats found; first: {cell(top[0]['value'], _LONGEST_SHOWN)}"
    return ", ".join(f"{cell(s['value'], _LONGEST_SHOWN)} ({s['count']:,}{more})" for s in top)


def _span(feature: FeatureFacts) -> str:
    least, most = feature["min_length"], feature["max_length"]
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"
