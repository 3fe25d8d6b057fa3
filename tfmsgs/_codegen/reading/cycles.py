"""Break each cycle of singular message fields.

Such a field makes its message on first read, so a cycle of them has no end, and neither would
a walk over its attributes. One field of each cycle therefore reads None until it is set.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class Edge(NamedTuple):
    """A singular message field, from the message that has it to the message that it holds."""

    number: int
    field: str
    source: str
    target: str


def closing_edges(edges: Iterable[Edge]) -> list[Edge]:
    """Return the edges that close a cycle when they are added in order of field number.

    That is the field with the highest number in each cycle: most likely the one that made it a
    cycle. The order of declarations, and fields outside the cycle, have no say.
    """
    targets: dict[str, set[str]] = defaultdict(set)
    closing = []
    for edge in sorted(edges):
        reached, pending = {edge.target}, [edge.target]
        while pending:
            new = targets[pending.pop()] - reached
            reached |= new
            pending += new
        if edge.source in reached:
            closing.append(edge)
        else:
            targets[edge.source].add(edge.target)
    return closing
