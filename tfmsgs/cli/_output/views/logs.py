"""How `show` lays out TensorBoard logs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import sparkline

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Summary


def show_logs(page: Page, logs: Summary) -> None:
    page.facts({"Runs": len(logs["runs"])})
    for run in logs["runs"]:
        page.heading(f"Run {run['name']}")
        scalars = (
            (s["tag"], s["count"], s["last_step"], f"{s['last_value']:.6g}", sparkline(s["trend"]))
            for s in run["scalars"]
        )
        page.table("", ["scalar", ">count", ">last step", ">last value", "trend"], scalars)
        others = ((each["tag"], each["count"], each["plugin"]) for each in run["others"])
        page.table("", ["other tag", ">count", "plugin"], others)
