"""The events of a profile, with their names resolved, summed up by op, and as a Chrome trace."""

from __future__ import annotations

import heapq
import json
import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from tfmsgs.ext._hlo.op_times import OpTime as OpTime
from tfmsgs.ext._hlo.op_times import op_times as op_times

if TYPE_CHECKING:
    from tfmsgs.tensorflow.profiler import XLine, XPlane, XSpace, XStat

Stat: TypeAlias = int | float | str | bytes | None


class ProfileEvent(NamedTuple):
    """One event of a profile. A name that the profile lacks reads as `#` and its id."""

    plane: str
    """The host or device."""
    line: str
    """The thread or stream."""
    name: str
    display_name: str
    """What a viewer shows; the same as `name` unless the profile gives another."""
    start_ps: int | None
    """Picoseconds on the profile's clock; `None` for an event that sums up several."""
    duration_ps: int
    occurrences: int
    stats: dict[str, Stat]
    """The event's own stats, over those that all events of its name share."""


class _Slice(NamedTuple):
    """An event in whole nanoseconds, which is what Perfetto resolves."""

    start: int
    end: int
    event: ProfileEvent


def events(space: XSpace) -> Iterator[ProfileEvent]:
    """Yield the events of every plane and line, in the file's order."""
    for plane in space.planes:
        yield from plane_events(plane)


def plane_events(plane: XPlane) -> Iterator[ProfileEvent]:
    """Yield the events of every line, in the file's order."""
    for line in plane.lines:
        yield from _line_events(plane, line)


def to_chrome_trace(space: XSpace) -> str:
    """Return the timeline as the JSON text that Perfetto and `chrome://tracing` open.

    Planes become processes and lines threads. Time starts at the first event. Events that overlap
    without nesting move to extra rows. Those that sum up several have no place in time, so they are
    listed under `otherData`.
    """
    planes = [(plane.name, _rows(plane)) for plane in space.planes]
    origin = min((row[0].start for _, rows in planes for _, row in rows), default=0)
    trace: list[dict[str, object]] = []
    tid = 0
    for pid, (plane_name, rows) in enumerate(planes, 1):
        if rows:
            trace.append(
                {"ph": "M", "pid": pid, "name": "process_name", "args": {"name": plane_name}}
            )
        for row_name, row in rows:
            tid += 1
            place = {"pid": pid, "tid": tid}
            trace.append({"ph": "M", **place, "name": "thread_name", "args": {"name": row_name}})
            trace += (
                {
                    "ph": "X",
                    **place,
                    "cat": "xplane",  # Perfetto's own export skips events of no category
                    "name": event.display_name,
                    "ts": (start - origin) / 1000,
                    "dur": (end - start) / 1000,
                    "args": _arguments(event),
                }
                for start, end, event in row
            )
    whole: dict[str, object] = {"displayTimeUnit": "ns", "traceEvents": trace}
    if summed := list(_summed(space)):
        whole["otherData"] = {"summed_events": summed}
    return json.dumps(whole, separators=(",", ":"))


def _summed(space: XSpace) -> Iterator[dict[str, object]]:
    for plane in space.planes:
        for line in plane.lines:
            if any(event.num_occurrences is not None for event in line.events):
                yield from (
                    {
                        "plane": event.plane,
                        "line": event.line,
                        "name": event.display_name,
                        "occurrences": event.occurrences,
                        "dur": event.duration_ps / 1e6,
                        "args": _arguments(event),
                    }
                    for event in _line_events(plane, line)
                    if event.start_ps is None
                )


def _line_events(plane: XPlane, line: XLine) -> Iterator[ProfileEvent]:
    line_name = line.display_name or line.name
    for event in line.events:
        metadata = plane.event_metadata.get(event.metadata_id)
        name = f"#{event.metadata_id}" if metadata is None else metadata.name
        summed = event.num_occurrences
        start = line.timestamp_ns * 1000 + (event.offset_ps or 0)
        yield ProfileEvent(
            plane=plane.name,
            line=line_name,
            name=name,
            display_name=name if metadata is None else metadata.display_name or name,
            start_ps=start if summed is None else None,
            duration_ps=event.duration_ps,
            occurrences=1 if summed is None else summed,
            stats=_stats(plane, event.stats if metadata is None else metadata.stats + event.stats),
        )


def _stats(plane: XPlane, stats: Iterable[XStat]) -> dict[str, Stat]:
    # A string that recurs is stored once, as the name of a stat, and referred to by its id.
    return {
        _stat_name(plane, stat.metadata_id): (
            stat.value if stat.ref_value is None else _stat_name(plane, stat.ref_value)
        )
        for stat in stats
    }


def _stat_name(plane: XPlane, stat_id: int) -> str:
    metadata = plane.stat_metadata.get(stat_id)
    return f"#{stat_id}" if metadata is None else metadata.name


def _rows(plane: XPlane) -> list[tuple[str, list[_Slice]]]:
    """Return the name and the slices, in order of time, of each row of a plane's timeline."""
    rows = []
    for line in plane.lines:
        slices = [
            _Slice(e.start_ps // 1000, (e.start_ps + max(e.duration_ps, 0)) // 1000, e)
            for e in _line_events(plane, line)
            if e.start_ps is not None
        ]
        rows += [(row[0].event.line, row) for row in _untangled(slices) if row]
    return rows


def _untangled(slices: list[_Slice]) -> list[list[_Slice]]:
    """Move the slices that overlap without nesting to rows of their own, or Perfetto drops them."""
    rows: list[list[_Slice]] = [[]]
    enclosing: list[int] = []  # the ends of the first row's open slices, innermost last
    free_from: list[tuple[int, int]] = []  # a heap of the other rows, by their last slice's end
    for item in sorted(slices, key=lambda item: (item.start, -item.end)):
        while enclosing and enclosing[-1] <= item.start:
            enclosing.pop()
        if not enclosing or item.end <= enclosing[-1]:
            enclosing.append(item.end)
            rows[0].append(item)
            continue
        if free_from and free_from[0][0] <= item.start:
            _, index = heapq.heappop(free_from)
        else:
            index = len(rows)
            rows.append([])
        rows[index].append(item)
        heapq.heappush(free_from, (item.end, index))
    return rows


def _arguments(event: ProfileEvent) -> dict[str, Stat]:
    arguments = {name: _for_json(value) for name, value in event.stats.items()}
    if event.display_name != event.name:
        arguments.setdefault("long_name", event.name)
    return arguments


def _for_json(value: Stat) -> Stat:
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, int) and abs(value) > 2**53:  # viewers read numbers as doubles
        return str(value)
    return value
