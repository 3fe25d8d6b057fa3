"""An HLO module in any of the messages that wrap one."""

from __future__ import annotations

import functools
import re
from typing import Any

from tfmsgs._runtime.errors import located
from tfmsgs.ext._hlo.graph import Module
from tfmsgs.ext._hlo.memory import Memory, module_memory
from tfmsgs.xla import HloInstructionProto, HloModuleProto, HloProto


class Program:
    """`name` is that of its file, for errors."""

    def __init__(self, message: Any, name: str) -> None:
        self.message, self.name = message, name
        holder = getattr(message, "hlo", message)
        self.proto = holder if isinstance(holder, HloProto) else None
        self.module_proto: HloModuleProto = getattr(holder, "hlo_module", holder)

    @functools.cached_property
    def module(self) -> Module:
        with located(self.name):
            return Module(self.module_proto)

    def memory(self, space: int | None = None) -> Memory | None:
        if self.proto is None or not self.proto.has_field("buffer_assignment"):
            return None
        with located(self.name):
            return module_memory(self.proto, self.module, space)


def parameter_name(parameter: HloInstructionProto) -> str:
    """JAX keeps an argument's name in the metadata. TensorFlow has one word there for all."""
    name = parameter.metadata.op_name
    return name if name not in ("", "XLA_Args") else re.sub(r"\.\d+$", "", parameter.name)
