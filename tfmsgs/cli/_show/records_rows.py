"""`show --rows`: the first rows of a data set, and nothing after them is read."""

from __future__ import annotations

import dataclasses
import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NotRequired, TypeAlias, TypedDict, cast

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.folders import holding
from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._inputs.records import EXAMPLE_TYPES, DataSet, TypeChangedError
from tfmsgs.cli._output.field_values import leaves_of
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._show.records import show_problems
from tfmsgs.cli._show.records_cells import cell, readable
from tfmsgs.io._examples import Cut
from tfmsgs.io._files import Progress

if TYPE_CHECKING:
    from tfmsgs.cli._inputs.parquet import ParquetFiles
    from tfmsgs.cli._inputs.tfds import TfdsFolder

Row: TypeAlias = dict[str, object]


class RowFacts(TypedDict):
    path: str
    kind: str
    type: str | None
    format: str | None
    rows: list[Row]
    problems: NotRequired[list[str]]


def first_rows(source: Input, count: int, progress: Progress) -> RowFacts:
    if not isinstance(source := holding(source, Holds.RECORDS), DataSet):
        raise DecodeError(f"--rows does not apply to {source.title}", source=source.name)
    part = dataclasses.replace(source, cut=Cut(limit=count), problems=[])
    try:
        rows = list(_rows(part, progress))
    except TypeChangedError:
        rows, source.type = list(_rows(part, progress)), part.type
    facts = RowFacts(
        path=part.name, kind="rows", type=part.type_name, format=part.format, rows=rows
    )
    if source.problems:
        facts["problems"] = list(map(str, source.problems))
    return facts


def _rows(part: DataSet, progress: Progress) -> Iterator[Row]:
    if part.format == "parquet" and part.type_name in EXAMPLE_TYPES:
        for batch in cast("ParquetFiles", part).table.batches(progress, part.cut):
            yield from (cast("Row", _plain(row)) for row in batch.to_pylist())
        return
    names = cast("TfdsFolder", part).class_names() if part.format == "tfds" else {}
    leaves = cast("TfdsFolder", part).leaves() if part.format == "tfds" else []
    unsigned = {leaf.key for leaf in leaves if leaf.dtype_name == "uint64"}
    for block in part.blocks(progress):
        for index, record in enumerate(block.records):
            if part.type is None:
                yield {"record": readable(record)}
            elif (message := block.parse(index, part.type, part.report)) is not None:
                if message.unknown_fields:
                    part.doubt(block, index)
                is_example = part.type_name in EXAMPLE_TYPES
                yield (
                    _features(message, names, unsigned) if is_example else dict(leaves_of(message))
                )


def _features(message: Any, class_names: dict[str, list[str]], unsigned: set[str]) -> Row:
    found = message.to_features()
    features, lists = found if isinstance(found, tuple) else (found, {})
    row: Row = {}
    for name, values in sorted(features.items()):
        names = class_names.get(name, [])
        if name in unsigned:  # TFDS stores their bits as int64
            values = [value % 2**64 if isinstance(value, int) else value for value in values]
        row[name] = [
            {"label": value, "name": names[value]}
            if names and value in range(len(names))
            else _plain(value)
            for value in values
        ]
    for name, steps in sorted(lists.items()):
        row[f"feature_lists.{name}" if name in features else name] = _plain(steps)
    return row


def _plain(value: object) -> object:
    """Return what JSON can hold."""
    if isinstance(value, bytes):
        return readable(value)
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value if value is None or isinstance(value, str | int | float) else str(value)


def show_rows(page: Page, facts: RowFacts) -> None:
    """Rows that fit the width make one table. Otherwise each has its own."""
    show_problems(page, facts.get("problems", []))
    is_formatted = facts["type"] not in (None, *EXAMPLE_TYPES)
    rows = [
        {name: str(value) if is_formatted else _cell(value) for name, value in row.items()}
        for row in facts["rows"]
    ]
    widths: dict[str, int] = {}
    for row in rows:
        for name, text in row.items():
            widths[name] = max(widths.get(name, len(name)), len(text))
    if sum(widths.values()) + 2 * len(widths) + 8 <= shutil.get_terminal_size().columns:
        lines = ([number, *map(row.get, widths)] for number, row in enumerate(rows))
        names = (repr(name) if name.startswith(">") else name for name in widths)
        return page.table("Rows", [">#", *names], lines, most=None)
    for number, row in enumerate(rows):
        page.table(f"Row {number}", ["", ""], row.items(), most=50)


def _cell(value: object) -> str:
    is_single = isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list)
    return cell(cast("list[object]", value)[0] if is_single else value)
