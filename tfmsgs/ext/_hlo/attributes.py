"""The attributes of each opcode as HLO text, apart from those that name other parts of a module.

Two tables say it all: the fields that an opcode has, and how each field is spelt.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from tfmsgs._runtime.message import Message
from tfmsgs.ext._hlo import dimensions, shapes
from tfmsgs.ext._hlo.constants import literal_text
from tfmsgs.ext._hlo.shardings import replica_groups_text, sharding_text
from tfmsgs.ext._hlo.syntax import (
    boolean,
    braced,
    enum_name,
    float32,
    float64,
    json_or_quoted,
    quoted,
    unspellable,
    word,
)
from tfmsgs.xla import FrontendAttributes, HloInstructionProto, PrimitiveType

Instruction: TypeAlias = HloInstructionProto
Speller: TypeAlias = Callable[[Instruction, str], Iterable[str]]

_GROUPS = (
    "channel_id all_reduce_id replica_groups collective_device_list iota_collective_device_list "
    "mesh_axes_replica_group_list"
)
_REDUCTION = f"{_GROUPS} constrain_layout use_global_device_ids"
_CONVOLUTION = "window convolution_dimension_numbers feature_group_count batch_group_count"
_SCALING = "sparsity_config block_scaling_config"
_OPCODES = {
    "acos acosh asin asinh atanh cbrt cosine cosh erf exponential exponential-minus-one log "
    "log-plus-one logistic rsqrt sine sinh sqrt tan tanh": "result_accuracy",
    "all-gather all-gather-start": f"{_GROUPS} constrain_layout dimensions use_global_device_ids",
    "all-reduce all-reduce-start": _REDUCTION,
    "all-to-all ragged-all-to-all": f"{_GROUPS} constrain_layout dimensions",
    "async-start async-update async-done": "async_execution_thread output_operand_aliasing",
    "batch-norm-grad batch-norm-inference batch-norm-training": "epsilon feature_index",
    "broadcast concatenate get-dimension-size iota map reduce reshape reverse set-dimension-size "
    "transpose": "dimensions",
    "call": "is_composite",
    "cholesky": "cholesky_options",
    "collective-broadcast": f"{_GROUPS} has_dynamic_root",
    "collective-permute collective-permute-start": "channel_id source_target_pairs "
    "dynamic_slice_sizes",
    "collective-reduce": f"{_REDUCTION} has_dynamic_root",
    "compare": "comparison_direction comparison_type comparison_order",
    "constant": "literal",
    "convolution": f"{_CONVOLUTION} conv_kind precision_config {_SCALING}",
    "copy-start": "cross_program_prefetch_index is_cross_program_prefetch",
    "custom-call": f"custom_call_target {_CONVOLUTION} precision_config padding_type "
    "constrain_layout operand_shapes_with_layout custom_call_has_side_effect literal "
    "output_operand_aliasing custom_call_schedule custom_call_api_version",
    "domain": "domain_entry_sharding domain_exit_sharding",
    "dot scaled-dot": f"dot_dimension_numbers precision_config {_SCALING}",
    "dynamic-slice": "dynamic_slice_sizes",
    "fft": "fft_type fft_length",
    "fusion": "fusion_kind output_operand_aliasing",
    "gather": "gather_dimension_numbers gather_slice_sizes indices_are_sorted",
    "get-tuple-element": "tuple_index",
    "infeed": "infeed_config",
    "outfeed": "outfeed_shape outfeed_config",
    "pad": "padding_config",
    "parameter": "parameter_number parameter_replication",
    "ragged-dot": "ragged_dot_dimension_numbers precision_config",
    "recv recv-done send send-done": "channel_id is_host_transfer",
    "reduce-precision": "exponent_bits mantissa_bits",
    "reduce-scatter": f"{_REDUCTION} dimensions",
    "reduce-window select-and-scatter": "window",
    "rng": "distribution",
    "rng-bit-generator": "rng_algorithm",
    "rng-get-and-update-state": "delta",
    "scan": "dimensions num_carries is_reverse is_associative",
    "scatter": "scatter_dimension_numbers indices_are_sorted unique_indices",
    "slice": "slice_dimensions",
    "sort": "dimensions is_stable",
    "topk": "k largest is_stable",
    "triangular-solve": "triangular_solve_options",
}
FIELDS = {opcode: fields.split() for names, fields in _OPCODES.items() for opcode in names.split()}
"""The fields of each opcode, in the order of the text. Any other opcode has only `SHARED`."""
SHARED = ["sharding", "frontend_attributes", "statistics_viz"]


def attributes(instruction: Instruction, fields: Iterable[str]) -> Iterator[str]:
    for field in fields:
        yield from _SPELLERS[field](instruction, field)


def _always(spell: Callable[[Any], str] = str, name: str = "") -> Speller:
    """Return the speller of an attribute that the parser needs, even where the field is zero."""
    return lambda instruction, field: [f"{name or field}={spell(getattr(instruction, field))}"]


def _if_set(spell: Callable[[Any], str] = str, name: str = "") -> Speller:
    def speller(instruction: Instruction, field: str) -> Iterator[str]:
        value = getattr(instruction, field)
        if bytes(value) if isinstance(value, Message) else value:
            yield f"{name or field}={spell(value)}"

    return speller


def _enum(name: str = "", spell: Callable[[str], str] = str, usual: Iterable[int] = ()) -> Speller:
    def speller(instruction: Instruction, field: str) -> Iterator[str]:
        if getattr(instruction, field) not in usual:
            yield f"{name or field}={spell(enum_name(instruction, field))}"

    return speller


def _each(spell: Callable[[Any], Iterable[str]]) -> Speller:
    return lambda instruction, field: spell(getattr(instruction, field))


def _elsewhere(instruction: Instruction, field: str) -> Iterable[str]:
    """The field is part of another field's attribute, or of the text before the attributes."""
    return ()


