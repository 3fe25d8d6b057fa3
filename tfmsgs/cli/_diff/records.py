"""The differences between two data sets, whose rows are matched by position."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, cast

from tfmsgs import Message
from tfmsgs.cli._diff.folders import digest
from tfmsgs.cli._diff.messages import Difference, by_key, message_differences
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._inputs.records import EXAMPLE_TYPES, DataSet
from tfmsgs.cli._output.field_values import format_bytes, format_message
from tfmsgs.io import _examples
from tfmsgs.io._files import Progress, locations

if TYPE_CHECKING:
    from tfmsgs.cli._inputs.parquet import ParquetFiles
    from tfmsgs.cli._inputs.tfds import TfdsFolder

T = TypeVar("T")

_LONGEST_CELL = 200


def agree_on_sequences(a: Input, b: Input) -> None:
    """Records that were taken for Examples may be SequenceExamples that start with no lists."""
    for one, other in (a, b), (b, a):
        if (
            isinstance(one, DataSet)
            and one.may_be_sequences
            and other.type_name == EXAMPLE_TYPES[1]
        ):
            one.type = other.type


def record_differences(a: Input, b: Input, progress: Progress) -> Iterator[Difference]:
    if a.format == b.format == "parquet" and a.type_name in EXAMPLE_TYPES:
        yield from _tables(cast("ParquetFiles", a), cast("ParquetFiles", b), progress)
        return
    if a.format == b.format == "tfds":
        yield from _metadata(cast("TfdsFolder", a), cast("TfdsFolder", b))
    if a.type is None:
        for path, left, right in _unequal(a.records(progress), b.records(progress)):
            yield Difference(path, _formatted(format_bytes, left), _formatted(format_bytes, right))
        return
    may_be_sequences = all(isinstance(each, DataSet) and each.may_be_sequences for each in (a, b))
    for path, one, other in _unequal(a.messages(progress), b.messages(progress)):
        if may_be_sequences and any(
            each is not None and each.unknown_fields for each in (one, other)
        ):
            pair = [
                None if each is None else _examples.as_sequence(bytes(each))
                for each in (one, other)
            ]
            if pair.count(None) == (one, other).count(None):
                one, other = pair
        yield from _of_pair(path, one, other)


def in_order(a: Iterator[Message], b: Iterator[Message], start: str = "") -> Iterator[Difference]:
    for place, one, other in _unequal(a, b):
        yield from _of_pair(start + place, one, other)


def _of_pair(path: str, a: Message | None, b: Message | None) -> Iterator[Difference]:
    if a is None or b is None:
        yield Difference(path, _formatted(format_message, a), _formatted(format_message, b))
    else:
        yield from message_differences(path, a, b)


def _unequal(a: Iterator[T], b: Iterator[T]) -> Iterator[tuple[str, T | None, T | None]]:
    for number in itertools.count():
        left, right = next(a, None), next(b, None)
        if left is None and right is None:
            return
        if left != right:
            yield f"record[{number}]", left, right
        del left, right  # or four large records would be held at once


def _formatted(format_record: Callable[[T], str], record: T | None) -> str | None:
    return None if record is None else format_record(record)


def _metadata(a: TfdsFolder, b: TfdsFolder) -> Iterator[Difference]:
    yield from message_differences("info", a.info, b.info)
    yield from message_differences("features", a.features(), b.features())
    for name, one, other in by_key(*(_other_files(each) for each in (a, b))):
        if one != other:
            yield Difference(f"files[{name!r}]", one, other)
    ours, theirs = a.class_names(), b.class_names()
    for key in sorted(ours.keys() | theirs.keys()):
        pairs = itertools.zip_longest(ours.get(key, ()), theirs.get(key, ()))
        for number, (left, right) in enumerate(pairs):
            if left != right:
                path = f"class_names[{key!r}][{number}]"
                yield Difference(path, _formatted(repr, left), _formatted(repr, right))


def _other_files(source: TfdsFolder) -> dict[str, str]:
    """Return the digests of such files as `metadata.json`, which TFDS loads too."""
    depth = len(locations.absolute_parts(source.name))
    return {
        "/".join(locations.absolute_parts(file)[depth:]): digest(file)
        for file in source.other_files()
    }


def _tables(a: ParquetFiles, b: ParquetFiles, progress: Progress) -> Iterator[Difference]:
    """As Examples, they would lose digits and types."""
    a.settle()
    b.settle()
    ours, theirs = (
        {f.name: str(f.type) for s in each.table.schemas() for f in s} for each in (a, b)
    )
    for name in {**ours, **theirs}:
        if ours.get(name) != theirs.get(name):
            yield Difference(f"column[{name!r}]", ours.get(name), theirs.get(name))
    shared, first = [name for name in ours if name in theirs], 0
    for left, right in _side_by_side(a.table.batches(progress), b.table.batches(progress)):
        count = len(right if left is None else left)
        if left is None or right is None:
            for number, row in enumerate((right if left is None else left).to_pylist(), first):
                sides = (None, _cell(row)) if left is None else (_cell(row), None)
                yield Difference(f"record[{number}]", *sides)
        elif not left.equals(right):
            yield from _cells(left, right, shared, first)
        first += count


def _side_by_side(a: Iterator[Any], b: Iterator[Any]) -> Iterator[tuple[Any, Any]]:
    """Yield batches of equal lengths, and then the rest of one side with None."""
    left, right = next(a, None), next(b, None)
    while left is not None and right is not None:
        count = min(len(left), len(right))
        yield left.slice(0, count), right.slice(0, count)
        left = left.slice(count) if count < len(left) else next(a, None)
        right = right.slice(count) if count < len(right) else next(b, None)
    if left is not None:
        yield from ((batch, None) for batch in itertools.chain([left], a))
    if right is not None:
        yield from ((None, batch) for batch in itertools.chain([right], b))


def _cells(left: Any, right: Any, names: list[str], first: int) -> Iterator[Difference]:
    """`repr` takes NaN for equal to itself."""
    columns = {}
    for name in names:
        one, other = (side[name] if name in side.schema.names else None for side in (left, right))
        if one is None or other is None or not one.equals(other):
            columns[name] = [
                [None] * len(left) if c is None else c.to_pylist() for c in (one, other)
            ]
    for row in range(len(left)):
        for name, (ours, theirs) in columns.items():
            if ours[row] != theirs[row] and repr(ours[row]) != repr(theirs[row]):
                path = f"record[{first + row}][{name!r}]"
                yield Difference(path, _cell(ours[row]), _cell(theirs[row]))


def _cell(value: object) -> str:
    if isinstance(value, bytes):
        return format_bytes(value)
    text = "null" if value is None else repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."
