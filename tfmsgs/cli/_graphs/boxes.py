"""Ops gathered by name scope into the boxes of a picture."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

from tfmsgs.cli._graphs.flatten import Edge, Op
from tfmsgs.cli._graphs.order import inputs_first

# What fits a page: so many boxes, so many one below the other, and so many side by side.
_MOST_BOXES, _MOST_ROWS, _MOST_COLUMNS = 48, 27, 12
_FEWEST_BOXES = 3  # fewer tell nothing, apart from inputs and outputs
_MOST_OPS_IN_FULL = 16
_DEEPEST = 32
_STORES = ("Const", "VarHandleOp", "Variable", "VariableV2")
_READS = ("Identity", "ReadVariableOp", "Cast", "NoOp")
SWITCHES = ("Switch", "RefSwitch")
_NAMELESS = re.compile(r"(Const|unknown)(_\d+)*")


@dataclass(eq=False)
class Box:
    scope: tuple[str, ...]
    name: str
    ops: list[Op]
    reads: dict[Box, bool] = field(default_factory=dict)
    """The boxes that it reads from: True for data, False for control inputs alone."""
    gives: list[Edge] = field(default_factory=list)
    """The tensors that other boxes read."""


class Layouts:
    def __init__(self, ops: list[Op]) -> None:
        self._ops = ops
        self.parameters: set[Op] = set()
        """The constants and variables, and the ops that only read them."""
        self.branches: dict[Op, tuple[bool, ...]] = {}
        """For each op, the outcomes on which it runs: one for each TF1 `cond` around it."""
        self._landmarks = {op for op in ops if op.has_initialiser}
        for op in inputs_first(dict.fromkeys(ops), lambda op: (edge.op for edge in op.reads)):
            reads_parameters = op.reads and all(e.op in self.parameters for e in op.reads)
            if op.kind in _STORES or (op.kind in _READS and reads_parameters):
                self.parameters.add(op)
            elif op.kind in ("Enter", "RefEnter") and reads_parameters:
                self._landmarks.update(e.op for e in op.reads if _is_from_elsewhere(e.op, op))
            self.branches[op] = self._branch_of(op)

    def _branch_of(self, op: Op) -> tuple[bool, ...]:
        ways = [
            (*self.branches.get(source, ()), *[port == 1] * _starts_branches(source))
            for source, port in op.reads
        ]
        is_end = op.kind in ("Merge", "RefMerge") and not _reads_any(op, "Enter", "RefEnter")
        return max(ways, key=len, default=())[: -1 if is_end else _DEEPEST]

    def at_depth(self, depth: int) -> list[Box]:
        """Return a box for each scope of this depth, and for each op above it."""
        boxes: dict[Hashable, Box] = {}
        paths = {
            op: op.name.split("/", depth) if op.role == "op" else [op.name] for op in self._ops
        }
        scopes = {tuple(path[:-1]) for path in paths.values()}
        for op, (*scope, name) in paths.items():
            if op.role == "op" and len(scope) + 1 == depth and (*scope, name) in scopes:
                scope.append(name)  # an op belongs with the scope that is named after it
            is_inside = len(scope) == depth
            key = tuple(scope) if is_inside else op
            if key not in boxes:
                boxes[key] = Box(
                    *((tuple(scope[:-1]), scope[-1]) if is_inside else (tuple(scope), name)), []
                )
            boxes[key].ops.append(op)
        found = list(boxes.values())
        if len(found) < len(self._ops):  # parameters are a detail of the boxes that read them
            read = {edge.op for op in self._ops for edge in op.reads}
            details = self.parameters - self._landmarks
            shown = (b for b in found if not details.issuperset(b.ops) or read.isdisjoint(b.ops))
            found = list(shown) or found
        return _linked(found)

    def for_a_page(self) -> list[Box]:
        """Return the deepest layout that fits, or a step between that one and the next."""
        if len(self._ops) <= _MOST_OPS_IN_FULL:
            return self.at_depth(_DEEPEST)
        best: list[Box] = []
        for depth in range(1, _DEEPEST + 1):
            boxes = self.at_depth(depth)
            if not _fits(boxes):
                return self._shortened(boxes, best)
            # Layers tell more than the single ops inside them.
            groups = sum(sum(op not in self.parameters for op in box.ops) > 1 for box in boxes)
            if _count(best) >= _FEWEST_BOXES and 2 * groups < _count(boxes):
                break
            best = boxes
            if all(op.name.count("/") < depth for op in self._ops):
                break
        return best

    def _shortened(self, boxes: list[Box], coarser: list[Box]) -> list[Box]:
        """Join neighbours whose names start alike, such as `conv2_*`, or else just neighbours."""
        if _count(coarser) >= _FEWEST_BOXES and _count(boxes) <= 2 * _MOST_BOXES:
            return coarser
        shown = [box for box in boxes if not self.parameters.issuperset(box.ops)] or boxes
        ordered = list(inputs_first(dict.fromkeys(shown), lambda box: box.reads))
        for words in 3, 2, 1:
            joined = _joined(ordered, lambda box, n=words: (box.scope, box.name.split("_")[:n]))  # type: ignore[misc]
            if _fits(joined) and _count(joined) >= max(_count(coarser), _FEWEST_BOXES):
                return joined
        if _count(coarser) >= _FEWEST_BOXES:
            return coarser
        inner = [box for box in ordered if box.ops[0].role == "op"]
        size = math.ceil(len(inner) / (_MOST_ROWS - 2))
        numbers = {box: number // size for number, box in enumerate(inner)}
        return _joined(ordered, numbers.get)


def _starts_branches(op: Op) -> bool:
    return op.kind in SWITCHES and not _reads_any(op, "LoopCond")


def _reads_any(op: Op, *kinds: str) -> bool:
    return any(edge.op.kind in kinds for edge in op.reads)


def _is_from_elsewhere(parameter: Op, reader: Op) -> bool:
    """A loop's picture is not whole without the named weights that enter it."""
    scope = parameter.name.partition("/")[0]
    return scope != reader.name.partition("/")[0] and not _NAMELESS.fullmatch(scope)


