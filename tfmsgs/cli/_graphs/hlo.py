"""An HLO module's entry computation as the ops of a picture."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from tfmsgs.cli._graphs.boxes import Box, Layouts
from tfmsgs.cli._graphs.flatten import Edge, Op
from tfmsgs.cli._inputs.hlo import parameter_name
from tfmsgs.cli._output.units import counted
from tfmsgs.ext._hlo.graph import Computation, Module, Node, source_op
from tfmsgs.ext._hlo.shapes import brief

_MOST_BOXES = 250  # more than these are gathered by their source ops, unless a depth is given
_INLINED = ("call", "fusion")
_OPENED = (*_INLINED, "async-start", "conditional", "while")
_DEEPEST = 16
# Computations that each call the next twice would double the ops at every level.
_MOST_GROWTH, _ALWAYS_ALLOWED = 8, 10_000
_LONGEST_SHAPE = 48
_MOST_ENDS = 12
_FEWEST_SCOPES = 2
_OUTERMOST = re.compile(r"^p?jit\([^/]*\)/(jit\(main\)/)?")

Role = Literal["input", "output", "op"]


@dataclass(slots=True, eq=False)
class Instruction(Op):
    source: Node | None = None

    @property
    def kind(self) -> str | None:
        if self.source is None or self.role != "op":
            return None
        return self.source.proto.custom_call_target or self.source.opcode

    def spelt(self, port: int) -> str:
        if self.source is None:
            return ""
        shape = self.source.proto.shape
        text = brief(shape)
        return text if len(text) <= _LONGEST_SHAPE else f"a tuple of {len(shape.tuple_shapes):,}"


def picture(module: Module, depth: int | None) -> tuple[list[Box], Layouts]:
    """Depth 1 is the entry's instructions. Each further level opens fusions, calls and loops."""
    is_large = depth is None and len(module.entry.nodes) > _MOST_BOXES
    flat = _Flattener(module)
    # A closed box names the ops in it, so one more level is made than is drawn.
    ops = flat.entry(levels=0 if is_large else min(depth or 1, _DEEPEST), is_gathered=is_large)
    layouts = Layouts(ops)
    return layouts.for_a_page() if is_large else layouts.at_depth(depth or 1), layouts


class _Flattener:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._ops: list[Op] = []
        self._constants: set[Op] = set()
        size = sum(len(each.nodes) for each in module.computations)
        self._most_ops = _ALWAYS_ALLOWED + _MOST_GROWTH * size

    def entry(self, levels: int, is_gathered: bool) -> list[Op]:
        entry, root = self._module.entry, self._module.entry.root
        parameters = entry.parameters()
        results = list(root.operands) if root.opcode == "tuple" else [root]
        # A large model has hundreds of weights, and as many results.
        has_few_ends = not is_gathered or len(parameters) + len(results) <= _MOST_ENDS
        if has_few_ends:
            given = [self._add(parameter_name(p.proto), "input", p, []) for p in parameters]
        else:
            given = [self._add(f"{len(parameters):,} parameters", "input", None, [])] * len(
                parameters
            )
        made = self._body(entry, "", given, levels, is_gathered)
        if has_few_ends:
            for index, node in enumerate(results):
                name = f"result {index}" if root.opcode == "tuple" else "result"
                self._add(name, "output", node, [Edge(made[node], 0)])
        else:
            reads = [Edge(made[node], 0) for node in results]
            self._add(counted(len(results), "result"), "output", None, reads)
        return self._ops

    def _add(self, name: str, role: Role, source: Node | None, reads: list[Edge]) -> Op:
        self._ops.append(op := Instruction(name, role, reads=reads, source=source))
        return op

    def _body(
        self, body: Computation, scope: str, given: list[Op], levels: int, is_gathered: bool = False
    ) -> dict[Node, Op]:
        made = dict(zip(body.parameters(), given, strict=False))
        scopes = _scopes(body) if is_gathered else {}
        for node in body.nodes:
            is_result = body is self._module.entry and node is body.root and node.opcode == "tuple"
            if node in made or is_result:
                continue
            name = scopes.get(node, scope) + node.name.replace("/", "_")
            operands = [made[each] for each in node.operands]
            reads = [Edge(op, 0) for op in operands] + [Edge(made[each], -1) for each in node.after]
            first = len(self._ops)
            if levels and node.opcode in _OPENED and first < self._most_ops:
                ends = self._calls(node, name, operands, levels - 1)
                if node.opcode in _INLINED and len(ends) == 1 and len(self._ops) > first:
                    ends[0].reads += reads[len(operands) :]
                    made[node] = ends[0]
                    continue
                name, reads = f"{name}/{node.opcode}", reads + [Edge(end, 0) for end in ends]
            made[node] = self._add(name, "op", node, reads)
            is_spread = node.opcode == "broadcast" and self._constants.issuperset(operands)
            if is_gathered and (node.opcode == "constant" or is_spread):
                # Layers share their constants, which would give arrows between them all.
                self._constants.add(self._ops.pop())
        return made

    def _calls(self, node: Node, name: str, operands: list[Op], levels: int) -> list[Op]:
        """Add the computations that an instruction calls, and return their roots."""
        ends = []
        for index, callee in enumerate(node.calls):
            given, part = operands, ""
            if node.opcode == "conditional":
                given, part = operands[index + 1 : index + 2], f"branch {index}: "
            elif node.opcode == "while" and index:
                part = "condition: "
            ends.append(self._body(callee, f"{name}/{part}", given, levels)[callee.root])
        return ends


def _scopes(body: Computation) -> dict[Node, str]:
    """Return the name scopes of each instruction's source op, without JAX's outermost `jit(f)`."""
    found: dict[Node, str] = {}
    inherited: dict[Node, str] = {}
    for node in reversed(body.nodes):
        if source := source_op(node):
            found[node] = _OUTERMOST.sub("", source).rpartition("/")[0]
        else:  # what XLA added goes with its user
            found[node] = inherited.get(node, "")
        for operand in node.operands if found[node] else ():
            inherited[operand] = found[node]
    # Loose ops, such as an optimizer's, would crowd the layers off the page.
    rest = "(no scope)/" if len(set(found.values())) > _FEWEST_SCOPES else ""
    return {node: f"{scope}/" if scope else rest for node, scope in found.items()}
