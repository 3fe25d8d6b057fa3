"""The differences between two autotuning caches, entry by entry."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Iterator
from typing import cast

from tfmsgs.cli._diff.messages import Difference, by_key, message_differences
from tfmsgs.cli._diff.parts import without
from tfmsgs.cli._inputs.autotuning import Caches, Entry, brief, entries
from tfmsgs.cli._inputs.kinds import Input, MessageFile
from tfmsgs.cli._output.field_values import format_message
from tfmsgs.cli._output.units import counted, duration
from tfmsgs.ext.autotuning import configuration, explain_failure, settings
from tfmsgs.io._files import Progress


def cache_differences(a: Input, b: Input, progress: Progress) -> Iterator[Difference]:
    """No two tunings measure the same times, so all those of unchanged choices share one line."""
    sides = [x.whole() if isinstance(x, Caches) else [cast(MessageFile, x)] for x in (a, b)]
    if a.kind == b.kind == "message" and a.type_name == b.type_name == "xla.AutotuneResult":
        yield from message_differences("", sides[0][0].message, sides[1][0].message)  # no keys
        return
    ours, theirs = map(_by_key, sides)
    has_devices = len({device for device, _ in (*ours, *theirs)}) > 1
    before, after = [], []
    for (device, instruction), olds, news in by_key(ours, theirs):
        path = f"{device}: " * has_devices + brief(instruction)
        if not path.endswith(instruction):  # two may shorten to one
            path += f" #{zlib.crc32(instruction.encode()):08x}"
        for old, new in _paired(olds or [], news or []):
            if not (old and new):
                yield Difference(path, old and _choice(old), new and _choice(new))
                continue
            times = _nanoseconds(old), _nanoseconds(new)
            if _choice(old) != _choice(new):
                note = f"{duration(times[0])} -> {duration(times[1])}" if all(times) else None
                yield Difference(path, _choice(old, new), _choice(new, old), note)
            else:
                yield from _rest(path, old, new)
                if times[0] != times[1]:
                    before.append(times[0])
                    after.append(times[1])
    if before:
        note = f"in all, of {counted(len(before), 'unchanged choice')}"
        yield Difference("run_time", duration(sum(before)), duration(sum(after)), note)
    yield from _headers(*sides)


def _by_key(members: list[MessageFile]) -> dict[tuple[str, str], list[Entry]]:
    found: dict[tuple[str, str], list[Entry]] = {}
    for entry in itertools.chain.from_iterable(map(entries, members)):
        found.setdefault((entry.device, entry.instruction), []).append(entry)
    return found


def _paired(a: list[Entry], b: list[Entry]) -> Iterator[tuple[Entry | None, Entry | None]]:
    """Pair by version where both have it. After an upgrade of XLA, the rest still go together."""
    shared = {entry.version for entry in a} & {entry.version for entry in b}
    groups: dict[str | None, tuple[list[Entry], list[Entry]]] = {}
    for side, own in enumerate((a, b)):
        for entry in sorted(own, key=lambda entry: (entry.version, bytes(entry.message))):
            key = entry.version if entry.version in shared else None
            groups.setdefault(key, ([], []))[side].append(entry)
    for group in groups.values():
        yield from itertools.zip_longest(*group)


def _nanoseconds(entry: Entry) -> int:
    time = None if entry.result is None else entry.result.run_time
    return time.total_nanoseconds() if time else 0


def _choice(entry: Entry, other: Entry | None = None) -> str:
    """Beside another of its kind, a configuration is spelt by the settings that differ."""
    text = configuration(entry.case, entry.choice) or entry.case or "no configuration"
    if other and entry.choice is not None and other.choice is not None and entry.case == other.case:
        theirs = set(settings(other.choice))
        own = [each for each in settings(entry.choice) if each not in theirs]
        text = f"{entry.case}({', '.join(own)})" if own else text
    if entry.result is not None and entry.result.failure is not None:
        text += f" failed with {explain_failure(entry.result.failure)}"
    return text


def _rest(path: str, a: Entry, b: Entry) -> Iterator[Difference]:
    """Compare all but the time."""
    if type(a.message) is not type(b.message):
        yield Difference(path, type(a.message).__qualname__, type(b.message).__qualname__)
        return
    pairs = [(a.message, b.message)]
    if a.result is not None and b.result is not None and a.result is not a.message:
        pairs.append((a.result, b.result))
    for x, y in pairs:
        old, new = (without(each, "result", "run_time") for each in (x, y))
        yield from message_differences(path, old, new)


def _headers(a: list[MessageFile], b: list[MessageFile]) -> Iterator[Difference]:
    """Compare what whole caches state besides their entries, such as their versions."""
    ours, theirs = (
        {
            format_message(without(member.message, "results", "entries"))
            for member in side
            if member.type_name in ("xla.AutotuneResults", "xla.autotuner.AutotuneCache")
        }
        for side in (a, b)
    )
    if ours and theirs and ours != theirs:
        yield Difference("cache", ", ".join(sorted(ours)), ", ".join(sorted(theirs)))