def _count(boxes: list[Box]) -> int:
    return sum(box.ops[0].role == "op" for box in boxes)


def _joined(boxes: list[Box], key: Callable[[Box], object]) -> list[Box]:
    """Join each run of boxes with one key. Inputs and outputs stay as they are."""
    joined = [Box(box.scope, box.name, box.ops) for box in boxes if box.ops[0].role != "op"]
    for _, members in itertools.groupby((box for box in boxes if box.ops[0].role == "op"), key):
        run = list(members)
        scope = _common(box.scope for box in run)
        first, last = ("/".join([*box.scope[len(scope) :], box.name]) for box in (run[0], run[-1]))
        words = _common(box.name.split("_") for box in run) if run[0].scope == scope else ()
        name = (
            first if len(run) == 1 else "_".join([*words, "*"]) if words else f"{first} ... {last}"
        )
        joined.append(Box(scope, name, [op for box in run for op in box.ops]))
    return _linked(joined)


def _common(sequences: Iterable[Iterable[str]]) -> tuple[str, ...]:
    columns = map(set, zip(*sequences, strict=False))
    return tuple(column.pop() for column in itertools.takewhile(lambda c: len(c) == 1, columns))


def _linked(boxes: list[Box]) -> list[Box]:
    homes = {op: box for box in boxes for op in box.ops}
    given = set()
    for box in boxes:
        for edge in (edge for op in box.ops for edge in op.reads):
            if (source := homes.get(edge.op, box)) is not box:
                box.reads[source] = box.reads.get(source, False) or edge.port >= 0
                if edge.port >= 0 and edge not in given:
                    given.add(edge)
                    source.gives.append(edge)
    return boxes


def _fits(boxes: list[Box]) -> bool:
    if _count(boxes) > _MOST_BOXES:
        return False
    rows: dict[Box, int] = {}
    for box in inputs_first(dict.fromkeys(boxes), lambda box: box.reads):
        rows[box] = 1 + max((rows.get(source, 0) for source in box.reads), default=0)
    # Graphviz puts a box that reads nothing just above its reader, not in the first row.
    widths = Counter(row for box, row in rows.items() if box.reads)
    return max(widths, default=0) <= _MOST_ROWS and max(widths.values(), default=0) <= _MOST_COLUMNS
