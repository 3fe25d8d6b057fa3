"""The part of a graph that lies between some tensors."""

from __future__ import annotations

import copy
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from tfmsgs import replace
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError, suggestion
from tfmsgs.ext import shapes
from tfmsgs.ext._graphs import calls, ops
from tfmsgs.ext._graphs.calls import node_name
from tfmsgs.tensorflow import AttrValue, DataType, GraphDef, NodeDef, TensorShapeProto

if TYPE_CHECKING:
    from tfmsgs.tensorflow import FunctionDefLibrary

_Tensor = tuple[str, int]
_REFERENCE_OFFSET = DataType.DT_FLOAT_REF - DataType.DT_FLOAT


def between(graph: GraphDef, inputs: Mapping[str, DataType | None], outputs: list[str]) -> GraphDef:
    by_name = {node.name: node for node in graph.node}
    if len(by_name) < len(graph.node):
        [(name, count)] = Counter(node.name for node in graph.node).most_common(1)
        raise DecodeError(f"the graph has {count} nodes named {name!r}")
    for name in map(node_name, [*outputs, *inputs]):
        if name not in by_name:
            raise DecodeError(f"the graph has no node {name!r}", advice=suggestion(name, by_name))
    cuts = {_checked(tensor, by_name): dtype for tensor, dtype in inputs.items()}
    needed = _needed(by_name, cuts, outputs)

    # A placeholder takes its node's name, unless another output of that node is still needed.
    placeholders: dict[str, list[NodeDef]] = {}
    new_names: dict[_Tensor, str] = {}
    taken = set(by_name)
    for (name, number), dtype in cuts.items():
        new = name
        if number or name in needed:
            stem = f"{name}_{number}"
            new = next(
                each for each in (stem + "_" * n for n in itertools.count()) if each not in taken
            )
            taken.add(new)
        new_names[name, number] = new
        placeholders.setdefault(name, []).append(_placeholder(by_name[name], number, new, dtype))
    nodes = []
    for node in graph.node:
        if node.name in needed:
            nodes.append(_rewired(node, new_names, needed) if cuts else node)
        nodes += placeholders.get(node.name, ())
    part = replace(graph, node=nodes)
    if graph.library.function:
        codec.encoded_size(part)  # refuses attrs that contain themselves, before they are walked
        part.library = _needed_library(graph.library, nodes)
    return copy.deepcopy(part)


def _tensor(name: str) -> _Tensor:
    """A control input has the number -1."""
    return node_name(name), -1 if name.startswith("^") else ops.port_of(name, None)


def _checked(name: str, by_name: Mapping[str, NodeDef]) -> _Tensor:
    node, number = _tensor(name)
    count = ops.output_count(by_name[node])
    if name not in (node, f"{node}:{number}") or (count is not None and number >= count):
        raise DecodeError(f"node {node!r}, a {by_name[node].op}, has no output {name!r}")
    return node, number


def _needed(
    by_name: Mapping[str, NodeDef], cuts: Mapping[_Tensor, object], outputs: list[str]
) -> set[str]:
    """Waiting for a node that is cut, or lying beside it, does not bring it back."""
    cut_nodes = {name for name, _ in cuts}
    needed = set()
    pending = list(map(_tensor, outputs))
    while pending:
        name, number = tensor = pending.pop()
        if name not in needed and tensor not in cuts and not (number < 0 and name in cut_nodes):
            needed.add(name)
            pending += _dependencies(by_name[name], by_name)
    return needed


def _dependencies(node: NodeDef, by_name: Mapping[str, NodeDef]) -> Iterator[_Tensor]:
    for tensor in node.input:
        if node_name(tensor) not in by_name:
            raise DecodeError(f"node {node.name!r} reads {tensor!r}, which is not in the graph")
        yield _tensor(tensor)
    # Freezing leaves stale ones.
    yield from ((name, -1) for name in _colocated(node) if name in by_name)


def _colocated(node: NodeDef) -> list[str]:
    groups = node.attr["_class"].list if "_class" in node.attr else None
    names = [] if groups is None else groups.s
    return [name.removeprefix(b"loc:@").decode(errors="replace") for name in names]


def _rewired(node: NodeDef, new_names: Mapping[_Tensor, str], needed: set[str]) -> NodeDef:
    def is_there(name: str) -> bool:
        return name in needed or new_names.get((name, 0)) == name

    inputs = [
        new_names.get(_tensor(tensor), tensor)
        for tensor in node.input
        if not tensor.startswith("^") or is_there(tensor[1:])
    ]
    attrs = dict(node.attr)
    if not all(map(is_there, colocated := _colocated(node))):
        groups = [f"loc:@{name}".encode() for name in colocated if is_there(name)]
        attrs["_class"] = AttrValue(list=AttrValue.ListValue(s=groups))
    return replace(node, input=inputs, attr=attrs)


def _placeholder(node: NodeDef, number: int, name: str, dtype: DataType | None) -> NodeDef:
    if node.op == "Placeholder" and name == node.name and dtype is None:
        return replace(node, input=[])
    known = ops.output_type(node, number)
    if (dtype := dtype or known.dtype) is None:
        tensor = f"{node.name}:{number}"
        raise DecodeError(
            f"the graph does not tell the dtype of {tensor!r}, from the op {node.op}",
            advice=f"give it, as in inputs={{{tensor!r}: DataType.DT_FLOAT}}",
        )
    attrs = {
        "dtype": AttrValue(type=DataType(dtype % _REFERENCE_OFFSET)),
        "shape": AttrValue(shape=shapes.from_tuple(TensorShapeProto, known.shape)),
    }
    return NodeDef(name=name, op="Placeholder", attr=attrs)


def _needed_library(library: FunctionDefLibrary, nodes: list[NodeDef]) -> FunctionDefLibrary:
    """Keep the functions that the nodes can reach, with their gradients and their alternatives."""
    reached = calls.Library(library).names_from(nodes)
    return replace(
        library,
        function=[f for f in library.function if f.signature.name in reached],
        gradient=[g for g in library.gradient if g.function_name in reached],
        registered_gradients=[
            g for g in library.registered_gradients if g.registered_op_type in reached
        ],
    )
