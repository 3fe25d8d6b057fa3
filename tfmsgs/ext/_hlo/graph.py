"""A module with its ids resolved, and everything after what it depends on."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs.xla import HloComputationProto, HloInstructionProto, HloModuleProto

# Reading one of these would make an empty list for nearly every instruction.
_AFTER, _CALLS = (
    describe(HloInstructionProto).by_name[name].index
    for name in ("control_predecessor_ids", "called_computation_ids")
)


class Node:
    """An instruction."""

    __slots__ = ("after", "calls", "name", "opcode", "operands", "proto")

    def __init__(self, proto: HloInstructionProto) -> None:
        self.proto = proto
        self.name = proto.name
        self.opcode = proto.opcode
        self.operands: Sequence[Node] = ()
        self.after: Sequence[Node] = ()
        """The control predecessors."""
        self.calls: Sequence[Computation] = ()

    def inputs(self) -> Sequence[Node]:
        return [*self.operands, *self.after] if self.after else self.operands


class Computation:
    root: Node
    nodes: list[Node]
    """In the order of the schedule if there is one, and in any case after their inputs."""
    is_scheduled = False

    def __init__(self, proto: HloComputationProto) -> None:
        self.proto = proto
        self.name = proto.name
        self.callers: list[Node] = []

    def parameters(self) -> list[Node]:
        found = (node for node in self.nodes if node.opcode == "parameter")
        return sorted(found, key=lambda node: node.proto.parameter_number)

    def callees(self) -> list[Computation]:
        return [callee for node in self.nodes for callee in node.calls]


class Module:
    """Ids that lead nowhere, and cycles, raise a `DecodeError` that names the instruction."""

    def __init__(self, proto: HloModuleProto) -> None:
        self.proto = proto
        by_id = _by_id("computation", [Computation(each) for each in proto.computations])
        if proto.entry_computation_id not in by_id:
            raise _dangling(
                f"module {proto.name!r}", "entry_computation_id", proto.entry_computation_id
            )
        self.entry = by_id[proto.entry_computation_id]
        sequences = proto.schedule.sequences
        for missing in sequences.keys() - by_id.keys():
            raise _dangling(f"module {proto.name!r}", "schedule", missing)
        for key, computation in by_id.items():
            _link(computation, by_id, sequences[key].instruction_ids if key in sequences else None)
        self.computations = _in_order(by_id.values(), Computation.callees, _recursion)
        """Each after those that it calls."""


class _Part(Protocol):
    name: str

    @property
    def proto(self) -> HloInstructionProto | HloComputationProto: ...


P = TypeVar("P", bound=_Part)


def _by_id(kind: str, parts: list[P]) -> dict[int, P]:
    found = {part.proto.id: part for part in parts}
    if len(found) < len(parts):
        part = next(part for part in parts if found[part.proto.id] is not part)
        problem = f"its id {part.proto.id} is also that of {found[part.proto.id].name!r}"
        raise DecodeError(problem, path=f"{kind} {part.name!r}")
    return found


def _link(
    computation: Computation, computations: dict[int, Computation], schedule: list[int] | None
) -> None:
    nodes = list(map(Node, computation.proto.instructions))
    by_id = _by_id("instruction", nodes)
    for node in nodes:
        proto = node.proto
        try:
            field = "operand_ids"
            node.operands = [by_id[key] for key in proto.operand_ids]
            if codec.has_field(proto, _AFTER):
                field = "control_predecessor_ids"
                node.after = [by_id[key] for key in proto.control_predecessor_ids]
            if codec.has_field(proto, _CALLS):
                field = "called_computation_ids"
                node.calls = [computations[key] for key in proto.called_computation_ids]
                for callee in node.calls:
                    callee.callers.append(node)
        except KeyError as error:
            raise _dangling(f"instruction {node.name!r}", field, error.args[0]) from None
    place = f"computation {computation.name!r}"
    if computation.proto.root_id not in by_id:
        raise _dangling(place, "root_id", computation.proto.root_id)
    computation.root = by_id[computation.proto.root_id]
    if schedule is None:
        computation.nodes = _in_order(nodes, Node.inputs, _cycle)
        return
    for missing in set(schedule) - by_id.keys():
        raise _dangling(place, "schedule", missing)
    computation.nodes, computation.is_scheduled = [by_id[key] for key in schedule], True
    possible = _in_order(computation.nodes + nodes, Node.inputs, _cycle)
    for planned, node in itertools.zip_longest(computation.nodes, possible):
        if planned is not node:
            problem = "the schedule does not have it once, after its inputs and before its users"
            raise DecodeError(problem, path=f"instruction {(node or planned).name!r}")


def _in_order(
    parts: Iterable[P],
    inputs: Callable[[P], Iterable[P]],
    cycle: Callable[[P, P], Exception],
) -> list[P]:
    """Keep the order, but for inputs that come late. This is a loop, since chains are deep."""
    done: dict[P, None] = {}
    for part in parts:
        if all(map(done.__contains__, inputs(part))):  # as XLA writes them
            done[part] = None
            continue
        path = {part: iter(inputs(part))}
        stack = [part]
        while stack:
            for source in path[stack[-1]]:
                if source not in done:
                    if source in path:
                        raise cycle(stack[-1], source)
                    path[source] = iter(inputs(source))
                    stack.append(source)
                    break
            else:
                done[stack.pop()] = None
    return list(done)


def _dangling(place: str, field: str, key: int) -> DecodeError:
    return DecodeError(f"its {field} has the id {key}, which nothing there has", path=place)


def _cycle(user: Node, source: Node) -> DecodeError:
    problem = f"it is in a cycle: it depends on itself through {source.name!r}"
    return DecodeError(problem, path=f"instruction {user.name!r}")


def _recursion(caller: Computation, callee: Computation) -> DecodeError:
    node = next(node for node in caller.nodes if callee in node.calls)
    problem = f"it is in a cycle: its call of {callee.name!r} leads back to it"
    return DecodeError(problem, path=f"instruction {node.name!r}")


def source_op(node: Node) -> str:
    """Return the framework's op behind an instruction. A fusion without one has that of its end."""
    while not (name := node.proto.metadata.op_name) and node.opcode == "fusion" and node.calls:
        body = node.calls[0]
        named = (each for each in reversed(body.nodes) if each.proto.metadata.op_name)
        node = body.root if body.root.proto.metadata.op_name else next(named, body.root)
    return name
