"""Boxes and their arrows in Graphviz's DOT language."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfmsgs.cli._graphs import flatten
from tfmsgs.cli._graphs.boxes import Box
from tfmsgs.ext.dtypes import dtype_name

if TYPE_CHECKING:
    from tfmsgs.ext._graphs.ops import TensorType

_START = """\
digraph model {
  graph [fontname="Helvetica", fontsize=10, ranksep=0.2, nodesep=0.2, pad=0.1, labeljust=l, \
style=rounded, color="#b8c0cc", fontcolor="#5b6472"];
  node [fontname="Helvetica", fontsize=10, shape=box, style="rounded,filled", height=0.3, \
margin="0.12,0.04", color="#8894a6", fillcolor="#ffffff"];
  edge [color="#5b6472", arrowsize=0.6];
"""
_COLOURS = {"input": "#d9f0dc", "output": "#fde8cc", "group": "#dfeafb", "parameter": "#f0f0f0"}
# The ops with weights say the most about a layer, and those that only rearrange the least.
_WEIGHTED = re.compile(r"(Depthwise)?Conv|(Batch)?MatMul|Einsum")
_PLUMBING = (
    "Cast",
    "ExpandDims",
    "Identity",
    "Pack",
    "Reshape",
    "Shape",
    "Squeeze",
    "StridedSlice",
)
_LONGEST_LINE = 200
_MOST_OPS_NAMED, _MOST_TYPES = 3, 2
_DEEPEST_CLUSTER = 16


def lines(boxes: list[Box], parameters: set[flatten.Op]) -> Iterator[str]:
    """Names go only into labels: the identifiers are numbers."""
    numbers = {box: number for number, box in enumerate(boxes)}
    clusters = itertools.count()
    yield _START
    inside: list[str] = []
    for box in sorted(boxes, key=lambda box: box.scope):
        scope = list(box.scope[:_DEEPEST_CLUSTER])
        while inside != scope[: len(inside)]:
            yield f"{'  ' * len(inside)}}}\n"
            inside.pop()
        for name in scope[len(inside) :]:
            inside.append(name)
            start = f"subgraph cluster_{next(clusters)} {{ label={_quoted(name)};"
            yield f"{'  ' * len(inside)}{start}\n"
        name = "/".join([*box.scope[_DEEPEST_CLUSTER:], box.name])
        label, colour = _quoted(name, *_details(box, parameters)), _colour(box, parameters)
        yield f'{"  " * len(inside)}  n{numbers[box]} [label={label}, fillcolor="{colour}"];\n'
    yield from (f"{'  ' * depth}}}\n" for depth in range(len(inside), 0, -1))
    for box in boxes:
        for source, is_data in box.reads.items():
            style = "" if is_data else " [style=dashed]"
            yield f"  n{numbers[source]} -> n{numbers[box]}{style};\n"
    yield "}\n"


def _colour(box: Box, parameters: set[flatten.Op]) -> str:
    kind = (
        "parameter"
        if parameters.issuperset(box.ops)
        else "group"
        if box.ops[1:]
        else box.ops[0].role
    )
    return _COLOURS.get(kind, "#ffffff")


def _details(box: Box, parameters: set[flatten.Op]) -> list[str]:
    """Return a line for what a box does, and one for what it gives."""
    working = [op for op in box.ops if op not in parameters] or box.ops
    counts = Counter(op.node.op for op in working if op.node)
    kinds = sorted(counts, key=lambda kind: (not _WEIGHTED.match(kind), kind in _PLUMBING))
    named = [
        kind if counts[kind] == 1 else f"{counts[kind]} {kind}" for kind in kinds[:_MOST_OPS_NAMED]
    ]
    rest = sum(counts[kind] for kind in kinds[_MOST_OPS_NAMED:])
    does = ", ".join(named) + f" and {rest:,} more" * bool(rest)
    gives = [edge for edge in box.gives if edge.op not in parameters] or box.gives
    tensors = gives or [flatten.Edge(working[-1], 0)]
    types = list(dict.fromkeys(filter(None, (_spelt(op.type_of(port)) for op, port in tensors))))
    return [
        "" if does == box.name else does,
        ", ".join(types[:_MOST_TYPES]) + ", ..." * (len(types) > _MOST_TYPES),
    ]


def _spelt(tensor: TensorType) -> str:
    dtype = dtype_name(tensor.dtype).removesuffix("_ref") if tensor.dtype else ""
    shape = "" if tensor.shape is None else str(list(tensor.shape)).replace("None", "?")
    return f"{dtype} {shape}".strip()


def _quoted(*lines: str) -> str:
    """Return a label that shows these lines as they are. Graphviz reads escapes and entities."""
    escaped = []
    for line in filter(None, lines):
        short = line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 3]}..."
        visible = "".join(c if c.isprintable() else repr(c)[1:-1] for c in short)
        escaped.append(visible.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;"))
    return '"{}"'.format("\\n".join(escaped))
