"""Moving and removing the objects of a checkpoint's object graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from tfmsgs._runtime.errors import EncodeError
from tfmsgs.io._checkpoint import object_graph
from tfmsgs.io._checkpoint.object_graph import ATTRIBUTES, SLOT, escape, path_of, unescape
from tfmsgs.tensorflow import TrackableObjectGraph

_Object = TrackableObjectGraph.TrackableObject
_ROOT = 0
_SAVE_COUNTER = "save_counter"  # `tf.train.Checkpoint` looks for it at the root


def leading_parts(key: str) -> Iterator[str]:
    """Yield a key, then ever shorter starts of it that end before a `/`, down to nothing."""
    while key:
        yield key
        key = key.rpartition("/")[0]
    yield ""


def renamed(key: str, moves: Mapping[str, str]) -> str:
    """Replace the longest leading part of a key that has a new name."""
    for part in leading_parts(key) if moves else ():
        if part in moves:
            return "/".join(filter(None, [moves[part], key[len(part) :].removeprefix("/")]))
    return key


class Objects:
    """An object graph under edit: `drop`, then `move`, then `settle`."""

    def __init__(self, graph: TrackableObjectGraph) -> None:
        self.graph = graph
        self._nodes = graph.nodes
        self._children = [
            {escape(child.local_name): child.node_id for child in node.children}
            for node in graph.nodes
        ]
        self._owners = {
            path_of(attribute.checkpoint_key): number
            for number, node in enumerate(graph.nodes)
            for attribute in node.attributes
        }

    def drop(self, keys: set[str], paths: Iterable[str], *, optimizers: bool) -> None:
        """Remove the values with these keys, the objects at these paths, and perhaps optimizers."""
        emptied = set(map(path_of, keys))
        removed = {self._find(path) for path in paths}
        for number, node in enumerate(self._nodes):
            if any(path_of(each.checkpoint_key) in emptied for each in node.attributes):
                left = [each for each in node.attributes if not _is_dropped(each, keys)]
                if not left and not node.children:
                    removed.add(number)
                node.attributes = left
        removed.discard(_ROOT)
        if optimizers:
            # One that alone holds some weights stays, as the way to them.
            holders = object_graph.optimizers(self._nodes)
            lost = self._lost_without(removed | holders) - self._lost_without(removed)
            removed |= set() if lost else holders
        for node, children in zip(self._nodes, self._children, strict=True):
            for name in [name for name, child in children.items() if child in removed]:
                del children[name]
            node.slot_variables = [
                slot for slot in node.slot_variables if slot.slot_variable_node_id not in removed
            ]

    def move(self, moves: Mapping[str, str]) -> None:
        """Give objects new paths, all at once, so that two can swap."""
        found = {old: self._find(old) for old in moves}
        parents = {old: self._find(old.rpartition("/")[0]) for old in moves}
        for old in sorted(moves, reverse=True):
            if not old:
                found[old] = self._add()
                root = self._children[_ROOT]
                for name in [name for name in root if name != _SAVE_COUNTER]:
                    self._children[-1][name] = root.pop(name)
            elif (parent := parents[old]) is not None:
                self._children[parent].pop(old.rpartition("/")[2], None)
        for old, new in sorted(moves.items(), key=lambda move: move[1]):
            if (number := found[old]) is not None:
                self._attach(number, old, new)

    def settle(self, keys: Iterable[str], moves: Mapping[str, str]) -> dict[str, str]:
        """Number the objects that are left, and return the new form of each key that is."""
        for node, children in zip(self._nodes, self._children, strict=True):
            node.children = [
                _Object.ObjectReference(node_id=child, local_name=unescape(name))
                for name, child in children.items()
            ]
        paths = object_graph.paths(self._nodes)
        new_paths = {}
        for old, number in self._owners.items():
            if number in paths:
                wanted = renamed(old, moves)
                new_paths[old] = wanted if self._find(wanted) == number else paths[number]
        self._renumber(sorted(paths))

        def new_key(key: str) -> str:
            path = path_of(key)
            return new_paths[path] + key[len(path) :] if path in new_paths else renamed(key, moves)

        for node in self.graph.nodes:
            for attribute in node.attributes:
                attribute.checkpoint_key = new_key(attribute.checkpoint_key)
            if node.has_field("registered_saver"):
                saver = node.registered_saver
                saver.object_name = renamed(saver.object_name, moves)
        # Nothing could restore a slot whose variable or optimizer has gone.
        orphans = self._owners.keys() - new_paths.keys()
        return {k: new_key(k) for k in keys if ATTRIBUTES not in k or path_of(k) not in orphans}

    def _find(self, path: str) -> int | None:
        number: int | None = _ROOT
        for name in path.split("/") if path else ():
            number = None if number is None else self._children[number].get(name)
        return None if SLOT in path else number

    def _add(self) -> int:
        self._nodes.append(_Object(has_checkpoint_values=True))
        self._children.append({})
        return len(self._nodes) - 1

    def _attach(self, number: int, old: str, new: str) -> None:
        *above, last = [escape(unescape(name)) for name in new.split("/")]
        parent = _ROOT
        for name in above:
            if name not in self._children[parent]:
                self._children[parent][name] = self._add()
            parent = self._children[parent][name]
        there = self._children[parent].setdefault(last, number) if new else _ROOT
        if there != number:
            self._merge(number, there, old, new)

    def _merge(self, number: int, there: int, old: str, new: str) -> None:
        """Put an object's children among those of the one that has its new path already."""
        ours, theirs = self._children[number], self._children[there]
        shared = [name for name in ours if theirs.get(name, ours[name]) != ours[name]]
        if shared or self._nodes[number].attributes or self._nodes[there].attributes:
            place = "/".join(filter(None, [new, *shared[:1]]))
            raise EncodeError(f"renaming {old!r} to {new!r} would collide with {place!r}")
        theirs |= ours
        self._nodes[there].slot_variables += self._nodes[number].slot_variables
        self._nodes[there].has_checkpoint_values = True
        for children in self._children:
            children.update({name: there for name, child in children.items() if child == number})

    def _lost_without(self, removed: set[int | None]) -> set[int]:
        """Return the objects with values that only the removed ones lead to."""
        barred = {number for number in removed if number is not None}
        reached = object_graph.reached(self._nodes, [_ROOT], barred)
        return {n for n, node in enumerate(self._nodes) if node.attributes and n not in reached}

    def _renumber(self, kept: list[int]) -> None:
        numbers = {old: new for new, old in enumerate(kept)}
        self.graph.nodes = [self._nodes[old] for old in kept]
        for node in self.graph.nodes:
            for child in node.children:
                child.node_id = numbers[child.node_id]
            node.slot_variables = [
                _Object.SlotVariableReference(
                    original_variable_node_id=numbers[slot.original_variable_node_id],
                    slot_name=slot.slot_name,
                    slot_variable_node_id=numbers[slot.slot_variable_node_id],
                )
                for slot in node.slot_variables
                if {slot.original_variable_node_id, slot.slot_variable_node_id} <= numbers.keys()
            ]


def _is_dropped(
    attribute: TrackableObjectGraph.TrackableObject.SerializedTensor, keys: set[str]
) -> bool:
    """A table or an iterator may save one attribute under several keys, each with an ending."""
    key = attribute.checkpoint_key
    return key in keys or any(other.startswith(key) for other in keys)
