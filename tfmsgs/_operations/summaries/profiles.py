"""The summary of a profile."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Summary
    from tfmsgs.tensorflow.profiler import XPlane, XSpace


def profile(space: XSpace) -> Summary:
    return {
        "hosts": space.hostnames,
        "errors": space.errors,
        "warnings": space.warnings,
        "planes": list(map(_plane, space.planes)),
    }


def _plane(plane: XPlane) -> Summary:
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
