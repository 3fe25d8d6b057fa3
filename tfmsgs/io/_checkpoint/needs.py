"""What a SavedModel needs of its checkpoint, in order to load."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tfmsgs.ext import shapes
from tfmsgs.ext._graphs import calls, ops
from tfmsgs.ext._graphs.calls import node_name
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.io._checkpoint.index import VariableInfo
from tfmsgs.io._checkpoint.object_graph import VARIABLE_VALUE
from tfmsgs.tensorflow import (
    AttrValue,
    DataType,
    MetaGraphDef,
    NodeDef,
    TrackableObjectGraph,
)


class Need(NamedTuple):
    """A value that is restored. Its dtype, its shape or some of its sizes may be open."""

    key: str
    dtype: DataType | None
    shape: shapes.Shape | None

    def is_met_by(self, info: VariableInfo) -> bool:
        shape = info.shape if self.shape is None else self.shape
        sizes = zip(shape, info.shape, strict=False)
        fits = len(shape) == len(info.shape) and all(a is None or a == b for a, b in sizes)
        return fits and self.dtype in (None, info.dtype)


def spelt(value: Need | VariableInfo) -> str:
    dtype = dtype_name(value.dtype) if value.dtype else "a value"
    return dtype if value.shape is None else f"{dtype} {list(value.shape)}".replace("None", "?")


def of_saver(meta_graph: MetaGraphDef) -> Iterator[Need]:
    """Yield what the restore op reads, as a session and TensorFlow Serving load a model."""
    graph = meta_graph.graph_def
    by_name = {node.name: node for node in graph.node}
    nodes = calls.needed_nodes(by_name, [meta_graph.saver_def.restore_op_name])
    callers = {name: node for node in nodes for name in calls.names_in_node(node)}
    yield from _restored(nodes, {})
    for function in calls.Library(graph.library).reached_from(nodes):
        caller = callers.get(function.signature.name, NodeDef())
        given = zip(function.signature.input_arg, map(node_name, caller.input), strict=False)
        arguments = {argument.name: by_name[name] for argument, name in given if name in by_name}
        yield from _restored(function.node_def, arguments)


def _restored(nodes: list[NodeDef], arguments: Mapping[str, NodeDef]) -> Iterator[Need]:
    by_name = {**arguments, **{node.name: node for node in nodes}}
    declared = dict(_assigned_shapes(nodes, by_name))
    for node in nodes:
        if node.op not in calls.CHECKPOINT_READERS:
            continue
        keys, slices = (
            calls.constant_strings(by_name.get(node_name(tensor), NodeDef()))
            for tensor in [*node.input[1:3], "", ""][:2]
        )
        for port, key in enumerate(keys):
            # A slice is spelt as the sizes of the whole variable, and then its own place.
            sizes = slices[port].split()[:-1] if port < len(slices) else []
            is_slice = sizes and all(size.isdecimal() and len(size) < 20 for size in sizes)
            shape = tuple(map(int, sizes)) if is_slice else declared.get((node.name, port))
            yield Need(key, _restored_dtype(node, port), shape)


def _restored_dtype(node: NodeDef, port: int) -> DataType | None:
    if (listed := node.attr.get("dtypes", AttrValue()).list) is not None:
        return listed.type[port] if port < len(listed.type) else None
    return node.attr.get("dt", AttrValue()).type


def _assigned_shapes(
    nodes: list[NodeDef], by_name: Mapping[str, NodeDef]
) -> Iterator[tuple[tuple[str, int], shapes.Shape | None]]:
    """Yield each output that goes straight into a variable, with that variable's shape."""
    for node in nodes:
        if node.op not in ("Assign", "AssignVariableOp") or len(node.input) < 2:
            continue
        if node.op == "Assign" and node.attr.get("validate_shape", AttrValue()).b is False:
            continue
        tensor = node.input[1]
        for _ in range(2):  # a saver puts one or two in between
            if (step := by_name.get(node_name(tensor))) and step.op == "Identity" and step.input:
                tensor = step.input[0]
        variable = by_name.get(node_name(node.input[0]), NodeDef())
        if (declared := variable.attr.get("shape", AttrValue()).shape) is not None:
            shape = shapes.to_tuple(declared)
            is_open = variable.op == "Variable" and not shape  # which old op cannot say "any"
            yield (node_name(tensor), ops.port_of(tensor, None)), None if is_open else shape


def of_objects(
    meta_graph: MetaGraphDef, stored: TrackableObjectGraph
) -> tuple[list[Need], list[str]]:
    """Pair a model's objects with a checkpoint's by their names, as `tf.saved_model.load` does.

    Return what the paired variables need, and the names of those that find no value.
    """
    objects = meta_graph.object_graph_def.nodes
    pairs = {0: 0} if objects else {}
    queue = deque(pairs)
    while queue:
        number = queue.popleft()
        theirs = {child.local_name: child.node_id for child in stored.nodes[pairs[number]].children}
        for child in objects[number].children:
            is_new = child.node_id not in pairs and 0 <= child.node_id < len(objects)
            if is_new and child.local_name in theirs:
                pairs[child.node_id] = theirs[child.local_name]
                queue.append(child.node_id)
    children = {child.node_id for each in objects for child in each.children}
    needs, unpaired = [], []
    for number, each in enumerate(objects):
        if (variable := each.variable) is None or number not in children:
            continue
        if number not in pairs:
            unpaired.append(variable.name)
            continue
        for attribute in stored.nodes[pairs[number]].attributes:
            if attribute.name == VARIABLE_VALUE:
                shape = shapes.to_tuple(variable.shape)
                needs.append(Need(attribute.checkpoint_key, variable.dtype, shape))
    return needs, unpaired
