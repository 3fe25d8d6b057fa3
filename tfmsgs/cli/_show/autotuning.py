"""The autotuner's logs and caches."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs.cli._inputs.autotuning import Caches, brief, entries
from tfmsgs.cli._inputs.kinds import MessageFile
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.terminal import line
from tfmsgs.cli._output.units import duration, size
from tfmsgs.ext import autotuning
from tfmsgs.io._files import Progress

if TYPE_CHECKING:
    from tfmsgs.xla import AutotuneResult, AutotuningLog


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
    file: NotRequired[str]


class Results(TypedDict):
    ranking: list[Result]
    failures: list[Result]


class LogFacts(Results):
    instruction: str | None
    hlo: str | None
    """The instruction's line of HLO text."""
    device: str | None
    xla_choice: int | None
    """The index of the result that XLA's rule picks, which need not be the fastest."""


class LogsFacts(TypedDict):
    logs: list[LogFacts]


class CacheFacts(Results):
    version: int | None
    """None unless every file states the same."""
    unread: list[str]
    """What is wrong with each file that could not be read."""


def log(source: MessageFile, progress: Progress) -> LogFacts:
    return _log(source.message)


def logs(source: MessageFile, progress: Progress) -> LogsFacts:
    return {"logs": list(map(_log, source.message.logs))}


def _log(log: AutotuningLog) -> LogFacts:
    name, text = _instruction(log)
    ranked = sorted(enumerate(log.results), key=lambda pair: autotuning.rank(pair[1]))
    choice = autotuning.xla_choice(log)
    return {
        "instruction": name or log.fusion_name or None,
        "hlo": text,
        "device": log.device_pci_bus_id or None,
        **_by_outcome([_result(index, result) for index, result in ranked]),
        "xla_choice": next((index for index, result in ranked if result is choice), None),
    }


def _instruction(log: AutotuningLog) -> tuple[str | None, str | None]:
    """Return its name and its text. A convolution's log also has the shapes of the operands."""
    from tfmsgs.ext._hlo import instructions, shapes  # a cache has no need of these
    from tfmsgs.xla import HloInstructionProto

    holder: Any = None
    with contextlib.suppress(DecodeError):  # absent, or of a type that we lack
        holder = log.instr.unpack()
    instruction = getattr(holder, "instruction", holder)
    if not isinstance(instruction, HloInstructionProto):
        return getattr(holder, "name", None), None
    try:
        operands = list(map(shapes.shape_text, getattr(holder, "operand_shapes", ())))
        return instruction.name, instructions.lone_line(instruction, operands)
    except (DecodeError, EncodeError) as error:
        start = f"%{instruction.name} = {shapes.brief(instruction.shape)} {instruction.opcode}"
        return instruction.name, f"{start}(...) // {error.problem}"


def cache(source: MessageFile | Caches, progress: Progress) -> CacheFacts:
    members = source.members if isinstance(source, Caches) else [source]
    rows: list[Result] = []
    for member in members:
        for entry in entries(member):
            row = _result(len(rows), entry.result)
            row["configuration"] = autotuning.configuration(entry.case, entry.choice) or entry.case
            row |= {"device": entry.device, "hlo": entry.instruction}
            rows.append(row if member is source else {**row, "file": member.name})
    rows.sort(key=lambda row: (row["run_time_ns"] is None, row["run_time_ns"]))
    versions = {getattr(member.message, "version", None) for member in members}
    return {
        "version": versions.pop() if len(versions) == 1 else None,
        **_by_outcome(rows),
        "unread": list(map(str, source.unread)) if isinstance(source, Caches) else [],
    }


def _by_outcome(results: list[Result]) -> Results:
    failures = [result for result in results if "failure" in result]
    return {
        "ranking": [result for result in results if "failure" not in result],
        "failures": sorted(failures, key=lambda result: result["index"]),
    }


def _result(index: int, result: AutotuneResult | None) -> Result:
    if result is None:
        return {"index": index, "configuration": None, "run_time_ns": None, "scratch_bytes": 0}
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


def show_logs(page: Page, facts: LogsFacts) -> None:
    for number, each in enumerate(facts["logs"]):
        page.heading(f"Log {number}")
        show_log(page, each)


def show_log(page: Page, log: LogFacts) -> None:
    page.facts({"Instruction": log["instruction"], "Device": log["device"], "Results": _tally(log)})
    if log["hlo"]:
        page.heading("HLO")
        line(f"  {log['hlo']}")  # whole: its attributes are what tell one product from another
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


def show_cache(page: Page, cache: CacheFacts) -> None:
    devices = sorted({each["device"] for each in cache["ranking"] + cache["failures"]} - {""})
    page.facts({"Version": cache["version"], "Results": _tally(cache)})
    page.table("Devices", [">", ""], enumerate(devices))
    numbers = {device: number for number, device in enumerate(devices)}
    rows = (
        (
            each["index"],
            numbers.get(each["device"]),
            duration(each["run_time_ns"]),
            each["configuration"],
            brief(each["hlo"]),
        )
        for each in cache["ranking"]
    )
    page.table("Fastest first", [">result", ">device", ">time", "configuration", "HLO"], rows)
    _failures(page, cache)
    page.table("Not read", [""], ([problem] for problem in cache["unread"]))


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
