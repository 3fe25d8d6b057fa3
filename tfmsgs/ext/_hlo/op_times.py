"""What takes the time in a profile: TensorFlow's ops, and XLA's joined to their source."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tfmsgs._runtime.errors import located
from tfmsgs._runtime.lazy import public
from tfmsgs.ext._hlo.graph import Module, Node, source_op
from tfmsgs.xla import HloProto

if TYPE_CHECKING:
    from tfmsgs.tensorflow.profiler import XEventMetadata, XLine, XPlane, XSpace, XStat

_TENSORFLOW_OP = re.compile(r"([A-Za-z0-9.][\w./>-]*):([A-Z_]\w*)", re.ASCII)
_JAX_OP = re.compile(r"([^:]*):([a-z_][a-z0-9_]*)(?:\[.*\])?")
_COPY = re.compile(r"memcpy([hd])to([hd])", re.IGNORECASE)
_PROGRAM = re.compile(r"(.*)\((\d+)\)")
_NUMBERED = re.compile(r"[._]\d+$")
# A TPU's ops, on the first of these that it has. Its other lines show the same time again.
_OP_LINES = ("XLA Ops", "Sparse Core Ops", "TensorFlow Ops", "Framework Ops")
_DERIVED_LINES = range(0xDEADBEEF, 0xDEADBEEF + 1000)  # the ids of lines that a viewer has added


@public("tfmsgs.ext.profiles")
class OpTime(NamedTuple):
    """All the runs of one op on one host or device."""

    plane: str
    name: str
    """The name of TensorFlow's node, or of XLA's instruction."""
    type: str
    """TensorFlow's op type, or XLA's opcode."""
    source_op: str
    """The framework's op, such as `jit(step)/mlp/dot_general`; empty if the profile lacks it."""
    count: int  # type: ignore[assignment]
    self_ps: int
    """Picoseconds, without those of the ops that ran inside it."""
    total_ps: int


class _Marks(NamedTuple):
    """The stats by which an event says what op it is."""

    hlo_op: str = ""
    hlo_module: str = ""
    program_id: str = ""
    hlo_category: str = ""
    tf_op: str = ""
    stage: str = ""


_MARKS = {name: name for name in _Marks._fields} | {"_ipl_stage_cat": "stage"}


class _Op(NamedTuple):
    name: str
    type: str
    source_op: str
    program: str = ""
    """Two programs may each have a `fusion.3`."""


def op_times(space: XSpace) -> list[OpTime]:
    """Return the time of each op, by falling self time.

    The ops are TensorFlow's, XLA's, the stages of input pipelines, and a GPU's kernels and copies.
    The events around them, such as an executor's or a Python function's, are not ops, but in a
    profile that has no op at all every event stands for one. Threads add up, so the sum may pass
    the length of the profile.
    """
    programs = _Programs(space)
    for any_event in False, True:
        rows = [row for plane in space.planes for row in _Plane(plane, programs, any_event).rows()]
        if rows:
            break
    return sorted(rows, key=lambda row: -row.self_ps)


