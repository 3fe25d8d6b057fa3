"""A graph or a signature as one list of ops, with each call replaced by its function's body."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tfmsgs.cli._graphs.order import inputs_first
from tfmsgs.ext._graphs import calls, ops
from tfmsgs.ext._graphs.calls import node_name
from tfmsgs.ext._graphs.ops import TensorType
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.tensorflow import FunctionDef, GraphDef, NodeDef, SignatureDef

_CALLS = ("PartitionedCall", "StatefulPartitionedCall", "TPUPartitionedCall")
_PLAIN_CALL = re.compile(r"(\A|/)(Stateful)?PartitionedCall(_\d+)?\Z")
# For each op of control flow, its attrs that hold functions, and how many inputs it keeps.
_CONTROL_FLOW = {
    **dict.fromkeys(["If", "StatelessIf"], (("then_branch", "else_branch"), 1)),
    **dict.fromkeys(["Case", "StatelessCase"], (("branches",), 1)),
    **dict.fromkeys(["While", "StatelessWhile"], (("cond", "body"), 0)),
}
_DEEPEST_CALL = 50
# Functions that each call the next twice would double the ops at every level.
_MOST_GROWTH, _ALWAYS_ALLOWED = 8, 10_000


class Edge(NamedTuple):
    op: Op
    port: int
    """-1 for a control input."""


@dataclass(slots=True, eq=False)
class Op:
    name: str
    role: Literal["input", "output", "op"]
    node: NodeDef | None = None
    declared: TensorType | None = None
    reads: list[Edge] = field(default_factory=list)
    has_initialiser: bool = False
    """Whether it is a variable that stands for the ops which set it up, too."""

    @property
    def kind(self) -> str | None:
        return None if self.node is None else self.node.op

    def type_of(self, port: int) -> TensorType:
        if self.declared or self.node is None:
            return self.declared or TensorType(None, None)
        return ops.output_type(self.node, max(port, 0))

    def spelt(self, port: int) -> str:
        """Return the type of an output, as far as it is known."""
        tensor = self.type_of(port)
        dtype = dtype_name(tensor.dtype).removesuffix("_ref") if tensor.dtype else ""
        shape = "" if tensor.shape is None else str(list(tensor.shape)).replace("None", "?")
        return f"{dtype} {shape}".strip()


def whole_graph(graph: GraphDef) -> list[Op]:
    flat = _Flattener(graph)
    inputs = {
        name: Op(name, "input", declared=TensorType(each.dtype, each.shape))
        for name, each in graph.inputs().items()
        if not each.has_default
    }
    flat.ops += inputs.values()
    nodes = [node for node in graph.node if node.name not in inputs]
    flat.body(nodes, "", {name: [Edge(op, 0)] for name, op in inputs.items()}, ())
    results = {name for name in graph.outputs() if "/" not in name}
    for op in flat.ops:
        if op.name in results and op.node and op.node.op == "Identity":
            op.role = "output"
    return flat.ops


def of_signature(graph: GraphDef, signature: SignatureDef) -> list[Op]:
    flat = _Flattener(graph)
    given: dict[str, list[Edge | None]] = {}
    for key, info in sorted(signature.inputs.items()):
        flat.ops.append(op := Op(key, "input", declared=ops.signature_type(info)))
        given |= {node_name(tensor): [Edge(op, 0)] for tensor in calls.tensors_of(info)}
    by_name = {node.name: node for node in graph.node if node.name not in given}
    outputs = {key: calls.tensors_of(info) for key, info in sorted(signature.outputs.items())}
    needed = calls.needed_nodes(by_name, (tensor for own in outputs.values() for tensor in own))
    body = flat.body(needed[::-1], "", given, ())
    for key, tensors in outputs.items():
        declared = ops.signature_type(signature.outputs[key])
        flat.ops.append(Op(key, "output", None, declared, body.edges(tensors)))
    return flat.ops


class _Body(NamedTuple):
    nodes: Mapping[str, NodeDef]
    made: dict[str, Op | list[Edge | None]]
    """For each node or argument its op, or else where its outputs come from."""

    def edge(self, tensor: str) -> Edge | None:
        name = node_name(tensor)
        made = self.made.get(name)
        if tensor.startswith("^"):
            return Edge(made, -1) if isinstance(made, Op) else None
        port = ops.port_of(tensor, self.nodes.get(name))
        if isinstance(made, Op):
            return Edge(made, port)
        return made[min(port, len(made) - 1)] if made else None

    def edges(self, tensors: Iterable[str]) -> list[Edge]:
        return [edge for edge in map(self.edge, tensors) if edge]


class _Flattener:
    def __init__(self, graph: GraphDef) -> None:
        self.ops: list[Op] = []
        self._functions = {each.signature.name: each for each in graph.library.function}
        size = len(graph.node) + sum(len(each.node_def) for each in graph.library.function)
        self._allowance = _ALWAYS_ALLOWED + _MOST_GROWTH * size
        self._scopes: set[str] = set()

    def body(
        self,
        nodes: list[NodeDef],
        scope: str,
        given: Mapping[str, list[Edge | None]],
        callers: tuple[str, ...],
    ) -> _Body:
        by_name = {node.name: node for node in nodes}
        body = _Body(by_name, dict(given))
        plain = []
        for name in inputs_first(by_name, lambda name: map(node_name, by_name[name].input)):
            node = by_name[name]
            if callers and node.op in ("Identity", "NoOp"):  # tracing puts these round results
                body.made[name] = [body.edge(tensor) for tensor in node.input[:1]]
            elif (made := self._expanded(node, scope + name, body, callers)) is not None:
                body.made[name] = made
            else:
                body.made[name] = op = Op(scope + name, "op", node)
                self.ops.append(op)
                plain.append((op, node))
        for op, node in plain:  # only now, since a loop reads from further on
            op.reads = body.edges(node.input)
        return body

    def _expanded(
        self, node: NodeDef, name: str, body: _Body, callers: tuple[str, ...]
    ) -> Op | list[Edge | None] | None:
        """Add the functions that a node runs, and return what stands for its outputs."""
        if (
            node.op not in _CALLS
            and node.op not in _CONTROL_FLOW
            and node.op not in self._functions
        ):
            return None
        arguments = [body.edge(tensor) for tensor in node.input if not tensor.startswith("^")]
        if node.op not in _CONTROL_FLOW:
            called = self._called(node, "f") if node.op in _CALLS else [self._functions[node.op]]
            if not called or not self._may_enter(called, callers):
                return None
            return self._call(called[0], self._scope_of(name, called[0]), arguments, callers)
        attrs, kept = _CONTROL_FLOW[node.op]
        branches = [(attr, each) for attr in attrs for each in self._called(node, attr)]
        if not branches or not self._may_enter([each for _, each in branches], callers):
            return None
        reads = arguments[:kept]
        for number, (attr, function) in enumerate(branches):
            label = f"branch_{number}" if attr == "branches" else attr
            reads += self._call(function, f"{name}/{label}/", arguments[kept:], callers)
        self.ops.append(op := Op(f"{name}/{node.op}", "op", node, None, [e for e in reads if e]))
        return op

    def _called(self, node: NodeDef, attr: str) -> list[FunctionDef]:
        names = calls.names_in_attrs({attr: node.attr[attr]} if attr in node.attr else {})
        return [self._functions[name] for name in names if name in self._functions]

    def _may_enter(self, functions: list[FunctionDef], callers: tuple[str, ...]) -> bool:
        size = sum(len(each.node_def) + len(each.signature.input_arg) + 1 for each in functions)
        is_recursive = any(each.signature.name in callers for each in functions)
        if is_recursive or len(callers) >= _DEEPEST_CALL or size > self._allowance:
            return False
        self._allowance -= size
        return True

    def _scope_of(self, name: str, function: FunctionDef) -> str:
        """A call with no name of its own adds no scope, unless its ops would mix with others."""
        outer = _PLAIN_CALL.sub(r"\1", name)
        scopes = {outer + n.name.partition("/")[0] for n in function.node_def if "/" in n.name}
        if outer == name or scopes & self._scopes:
            return f"{name}/"
        self._scopes |= scopes
        return outer

    def _call(
        self,
        function: FunctionDef,
        scope: str,
        arguments: list[Edge | None],
        callers: tuple[str, ...],
    ) -> list[Edge | None]:
        signature = function.signature
        given = {
            arg.name: [edge] for arg, edge in zip(signature.input_arg, arguments, strict=False)
        }
        body = self.body(function.node_def, scope, given, (*callers, signature.name))
        return [body.edge(function.ret.get(each.name, "")) for each in signature.output_arg]
