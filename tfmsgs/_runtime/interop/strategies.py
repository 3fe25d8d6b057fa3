"""Hypothesis strategies for messages: small ones, which every format can hold."""

from __future__ import annotations

import functools
import string
from collections.abc import Callable
from typing import Any, TypeVar

from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.binary.values import INTEGER_RANGES
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.message import Message
from tfmsgs._runtime.registry import find

M = TypeVar("M", bound=Message)

# The most fields of a message, at each level from the top. Below these, only required ones are set.
_MOST_FIELDS = (8, 4, 3, 2, 2)
_MOST_ITEMS = 3
_BILLION = 10**9
_LONGEST_DURATION = 315_576_000_000  # seconds, which make 10,000 years
_YEARS_1_TO_9999 = -62_135_596_800, 253_402_300_799  # seconds from 1970

_SCALARS: dict[str, SearchStrategy[Any]] = {
    **{kind: st.integers(span.start, span.stop - 1) for kind, span in INTEGER_RANGES.items()},
    "float": st.floats(width=32, allow_nan=False) | st.just(float("nan")),
    "double": st.floats(allow_nan=False) | st.just(float("nan")),  # text has only this one NaN
    "bool": st.booleans(),
    "string": st.text(max_size=20),
    "bytes": st.binary(max_size=20),
}


@functools.cache
def messages(cls: type[M], depth: int = 0) -> SearchStrategy[M]:
    """Return a strategy that shrinks towards the empty message, a field at a time."""
    if special := _WELL_KNOWN.get(describe(cls).full_name):
        return special(cls, depth)
    fields = describe(cls).fields
    required = st.tuples(*(_entries(field, depth) for field in fields if field.required))
    others = [_entries(field, depth) for field in fields if not field.required]
    most = min(len(others), _MOST_FIELDS[depth]) if depth < len(_MOST_FIELDS) else 0
    chosen = st.lists(st.one_of(others), max_size=most) if most else st.just([])
    return st.builds(_message, st.just(cls), required, chosen)


def _message(cls: type[M], *groups: list[tuple[FieldInfo, object]]) -> M:
    message: M = codec.decode(cls, b"")
    for group in groups:
        for field, value in group:  # a later member of a oneof displaces an earlier one
            setattr(message, field.attribute, value)
    return message


def _entries(field: FieldInfo, depth: int) -> SearchStrategy[tuple[FieldInfo, object]]:
    values: SearchStrategy[Any]
    if field.type == "message":  # deferred, since a type may hold itself
        values = st.deferred(lambda: messages(field.of, min(depth + 1, len(_MOST_FIELDS))))
    else:
        values = st.sampled_from(field.of) if field.of else _SCALARS[field.type]
    if field.key_type:
        values = st.dictionaries(_SCALARS[field.key_type], values, max_size=_MOST_ITEMS)
    elif field.repeated:
        values = st.lists(values, max_size=_MOST_ITEMS)
    return st.tuples(st.just(field), values)


def _durations(cls: type[Any], depth: int) -> SearchStrategy[Any]:
    def duration(seconds: int, nanos: int, sign: int) -> object:
        return cls(seconds=sign * seconds, nanos=sign * nanos)

    parts = st.integers(0, _LONGEST_DURATION - 1), st.integers(0, _BILLION - 1)
    return st.builds(duration, *parts, st.sampled_from([1, -1]))


def _timestamps(cls: type[Any], depth: int) -> SearchStrategy[Any]:
    return st.builds(
        cls, seconds=st.integers(*_YEARS_1_TO_9999), nanos=st.integers(0, _BILLION - 1)
    )


def _field_masks(cls: type[Any], depth: int) -> SearchStrategy[Any]:
    words = st.lists(
        st.text(string.ascii_lowercase, min_size=1, max_size=4), min_size=1, max_size=2
    )
    path = st.lists(words.map("_".join), min_size=1, max_size=2).map(".".join)
    return st.builds(cls, paths=st.lists(path, max_size=_MOST_ITEMS))


def _anys(cls: type[Any], depth: int) -> SearchStrategy[Any]:
    """An Any is empty, or holds a type that every reader knows."""
    held = (find(f"google.protobuf.{name}") for name in ("Empty", "StringValue", "Duration"))
    return st.builds(cls) | st.one_of([messages(each) for each in held]).map(cls.pack)


def _json_values(cls: type[Any], depth: int) -> SearchStrategy[Any]:
    """A Value has one member set, and JSON has only finite numbers."""
    finite = st.floats(allow_nan=False, allow_infinity=False)
    members = [
        st.tuples(st.just(field), finite) if field.type == "double" else _entries(field, depth)
        for field in describe(cls).fields
    ]
    return st.one_of(members).map(lambda entry: _message(cls, [entry]))


_WELL_KNOWN: dict[str, Callable[[type[Any], int], SearchStrategy[Any]]] = {
    "google.protobuf.Any": _anys,
    "google.protobuf.Duration": _durations,
    "google.protobuf.FieldMask": _field_masks,
    "google.protobuf.Timestamp": _timestamps,
    "google.protobuf.Value": _json_values,
}
