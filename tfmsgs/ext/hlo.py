"""What an HLO module is made of, its text, and what holds its memory."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from tfmsgs.ext._hlo.instructions import instruction_text
from tfmsgs.ext._hlo.memory import Buffer, Memory, memory
from tfmsgs.ext._hlo.shapes import shape_text
from tfmsgs.ext._hlo.text import module_text, proto_text

if TYPE_CHECKING:
    from tfmsgs.xla import HloModuleProto, HloProto

__all__ = [
    "Buffer",
    "Memory",
    "instruction_text",
    "memory",
    "module_text",
    "opcode_counts",
    "proto_opcode_counts",
    "proto_text",
    "shape_text",
]


def opcode_counts(module: HloModuleProto) -> Counter[str]:
    """Count the instructions of each opcode in all computations, fused ones included."""
    return Counter(
        instruction.opcode
        for computation in module.computations
        for instruction in computation.instructions
    )


def proto_opcode_counts(proto: HloProto) -> Counter[str]:
    """Count the instructions of each opcode in the module, fused ones included."""
    return opcode_counts(proto.hlo_module)
