"""Summaries of HLO modules, and of the autotuner's logs and caches."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.ext import autotuning

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Summary
    from tfmsgs.xla import AutotuneResult, AutotuneResults, AutotuningLog, ShapeProto


def hlo(holder: Any) -> Summary:
    """Sum up an HloModuleProto, or any of the messages that wrap one."""
    holder = getattr(holder, "hlo", holder)
    module = getattr(holder, "hlo_module", holder)
    opcodes, program = module.opcode_counts(), module.host_program_shape
    return {
        "name": module.name,
        "entry": module.entry_computation_name,
        "parameters": list(map(_shape, program.parameters)),
        "result": _shape(program.result) if program.has_field("result") else None,
        "computations": len(module.computations),
        "instructions": opcodes.total(),
        "opcodes": dict(opcodes.most_common()),
    }


def autotuning_log(log: AutotuningLog) -> Summary:
    try:
        instruction = getattr(log.instr.unpack(), "name", None)
    except DecodeError:  # absent, or of a type that we lack
        instruction = None
    ranked = sorted(enumerate(log.results), key=lambda pair: autotuning.rank(pair[1]))
    return {
        "instruction": instruction or log.fusion_name or None,
        "device": log.device_pci_bus_id or None,
        **_sorted_out([{"index": index, **_result(result)} for index, result in ranked]),
    }


def autotuning_cache(cache: AutotuneResults) -> Summary:
    ranked = sorted(enumerate(cache.results), key=lambda pair: autotuning.rank(pair[1].result))
    entries = [
        {"index": index, **_result(entry.result), "device": entry.device, "hlo": entry.hlo}
        for index, entry in ranked
    ]
    return {"version": cache.version, **_sorted_out(entries)}


def _sorted_out(results: list[Summary]) -> Summary:
    failures = [result for result in results if "failure" in result]
    return {
        "ranking": [result for result in results if "failure" not in result],
        "failures": sorted(failures, key=lambda result: result["index"]),
    }


def _result(result: AutotuneResult) -> Summary:
    time = result.run_time
    facts: Summary = {
        "configuration": autotuning.configuration(result.key_case, result.key) or None,
        "run_time_ns": None if time is None else round(time.total_seconds() * 1e9),
        "scratch_bytes": result.scratch_bytes,
    }
    if result.has_field("failure"):
        failure = result.failure
        reference = autotuning.configuration(failure.key_case, failure.key)
        facts["failure"] = failure.kind.name or str(int(failure.kind))
        facts["reference"] = reference.removeprefix("reference_") or None
        facts["message"] = failure.msg
    return facts


def _shape(shape: ShapeProto) -> str:
    """Write a shape as HLO text does, such as `f32[2,3]`."""
    element = (shape.element_type.name or str(int(shape.element_type))).lower()
    if element == "tuple":
        return f"({', '.join(map(_shape, shape.tuple_shapes))})"
    dynamic = {axis for axis, flag in enumerate(shape.is_dynamic_dimension) if flag}
    sizes = (
        "?" if size < 0 else f"<={size}" if axis in dynamic else str(size)
        for axis, size in enumerate(shape.dimensions)
    )
    return f"{element}[{','.join(sizes)}]"
