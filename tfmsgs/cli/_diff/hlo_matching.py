"""Which instruction of one HLO computation stands for which of another, whatever their names.

The matching is a guess that keeps a diff short. It cannot hide a change, since each pair is then
compared in full.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence

from tfmsgs._runtime.errors import LocatedError
from tfmsgs.cli._diff.parts import without
from tfmsgs.cli._graphs.order import inputs_first
from tfmsgs.ext._hlo import shapes
from tfmsgs.ext._hlo.graph import Computation, Module, Node
from tfmsgs.ext._hlo.instructions import PLACE, Operation, Operations
from tfmsgs.ext._hlo.syntax import remark
from tfmsgs.ext._hlo.text import operand_type
from tfmsgs.xla import HloInstructionProto, PrimitiveType

_MOST_BYTES_SPELT = 200


class _BriefOperations(Operations):
    """Long constants are digests, and what HLO text cannot spell is in protobuf's text format."""

    def inside(self, instruction: HloInstructionProto) -> str:
        if instruction.opcode == "constant" and len(instruction.literal) > _MOST_BYTES_SPELT:
            return f"{{...}} /*{_digest(bytes(instruction.literal))}*/"
        return super().inside(instruction)

    def spell(
        self, instruction: HloInstructionProto, key: tuple[bytes, PrimitiveType | None]
    ) -> Operation:
        try:
            return super().spell(instruction, key)
        except LocatedError:
            bare = without(instruction, *PLACE)
            data = bare.SerializeToString(deterministic=True)
            fields = {field.name for field, _ in bare.list_fields()} - {"opcode", "literal"}
            comment = f" // {remark(instruction, fields)} (digest {_digest(data)})"
            return Operation(
                f"{shapes.brief(instruction.shape)} {instruction.opcode}", "", "", "", comment
            )


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


