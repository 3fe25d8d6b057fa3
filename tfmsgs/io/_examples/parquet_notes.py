"""What a table cannot say of the records that it came from, and so keeps in its metadata."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tfmsgs.io._examples.parquet_columns import has_steps

LIST_PREFIX = "feature_lists."
"""Starts the column of a feature list whose name the context has too."""
# What the cells of a column that have no value stand for, where that is not the obvious.
NULL_IS_UNTYPED = "null is untyped"
EMPTY_IS_UNTYPED = "empty is untyped"
EMPTY_IS_MISSING = "empty is missing"

_TYPE = b"tfmsgs.type"
_EMPTY_PARTS = b"tfmsgs.empty_parts"
_FEATURE = b"tfmsgs.feature"
_BLANKS = b"tfmsgs.blanks"


def of_sequences(empty_parts: Iterable[str]) -> dict[bytes, bytes]:
    """`empty_parts` are the fields of a SequenceExample that records have even when empty."""
    return {_TYPE: b"tensorflow.SequenceExample", _EMPTY_PARTS: " ".join(empty_parts).encode()}


def of_column(name: str, feature: str, blanks: str | None) -> dict[bytes, bytes] | None:
    notes = {_FEATURE: feature.encode()} if name.startswith(LIST_PREFIX) else {}
    return notes | ({_BLANKS: blanks.encode()} if blanks else {}) or None


def type_name(schema: Any) -> str | None:
    return _note(schema, _TYPE)


def empty_parts(schema: Any) -> list[str]:
    return (_note(schema, _EMPTY_PARTS) or "").split()


def blanks(column: Any) -> str | None:
    return _note(column, _BLANKS)


def feature_name(column: Any, schema: Any) -> str:
    """pandas, and earlier releases, keep no notes of a column."""
    name: str = column.name
    if not name.startswith(LIST_PREFIX):
        return name
    short = name.removeprefix(LIST_PREFIX)
    return _note(column, _FEATURE) or (
        short if has_steps(column.type) and short in schema.names else name
    )


def _note(holder: Any, key: bytes) -> str | None:
    note: bytes | None = (holder.metadata or {}).get(key)
    return None if note is None else note.decode(errors="replace")