def _dimensions(instruction: Instruction, field: str) -> Iterator[str]:
    axes, opcode = instruction.dimensions, instruction.opcode
    if not axes and opcode in ("all-to-all", "ragged-all-to-all", "reshape"):
        return
    if name := {"iota": "iota_dimension", "reshape": "inferred_dimension"}.get(opcode):
        if len(axes) != 1:
            raise unspellable(instruction, field, f"with the value {axes}")
        yield f"{name}={axes[0]}"
    else:
        yield f"dimensions={braced(axes)}"


def _slice_sizes(instruction: Instruction, field: str) -> Iterator[str]:
    sizes = instruction.dynamic_slice_sizes
    if instruction.opcode == "dynamic-slice":
        yield f"{field}={braced(sizes)}"
    elif sizes:  # a collective-permute in place has the sizes of all its slices in one list
        ranks = {len(array.dimensions) for array in shapes.arrays(instruction.shape)} - {0}
        if len(ranks) != 1 or len(sizes) % (rank := min(ranks)):
            raise unspellable(instruction, field, "for arrays of several ranks")
        slices = (braced(sizes[at : at + rank]) for at in range(0, len(sizes), rank))
        yield f"slice_sizes={braced(slices)}"


def _channel(instruction: Instruction, field: str) -> Iterator[str]:
    if min(instruction.channel_id, instruction.all_reduce_id) > 0:
        raise unspellable(instruction, "all_reduce_id", "beside channel_id")
    if (channel := max(instruction.channel_id, instruction.all_reduce_id)) > 0:
        yield f"channel_id={channel}"


def _group_count(instruction: Instruction, field: str) -> Iterator[str]:
    if (count := getattr(instruction, field)) not in (0, 1):
        yield f"{field}={count}"


def _precision(instruction: Instruction, field: str) -> Iterator[str]:
    config = instruction.precision_config
    if any(levels := config.operand_precision):
        names = (enum_name(config, "operand_precision", level).lower() for level in levels)
        yield f"operand_precision={braced(names)}"
    if config.algorithm:
        yield f"algorithm={enum_name(config, 'algorithm').lower().removeprefix('alg_')}"


