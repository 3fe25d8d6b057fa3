"""Small dumps that JAX wrote, and modules and profiles of any size."""

import tfmsgs
from tests.shared import ROOT
from tfmsgs.tensorflow.profiler import XEvent, XEventMetadata, XLine, XPlane, XSpace, XStat
from tfmsgs.tensorflow.profiler import XStatMetadata as StatName
from tfmsgs.xla import (
    BufferAllocationProto,
    HeapSimulatorTrace,
    HloComputationProto,
    HloInstructionProto,
    HloProto,
    HloScheduleProto,
    LiteralProto,
    LogicalBufferProto,
    OpMetadata,
    PrimitiveType,
    ShapeProto,
)

DATA = ROOT / "tests/data/xla"
"""Written by `python -m tests.interop.xla_programs fixtures tests/data/xla`."""
BEFORE, AFTER = (
    f"module_0000.jit_train_step.{stage}_optimizations.hlo.pb" for stage in ("before", "cpu_after")
)
OPCODES = "tanh", "negate", "exponential", "sine", "abs"
_Event = HeapSimulatorTrace.Event


def step(stage=AFTER, activation="relu"):
    return tfmsgs.load(DATA / activation / stage, HloProto)


def instructions(proto):
    return [each for body in proto.hlo_module.computations for each in body.instructions]


def array(*sizes):
    return ShapeProto.from_tuple(sizes, PrimitiveType.F32)


class Body:
    """Builds one computation of a module, with ids as XLA gives them."""

    def __init__(self, proto):
        module = proto.hlo_module
        number = len(module.computations) + 1
        self.proto = HloComputationProto(name=f"body.{number}", id=number)
        module.computations.append(self.proto)

    def add(self, opcode, *operands, shape=None, **fields):
        number = len(self.proto.instructions)
        self.proto.root_id = key = self.proto.id << 32 | number
        source = f"jit(step)/layer_{number // 500}/block_{number // 20}/{opcode}"
        self.proto.instructions.append(
            HloInstructionProto(
                name=f"{opcode}.{self.proto.id}.{number}",
                opcode=opcode,
                id=key,
                shape=shape or array(8, 128),
                operand_ids=list(operands),
                metadata=OpMetadata(op_name=source, stack_frame_id=number),
                **fields,
            )
        )
        return key


def _start():
    proto = HloProto()
    entry = Body(proto)
    proto.hlo_module.name, proto.hlo_module.entry_computation_id = "large", entry.proto.id
    return proto, entry, entry.add("parameter")


def chain(count):
    """Each instruction reads the one before."""
    proto, entry, last = _start()
    for number in range(count - 1):
        last = entry.add(OPCODES[number % len(OPCODES)], last)
    return _planned(proto, entry)


def fusions(count, shapes=50):
    """A fusion of five instructions for each layer. With many `shapes`, few are alike."""
    proto, entry, last = _start()
    for number in range(count // 6):
        body, shape = Body(proto), array(8, 1 + number % shapes)
        x = body.add("parameter", shape=shape)
        value = LiteralProto(shape=array(), f32s=[number % shapes / 7])
        scale = body.add(
            "broadcast", body.add("constant", shape=array(), literal=value), shape=shape
        )
        body.add("tanh", body.add("multiply", x, scale, shape=shape), shape=shape)
        called = [body.proto.id]
        last = entry.add(
            "fusion", last, shape=shape, fusion_kind="kLoop", called_computation_ids=called
        )
    return _planned(proto, entry)


def nested(count):
    """Each computation calls the next."""
    proto, body, x = _start()
    for _ in range(count // 2 - 1):
        body.add("call", x, called_computation_ids=[body.proto.id + 1])
        body = Body(proto)
        x = body.add("parameter")
    body.add("tanh", x)
    return proto


def _planned(proto, entry):
    """Add a schedule, and a heap in which each value lives to the end, as for a gradient."""
    keys = [each.id for each in entry.proto.instructions]
    sequence = HloScheduleProto.InstructionSequence(instruction_ids=keys)
    proto.hlo_module.schedule.sequences[entry.proto.id] = sequence
    plan, numbers = proto.buffer_assignment, range(len(keys))
    plan.logical_buffers = [
        LogicalBufferProto(
            id=n, size=4096, defined_at=LogicalBufferProto.Location(instruction_id=k)
        )
        for n, k in enumerate(keys)
    ]
    slices = [
        BufferAllocationProto.Assigned(logical_buffer_id=n, offset=n * 4096, size=4096)
        for n in numbers
    ]
    plan.buffer_allocations = [BufferAllocationProto(size=4096 * len(keys), assigned=slices)]
    kinds = _Event.Kind.ALLOC, _Event.Kind.FREE
    events = [_Event(kind=kind, buffer_id=n) for kind in kinds for n in numbers]
    plan.heap_simulator_traces = [HeapSimulatorTrace(events=events)]
    return proto


class Plane:
    """Builds one plane of a profile. Times are in microseconds."""

    def __init__(self, space, name="/host:CPU"):
        self.proto = XPlane(name=name, id=len(space.planes))
        space.planes.append(self.proto)
        self._events, self._stats, self._lines = {}, {}, {}

    def _stat_id(self, name):
        if name not in self._stats:
            key = self._stats[name] = len(self._stats) + 1
            self.proto.stat_metadata[key] = StatName(id=key, name=name)
        return self._stats[name]

    def stats(self, values):
        kinds = {str: "str_value", int: "int64_value", bytes: "bytes_value"}
        return [
            XStat(metadata_id=self._stat_id(name), **{kinds[type(value)]: value})
            for name, value in values.items()
        ]

    def declare(self, name, **stats):
        if name not in self._events:
            key = self._events[name] = len(self._events) + 1
            self.proto.event_metadata[key] = XEventMetadata(
                id=key, name=name, stats=self.stats(stats)
            )
        return self._events[name]

    def add(self, name, start, end, line="main", **stats):
        if line not in self._lines:
            self._lines[line] = XLine(id=len(self._lines) + 1, name=line)
            self.proto.lines.append(self._lines[line])
        times = {"offset_ps": start * 10**6, "duration_ps": (end - start) * 10**6}
        event = XEvent(metadata_id=self.declare(name), stats=self.stats(stats), **times)
        self._lines[line].events.append(event)


def profile(count, module):
    """Runs of a module's instructions, with the stats that JAX gives each, inside wrappers."""
    space = XSpace()
    Plane(space, "/host:metadata").declare("large(1)", **{"Hlo Proto": bytes(module)})
    host, names = (
        Plane(space),
        [each.name for each in module.hlo_module.computations[0].instructions],
    )
    for number in range(count):
        if number % 100 == 0:
            host.add("ThunkExecutor::Execute", 3 * number, 3 * number + 300)
            continue
        name = names[number % len(names)]
        stats = {
            "hlo_module": "large",
            "program_id": 1,
            "run_id": number // 100,
            "device_ordinal": 0,
        }
        host.add(name, 3 * number, 3 * number + 2, hlo_op=name, **stats)
    return space
