"""What a GraphDef is made of, takes and gives, and the part of it that some outputs need."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.ext import shapes
from tfmsgs.ext._graphs.calls import CHECKPOINT_WRITERS, needed_nodes, node_name
from tfmsgs.tensorflow import AttrValue, DataType, GraphDef, NodeDef, TensorProto

_PLACEHOLDERS = frozenset({"Placeholder", "PlaceholderV2", "PlaceholderWithDefault"})
# These are often left unread without being results: sources, and what runs only for its effect.
_NOT_OUTPUTS = re.compile(
    r"Const|Placeholder(V2|WithDefault)?"
    r"|NoOp|Assert|PrintV2|Save(V2|Slices)?|MergeV2Checkpoints|Write(File|\w*Summary)"
    r"|ShardedFilespec|VarIsInitializedOp|IsVariableInitialized|DisableCopyOnRead|Assign\w*"
    r"|(Resource)?(Sparse)?Apply[A-Z]\w*|ResourceScatter\w+|Scatter(Nd)?(Add|Sub|Update)"
    r"|InitializeTable\w*|LookupTable(Import|Insert|Remove)\w*|MakeIterator|Queue(Enqueue|Close)\w*"
)
# TensorFlow gives every variable a node that reads it, whether or not anything uses that.
_IDLE_READS = {"Identity": "/read", "ReadVariableOp": "/Read/ReadVariableOp"}
_SAVER_FILENAME = "saver_filename"  # what the save and restore functions of a SavedModel take
# Copying a loop, as freezing does, leaves one of these for each of its edges that lead back.
_STAND_IN = re.compile(r"(.*/)?unused_control_flow_input(_\d+)?")
_PIVOT = re.compile(r"(.*/)?(switch_[tf]|pred_id)(_\d+)?")  # which each `cond` has, used or not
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
    """Return the dtype and shape of each placeholder by name, less those that freezing left."""
    found = {node.name: _input(graph, node) for node in graph.node if node.op in _PLACEHOLDERS}
    if idle := set(filter(_STAND_IN.fullmatch, found)):
        idle -= {node_name(tensor) for node in graph.node for tensor in node.input}
    return {name: each for name, each in found.items() if name not in idle}


def outputs(graph: GraphDef) -> list[str]:
    """Return the names of the likely outputs, as a GraphDef does not record them.

    They are the nodes that no other depends on, except constants, placeholders, a saver's
    nodes, what control flow leaves unread, and ops that run only for their effect. Being in a
    `tf.group` does not count.
    """
    by_name = {node.name: node for node in graph.node}
    read = [tensor for node in graph.node if node.op != "NoOp" for tensor in node.input]
    # A group that something waits for is a dependency like any other.
    groups = {name: node for name, node in by_name.items() if node.op == "NoOp"}
    read += [tensor for group in needed_nodes(groups, read) for tensor in group.input]
    used = set(map(node_name, read))
    # A loop gives back all its variables. Where one is read, the rest are such as its counter.
    exits = {n.name: n.name.rpartition("/")[0] for n in graph.node if n.op in ("Exit", "RefExit")}
    loops = {loop for name, loop in exits.items() if name in used}
    used.update(name for name, loop in exits.items() if loop in loops)
    return [n.name for n in graph.node if n.name not in used and _is_result(n, by_name)]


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


def subgraph(
    graph: GraphDef,
    outputs: str | Iterable[str],
    *,
    inputs: str | Iterable[str] | Mapping[str, DataType] = (),
) -> GraphDef:
    """Return a copy with only the nodes and functions that these nodes or tensors need.

    A node needs its inputs, its control inputs and the nodes it is colocated with. Each tensor of
    `inputs` becomes a placeholder, and what led to it is left out. A mapping gives their dtypes,
    which only the outputs of custom ops need. A placeholder has its node's name; for `split:1`, or
    where another output of the node is still needed, one like `split_1`.
    """
    from tfmsgs.ext._graphs import subgraphs

    cuts = inputs if isinstance(inputs, Mapping) else dict.fromkeys(_listed(inputs))
    return subgraphs.between(graph, cuts, _listed(outputs))


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _is_result(node: NodeDef, by_name: Mapping[str, NodeDef]) -> bool:
    if _NOT_OUTPUTS.fullmatch(node.op) or (node.op == "Identity" and _PIVOT.fullmatch(node.name)):
        return False
    sources = [by_name[name] for name in map(node_name, node.input) if name in by_name]
    if any(each.op in CHECKPOINT_WRITERS or each.name == _SAVER_FILENAME for each in sources):
        return False
    ending = _IDLE_READS.get(node.op)
    holders = (each for each in sources if each.op in ("Variable", "VariableV2", "VarHandleOp"))
    return not (ending and any(node.name == each.name + ending for each in holders))


def _input(graph: GraphDef, node: NodeDef) -> GraphInput:
    dtype = node.attr.get("dtype", AttrValue()).type or DataType.DT_INVALID
    declared = node.attr.get("shape", AttrValue()).shape
    shape = None if declared is None else shapes.to_tuple(declared)
    legacy = graph.versions.producer <= _LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS
    if legacy and node.op == "Placeholder" and shape == ():
        shape = None
    return GraphInput(dtype, shape, has_default=node.op == "PlaceholderWithDefault")
