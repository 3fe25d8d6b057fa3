"""The differences between the op times of two profiles, the greatest first."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator

from tfmsgs._runtime.errors import located
from tfmsgs.cli._diff.messages import Difference
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._output.units import duration
from tfmsgs.ext.profiles import OpTime
from tfmsgs.io._files import Progress


def profile_differences(a: Input, b: Input, progress: Progress) -> Iterator[Difference]:
    ours, theirs = _table(a, progress), _table(b, progress)
    changed = [(x, y) for x, y in _paired(ours, theirs) if _figures(x) != _figures(y)]
    before, after = Counter[str](), Counter[str]()
    for sums, table in (before, ours), (after, theirs):
        for row in table.values():
            sums[row.plane] += row.self_ps
    planes = dict.fromkeys([*before, *after])
    for plane in planes:
        if before[plane] != after[plane]:
            x, y = before[plane], after[plane]
            yield Difference(f"all ops of {plane}", _time(x), _time(y), _change(x, y))
    for old, new in sorted(changed, key=lambda p: -abs(_figures(p[0])[0] - _figures(p[1])[0])):
        row = next(filter(None, (new, old)))
        notes = [row.type, row.source_op * (row.source_op != row.name)]
        name = row.name
        if old and new:
            name = name if old.name == new.name else f"{old.name} -> {new.name}"
            notes.insert(0, _change(old.self_ps, new.self_ps))
            if old.count != new.count:
                notes.insert(1, f"{old.count:,} -> {new.count:,} runs")
        texts = (each and _time(each.self_ps) for each in (old, new))
        path = f"{row.plane} {name}" if len(planes) > 1 else name
        yield Difference(path, next(texts), next(texts), "; ".join(filter(None, notes)) or None)


def _table(source: Input, progress: Progress) -> dict[tuple[str, ...], OpTime]:
    """The ids of programs mean nothing in another profile, so ops that are alike add up."""
    [space] = source.messages(progress)
    table: dict[tuple[str, ...], OpTime] = {}
    with located(source.name):
        for row in space.op_times():
            key = row.plane, row.type, row.source_op, row.name
            if twin := table.get(key):
                sums = (x + y for x, y in zip(row[4:], twin[4:], strict=True))
                row = OpTime(*row[:4], *sums)
            table[key] = row
    return table


def _paired(
    a: dict[tuple[str, ...], OpTime], b: dict[tuple[str, ...], OpTime]
) -> Iterator[tuple[OpTime | None, OpTime | None]]:
    """XLA numbers its fusions anew when a program changes. Those then go by their source op."""
    yield from ((row, b[key]) for key, row in a.items() if key in b)
    renamed: dict[tuple[str, ...], tuple[list[OpTime], list[OpTime]]] = {}
    for side, (own, other) in enumerate(((a, b), (b, a))):
        for key, row in own.items():
            if key not in other:
                renamed.setdefault(key[:3] if row.source_op else key, ([], []))[side].append(row)
    for rows in renamed.values():
        yield from itertools.zip_longest(*rows)


def _figures(row: OpTime | None) -> tuple[int, int, int]:
    return (row.self_ps, row.total_ps, row.count) if row else (0, 0, 0)


def _time(picoseconds: int) -> str | None:
    return duration(picoseconds / 1000)


def _change(old: int, new: int) -> str:
    if old == new:
        return "the same self time"
    share = f", {new / old - 1:+.1%}" if old else ""
    return f"{'+' if new > old else '-'}{_time(abs(new - old))}{share}"
