"""A profile."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, TypedDict

from tfmsgs.cli._inputs.kinds import MessageFile
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import duration
from tfmsgs.io._files import Progress

if TYPE_CHECKING:
    from tfmsgs.tensorflow.profiler import XPlane, XSpace


class EventFacts(TypedDict):
    name: str
    count: int
    duration_ps: int


class PlaneFacts(TypedDict):
    name: str
    lines: int
    events: list[EventFacts]


class ProfileFacts(TypedDict):
    hosts: list[str]
    errors: list[str]
    warnings: list[str]
    planes: list[PlaneFacts]


def profile(source: MessageFile, progress: Progress) -> ProfileFacts:
    space: XSpace = source.message
    return {
        "hosts": space.hostnames,
        "errors": space.errors,
        "warnings": space.warnings,
        "planes": list(map(_plane, space.planes)),
    }


def _plane(plane: XPlane) -> PlaneFacts:
    """Add events up by name, longest first. `plane.events()` would also decode all their stats."""
    names = {key: metadata.name for key, metadata in plane.event_metadata.items()}
    counts: Counter[str] = Counter()
    times: Counter[str] = Counter()
    for line in plane.lines:
        for event in line.events:
            name = names.get(event.metadata_id) or f"#{event.metadata_id}"
            counts[name] += 1 if event.num_occurrences is None else event.num_occurrences
            times[name] += event.duration_ps
    return {
        "name": plane.name,
        "lines": len(plane.lines),
        "events": [
            {"name": name, "count": counts[name], "duration_ps": time}
            for name, time in times.most_common()
        ],
    }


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
