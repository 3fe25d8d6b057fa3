"""One instruction as HLO text."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import LocatedError
from tfmsgs._runtime.fields import describe
from tfmsgs.ext._hlo import attributes, metadata, shapes
from tfmsgs.ext._hlo.constants import values_text
from tfmsgs.ext._hlo.syntax import (
    braced,
    check_all_known,
    check_known,
    identifier,
    indexed,
    json_or_quoted,
    remark,
    unspellable,
    word,
)
from tfmsgs.xla import HloInstructionProto, PrimitiveType

PLACE = frozenset(
    (
        *("name", "id", "operand_ids", "control_predecessor_ids", "called_computation_ids"),
        *("metadata", "original_value"),
    )
)
"""The fields that say where an instruction stands and came from, and not what it does."""
_INDEX = {field.name: field.index for field in describe(HloInstructionProto).fields}
_PLACE_AND_SHAPE = [_INDEX[name] for name in (*PLACE, "shape")]
_READS_SHAPE = ("constant", "collective-permute", "collective-permute-start")
_CONFIG = ("backend_config", "backend_config_payload")
# XLA has retired these, and its parser with it. They change nothing that is computed.
_REMARKS = ("channel_name", "cost_estimate_ns", "outer_dimension_partitions", "async_group_id")
_OF_ANY = frozenset((*PLACE, "opcode", "shape", *attributes.SHARED, *_CONFIG, *_REMARKS))

_APPLIERS = (
    "all-reduce all-reduce-start call collective-reduce map reduce reduce-scatter reduce-window "
    "scan scatter sort"
)
# The attribute for each computation that an opcode calls, in the order of the message.
_CALLS = {
    **dict.fromkeys(_APPLIERS.split(), ("to_apply",)),
    **dict.fromkeys(("async-start", "async-update", "async-done", "fusion"), ("calls",)),
    "conditional": ("true_computation", "false_computation"),
    "select-and-scatter": ("select", "scatter"),
    "while": ("body", "condition"),
}
_CALL_LISTS = {"conditional": "branch_computations", "custom-call": "called_computations"}
READS_TYPE = ("compare", "conditional")
"""The opcodes whose text depends on the element type of their first operand."""


class Operation(NamedTuple):
    """What an instruction does, in the pieces of text that stand around its operands and calls."""

    head: str
    """The shape and the opcode."""
    inside: str
    """The number of a parameter, or the values of a constant."""
    own: str
    shared: str
    config: str


class Operations:
    """Spells operations, each once: a large module repeats a few hundred of them."""

    def __init__(self, payloads: Sequence[bytes] = ()) -> None:
        self.payloads = payloads
        self.shapes = shapes.Shapes()
        self._known: dict[tuple[bytes, bytes, PrimitiveType | None], Operation] = {}
        self._of_any_shape: dict[tuple[bytes, PrimitiveType | None], Operation] = {}

    def of(self, instruction: HloInstructionProto, operand: PrimitiveType | None) -> Operation:
        bare = instruction.__deepcopy__({})  # of a parsed message, it costs next to nothing
        for index in _PLACE_AND_SHAPE:
            codec.clear_field(bare, index)
        key = bytes(instruction.shape), bytes(bare), operand
        if (found := self._known.get(key)) is None:
            found = self._known[key] = self.spell(instruction, key[1:])
        return found

    def spell(
        self, instruction: HloInstructionProto, key: tuple[bytes, PrimitiveType | None]
    ) -> Operation:
        found = self._of_any_shape.get(key)
        if found is None or instruction.opcode in _READS_SHAPE:
            found = self._of_any_shape[key] = self._spelt(instruction, key[1])
        return Operation(f"{self.shapes.text(instruction.shape)} {instruction.opcode}", *found[1:])

    def _spelt(self, instruction: HloInstructionProto, operand: PrimitiveType | None) -> Operation:
        opcode = word(instruction, "opcode")
        fields = attributes.FIELDS.get(opcode, [])
        check_known(instruction)
        remarks, shared = [], []
        for field, value in codec.set_fields(instruction):
            name = field.name
            if name in PLACE or name == "shape":
                continue
            if field.type == "message":
                if not field.repeated and name != "sharding" and not bytes(value):
                    continue
                check_all_known(value)
            if name in _REMARKS:
                remarks.append(name)
            elif name in attributes.SHARED:
                shared.append(name)
            elif name not in _OF_ANY and name not in fields:
                raise unspellable(instruction, name, f"for the opcode {opcode}")
        own = list(attributes.attributes(instruction, fields))
        if opcode == "compare":
            own += attributes.comparison(instruction, operand)
        comment = f" // {remark(instruction, remarks)}" if remarks else ""
        return Operation(
            head=opcode,
            inside=self.inside(instruction),
            own=_listed(own),
            shared=_listed(attributes.attributes(instruction, shared)),
            config=self._config(instruction) + comment,
        )

    def inside(self, instruction: HloInstructionProto) -> str:
        if instruction.opcode == "parameter":
            return str(instruction.parameter_number)
        if instruction.opcode != "constant":
            return ""
        if not codec.has_field(instruction, _INDEX["literal"]):
            return "{...}"
        ours, its = instruction.shape, instruction.literal.shape
        if ours != its and shapes.brief(ours) != shapes.brief(its):
            raise unspellable(instruction, "literal", f"with another shape, {shapes.brief(its)}")
        return values_text(instruction.literal)

    def _config(self, instruction: HloInstructionProto) -> str:
        config = instruction.backend_config
        if codec.has_field(instruction, _INDEX["backend_config_payload"]):
            shared = metadata.payload(instruction.backend_config_payload, self.payloads)
            if config not in (b"", shared):
                raise unspellable(instruction, "backend_config", "beside another in its payload")
            config = shared
        return f", backend_config={json_or_quoted(config)}" if config else ""


class Links(NamedTuple):
    """The names of what an instruction refers to, each with its `%`."""

    operands: list[str]
    after: list[str]
    calls: list[str]
    operand_type: PrimitiveType | None = None


def line(name: str, instruction: HloInstructionProto, links: Links, operations: Operations) -> str:
    try:
        operation = operations.of(instruction, links.operand_type)
        if operation.inside and links.operands:
            raise unspellable(instruction, "operand_ids", f"for a {instruction.opcode}")
        source = ""
        if codec.has_field(instruction, _INDEX["original_value"]):
            check_all_known(instruction.original_value)
            origin = metadata.origin_text(instruction.original_value, instruction.shape)
            source = f", origin={origin}"
        if (text := metadata.metadata_text(instruction.metadata, operations.payloads)) != "{}":
            source += f", metadata={text}"
        calls = _listed(call_attributes(instruction, links)) if links.calls else ""
        return assembled(name, operation, links, calls, source)
    except LocatedError as error:
        raise error._with(path=f"instruction {instruction.name!r}") from None


def assembled(name: str, operation: Operation, links: Links, calls: str, source: str = "") -> str:
    head, inside, own, shared, config = operation
    after = f", control-predecessors={braced(links.after, ', ')}" if links.after else ""
    inside += indexed(links.operands)
    return f"{name} = {head}({inside}){own}{calls}{shared}{after}{source}{config}"


def call_attributes(instruction: HloInstructionProto, links: Links) -> list[str]:
    opcode, calls = instruction.opcode, links.calls
    names = _CALLS.get(opcode, ())
    is_list = opcode in _CALL_LISTS and links.operand_type != PrimitiveType.PRED
    if is_list:
        return [f"{_CALL_LISTS[opcode]}={braced(calls, ', ')}"]
    if len(calls) != len(names):
        detail = f"with {len(calls)} for the opcode {opcode}"
        raise unspellable(instruction, "called_computation_ids", detail)
    pairs = [f"{name}={callee}" for name, callee in zip(names, calls, strict=True)]
    return pairs[::-1] if opcode == "while" else pairs


def _listed(items: Iterable[str]) -> str:
    return "".join([f", {item}" for item in items])


def instruction_text(instruction: HloInstructionProto) -> str:
    """Return the instruction's line of HLO text.

    Alone, it knows its operands and the computations that it calls only by id, so they read as
    `%12`. What HLO text has no form for raises `EncodeError`.
    """
    return lone_line(instruction, [])


def lone_line(instruction: HloInstructionProto, operand_shapes: list[str]) -> str:
    ids = (
        instruction.operand_ids,
        instruction.control_predecessor_ids,
        instruction.called_computation_ids,
    )
    operands, after, calls = ([f"%{key}" for key in keys] for keys in ids)
    if operand_shapes and len(operands) in (0, len(operand_shapes)):
        pairs = itertools.zip_longest(operand_shapes, operands, fillvalue="")
        operands = [f"{shape} {name}".rstrip() for shape, name in pairs]
    name = f"%{identifier(instruction.name)}"
    return line(name, instruction, Links(operands, after, calls), Operations())
