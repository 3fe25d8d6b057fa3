"""Which of a model's entry points can reach which of its nodes and functions."""

from collections import defaultdict, deque
from collections.abc import Iterator

from tfmsgs.cli._graphs.order import inputs_first
from tfmsgs.ext._graphs import calls
from tfmsgs.tensorflow import MetaGraphDef

SAVE, RESTORE = "saver save", "saver restore"
# `tf.saved_model.load` and TensorFlow Serving run these unasked.
_INITIALISER_COLLECTIONS = ("saved_model_main_op", "legacy_init_op", "table_initializer")
_RESOURCE_METHODS = ("_create_resource", "_initialize", "_destroy_resource")

_MOST_NAMED = 1000  # beyond so many entry points, outputs and methods are not told apart

_Place = tuple[bool, str]
"""Whether it is a node of the graph itself, and its name; else that of a function."""


class Reach:
    """The entry points of a meta graph, spread along inputs, calls and attrs."""

    def __init__(self, meta_graph: MetaGraphDef, library: calls.Library) -> None:
        self._library = library
        self._nodes = defaultdict(list)
        for node in meta_graph.graph_def.node:
            self._nodes[node.name].append(node)
        # Each entry point is one bit, so that all of them spread in one pass.
        self._bits: dict[str, int] = {}
        self._masks: defaultdict[_Place, int] = defaultdict(int)
        for label, place in _entry_points(meta_graph):
            if len(self._bits) >= _MOST_NAMED and label.startswith(("output ", "method ")):
                label = f"{label.partition(' ')[0]} (others)"
            self._masks[place] |= self._bits.setdefault(label, 1 << len(self._bits))
        self._spread()

    def entries(self, function: str | None, node: str) -> list[str]:
        """Return what reaches a node of the graph, or of a function, all of which counts as run."""
        mask = self._masks.get((True, node) if function is None else (False, function), 0)
        return [label for label, bit in self._bits.items() if mask & bit]

    def _spread(self) -> None:
        following: dict[_Place, set[_Place]] = {}
        pending = list(self._masks)
        while pending:
            if (place := pending.pop()) not in following:
                following[place] = set(self._following(place))
                pending += following[place]
        # With callers first, only a loop makes a place come up again.
        queue = deque(reversed(list(inputs_first(following, following.__getitem__))))
        queued = set(queue)
        while queue:
            queued.remove(place := queue.popleft())
            for other in following[place]:
                if self._masks[place] & ~self._masks[other]:
                    self._masks[other] |= self._masks[place]
                    if other not in queued:
                        queued.add(other)
                        queue.append(other)

    def _following(self, place: _Place) -> Iterator[_Place]:
        is_node, name = place
        library = self._library
        if is_node:
            nodes = self._nodes.get(name, [])
            yield from ((True, calls.node_name(t)) for node in nodes for t in node.input)
            names = set()
        else:
            nodes = [node for each in library.functions.get(name, ()) for node in each.node_def]
            names = set(library.aliases.get(name, ()))
        for node in nodes:
            names.update(calls.names_in_node(node))
        yield from ((False, n) for n in names if n in library.functions or n in library.aliases)


def _entry_points(meta_graph: MetaGraphDef) -> Iterator[tuple[str, _Place]]:
    def nodes(label: str, *tensors: str) -> Iterator[tuple[str, _Place]]:
        return ((label, (True, calls.node_name(tensor))) for tensor in tensors if tensor)

    for name, signature in sorted(meta_graph.signature_def.items()):
        kind = "initialiser" if name == calls.INIT_OP else "signature"
        for info in signature.outputs.values():
            yield from nodes(f"{kind} {name}", *calls.tensors_of(info))
    for name in _INITIALISER_COLLECTIONS:
        stored = meta_graph.collection_def.get(name)
        if stored is not None and stored.node_list is not None:
            yield from nodes(f"initialiser {name}", *stored.node_list.value)
    yield from nodes(SAVE, meta_graph.saver_def.save_tensor_name)
    yield from nodes(RESTORE, meta_graph.saver_def.restore_op_name)
    if not meta_graph.signature_def:
        for name in meta_graph.graph_def.outputs():
            if name != calls.node_name(meta_graph.saver_def.save_tensor_name):
                yield from nodes(f"output {name}", name)
    yield from _methods(meta_graph)


def _methods(meta_graph: MetaGraphDef) -> Iterator[tuple[str, _Place]]:
    """Yield the functions of the object that `tf.saved_model.load` returns."""
    objects = meta_graph.object_graph_def.nodes
    paths = {0: ""} if objects else {}
    queue = deque(paths)
    while queue:
        parent = queue.popleft()
        for child in objects[parent].children:
            if not 0 <= child.node_id < len(objects):
                continue
            path = f"{paths[parent][-200:]}.{child.local_name}".removeprefix(".")
            is_method = child.local_name in _RESOURCE_METHODS
            is_signature = paths[parent] == "signatures"
            is_trace = objects[parent].function is not None  # which that function stands for
            if is_method or is_signature or not (is_trace or child.node_id in paths):
                label = f"{'initialiser' if is_method else 'method'} {path}"
                label = f"signature {child.local_name}" if is_signature else label
                yield from (
                    (label, (False, name)) for name in calls.functions_of(objects[child.node_id])
                )
            if child.node_id not in paths:
                paths[child.node_id] = path
                queue.append(child.node_id)
