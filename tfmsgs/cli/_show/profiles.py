"""A profile: its ops by self time, and its planes."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, TypedDict, cast

from tfmsgs._runtime.errors import located
from tfmsgs.cli._inputs.kinds import MessageFile
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import duration
from tfmsgs.io._files import Progress

if TYPE_CHECKING:
    from tfmsgs.tensorflow.profiler import XPlane, XSpace

_MOST_OPS = 15


class EventFacts(TypedDict):
    name: str
    count: int
    duration_ps: int


class PlaneFacts(TypedDict):
    name: str
    lines: int
    events: list[EventFacts]


class OpFacts(TypedDict):
    plane: str
    name: str
    type: str
    source_op: str
    count: int
    self_ps: int
    total_ps: int
    share: float
    """Of the self time of all ops on its plane."""


class ProfileFacts(TypedDict):
    ops: list[OpFacts]
    hosts: list[str]
    errors: list[str]
    warnings: list[str]
    planes: list[PlaneFacts]


def profile(source: MessageFile, progress: Progress) -> ProfileFacts:
    space: XSpace = source.message
    with located(source.name):
        ops = space.op_times()
    sums: Counter[str] = Counter()
    for op in ops:
        sums[op.plane] += op.self_ps
    shared = ({**op._asdict(), "share": op.self_ps / (sums[op.plane] or 1)} for op in ops)
    return {
        "ops": cast(list[OpFacts], list(shared)),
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
    by_plane: dict[str, list[OpFacts]] = {}
    for op in profile["ops"]:
        by_plane.setdefault(op["plane"], []).append(op)
    for name in sorted(by_plane, key=lambda name: not name.startswith("/device:")):
        _show_ops(page, name, by_plane[name])
    planes = (
        (plane["name"], plane["lines"], sum(event["count"] for event in plane["events"]))
        for plane in profile["planes"]
    )
    page.table("Planes", ["name", ">lines", ">events"], planes)


def _show_ops(page: Page, plane: str, ops: list[OpFacts]) -> None:
    has_sources = any(op["source_op"] not in ("", op["name"]) for op in ops)
    rows = (
        (
            *(duration(op["self_ps"] / 1000), f"{op['share']:.1%}", op["count"]),
            *(op["type"], op["name"], *[op["source_op"]] * has_sources),
        )
        for op in ops
    )
    columns = [">self time", ">share", ">count", "type", "name", *["source op"] * has_sources]
    total = duration(sum(op["self_ps"] for op in ops) / 1000)
    page.table(f"Ops of {plane}, {total} in all", columns, rows, _MOST_OPS)
