"""The differences between two HLO modules by structure: names, ids and metadata do not count."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from typing import Any

from tfmsgs import Message, replace
from tfmsgs._runtime.errors import DecodeError, LocatedError
from tfmsgs.cli._diff.arrays import array_difference
from tfmsgs.cli._diff.hlo_matching import Matching, Structures, settings
from tfmsgs.cli._diff.messages import Difference, by_key, message_differences
from tfmsgs.cli._diff.parts import without
from tfmsgs.cli._inputs.hlo import Program
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._output.field_values import format_message
from tfmsgs.ext._hlo import instructions, shapes, text
from tfmsgs.ext._hlo.graph import Computation, Node, source_op
from tfmsgs.ext._hlo.syntax import braced
from tfmsgs.io._files import Progress
from tfmsgs.xla import BufferAllocationProto, HloModuleProto, PrimitiveType

_NOT_SETTINGS = (*text.BODY, "pjrt_id", "host_program_shape")
_OFTEN_EMPTY = ("input_output_alias", "buffer_donor", "frontend_attributes")
# These tables go by the names of instructions, for a debugger.
_OF_NAMES = ("original_value_recovery_table", "debug_attributes")


def module_differences(a: Input, b: Input, progress: Progress) -> Iterator[Difference]:
    ours, theirs = (Program(next(each.messages(progress)), each.name) for each in (a, b))
    structures = Structures()
    structures.add(ours.module)
    structures.add(theirs.module)
    return program_differences(ours, theirs, structures)


def program_differences(a: Program, b: Program, structures: Structures) -> Iterator[Difference]:
    """Lead with the opcodes and the memory that changed. `structures` has both modules."""
    changes = _Changes(a, b, structures).all()
    first = next(changes, None)
    if first:
        counts = (Counter(n.opcode for c in x.module.computations for n in c.nodes) for x in (a, b))
        yield from _opcodes(*counts)
    yield from _memory(a, b, is_explained=bool(first))
    yield from _values(*(_signature(each.module.proto) for each in (a, b)))
    yield from message_differences("", _settings(a.module.proto), _settings(b.module.proto))
    if first:
        yield first
        yield from changes
    for ours, theirs in itertools.zip_longest(_wrappers(a.message), _wrappers(b.message)):
        if type(ours) is type(theirs):
            yield from message_differences("", ours, theirs)
        else:
            yield from _values(*({"beside the module": _if_any(x)} for x in (ours, theirs)))


def _opcodes(a: Counter[str], b: Counter[str]) -> Iterator[Difference]:
    """Return one line, of those that went and those that came."""
    went, came = (
        ", ".join(f"{count:,} {opcode}" for opcode, count in extra.most_common())
        for extra in (a - b, b - a)
    )
    return _values({"opcodes": went}, {"opcodes": came})


def _values(a: Mapping[str, str | None], b: Mapping[str, str | None]) -> Iterator[Difference]:
    return (Difference(key, x or None, y or None) for key, x, y in by_key(a, b) if x != y)


def _memory(a: Program, b: Program, is_explained: bool) -> Iterator[Difference]:
    ours, theirs = a.memory(), b.memory()
    for name in "total_bytes", "peak_bytes":
        x, y = (each and getattr(each, name) for each in (ours, theirs))
        if x != y:
            is_explained = True
            note = f"{y - x:+,}, {y / x - 1:+.1%}" if x and y else None
            texts = (None if each is None else f"{each:,}" for each in (x, y))
            yield Difference(f"memory.{name}", next(texts), next(texts), note)
    if a.proto and b.proto and not is_explained:
        plans = (each.buffer_assignment.buffer_allocations for each in (a.proto, b.proto))
        x, y = (Counter(map(_allocation, plan)) for plan in plans)
        if count := max((x - y).total(), (y - x).total()):
            note = f"{count:,} laid out differently"
            yield Difference("memory.allocations", f"{x.total():,}", f"{y.total():,}", note)


def _allocation(allocation: BufferAllocationProto) -> tuple[object, ...]:
    slices = sorted((each.offset, each.size) for each in allocation.assigned)
    return bytes(replace(allocation, index=0, assigned=[])), *slices


def _signature(module: HloModuleProto) -> dict[str, str]:
    program = module.host_program_shape
    found = {f"parameters[{at}]": each for at, each in enumerate(program.parameters)}
    if program.result.element_type == PrimitiveType.TUPLE:
        found |= {f"result[{at}]": each for at, each in enumerate(program.result.tuple_shapes)}
    elif program.has_field("result"):
        found["result"] = program.result
    texts, spell = {}, shapes.Shapes().text
    for name, shape in found.items():
        try:
            spelt = spell(shape)
        except LocatedError:
            spelt = format_message(shape)
        texts[f"entry_computation_layout.{name}"] = spelt
    return texts


def _settings(module: HloModuleProto) -> Message:
    """Releases differ in whether they write a message that is empty."""
    empty = (name for name in _OFTEN_EMPTY if not len(getattr(module, name)))
    return without(module, *_NOT_SETTINGS, *_OF_NAMES, *empty)


def _wrappers(message: Any) -> Iterator[Any]:
    """Yield what each message around the module holds besides, such as a snapshot's arguments."""
    while not isinstance(message, HloModuleProto):
        inner = "hlo" if hasattr(message, "hlo") else "hlo_module"
        yield without(message, inner, "buffer_assignment")
        message = getattr(message, inner)


