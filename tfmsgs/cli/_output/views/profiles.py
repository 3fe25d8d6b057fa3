"""How `show` lays out a profile."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import duration

if TYPE_CHECKING:
    from tfmsgs._operations.summaries.profiles import ProfileFacts


def show_profile(page: Page, profile: ProfileFacts) -> None:
    lists = {
        "Hosts": profile["hosts"],
        "Errors": profile["errors"],
        "Warnings": profile["warnings"],
    }
    page.facts({label: "; ".join(items) for label, items in lists.items()})
    planes = (
        (plane["name"], plane["lines"], sum(event["count"] for event in plane["events"]))
        for plane in profile["planes"]
    )
    page.table("Planes", ["name", ">lines", ">events"], planes)
    for plane in profile["planes"]:
        events = (
            (event["name"], event["count"], duration(event["duration_ps"] / 1000))
            for event in plane["events"]
        )
        page.table(f"Top events of {plane['name']}", ["name", ">count", ">total time"], events, 10)
