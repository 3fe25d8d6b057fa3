"""Boxes and their arrows in Graphviz's DOT language."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from tfmsgs.cli._graphs import flatten
from tfmsgs.cli._graphs.boxes import SWITCHES, Box, Layouts

_START = """\
digraph model {
  graph [fontname="Helvetica", fontsize=10, ranksep=0.2, nodesep=0.2, pad=0.1, labeljust=l, \
style=rounded, color="#b8c0cc", fontcolor="#5b6472"];
  node [fontname="Helvetica", fontsize=10, shape=box, style="rounded,filled", height=0.3, \
margin="0.12,0.04", color="#8894a6", fillcolor="#ffffff"];
  edge [fontname="Helvetica", fontsize=9, color="#5b6472", arrowsize=0.6];
"""
_COLOURS = {"input": "#d9f0dc", "output": "#fde8cc", "group": "#dfeafb", "parameter": "#f0f0f0"}
# The ops with weights say the most about a layer, and those that only rearrange the least.
_WEIGHTED = re.compile(
    r"(Depthwise)?Conv|(Batch)?MatMul|Einsum"
    r"|dot|convolution|custom-call|while|conditional|reduce|all-"  # XLA's
)
_PLUMBING = (
    *("Cast", "ExpandDims", "Identity", "Pack", "Reshape", "Shape", "Squeeze", "StridedSlice"),
    *("Enter", "Exit", "LoopCond", "Merge", "NextIteration", "NoOp", *SWITCHES),
    *("bitcast", "broadcast", "constant", "convert", "copy", "get-tuple-element", "parameter"),
    *("reshape", "tuple"),
)
_LONGEST_LINE = 200
_MOST_OPS_NAMED, _MOST_TYPES = 3, 2
_DEEPEST_CLUSTER = 16


def lines(boxes: list[Box], layouts: Layouts) -> Iterator[str]:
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
        label, colour = _quoted(name, *_details(box, layouts)), _colour(box, layouts.parameters)
        yield f'{"  " * len(inside)}  n{numbers[box]} [label={label}, fillcolor="{colour}"];\n'
    yield from (f"{'  ' * depth}}}\n" for depth in range(len(inside), 0, -1))
    homes = {op: box for box in boxes for op in box.ops}
    for box in boxes:
        # For each box that this one reads, the outcomes of the switches that it reads there.
        outcomes: defaultdict[Box | None, set[bool | None]] = defaultdict(set)
        for op, port in (edge for own in box.ops for edge in own.reads if edge.port >= 0):
            outcomes[homes.get(op)].add(port == 1 if op.kind in SWITCHES else None)
        for source, is_data in box.reads.items():
            style = "" if is_data else " [style=dashed]"
            if outcomes[source] in ({True}, {False}):
                style = f' [label=" {"true" if True in outcomes[source] else "false"}"]'
            yield f"  n{numbers[source]} -> n{numbers[box]}{style};\n"
    yield "}\n"


def _colour(box: Box, parameters: set[flatten.Op]) -> str:
    working = [op for op in box.ops if op not in parameters]
    kind = "group" if working[1:] else working[0].role if working else "parameter"
    return _COLOURS.get(kind, "#ffffff")


def _details(box: Box, layouts: Layouts) -> list[str]:
    """Return a line for what a box does, or one for each branch, and one for what it gives."""
    parameters = layouts.parameters
    working = [op for op in box.ops if op not in parameters] or box.ops
    does = [_counted(working)]
    telling = [op for op in working if op.kind not in _PLUMBING]
    if levels := list(zip(*(layouts.branches[op] for op in telling), strict=False)):
        # The outermost `cond` that parts these ops, or else the innermost that holds them all.
        level = next((each for each in levels if len(set(each)) > 1), levels[-1])
        does = [
            f"if {str(side).lower()}: {_counted(list(itertools.compress(telling, chosen)))}"
            for side in (True, False)
            if any(chosen := [outcome == side for outcome in level])
        ]
    gives = [edge for edge in box.gives if edge.op not in parameters] or box.gives
    tensors = gives or [flatten.Edge(working[-1], 0)]
    types = list(dict.fromkeys(filter(None, (op.spelt(port) for op, port in tensors))))
    return [
        *(line for line in does if line != box.name),
        ", ".join(types[:_MOST_TYPES]) + ", ..." * (len(types) > _MOST_TYPES),
    ]


def _counted(ops: list[flatten.Op]) -> str:
    counts = Counter(op.kind for op in ops if op.kind)
    kinds = sorted(counts, key=lambda kind: (not _WEIGHTED.match(kind), kind in _PLUMBING))
    named = [
        kind if counts[kind] == 1 else f"{counts[kind]} {kind}" for kind in kinds[:_MOST_OPS_NAMED]
    ]
    rest = sum(counts[kind] for kind in kinds[_MOST_OPS_NAMED:])
    return ", ".join(named) + f" and {rest:,} more" * bool(rest)


def _quoted(*lines: str) -> str:
    """Return a label that shows these lines as they are. Graphviz reads escapes and entities."""
    escaped = []
    for line in filter(None, lines):
        short = line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 3]}..."
        visible = "".join(c if c.isprintable() else repr(c)[1:-1] for c in short)
        escaped.append(visible.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;"))
    return '"{}"'.format("\\n".join(escaped))