def _if_any(message: Message | None) -> str | None:
    return format_message(message) if message is not None and len(message) else None


class _Changes:
    """The instructions that differ, from the entry computation down."""

    def __init__(self, a: Program, b: Program, structures: Structures) -> None:
        self._modules, self._structures = (a.module, b.module), structures
        self._bodies = [{structures.bodies[c] for c in m.computations} for m in self._modules]
        self._waiting = deque[tuple[Computation | None, Computation | None]]()
        self._seen: set[object] = set()

    def all(self) -> Iterator[Difference]:
        bodies, (a, b) = self._structures.bodies, self._modules
        self._ask(a.entry, b.entry)
        ours, theirs = (
            [c for c in module.computations if not c.callers and c is not module.entry]
            for module in self._modules
        )
        # What nothing calls has no place to be matched by, so it goes by its order.
        left, right = (Counter(map(bodies.get, side)) for side in (ours, theirs))
        rest = (
            [each for each in side if extra[bodies[each]]]
            for side, extra in ((ours, left - right), (theirs, right - left))
        )
        for x, y in itertools.zip_longest(*rest):
            self._ask(x, y)
        while self._waiting:
            x, y = self._waiting.popleft()
            if x and y:
                yield from self._between(x, y)
            elif whole := x or y:
                yield from (self._line(whole, node, side=int(not x)) for node in whole.nodes)

    def _ask(self, a: Computation | None, b: Computation | None) -> None:
        key = tuple(each and self._structures.bodies[each] for each in (a, b))
        if key[0] != key[1] and key not in self._seen:
            self._seen.add(key)
            self._waiting.append((a, b))

    def _between(self, a: Computation, b: Computation) -> Iterator[Difference]:
        partners = Matching(a, b, self._structures).partners
        # What is gone is listed where it stood: after the last instruction that both still have.
        gone: dict[Node | None, list[Node]] = {}
        anchor = None
        for node in a.nodes:
            if node in partners:
                anchor = partners[node]
            else:
                gone.setdefault(anchor, []).append(node)
        found = [self._line(a, node, side=0) for node in gone.get(None, ())]
        for new in b.nodes:
            old = partners.get(new)
            found += self._pair(a, old, b, new, partners) if old else [self._line(b, new, side=1)]
            found += (self._line(a, node, side=0) for node in gone.get(new, ()))
        yield from found
        places = ({f"{b.name}.{k}": value for k, value in settings(x).items()} for x in (a, b))
        yield from _values(*places)
        if a.is_scheduled != b.is_scheduled:
            states = (str(each.is_scheduled).lower() for each in (a, b))
            yield Difference(f"{b.name}.is_scheduled", next(states), next(states))
        elif a.is_scheduled and not found:
            for step, (old, new) in enumerate(zip(a.nodes, b.nodes, strict=True)):
                if partners[old] is not new:
                    path = f"{b.name}.schedule[{step}]"
                    yield Difference(path, f"%{old.name}", f"%{new.name}", "the first to move")
                    break

    def _pair(
        self, a: Computation, old: Node, b: Computation, new: Node, partners: dict[Node, Node]
    ) -> list[Difference]:
        x, y = self._structures.operations[old], self._structures.operations[new]
        is_in_place = (
            list(map(partners.get, old.operands)) == list(new.operands)
            and (not (old.after or new.after) or {*map(partners.get, old.after)} == {*new.after})
            and (old is a.root) == (new is b.root)
        )
        has_same_calls = old.opcode == new.opcode and len(old.calls) == len(new.calls)
        if has_same_calls:
            for callees in zip(old.calls, new.calls, strict=True):
                self._ask(*callees)
            if is_in_place and x == y:
                return []
        is_long = x.inside.startswith("{...} ") and y.inside.startswith("{...} ")
        if is_long and is_in_place and x._replace(inside="") == y._replace(inside=""):
            with contextlib.suppress(DecodeError):
                values = old.proto.literal.to_numpy(), new.proto.literal.to_numpy()
                is_comparable = not any(isinstance(each, tuple) for each in values) and (
                    values[0].shape == values[1].shape and values[0].dtype == values[1].dtype
                )
                if is_comparable and (note := array_difference(*values)):
                    line = f"%{new.name} = {y.head}({{...}})"
                    return [Difference(b.name, line, line, note)]
        return [self._line(a, old, 0, has_same_calls), self._line(b, new, 1, has_same_calls)]

    def _line(
        self, computation: Computation, node: Node, side: int, has_partner: bool = False
    ) -> Difference:
        """Return a line of one side. What it calls follows in full, unless the other has it too."""
        for callee in () if has_partner else node.calls:
            if self._structures.bodies[callee] not in self._bodies[1 - side]:
                self._ask(*((None, callee) if side else (callee, None)))
        operands, after, calls = (
            [f"%{each.name}" for each in parts] for parts in (node.operands, node.after, node.calls)
        )
        links = instructions.Links(operands, after, calls, text.operand_type(node))
        try:
            called = instructions.call_attributes(node.proto, links) if calls else []
        except LocatedError:
            called = [f"called_computations={braced(calls, ', ')}"]
        name = f"{'ROOT ' * (node is computation.root)}%{node.name}"
        operation = self._structures.operations[node]
        line = instructions.assembled(name, operation, links, "".join(f", {x}" for x in called))
        old, new = (None, line) if side else (line, None)
        return Difference(computation.name, old, new, source_op(node) or None)