class _Plane:
    def __init__(self, plane: XPlane, programs: _Programs, any_event: bool) -> None:
        self._plane, self._programs = plane, programs
        self._stat_names = {key: each.name for key, each in plane.stat_metadata.items()}
        self._marks = {
            key: _MARKS[name] for key, name in self._stat_names.items() if name in _MARKS
        }
        lines = [line for line in plane.lines if line.id % 2**32 not in _DERIVED_LINES]
        is_device = plane.name.startswith("/device:")
        streams = [line for line in lines if line.name.startswith("Stream")]
        named = ([line for line in plane.lines if line.name == name] for name in _OP_LINES)
        op_lines = (streams or next(filter(None, named), [])) if is_device else []
        self._lines = op_lines or lines
        self._any_event = any_event or bool(op_lines)
        self._totals: dict[_Op, list[int]] = {}  # the count, the self time and the total time
        self._known: dict[tuple[object, ...], list[int] | None] = {}

    def rows(self) -> Iterator[OpTime]:
        for line in self._lines:
            self._add(line)
        for op, totals in self._totals.items():
            yield OpTime(self._plane.name, op.name, op.type, op.source_op, *totals)

    def _add(self, line: XLine) -> None:
        spans, marks, known = [], self._marks, self._known
        for place, event in enumerate(line.events):
            # From a copy, or the profile would keep an object for each stat of each event.
            own = event.__deepcopy__({}).stats if marks else ()
            stats = [stat for stat in own if stat.metadata_id in marks]
            key = (event.metadata_id, *map(bytes, stats))
            if key not in known:
                op = self._op(event.metadata_id, stats)
                known[key] = op and self._totals.setdefault(op, [0, 0, 0])
            if totals := known[key]:
                duration, summed = event.duration_ps, event.num_occurrences
                totals[0] += 1 if summed is None else summed
                totals[1] += duration
                totals[2] += duration
                if summed is None:
                    start = event.offset_ps or 0
                    spans.append((start, -duration, -place, totals))
        # Outer events first. Of two with one span, the outer ended last, so it was written last.
        spans.sort()
        enclosing: list[list[Any]] = []  # the end of each, its totals, and how far children reach
        for start, minus_duration, _, totals in spans:
            end = start - minus_duration
            while enclosing and enclosing[-1][0] < end:
                enclosing.pop()
            if enclosing:
                parent = enclosing[-1]
                parent[1][1] -= end - max(start, parent[2])
                parent[2] = end
            enclosing.append([end, totals, start])

    def _op(self, metadata_id: int, stats: list[XStat]) -> _Op | None:
        metadata = self._plane.event_metadata.get(metadata_id)
        if metadata is None:
            return _Op(f"#{metadata_id}", "", "") if self._any_event else None
        marks = _Marks(
            **{
                self._marks[stat.metadata_id]: self._text(stat)
                for stat in (*metadata.stats, *stats)
                if stat.metadata_id in self._marks
            }
        )
        if marks.hlo_op or (self._any_event and (marks.hlo_category or marks.program_id)):
            return self._instruction(metadata, marks)
        if marks.stage:
            return _Op(metadata.name, marks.stage, metadata.name)
        op = _framework_op(marks.tf_op) or _framework_op(metadata.name)
        if op is None and self._any_event:
            return _Op(metadata.display_name or metadata.name, "", "")
        return op

    def _instruction(self, metadata: XEventMetadata, marks: _Marks) -> _Op:
        program = marks.program_id or marks.hlo_module
        nodes = self._programs.instructions(program)
        # A TPU's event is named by its line of HLO text. A GPU's is named by its kernel, which
        # says more than `hlo_op` where that is a whole command buffer.
        own = metadata.display_name or metadata.name.partition(" = ")[0].removeprefix("%")
        name = marks.hlo_op or own
        if name.startswith("command_buffer"):
            name = next((n for n in (own, re.sub(r"_(\d+)$", r".\1", own)) if n in nodes), own)
        stated = marks.tf_op.rpartition(":")[0] or marks.tf_op
        if name not in nodes:
            return _Op(name, marks.hlo_category or _NUMBERED.sub("", name), stated, program)
        return _Op(name, nodes[name].opcode, source_op(nodes[name]) or stated, program)

    def _text(self, stat: XStat) -> str:
        if stat.ref_value is not None:
            return self._stat_names.get(stat.ref_value, "")
        value = stat.value
        return "" if value is None else str(value % 2**64 if isinstance(value, int) else value)


def _framework_op(name: str) -> _Op | None:
    """Read `node:Type` and the like, by XProf's rules."""
    if name.startswith("Iterator:"):
        return _Op(name, "Dataset", name)
    if ":" not in name:
        copy = _COPY.match(name)
        return copy and _Op(name, f"Memcpy{copy[1].upper()}To{copy[2].upper()}", "")
    if found := _TENSORFLOW_OP.fullmatch(name) or _JAX_OP.fullmatch(name):
        return _Op(found[1], found[2], found[1])
    node, _, rest = name.partition(":")
    return None if rest else _Op(node, _NUMBERED.sub("", node.rpartition("/")[2]), node)


class _Programs:
    """The modules that a profile embeds. Each is read when an event first asks for it."""

    def __init__(self, space: XSpace) -> None:
        self._sources: dict[str, tuple[str, bytes]] = {}
        self._read: dict[str, dict[str, Node]] = {"": {}}
        for plane in space.planes:
            wanted = {key for key, each in plane.stat_metadata.items() if each.name == "Hlo Proto"}
            for metadata in plane.event_metadata.values() if wanted else ():
                found = _PROGRAM.fullmatch(metadata.name)
                for stat in metadata.stats:
                    if stat.metadata_id in wanted and stat.bytes_value:
                        for key in found.groups() if found else (metadata.name, str(metadata.id)):
                            self._sources[key] = metadata.name, stat.bytes_value

    def instructions(self, program: str) -> dict[str, Node]:
        """Return those of a program, given its id or its name."""
        name, data = self._sources.get(program, ("", b""))
        if name not in self._read:
            with located(path=f"the embedded module {name!r}"):
                module = Module(HloProto.FromString(data).hlo_module)
            self._read[name] = {n.name: n for each in module.computations for n in each.nodes}
        return self._read[name]
