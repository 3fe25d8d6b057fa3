"""A module as HLO text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from tfmsgs._runtime.errors import EncodeError
from tfmsgs.ext._hlo import shapes
from tfmsgs.ext._hlo.attributes import frontend_text
from tfmsgs.ext._hlo.graph import Computation, Module, Node
from tfmsgs.ext._hlo.instructions import READS_TYPE, Links, Operations, line
from tfmsgs.ext._hlo.metadata import stack_frame_lines
from tfmsgs.ext._hlo.syntax import (
    braced,
    check_all_known,
    check_known,
    check_only,
    enum_name,
    identifier,
    indexed,
    quoted,
    remark,
)
from tfmsgs.xla import HloModuleProto, HloProto, PrimitiveType

P = TypeVar("P", Node, Computation)

BODY = (
    *("name", "id", "entry_computation_name", "entry_computation_id", "computations"),
    *("schedule", "stack_frame_index", "payloads"),
)
"""The fields of a module that are its computations, or serve them."""
_ATTRIBUTES = ("host_program_shape", "input_output_alias", "buffer_donor", "frontend_attributes")
# What the compiler notes beside the program. The parser has no words for these.
_REMARKS = (
    *("cross_program_prefetches", "device_assignment", "device_type", "is_dynamic", "pjrt_id"),
    *("profile_info", "spmd_output_sharding", "spmd_parameters_shardings"),
    "use_auto_spmd_partitioning",
)


def proto_text(proto: HloProto) -> str:
    """Return the module as HLO text; see `HloModuleProto.to_hlo_text`.

    A buffer assignment is no part of a module. A last comment says that there is one.
    """
    check_known(proto)
    text = module_text(proto.hlo_module)
    if count := len(proto.buffer_assignment.buffer_allocations):
        text += f"// The message also has a buffer_assignment, with {count:,} allocations.\n"
    return text


def module_text(proto: HloModuleProto) -> str:
    """Return the text that XLA's parser reads back to this module, with every constant in full.

    What the compiler notes beside the program, such as `device_assignment`, is written in comments.
    Anything else that HLO text has no form for raises `EncodeError`, and an id that leads nowhere
    or a cycle `DecodeError`. Each names the instruction and the field.
    """
    module = Module(proto)
    check_known(proto)
    check_all_known(proto.schedule)
    check_only(proto, *BODY, *_ATTRIBUTES, *_REMARKS)
    stated = (f", {name}={value}" for name, value in module_attributes(proto))
    lines = [f"HloModule {identifier(proto.name)}{''.join(stated)}"]
    for name in _REMARKS:
        if proto.has_field(name):
            check_all_known(getattr(proto, name))
            lines.append(f"// {remark(proto, [name])}")
    lines += "", *stack_frame_lines(proto.stack_frame_index)
    names, operations = _names("computation", module.computations), Operations(proto.payloads)
    for computation in module.computations:
        lines += _computation_lines(computation, computation is module.entry, names, operations)
    return "\n".join(lines)


def module_attributes(proto: HloModuleProto) -> Iterator[tuple[str, str]]:
    for name in _ATTRIBUTES:
        check_all_known(getattr(proto, name))
    if proto.schedule.sequences:
        yield "is_scheduled", "true"
    aliases = [
        f"{braced(each.output_shape_index)}: ({each.parameter_number}, "
        f"{braced(each.parameter_shape_index)}, "
        f"{'must' if enum_name(each, 'kind') == 'MUST_ALIAS' else 'may'}-alias)"
        for each in proto.input_output_alias.entries
    ]
    donors = [
        f"({each.parameter_number}, {braced(each.parameter_shape_index)})"
        for each in proto.buffer_donor.entries
    ]
    for name, items in ("input_output_alias", aliases), ("buffer_donor", donors):
        if items:
            yield name, f"{{ {', '.join(items)} }}"
    if bytes(program := proto.host_program_shape):
        spell = shapes.Shapes().text
        takes = indexed(list(map(spell, program.parameters)))
        yield "entry_computation_layout", f"{{({takes})->{spell(program.result)}}}"
    if proto.frontend_attributes.map:
        yield "frontend_attributes", frontend_text(proto.frontend_attributes)


def _computation_lines(
    computation: Computation, is_entry: bool, callees: dict[Computation, str], spelt: Operations
) -> Iterator[str]:
    check_known(computation.proto)
    names, root = _names("instruction", computation.nodes), computation.root
    lines = []
    for node in computation.nodes:
        links = Links(
            [names[each] for each in node.operands],
            [names[each] for each in node.after] if node.after else [],
            [callees[each] for each in node.calls] if node.calls else [],
            operand_type(node),
        )
        start = "  ROOT " if node is root else "  "
        lines.append(start + line(names[node], node.proto, links, spelt))
    shape = spelt.shapes.text
    takes = (f"{names[n][1:]}: {shape(n.proto.shape, False)}" for n in computation.parameters())
    signature = f"({', '.join(takes)}) -> {shape(root.proto.shape, False)}"
    yield f"{'ENTRY ' * is_entry}{callees[computation]} {signature} {{"
    yield from lines
    thread = computation.proto.execution_thread
    yield "}" if thread in ("", "main") else f"}}, execution_thread={quoted(thread)}"
    yield ""


def operand_type(node: Node) -> PrimitiveType | None:
    if node.opcode in READS_TYPE and node.operands:
        return node.operands[0].proto.shape.element_type
    return None


def _names(kind: str, parts: Iterable[P]) -> dict[P, str]:
    owners: dict[str, P] = {}
    for part in parts:
        if owners.setdefault(f"%{identifier(part.name)}", part) is not part:
            problem = "HLO text cannot spell its name, which another has too"
            raise EncodeError(problem, path=f"{kind} {part.name!r}")
    return {part: name for name, part in owners.items()}
