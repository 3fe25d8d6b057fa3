"""How `show` lays out HLO modules, and the autotuner's logs and caches."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.terminal import line
from tfmsgs.cli._output.units import duration, size

if TYPE_CHECKING:
    from tfmsgs._operations.summaries.xla import CacheFacts, HloFacts, LogFacts, Results

_MOST_ON_ONE_LINE = 4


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
