"""What holds a compiled module's memory, from its buffer assignment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs._runtime.lazy import public
from tfmsgs.ext._hlo import shapes
from tfmsgs.ext._hlo.graph import Module, Node, source_op
from tfmsgs.ext._hlo.syntax import braced
from tfmsgs.xla import BufferAllocationProto, HeapSimulatorTrace, HloProto, LogicalBufferProto

_Event = HeapSimulatorTrace.Event


@public("tfmsgs.ext.hlo")
class Buffer(NamedTuple):
    """An array that is live at the peak."""

    size: int
    """In bytes, with any padding."""
    shape: str
    """Such as `f32[4,259,256]`."""
    instruction: str
    """The instruction that makes it, with its index if it is in a tuple: `a.1{2}`."""
    source_op: str
    """The framework's op, such as `jit(step)/mlp/dot_general`; empty for what XLA added."""
    kind: str
    """`"parameter"`, `"output"`, `"constant"` or `"temporary"`."""


@public("tfmsgs.ext.hlo")
class Memory(NamedTuple):
    """The memory of one run of a module, on one device."""

    total_bytes: int
    """The sum of the allocations, as in XLA's memory report."""
    peak_bytes: int
    """The most that is live at once, as in XProf's memory viewer."""
    buffers: list[Buffer]
    """Those live at the peak, largest first."""


def memory(proto: HloProto, space: int | None = None) -> Memory:
    """Return the total, the peak, and the buffers that are live at the peak.

    `space` picks one of XLA's memory spaces, where 0 is the device's main memory; by default their
    figures are added up. Only an optimised module has a buffer assignment: any other raises
    `DecodeError`.
    """
    return module_memory(proto, Module(proto.hlo_module), space)


def module_memory(proto: HloProto, module: Module, space: int | None = None) -> Memory:
    assignment = proto.buffer_assignment
    if not proto.has_field("buffer_assignment"):
        advice = "take the file of the dump whose name has after_optimizations"
        raise DecodeError("the module has no buffer assignment", advice=advice)
    buffers = {each.id: each for each in assignment.logical_buffers}
    allocations = [each for each in assignment.buffer_allocations if space in (None, each.color)]
    try:
        live = list(_live_at_peak(proto, allocations, buffers))
    except KeyError as error:
        problem = f"no logical buffer has the id {error.args[0]}"
        raise DecodeError(problem, path="buffer_assignment") from None
    nodes = [node for computation in module.computations for node in computation.nodes]
    # Older releases name the instruction, and newer ones give its id.
    makers: dict[int | str, Node] = {key: n for n in nodes for key in (n.proto.id, n.name)}
    found = [_described(buffer, size, kind, makers) for buffer, size, kind in live]
    found.sort(key=lambda buffer: -buffer.size)
    return Memory(sum(each.size for each in allocations), sum(each.size for each in found), found)


def _kind(allocation: BufferAllocationProto) -> str:
    if allocation.is_entry_computation_parameter:
        return "parameter"
    if allocation.maybe_live_out:
        return "output"
    return "constant" if allocation.is_constant else "temporary"


def _live_at_peak(
    proto: HloProto,
    allocations: list[BufferAllocationProto],
    buffers: dict[int, LogicalBufferProto],
) -> Iterator[tuple[LogicalBufferProto, int, str]]:
    """Temporaries come and go in heaps, which XLA traces. Any other allocation lasts the run."""
    # XProf leaves out the scalars of a reduction's or a sort's function, which lie on the stack.
    allocations = [each for each in allocations if not each.is_thread_local]
    traces = [each for each in proto.buffer_assignment.heap_simulator_traces if each.events]
    # A trace's own index of its allocation is stale, so its first buffer has to tell.
    starts = {buffers[trace.events[0].buffer_id].id: trace for trace in traces}
    for allocation in allocations:
        kind, members = _kind(allocation), [each.logical_buffer_id for each in allocation.assigned]
        heaps = [starts[key] for key in members if key in starts] if kind == "temporary" else []
        for trace in heaps:
            yield from ((each, size, kind) for each, size in _heap_peak(trace, buffers))
        if members and allocation.size and not heaps:
            largest = max((buffers[key] for key in members), key=lambda each: each.size)
            yield largest, allocation.size, kind


def _heap_peak(
    trace: HeapSimulatorTrace, buffers: dict[int, LogicalBufferProto]
) -> list[tuple[LogicalBufferProto, int]]:
    owners: dict[int, int] = {}  # for each buffer, the first of those that share its bytes
    users: Counter[int] = Counter()
    changes: list[tuple[int, int]] = []  # an owner, and who brings it to life or ends it
    size = peak = peak_at = 0
    for event in trace.events:
        key, kind = event.buffer_id, event.kind
        if kind == _Event.Kind.SHARE_WITH:
            owners[key] = owners.get(event.share_with_canonical_id, event.share_with_canonical_id)
        owner = owners.get(key, key)
        step = -1 if kind == _Event.Kind.FREE else 1
        users[owner] += step
        if users[owner] < 0:
            problem = f"the buffer {key} is freed while it is not live"
            raise DecodeError(problem, path="buffer_assignment.heap_simulator_traces")
        if users[owner] == (step > 0):
            changes.append((owner, key))
            size += step * buffers[owner].size
            if size > peak:
                peak, peak_at = size, len(changes)
    live: dict[int, int] = {}
    for owner, key in changes[:peak_at]:
        if live.pop(owner, None) is None:
            live[owner] = key
    return [(buffers[key], buffers[owner].size) for owner, key in live.items()]


def _described(
    buffer: LogicalBufferProto, size: int, kind: str, makers: dict[int | str, Node]
) -> Buffer:
    place = buffer.defined_at
    key = place.instruction_name or place.instruction_id
    if key not in makers:
        problem = (
            f"the buffer {buffer.id} is made by the instruction {key!r}, which the module lacks"
        )
        raise DecodeError(problem, path="buffer_assignment")
    node, index = makers[key], place.shape_index
    with located(path=f"instruction {node.name!r}"):
        shape = shapes.member(node.proto.shape, index)
    name = node.name + (braced(index) if index else "")
    return Buffer(size, shapes.brief(shape), name, source_op(node), kind)
