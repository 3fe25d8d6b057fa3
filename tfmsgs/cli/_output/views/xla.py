"""How `show` lays out HLO modules, and the autotuner's logs and caches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.terminal import line
from tfmsgs.cli._output.units import duration, size

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Summary


def show_autotuning_log(page: Page, log: Summary) -> None:
    page.facts({"Instruction": log["instruction"], "Device": log["device"], "Results": _tally(log)})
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
    _failures(page, log)


def show_autotuning_cache(page: Page, cache: Summary) -> None:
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


def _tally(results: Summary) -> str:
    failed = len(results["failures"])
    return f"{len(results['ranking']) + failed:,}, of which {failed:,} failed"


def _failures(page: Page, results: Summary) -> None:
    """A failure has too much to say for one row, so each gets a few lines."""
    if results["failures"]:
        page.heading("Failures")
    for each in results["failures"]:
        line(f"  Result {each['index']}: {each['failure']}", fg="red")
        for key in ("configuration", "reference", "message", "hlo"):
            if each.get(key):
                line(f"    {key:13}  {each[key].strip()}")


def show_hlo(page: Page, module: Summary) -> None:
    page.facts(
        {
            "Module": module["name"],
            "Entry": module["entry"],
            "Parameters": ", ".join(module["parameters"]),
            "Result": module["result"],
            "Computations": module["computations"],
            "Instructions": module["instructions"],
        }
    )
    page.table("Opcodes", ["opcode", ">count"], module["opcodes"].items())