def _accuracy(instruction: Instruction, field: str) -> Iterator[str]:
    accuracy = instruction.result_accuracy
    if accuracy.mode:
        yield f"{field}={{mode={enum_name(accuracy, 'mode').lower()}}}"
    elif (limit := accuracy.tolerance) is not None:
        limits = f"atol={float64(limit.atol)},rtol={float64(limit.rtol)},ulps={limit.ulps}"
        yield f"{field}={{tolerance={{{limits}}}}}"


def _constrained(instruction: Instruction, field: str) -> Iterator[str]:
    layouts = instruction.operand_shapes_with_layout
    if instruction.constrain_layout and instruction.opcode == "custom-call":
        yield f"operand_layout_constraints={braced(map(shapes.shape_text, layouts), ', ')}"
    elif instruction.constrain_layout:
        yield "constrain_layout=true"
    elif layouts:
        raise unspellable(instruction, "operand_shapes_with_layout", "without constrain_layout")


def _literal(instruction: Instruction, field: str) -> Iterator[str]:
    if instruction.opcode != "constant" and instruction.has_field(field):
        yield f"literal={literal_text(instruction.literal)}"


def _prefetch(instruction: Instruction, field: str) -> Iterator[str]:
    index = instruction.cross_program_prefetch_index
    if index is not None or instruction.is_cross_program_prefetch:
        yield f"{field}={index or 0}"


def _thread(instruction: Instruction, field: str) -> Iterator[str]:
    if instruction.async_execution_thread not in ("", "main"):
        yield f"{field}={quoted(instruction.async_execution_thread)}"


def _domain(instruction: Instruction, field: str) -> Iterator[str]:
    """What the text calls the entry, the message calls the exit."""
    sides = instruction.domain_exit_sharding, instruction.domain_entry_sharding
    yield 'domain={{kind="sharding", entry={}, exit={}}}'.format(*map(sharding_text, sides))


def _ragged_dot(instruction: Instruction, field: str) -> Iterator[str]:
    numbers = instruction.ragged_dot_dimension_numbers
    yield from dimensions.dot_attributes(numbers.dot_dimension_numbers)
    yield f"lhs_ragged_dims={braced(numbers.lhs_ragged_dimensions)}"
    if numbers.rhs_group_dimensions:
        yield f"rhs_group_dims={braced(numbers.rhs_group_dimensions)}"


def _options(instruction: Instruction, field: str) -> Iterator[str]:
    options = getattr(instruction, field)
    for each, value in options.list_fields():
        yield f"{each.name}={'true' if value is True else enum_name(options, each.name)}"


def _aliasing(pairs: list[Any]) -> str:
    texts = (
        f"{braced(each.output_shape_index)}: ({each.operand_index}, "
        f"{braced(each.operand_shape_index)})"
        for each in pairs
    )
    return braced(texts, ", ")


def _sharding(instruction: Instruction, field: str) -> Iterator[str]:
    if instruction.has_field(field):  # an empty one says replicated
        yield f"sharding={sharding_text(instruction.sharding)}"


def frontend_text(frontend: FrontendAttributes) -> str:
    return braced(
        f"{word(frontend, 'map', key)}={json_or_quoted(value.encode())}"
        for key, value in sorted(frontend.map.items())
    )


def _statistics(viz: Any) -> str:
    each = (f"{word(one, 'stat_name')}={float64(one.stat_val)}" for one in viz.statistics)
    return braced([f"visualizing_index={viz.stat_index_to_visualize}", *each])


def comparison(instruction: Instruction, operand: PrimitiveType | None) -> Iterator[str]:
    """Say how values are ordered, unless that follows from the type of the operands."""
    kind, order = instruction.comparison_type, instruction.comparison_order
    letter = (PrimitiveType(operand).name or "?")[0] if operand else "?"
    usual = {"S": "SIGNED", "U": "UNSIGNED", "P": "UNSIGNED", "?": ""}.get(letter, "FLOAT")
    if not kind and (usual, order) == ("FLOAT", "TOTAL"):
        kind = "TOTALORDER"
    if order and order != ("PARTIAL" if (kind or usual) == "FLOAT" else "TOTAL"):
        yield f"order={word(instruction, 'comparison_order')}"
    elif kind not in ("", usual):
        yield f"type={word(instruction, 'comparison_type', kind)}"


