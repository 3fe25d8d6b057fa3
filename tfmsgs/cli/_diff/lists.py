"""Long lists of numbers or strings, compared as arrays: a line for each item would tell nothing."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tfmsgs import Message, replace
from tfmsgs._runtime.diff import Change, Comparison
from tfmsgs._runtime.fields import FieldInfo, describe

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LONGEST_SHORT_LIST = 100
_MOST_ITEMS_TOLD = 10
_DTYPES = {
    "float": "f4",
    "double": "f8",
    "bool": "?",
    "string": "O",
    "bytes": "O",
    **dict.fromkeys(["uint32", "uint64", "fixed32", "fixed64"], "u8"),
}


class ListComparison(Comparison):
    """Gives one change, of the whole list, where many items of a long list differ."""

    def messages(self, path: str, a: Message, b: Message, depth: int = 0) -> Iterator[Change]:
        for field in _lists_of(type(a)) if a != b else ():
            ours, theirs = getattr(a, field.attribute), getattr(b, field.attribute)
            if max(len(ours), len(theirs)) > _LONGEST_SHORT_LIST:
                here = f"{path}.{field.name}" if path else field.name
                for place, x, y in _changed(field, ours, theirs):
                    yield Change(here + place, x, y, field, (a, b))
                a, b = (replace(each, **{field.attribute: []}) for each in (a, b))
        yield from super().messages(path, a, b, depth)


def as_array(field: FieldInfo, items: list[Any]) -> NDArray[Any]:
    import numpy as np

    return np.fromiter(items, _DTYPES.get(field.type, "i8"), len(items))


@functools.cache
def _lists_of(cls: type[Message]) -> list[FieldInfo]:
    return [field for field in describe(cls).fields if field.repeated and field.type != "message"]


def _changed(field: FieldInfo, a: list[Any], b: list[Any]) -> Iterator[tuple[str, Any, Any]]:
    """Equal ends are matched first, so that one insertion does not change all that follows it."""
    ours, theirs = as_array(field, a), as_array(field, b)
    shorter = min(len(a), len(b))
    from_start = _unequal(ours[:shorter], theirs[:shorter])
    if len(a) == len(b):
        places: Any = from_start
        ends = len(a), len(b)
    else:
        start = int(from_start[0]) if len(from_start) else shorter
        from_end = _unequal(ours[::-1][: shorter - start], theirs[::-1][: shorter - start])
        shared = int(from_end[0]) if len(from_end) else shorter - start
        ends = len(a) - shared, len(b) - shared
        places = range(start, max(ends))
    if len(places) > _MOST_ITEMS_TOLD:
        yield "", a or None, b or None
        return
    for place in map(int, places):
        x, y = (own[place] if place < end else None for own, end in zip((a, b), ends, strict=True))
        yield f"[{place}]", x, y


def _unequal(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """As for messages, NaN is NaN, and -0 is not 0."""
    import numpy as np

    if a.dtype.kind != "f":
        return np.flatnonzero(a != b)
    bits = f"u{a.itemsize}"
    return np.flatnonzero((a.view(bits) != b.view(bits)) & ~(np.isnan(a) & np.isnan(b)))
