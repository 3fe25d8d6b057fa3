"""What a GraphDef is made of, takes and gives, and the part of it that some outputs need."""

from __future__ import annotations

import copy
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tfmsgs import replace
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError, did_you_mean
from tfmsgs.ext import shapes
from tfmsgs.tensorflow import (
    AttrValue,
    DataType,
    FunctionDefLibrary,
    GraphDef,
    NodeDef,
    TensorProto,
)

_PLACEHOLDERS = frozenset({"Placeholder", "PlaceholderV2", "PlaceholderWithDefault"})
# These are often left unread without being results.
_NOT_OUTPUTS = _PLACEHOLDERS | {
    *("Const", "NoOp", "Assert", "Save", "SaveV2", "SaveSlices", "MergeV2Checkpoints"),
    *("Assign", "AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp"),
}
# Up to this version of the graph format, a Placeholder's empty shape meant any shape.
_LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS = 21


class GraphInput(NamedTuple):
    """What a placeholder takes. `shape` has `None` for an unknown size, or is `None` for any."""

    dtype: DataType
    shape: shapes.Shape | None
    has_default: bool


def op_counts(graph: GraphDef, *, functions: bool = True) -> Counter[str]:
    """Count the nodes of each op: those of the graph and, once each, those of its functions."""
    counts = Counter(node.op for node in graph.node)
    if functions:
        counts.update(node.op for function in graph.library.function for node in function.node_def)
    return counts


def inputs(graph: GraphDef) -> dict[str, GraphInput]:
    """Return the dtype and shape of each placeholder, by name."""
    return {node.name: _input(graph, node) for node in graph.node if node.op in _PLACEHOLDERS}


def outputs(graph: GraphDef) -> list[str]:
    """Return the names of the likely outputs, as a GraphDef does not record them.

    They are the nodes that no other depends on, except constants, placeholders, and ops that run
    only for their effect, such as assignments and `NoOp`.
    """
    used = {_node_name(name) for node in graph.node for name in node.input}
    return [n.name for n in graph.node if n.name not in used and n.op not in _NOT_OUTPUTS]


def constants(graph: GraphDef) -> dict[str, TensorProto]:
    """Return the tensor of each `Const` node, by name: the graph's own, not yet decoded."""
    tensors = {}
    for node in graph.node:
        if node.op == "Const":
            tensor = node.attr.get("value", AttrValue()).tensor
            if tensor is None:
                raise DecodeError(f"Const node {node.name!r} has no tensor in its 'value' attr")
            tensors[node.name] = tensor
    return tensors


def subgraph(graph: GraphDef, outputs: str | Iterable[str]) -> GraphDef:
    """Return a copy with only the nodes and functions that these nodes or tensors need.

    A node needs its inputs, its control inputs and the nodes it is colocated with.
    """
    by_name = {node.name: node for node in graph.node}
    if len(by_name) < len(graph.node):
        [(name, count)] = Counter(node.name for node in graph.node).most_common(1)
        raise DecodeError(f"the graph has {count} nodes named {name!r}")
    pending = [_node_name(name) for name in ([outputs] if isinstance(outputs, str) else outputs)]
    for name in pending:
        if name not in by_name:
            raise DecodeError(f"the graph has no node {name!r}{did_you_mean(name, by_name)}")
    needed = set()
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += _dependencies(by_name[name], by_name)
    part = replace(graph, node=[node for node in graph.node if node.name in needed])
    if graph.library.function:
        codec.encoded_size(part)  # refuses attrs that contain themselves, before they are walked
        part.library = _needed_library(graph.library, part.node)
    return copy.deepcopy(part)


def _node_name(tensor: str) -> str:
    return tensor.removeprefix("^").partition(":")[0]


def _input(graph: GraphDef, node: NodeDef) -> GraphInput:
    dtype = node.attr.get("dtype", AttrValue()).type or DataType.DT_INVALID
    declared = node.attr.get("shape", AttrValue()).shape
    shape = None if declared is None else shapes.to_tuple(declared)
    legacy = graph.versions.producer <= _LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS
    if legacy and node.op == "Placeholder" and shape == ():
        shape = None
    return GraphInput(dtype, shape, has_default=node.op == "PlaceholderWithDefault")


def _dependencies(node: NodeDef, by_name: Mapping[str, NodeDef]) -> Iterator[str]:
    for tensor in node.input:
        if (name := _node_name(tensor)) not in by_name:
            raise DecodeError(f"node {node.name!r} reads {tensor!r}, which is not in the graph")
        yield name
    if "_class" in node.attr and (colocated := node.attr["_class"].list) is not None:
        names = (group.removeprefix(b"loc:@").decode(errors="replace") for group in colocated.s)
        yield from (name for name in names if name in by_name)  # freezing leaves stale ones


def _needed_library(library: FunctionDefLibrary, nodes: list[NodeDef]) -> FunctionDefLibrary:
    """Keep the functions that the nodes can reach, with their gradients and their alternatives."""
    leads_to: defaultdict[str, list[str]] = defaultdict(list)
    for function in library.function:
        name = function.signature.name
        leads_to[name] += [*_names_in_nodes(function.node_def), *_names_in_attrs(function.attr)]
        # The optimizer may swap a function for any other that implements the same interface.
        if interface := function.attr.get("api_implements", AttrValue()).s:
            leads_to[interface.decode(errors="replace")].append(name)
    for gradient in library.gradient:
        leads_to[gradient.function_name].append(gradient.gradient_func)
    for registered in library.registered_gradients:
        leads_to[registered.registered_op_type].append(registered.gradient_func)
    pending = list(_names_in_nodes(nodes))
    reached = set()
    while pending:
        reached.add(name := pending.pop())
        pending += leads_to.pop(name, ())
    return replace(
        library,
        function=[f for f in library.function if f.signature.name in reached],
        gradient=[g for g in library.gradient if g.function_name in reached],
        registered_gradients=[
            g for g in library.registered_gradients if g.registered_op_type in reached
        ],
    )


def _names_in_nodes(nodes: Iterable[NodeDef]) -> Iterator[str]:
    for node in nodes:
        yield node.op
        yield from _names_in_attrs(node.attr)


def _names_in_attrs(attrs: Mapping[str, AttrValue]) -> Iterator[str]:
    """Yield all that may name a function; some attrs, like `api_implements`, are strings."""
    for attr in attrs.values():
        if attr.s:
            yield attr.s.decode(errors="replace")
        for function in [attr.func] if attr.list is None else attr.list.func:
            if function is not None:
                yield function.name
                yield from _names_in_attrs(function.attr)