def _word(name: str) -> Speller:
    return lambda instruction, field: [f"{name}={word(instruction, field)}"]


_SPELLERS: dict[str, Speller] = {
    **dict.fromkeys(("delta", "exponent_bits", "feature_index", "k"), _always()),
    **dict.fromkeys(("mantissa_bits", "num_carries"), _always()),
    **dict.fromkeys(
        (
            *("custom_call_has_side_effect", "has_dynamic_root", "indices_are_sorted"),
            *("is_composite", "is_host_transfer", "is_reverse", "is_stable", "unique_indices"),
            "use_global_device_ids",
        ),
        _if_set(boolean),
    ),
    **dict.fromkeys(
        (
            *("all_reduce_id", "collective_device_list", "comparison_order", "comparison_type"),
            *("domain_exit_sharding", "iota_collective_device_list", "is_cross_program_prefetch"),
            *("mesh_axes_replica_group_list", "operand_shapes_with_layout", "parameter_number"),
        ),
        _elsewhere,
    ),
    "async_execution_thread": _thread,
    "batch_group_count": _group_count,
    "block_scaling_config": _if_set(dimensions.block_scaling_text),
    "channel_id": _channel,
    "cholesky_options": _options,
    "comparison_direction": _word("direction"),
    "constrain_layout": _constrained,
    "conv_kind": _enum("convolution_kind", lambda name: name.split("_")[-1].lower(), usual=[0]),
    "convolution_dimension_numbers": _if_set(dimensions.labels_text, "dim_labels"),
    "cross_program_prefetch_index": _prefetch,
    "custom_call_api_version": _enum("api_version", usual=[0, 1]),
    "custom_call_schedule": _enum("schedule", usual=[0]),
    "custom_call_target": _always(quoted),
    "dimensions": _dimensions,
    "distribution": _enum(spell=str.lower),
    "domain_entry_sharding": _domain,
    "dot_dimension_numbers": _each(dimensions.dot_attributes),
    "dynamic_slice_sizes": _slice_sizes,
    "epsilon": _always(float32),
    "feature_group_count": _group_count,
    "fft_length": _always(braced),
    "fft_type": _enum(),
    "frontend_attributes": _if_set(frontend_text),
    "fusion_kind": _word("kind"),
    "gather_dimension_numbers": _each(dimensions.indexing_attributes),
    "gather_slice_sizes": _always(braced, "slice_sizes"),
    "infeed_config": _if_set(quoted),
    "is_associative": _enum(spell=lambda name: name.split("_")[-1].lower(), usual=[0]),
    "largest": _always(boolean),
    "literal": _literal,
    "outfeed_config": _if_set(quoted),
    "outfeed_shape": _if_set(shapes.shape_text),
    "output_operand_aliasing": _if_set(_aliasing, "output_to_operand_aliasing"),
    "padding_config": _always(dimensions.padding_text, "padding"),
    "padding_type": _enum(usual=[0]),
    "parameter_replication": _if_set(
        lambda each: braced(map(boolean, each.replicated_at_leaf_buffers))
    ),
    "precision_config": _precision,
    "ragged_dot_dimension_numbers": _ragged_dot,
    "replica_groups": lambda instruction, field: [f"{field}={replica_groups_text(instruction)}"],
    "result_accuracy": _accuracy,
    "rng_algorithm": _enum("algorithm", str.lower),
    "scatter_dimension_numbers": _each(dimensions.indexing_attributes),
    "sharding": _sharding,
    "slice_dimensions": _always(dimensions.slice_text, "slice"),
    "source_target_pairs": _always(
        lambda pairs: braced(braced([pair.source, pair.target]) for pair in pairs)
    ),
    "sparsity_config": _if_set(dimensions.sparsity_text),
    "statistics_viz": _if_set(_statistics, "statistics"),
    "triangular_solve_options": _options,
    "tuple_index": _always(name="index"),
    "window": _if_set(dimensions.window_text),
}
