"""HLO modules, and the autotuner's logs and caches."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, NotRequired, TypedDict, cast

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.kinds import MessageFile
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.terminal import line
from tfmsgs.cli._output.units import duration, size
from tfmsgs.ext import autotuning
from tfmsgs.io._files import Progress

if TYPE_CHECKING:
    from tfmsgs.xla import (
        AutotuneResult,
        AutotuneResults,
        AutotuningLog,
        HloModuleProto,
        ShapeProto,
    )

_MOST_ON_ONE_LINE = 4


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


class Result(TypedDict):
    index: int
    configuration: str | None
    run_time_ns: int | None
    scratch_bytes: int
    failure: NotRequired[str]
    reference: NotRequired[str | None]
    message: NotRequired[str]
    device: NotRequired[str]
    hlo: NotRequired[str]


class Results(TypedDict):
    ranking: list[Result]
    failures: list[Result]


class LogFacts(Results):
    instruction: str | None
    device: str | None
    xla_choice: int | None
    """The index of the result that XLA's rule picks, which need not be the fastest."""


class CacheFacts(Results):
    version: int


def hlo(source: MessageFile, progress: Progress) -> HloFacts:
    """Sum up an HloModuleProto, or any of the messages that wrap one."""
    holder = getattr(source.message, "hlo", source.message)
    module = cast("HloModuleProto", getattr(holder, "hlo_module", holder))
    opcodes, program = module.opcode_counts(), module.host_program_shape
    return {
        "name": module.name,
        "entry": module.entry_computation_name,
        "parameters": list(map(_shape, program.parameters)),
        "parameter_names": program.parameter_names,
        "result": _shape(program.result) if program.has_field("result") else None,
        "results": list(map(_shape, program.result.tuple_shapes)),
        "computations": len(module.computations),
        "instructions": opcodes.total(),
        "opcodes": dict(opcodes.most_common()),
    }


def autotuning_log(source: MessageFile, progress: Progress) -> LogFacts:
    log: AutotuningLog = source.message
    try:
        instruction = getattr(log.instr.unpack(), "name", None)
    except DecodeError:  # absent, or of a type that we lack
        instruction = None
    ranked = sorted(enumerate(log.results), key=lambda pair: autotuning.rank(pair[1]))
    choice = autotuning.xla_choice(log)
    return {
        "instruction": instruction or log.fusion_name or None,
        "device": log.device_pci_bus_id or None,
        **_by_outcome([_result(index, result) for index, result in ranked]),
        "xla_choice": next((index for index, result in ranked if result is choice), None),
    }


def autotuning_cache(source: MessageFile, progress: Progress) -> CacheFacts:
    cache: AutotuneResults = source.message
    ranked = sorted(enumerate(cache.results), key=lambda pair: autotuning.rank(pair[1].result))
    entries: list[Result] = [
        {**_result(index, entry.result), "device": entry.device, "hlo": entry.hlo}
        for index, entry in ranked
    ]
    return {"version": cache.version, **_by_outcome(entries)}


def _by_outcome(results: list[Result]) -> Results:
    failures = [result for result in results if "failure" in result]
    return {
        "ranking": [result for result in results if "failure" not in result],
        "failures": sorted(failures, key=lambda result: result["index"]),
    }


def _result(index: int, result: AutotuneResult) -> Result:
    time = result.run_time
    facts: Result = {
        "index": index,
        "configuration": autotuning.configuration(result.key_case, result.key) or None,
        "run_time_ns": None if time is None else round(time.total_seconds() * 1e9),
        "scratch_bytes": result.scratch_bytes,
    }
    if (failure := result.failure) is not None:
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


def show_autotuning_log(page: Page, log: LogFacts) -> None:
    page.facts(
        {
            "Instruction": log["instruction"],
            "Device": log["device"],
            "Results": _tally(log),
        }
    )
    rows = (
        (
            each["index"],
            duration(each["run_time_ns"]),
            size(each["scratch_bytes"]),
            each["configuration"],
        )
        for each in log["ranking"]
    )
    page.table("Fastest first", [">result", ">time", ">scratch", "configuration"], rows)
    if log["xla_choice"] not in (None, *(each["index"] for each in log["ranking"][:1])):
        line(f"  XLA picks result {log['xla_choice']}")
    _failures(page, log)


def show_autotuning_cache(page: Page, cache: CacheFacts) -> None:
    devices = sorted({each["device"] for each in cache["ranking"] + cache["failures"]})
    page.facts({"Version": cache["version"], "Results": _tally(cache)})
    page.table("Devices", [">", ""], enumerate(devices))
    numbers = {device: number for number, device in enumerate(devices)}
    rows = (
        (
            each["index"],
            numbers[each["device"]],
            duration(each["run_time_ns"]),
            each["configuration"],
            " ".join(each["hlo"].split()),
        )
        for each in cache["ranking"]
    )
    page.table("Fastest first", [">result", ">device", ">time", "configuration", "HLO"], rows)
    _failures(page, cache)


def _tally(results: Results) -> str:
    failed = len(results["failures"])
    return f"{len(results['ranking']) + failed:,}, of which {failed:,} failed"


def _failures(page: Page, results: Results) -> None:
    """A failure has too much to say for one row, so each gets a few lines."""
    if results["failures"]:
        page.heading("Failures")
    for each in results["failures"]:
        line(f"  Result {each['index']}: {each['failure']}", fg="red")
        for key in ("configuration", "reference", "message", "hlo"):
            if value := each.get(key):
                line(f"    {key:13}  {str(value).strip()}")


def show_hlo(page: Page, module: HloFacts) -> None:
    parameters, results = module["parameters"], module["results"]
    has_many_parameters = len(parameters) > _MOST_ON_ONE_LINE
    has_many_results = len(results) > _MOST_ON_ONE_LINE
    page.facts(
        {
            "Module": module["name"],
            "Entry": module["entry"],
            "Parameters": len(parameters) if has_many_parameters else ", ".join(parameters),
            "Result": f"a tuple of {len(results):,}" if has_many_results else module["result"],
            "Computations": module["computations"],
            "Instructions": module["instructions"],
        }
    )
    if has_many_parameters:
        names = itertools.chain(module["parameter_names"], itertools.repeat(""))
        rows = zip(itertools.count(), names, parameters, strict=False)
        page.table("Parameters", [">number", "name", "shape"], rows)
    if has_many_results:
        page.table("Result", [">index", "shape"], enumerate(results))
    page.table("Opcodes", ["opcode", ">count"], module["opcodes"].items())
