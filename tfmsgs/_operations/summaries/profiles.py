"""The summary of a profile."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, TypedDict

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


def profile(space: XSpace) -> ProfileFacts:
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