class Structures:
    """Numbers the parts of modules, so that two parts have one number only if they are alike."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self.operations: dict[Node, Operation] = {}
        self.labels: dict[Node, int] = {}
        """By the operation, and the computations that it calls."""
        self.trees: dict[Node, int] = {}
        """By the label, and those of all that it depends on."""
        self.bodies: dict[Computation, int] = {}
        """By every label and edge, and the schedule."""

    def add(self, module: Module) -> Module:
        spelt, numbers = _BriefOperations(module.proto.payloads), self._numbers
        labels, trees, bodies = self.labels, self.trees, self.bodies
        for computation in module.computations:
            for node in computation.nodes:
                operation = self.operations[node] = spelt.of(node.proto, operand_type(node))
                key = (operation, *map(bodies.get, node.calls)) if node.calls else operation
                label = labels[node] = numbers.setdefault(key, len(numbers))
                tree = (label, *map(trees.get, self.inputs(node)))
                trees[node] = numbers.setdefault(tree, len(numbers))
            bodies[computation] = numbers.setdefault(self._body(computation), len(numbers))
        return module

    def inputs(self, node: Node) -> Sequence[Node]:
        """The order of control predecessors means nothing."""
        if not node.after:
            return node.operands
        return [*node.operands, *sorted(node.after, key=self.trees.__getitem__)]

    def _body(self, computation: Computation) -> Hashable:
        """Trees alone would not tell one shared value from two equal ones."""
        nodes, labels = computation.nodes, self.labels
        used = {source for node in nodes for source in node.inputs()}
        ends = sorted([node for node in nodes if node not in used], key=self.trees.__getitem__)
        order = list(inputs_first(dict.fromkeys([computation.root, *ends, *nodes]), self.inputs))
        at = {node: place for place, node in enumerate(order)}.get
        return (
            tuple([(labels[n], len(n.operands), *map(at, self.inputs(n))) for n in order]),
            at(computation.root),
            computation.is_scheduled and tuple(map(at, nodes)),
            *settings(computation).values(),
        )


def settings(computation: Computation) -> dict[str, str]:
    return {
        "execution_thread": computation.proto.execution_thread or "main",
        "<unknown fields>": computation.proto.unknown_fields.hex(),
    }


class Matching:
    """Starts from the instructions that are beyond doubt, and spreads along their edges."""

    def __init__(self, a: Computation, b: Computation, structures: Structures) -> None:
        self._sides, self._structures = (a.nodes, b.nodes), structures
        self.partners: dict[Node, Node] = {}
        """In both directions."""
        self._users: dict[Node, list[tuple[Node, int]]] = defaultdict(list)
        for node in *a.nodes, *b.nodes:
            for position, source in enumerate(node.operands):
                self._users[source].append((node, position))
        # The pairs whose operands, whose users, and whose changed operands have yet to be tried.
        self._down, self._up, self._loose = (deque[tuple[Node, Node]]() for _ in range(3))

        labels, trees = structures.labels, structures.trees
        for ours, theirs in self._groups(trees.get):
            if len(ours) == len(theirs) == 1:
                self._pair(ours[0], theirs[0])
        if a.root.opcode == b.root.opcode:
            self._pair(a.root, b.root)
        self._spread()
        self._pair_in_order(trees.get)
        self._pair_in_order(labels.get)
        self._pair(a.root, b.root)
        self._pair_changed()
        self._pair_in_order(trees.get, is_even=False)
        self._pair_in_order(self._place)
        self._pair_changed()

    def _pair(self, x: Node, y: Node) -> None:
        if x not in self.partners and y not in self.partners:
            self.partners[x], self.partners[y] = y, x
            for waiting in self._down, self._up, self._loose:
                waiting.append((x, y))

    def _groups(self, key: Callable[[Node], Hashable]) -> Iterable[tuple[list[Node], list[Node]]]:
        groups: dict[Hashable, tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
        for side, nodes in enumerate(self._sides):
            for node in nodes:
                if node not in self.partners:
                    groups[key(node)][side].append(node)
        return groups.values()

    def _pair_in_order(self, key: Callable[[Node], Hashable], is_even: bool = True) -> None:
        """The last of each first, since operands have an order and users have none."""
        groups = (each for each in self._groups(key) if len(each[0]) == len(each[1]) or not is_even)
        for ours, theirs in sorted(groups, key=lambda group: len(group[0])):
            for x, y in zip(reversed(ours), reversed(theirs), strict=False):
                self._pair(x, y)
                self._spread()

    def _place(self, node: Node) -> Hashable:
        """An opcode, with its first operand as both sides know it."""
        first = node.operands[0] if node.operands else None
        return node.opcode, first and frozenset((first, self.partners.get(first)))

    def _operands(self, x: Node, y: Node) -> Iterable[tuple[Node, Node]]:
        ours, theirs = self._structures.inputs(x), self._structures.inputs(y)
        return zip(ours, theirs, strict=True) if len(ours) == len(theirs) else ()

    def _spread(self) -> None:
        labels, partners = self._structures.labels, self.partners
        while (self._down or self._up) and len(partners) < 2 * min(map(len, self._sides)):
            while self._down:
                for x, y in self._operands(*self._down.pop()):
                    if x not in partners and labels[x] == labels[y]:
                        self._pair(x, y)
            while self._up and not self._down:
                x, y = self._up.popleft()
                if ours := self._lone_users(x):
                    for key, user in self._lone_users(y).items():
                        if user and (rival := ours.get(key)):
                            self._pair(rival, user)

    def _lone_users(self, node: Node) -> dict[tuple[int, int], Node | None]:
        """Return the free users by label and position, with None where several are alike."""
        found: dict[tuple[int, int], Node | None] = {}
        for user, position in self._users[node]:
            if user not in self.partners:
                key = self._structures.labels[user], position
                found[key] = None if key in found else user
        return found

    def _pair_changed(self) -> None:
        """What stands in the same place on both sides was probably changed, and not replaced."""
        self._spread()
        while self._loose:
            for x, y in self._operands(*self._loose.popleft()):
                if x in self.partners or y in self.partners:
                    continue
                if x.opcode == y.opcode or x.proto.shape == y.proto.shape:
                    self._pair(x, y)
                    self._spread()
