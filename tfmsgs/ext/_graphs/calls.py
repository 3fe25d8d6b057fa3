"""Which nodes a node needs, and which functions it can call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from tfmsgs.tensorflow import AttrValue, FunctionDef, FunctionDefLibrary, NodeDef

if TYPE_CHECKING:
    from tfmsgs.tensorflow import MetaGraphDef, SavedObject, SignatureDef, TensorInfo

CHECKPOINT_WRITERS = frozenset({"Save", "SaveV2", "SaveSlices", "MergeV2Checkpoints"})
CHECKPOINT_READERS = frozenset({"Restore", "RestoreV2", "RestoreSlice"})
# These are stored as signatures, though nobody can call them.
INIT_OP, TRAIN_OP = "__saved_model_init_op", "__saved_model_train_op"


def signatures(meta_graph: MetaGraphDef) -> dict[str, SignatureDef]:
    """Return the signatures that a client can call, by name."""
    stored = sorted(meta_graph.signature_def.items())
    return {name: signature for name, signature in stored if name not in (INIT_OP, TRAIN_OP)}


def tensors_of(info: TensorInfo) -> list[str]:
    """Return the tensors behind an input or output: several, for a sparse or ragged one."""
    if (sparse := info.coo_sparse) is not None:
        return [
            sparse.indices_tensor_name,
            sparse.values_tensor_name,
            sparse.dense_shape_tensor_name,
        ]
    if (composite := info.composite_tensor) is not None:
        return [tensor for part in composite.components for tensor in tensors_of(part)]
    return [info.name] if info.name else []


def node_name(tensor: str) -> str:
    """Return the node of `node`, `node:1`, `node:output:1` or `^node`."""
    return tensor.removeprefix("^").partition(":")[0]


def needed_nodes(by_name: Mapping[str, NodeDef], tensors: Iterable[str]) -> list[NodeDef]:
    """Return the nodes of some tensors and all that these read, passing over unknown names."""
    needed: dict[str, NodeDef] = {}
    pending = list(tensors)
    while pending:
        if (name := node_name(pending.pop())) not in needed and name in by_name:
            needed[name] = by_name[name]
            pending += by_name[name].input
    return list(needed.values())


def constant_strings(node: NodeDef) -> list[str]:
    """Return the strings of a `Const`, and none for any other node."""
    tensor = node.attr["value"].tensor if node.op == "Const" and "value" in node.attr else None
    return [] if tensor is None else [s.decode(errors="surrogateescape") for s in tensor.string_val]


def names_in_node(node: NodeDef) -> list[str]:
    """Return all in a node that may name a function: its op too, and attrs that are strings."""
    return [node.op, *names_in_attrs(node.attr)]


def names_in_attrs(attrs: Mapping[str, AttrValue]) -> Iterator[str]:
    for attr in attrs.values():
        case = attr.value_case
        if case == "s":
            yield (attr.s or b"").decode(errors="replace")
        elif case in ("func", "list"):
            for function in [attr.func] if attr.list is None else attr.list.func:
                if function is not None:
                    yield function.name
                    yield from names_in_attrs(function.attr)


class Library:
    """The functions of a graph, and the ways in which one name leads to others."""

    def __init__(self, library: FunctionDefLibrary) -> None:
        self.functions: defaultdict[str, list[FunctionDef]] = defaultdict(list)
        """More than one for a name only in a graph that is not valid."""
        self.aliases: defaultdict[str, list[str]] = defaultdict(list)
        """What may run in the place of a name, or as its gradient."""
        for function in library.function:
            name = function.signature.name
            self.functions[name].append(function)
            self.aliases[name] += names_in_attrs(function.attr)
            # The optimizer may swap a function for any other that implements the same interface.
            if interface := function.attr.get("api_implements", AttrValue()).s:
                self.aliases[interface.decode(errors="replace")].append(name)
        for gradient in library.gradient:
            self.aliases[gradient.function_name].append(gradient.gradient_func)
        for registered in library.registered_gradients:
            self.aliases[registered.registered_op_type].append(registered.gradient_func)

    def names_from(self, nodes: Iterable[NodeDef]) -> set[str]:
        """Return the names of all the ops and functions that some nodes can reach."""
        reached = set()
        pending = [name for node in nodes for name in names_in_node(node)]
        while pending:
            if (name := pending.pop()) not in reached:
                reached.add(name)
                pending += self.aliases.get(name, ())
                for function in self.functions.get(name, ()):
                    pending += {each for node in function.node_def for each in names_in_node(node)}
        return reached

    def reached_from(self, nodes: Iterable[NodeDef]) -> list[FunctionDef]:
        reached = self.names_from(nodes)
        return [each for name, own in self.functions.items() if name in reached for each in own]


def functions_of(saved: SavedObject) -> list[str]:
    if saved.function is not None:
        return saved.function.concrete_functions
    bare = saved.bare_concrete_function
    return [] if bare is None else [bare.concrete_function_name]
