"""Many encoded messages to and from JSON Lines at once, with no message objects between.

Both functions convert `items[start:stop]`, and return `stop`. That is `len(items)`, or the index of
an item for `to_json` or `from_json`: it is damaged, has unknown fields, or is rare in some way.
A tuple of items spares a copy in each call.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from tfmsgs._runtime.formats import transcoding
from tfmsgs._runtime.message import Message


def to_lines(cls: type[Message], records: Sequence[bytes], start: int = 0) -> tuple[bytes, int]:
    """Return a line of JSON for each record, all joined, and where that stopped."""
    text, ends = transcoding.lines(cls, tuple(records), start, to_json=True)
    return text, start + len(ends)


def from_lines(
    cls: type[Message], lines: Sequence[bytes], start: int = 0
) -> tuple[list[bytes], int]:
    """Return the encoded message of each line, and where that stopped."""
    data, ends = transcoding.lines(cls, tuple(lines), start, to_json=False)
    return [data[begin:end] for begin, end in pairwise([0, *ends])], start + len(ends)
