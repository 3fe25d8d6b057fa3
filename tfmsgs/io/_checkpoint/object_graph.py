"""The graph of Python objects that TensorFlow 2 saves with a checkpoint, and restores by.

A key is the path to an object, then `/.ATTRIBUTES/` and the name of one of its values. The path of
an optimizer's slot is that of its variable, `/.OPTIMIZER_SLOT/`, that of the optimizer, and a name.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.io._checkpoint.files import index_file
from tfmsgs.io._checkpoint.variables import OBJECT_GRAPH_KEY, Variables

if TYPE_CHECKING:
    from tfmsgs.tensorflow import TrackableObjectGraph

Node: TypeAlias = "TrackableObjectGraph.TrackableObject"

ATTRIBUTES = "/.ATTRIBUTES/"
SLOT = "/.OPTIMIZER_SLOT/"
VARIABLE_VALUE = "VARIABLE_VALUE"
# Under this name a Keras 3 optimizer holds the weights that it trains, which are not its own.
TRAINED = "_trainable_variables"
_STATE_LISTS = ("_variables", "loss_scale")
# Each set of children marks an optimizer: of Keras 3 and tf_keras, of their early releases,
# tf_keras's legacy ones, its wrapper for scaled losses, and TensorFlow 1's Adam.
_OPTIMIZER_CHILDREN = (
    {"_iterations", "_variables"},
    {"_iterations", "_learning_rate"},
    {"iterations", "_variables", TRAINED},
    {"iter", "learning_rate", "decay"},
    {"loss_scale", "base_optimizer"},
    {"beta1_power", "beta2_power"},
)


def read(tensors: Mapping[str, object]) -> TrackableObjectGraph | None:
    """Return the object graph among some variables, if there is one. Its references are valid."""
    if OBJECT_GRAPH_KEY not in tensors:
        return None
    from tfmsgs.tensorflow import TrackableObjectGraph

    data = tensors._string(OBJECT_GRAPH_KEY) if isinstance(tensors, Variables) else None
    if data is None:
        from tfmsgs.ext._arrays import as_array

        value = as_array(tensors[OBJECT_GRAPH_KEY])
        data = value.item() if value.size == 1 else None
    prefix = getattr(tensors, "prefix", None)
    with located(prefix and index_file(prefix), f"variable {OBJECT_GRAPH_KEY!r}"):
        if not isinstance(data, bytes):
            raise DecodeError("is not one string of bytes")
        graph = TrackableObjectGraph.parse(data)
        for node in graph.nodes:
            numbers = [child.node_id for child in node.children]
            for slot in node.slot_variables:
                numbers += slot.original_variable_node_id, slot.slot_variable_node_id
            for number in numbers:
                if not 0 <= number < len(graph.nodes):
                    raise DecodeError(f"refers to object {number} of {len(graph.nodes)}")
    return graph if graph.nodes else None


def escape(name: str) -> str:
    """Return the name of a child as a part of a path."""
    return name.replace(".", "..").replace("/", ".S")


def unescape(part: str) -> str:
    return ".".join(piece.replace(".S", "/") for piece in part.split(".."))


def path_of(key: str) -> str:
    return key.partition(ATTRIBUTES)[0]


def optimizers(nodes: list[Node]) -> set[int]:
    return {number for number, node in enumerate(nodes) if number and _is_optimizer(node)}


def _is_optimizer(node: Node) -> bool:
    names = {child.local_name for child in node.children}
    return bool(node.slot_variables) or any(marks <= names for marks in _OPTIMIZER_CHILDREN)


def optimizer_state(nodes: list[Node]) -> tuple[set[int], set[int]]:
    """Return the objects that optimizers list as their state, and the others that they hold.

    Neither has one that the model holds too, or that an optimizer trains.
    """
    found = optimizers(nodes)
    children = [child for number in found for child in nodes[number].children]
    slots = [slot for node in nodes for slot in node.slot_variables]
    trained = [child.node_id for child in children if child.local_name == TRAINED]
    trained += [slot.original_variable_node_id for slot in slots]
    of_model = reached(nodes, [0, *trained], found)
    lists = (nodes[child.node_id] for child in children if child.local_name in _STATE_LISTS)
    listed = {each.node_id for node in lists for each in node.children}
    listed |= {slot.slot_variable_node_id for slot in slots}
    return listed - of_model, {child.node_id for child in children} - listed - of_model


def reached(nodes: list[Node], starts: Iterable[int], barred: set[int]) -> set[int]:
    found, pending = set(), list(starts)
    while pending:
        if (number := pending.pop()) not in found and number not in barred:
            found.add(number)
            pending += (child.node_id for child in nodes[number].children)
    return found


def paths(nodes: list[Node]) -> dict[int, str]:
    """Return the shortest path to each object that has one.

    A path leads through the weights that an optimizer trains only where there is no other.
    """
    lenders = optimizers(nodes)
    found = {0: ""}
    queue = deque([0])
    put_off: deque[tuple[int, str]] = deque()
    while queue or put_off:
        steps = [] if queue else [put_off.popleft()]
        if queue:
            parent = queue.popleft()
            for child in nodes[parent].children:
                if child.node_id not in found:
                    step = child.node_id, f"{found[parent]}/{escape(child.local_name)}".lstrip("/")
                    is_lent = parent in lenders and child.local_name == TRAINED
                    (put_off if is_lent else steps).append(step)
        for number, path in steps:
            if number not in found:
                found[number] = path
                queue.append(number)
    for number in list(found):
        for slot in nodes[number].slot_variables:
            if (variable := found.get(slot.original_variable_node_id)) is not None:
                path = f"{variable}{SLOT}{found[number]}/{escape(slot.slot_name)}"
                found.setdefault(slot.slot_variable_node_id, path)
    return found


def homes(nodes: list[Node]) -> dict[str, str]:
    """For each key that leads through an optimizer's list of weights, return its other form."""
    return {
        key: path + key[len(path_of(key)) :]
        for number, path in paths(nodes).items()
        for key in (attribute.checkpoint_key for attribute in nodes[number].attributes)
        if f"/{TRAINED}/" in key
    }
