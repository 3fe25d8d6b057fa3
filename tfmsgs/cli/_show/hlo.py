"""An HLO module: what it takes and gives, what holds its memory, and what it is made of."""

from __future__ import annotations

from typing import NotRequired, TypedDict, cast

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.hlo import Program, parameter_name
from tfmsgs.cli._inputs.kinds import MessageFile
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.terminal import line
from tfmsgs.cli._output.units import size
from tfmsgs.ext._hlo.graph import Module
from tfmsgs.ext._hlo.shapes import brief
from tfmsgs.io._files import Progress

_MOST_ON_ONE_LINE = 4
_MOST_BUFFERS = 10


class BufferFacts(TypedDict):
    size: int
    shape: str
    instruction: str
    source_op: str
    kind: str


class SpaceFacts(TypedDict):
    space: int
    total_bytes: int
    peak_bytes: int


class MemoryFacts(TypedDict):
    total_bytes: int
    peak_bytes: int
    buffers: list[BufferFacts]
    spaces: list[SpaceFacts]


class HloFacts(TypedDict):
    name: str
    entry: str
    parameters: list[str]
    parameter_names: list[str]
    result: str | None
    results: list[str]
    """The members of the result, if it is a tuple."""
    computations: int
    instructions: int
    opcodes: dict[str, int]
    memory: NotRequired[MemoryFacts]
    damage: NotRequired[str]
    """Why XLA would not load it, such as an id that leads nowhere."""


def hlo(source: MessageFile, progress: Progress) -> HloFacts:
    """Sum up an HloModuleProto, or any of the messages that wrap one."""
    program = Program(source.message, source.name)
    module = program.module_proto
    opcodes, signature = module.opcode_counts(), module.host_program_shape
    names = dict(enumerate(signature.parameter_names))
    for entry in (each for each in module.computations if each.id == module.entry_computation_id):
        parameters = (each for each in entry.instructions if each.opcode == "parameter")
        names |= {each.parameter_number: parameter_name(each) for each in parameters}
    facts: HloFacts = {
        "name": module.name,
        "entry": module.entry_computation_name,
        "parameters": list(map(brief, signature.parameters)),
        "parameter_names": [names.get(number, "") for number in range(len(signature.parameters))],
        "result": brief(signature.result) if signature.has_field("result") else None,
        "results": list(map(brief, signature.result.tuple_shapes)),
        "computations": len(module.computations),
        "instructions": opcodes.total(),
        "opcodes": dict(opcodes.most_common()),
    }
    if program.proto and (memory := program.memory()):
        colours = {each.color for each in program.proto.buffer_assignment.buffer_allocations}
        parts = ((c, program.memory(c) if len(colours) > 1 else memory) for c in sorted(colours))
        facts["memory"] = {
            "total_bytes": memory.total_bytes,
            "peak_bytes": memory.peak_bytes,
            "buffers": [cast(BufferFacts, each._asdict()) for each in memory.buffers],
            "spaces": [
                {"space": colour, "total_bytes": part.total_bytes, "peak_bytes": part.peak_bytes}
                for colour, part in parts
                if part
            ],
        }
        return facts
    try:
        Module(module)
    except DecodeError as error:  # none of the facts rests on the edges
        facts["damage"] = str(error)
    return facts


def show_hlo(page: Page, module: HloFacts) -> None:
    parameters = list(zip(module["parameter_names"], module["parameters"], strict=True))
    results, memory = module["results"], module.get("memory")
    has_many_parameters = len(parameters) > _MOST_ON_ONE_LINE
    has_many_results = len(results) > _MOST_ON_ONE_LINE
    takes = ", ".join(f"{name}: {shape}" if name else shape for name, shape in parameters)
    page.facts(
        {
            "Module": module["name"],
            "Entry": module["entry"],
            "Parameters": len(parameters) if has_many_parameters else takes,
            "Result": f"a tuple of {len(results):,}" if has_many_results else module["result"],
            "Computations": module["computations"],
            "Instructions": module["instructions"],
            "Total memory": memory and _bytes(memory["total_bytes"]),
            "Peak memory": memory and _bytes(memory["peak_bytes"]),
        }
    )
    if "damage" in module:
        line(f"  Damaged: {module['damage']}", fg="red")
    if memory:
        _show_memory(page, memory)
    if has_many_parameters:
        rows = ((number, *each) for number, each in enumerate(parameters))
        page.table("Parameters", [">number", "name", "shape"], rows)
    if has_many_results:
        page.table("Result", [">index", "shape"], enumerate(results))
    page.table("Opcodes", ["opcode", ">count"], module["opcodes"].items())


def _short(shape: str) -> str:
    """A tuple's own buffer has only the pointers to its members."""
    return "a tuple" if shape.startswith("(") else shape


def _bytes(count: int) -> str:
    return size(count) + (f" ({count:,} bytes)" if count >= 1000 else "")


def _show_memory(page: Page, memory: MemoryFacts) -> None:
    if len(memory["spaces"]) > 1:
        spaces = (
            (each["space"], size(each["total_bytes"]), size(each["peak_bytes"]))
            for each in memory["spaces"]
        )
        page.table("Memory spaces", [">space", ">total", ">peak"], spaces)
    # What XLA added has no source op, so its kind stands there.
    buffers = (
        (size(b["size"]), _short(b["shape"]), b["instruction"], b["source_op"] or f"({b['kind']})")
        for b in memory["buffers"]
    )
    columns = [">size", "shape", "instruction", "source op"]
    page.table("Largest buffers at the peak", columns, buffers, _MOST_BUFFERS)
