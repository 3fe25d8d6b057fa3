"""The differences between two inputs of any kind."""

import contextlib
import itertools
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, cast

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._diff import weights
from tfmsgs.cli._diff.folders import other_files
from tfmsgs.cli._diff.messages import Difference, message_differences
from tfmsgs.cli._diff.records import agree_on_sequences, in_order, record_differences
from tfmsgs.cli._inputs.folders import holding
from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.identify import Opener
from tfmsgs.cli._inputs.kinds import Input, LogFolder, MessageFile
from tfmsgs.cli._inputs.message_types import UnclearTypeError
from tfmsgs.io._files import Progress

_Compare = Callable[[Input, Input, Progress], Iterator[Difference]]
# These need no common type: a module may be wrapped, and a cache be a file or a folder.
_OF_XLA = {
    Holds.HLO: "hlo:module_differences",
    Holds.PROFILE: "profiles:profile_differences",
    Holds.AUTOTUNING: "autotuning:cache_differences",
}


def open_pair(opener: Opener, a: str, b: str, cls: type[Any] | None) -> tuple[Input, Input]:
    """Open two inputs. Where the type of only one is clear, it is taken for both."""
    opened: dict[str, Input] = {}
    for location in dict.fromkeys([a, b]):
        with contextlib.suppress(UnclearTypeError):
            opened[location] = opener.open(location, cls)
    known = next((source.type for source in opened.values() if source.type), None)
    for location in (a, b):
        source = opened.get(location)
        if source is None:
            opened[location] = opener.open(location, known)
        elif source.kind != "folder" and Holds.RECORDS in source.holds:
            source.type = source.type or known
    agree_on_sequences(opened[a], opened[b])
    return opened[a], opened[b]


def differences(a: Input, b: Input, progress: Progress, *, exact: bool) -> Iterator[Difference]:
    """Compare two inputs by the first thing that both hold."""
    if a.kind == b.kind == "folder":
        from tfmsgs.cli._diff.hlo_dumps import dump_differences, is_dump

        are_dumps = not exact and is_dump(a) and is_dump(b)
        return dump_differences(a, b, progress) if are_dumps else _folders(a, b, progress, exact)
    return itertools.chain(_contents(a, b, progress, exact), other_files(a, b))


def _folders(a: Input, b: Input, progress: Progress, exact: bool) -> Iterator[Difference]:
    """A profiler names its folders by the time, so the one profile of each is matched."""
    try:
        left, right = holding(a, Holds.PROFILE), holding(b, Holds.PROFILE)
    except DecodeError:
        left, right = a, b
    if left.kind == right.kind == "message":
        a, b = replace(left, folder=a.folder), replace(right, folder=b.folder)
        yield from _contents(a, b, progress, exact)
    yield from other_files(a, b)


def _contents(a: Input, b: Input, progress: Progress, exact: bool) -> Iterator[Difference]:
    function = _OF_XLA.get(a.holds & b.holds & ~Holds.MESSAGE)
    if function and not (exact and a.kind == b.kind == "message"):
        compare: _Compare = pkgutil.resolve_name(f"{__package__}.{function}")
        return compare(a, b, progress)
    shared = a.holds & b.holds if a.type is b.type else Holds.NOTHING
    if isinstance(a, MessageFile) and isinstance(b, MessageFile) and Holds.MESSAGE in shared:
        if Holds.GRAPH in shared:
            return weights.of_models(a, b, progress, exact=exact)
        return message_differences("", a.message, b.message)
    if Holds.RECORDS in shared:
        return record_differences(a, b, progress)
    if Holds.WEIGHTS in shared:
        return weights.of_weights(a, b, progress, exact=exact)
    if Holds.LOGS in a.holds & b.holds:
        return _logs(a, b, progress)
    raise DecodeError(f"cannot compare {a.name}, {a.title}, with {b.name}, {b.title}")


def _logs(a: Input, b: Input, progress: Progress) -> Iterator[Difference]:
    """Compare each run's events, however they are spread over its files."""
    from tfmsgs.cli._inputs.logs import Logs

    sides = [Logs(source, cast("LogFolder", source).on_damage, progress) for source in (a, b)]
    for name in sorted({*sides[0].names, *sides[1].names}):
        left, right = (side.events(name) if name in side.names else None for side in sides)
        if left and right:
            yield from in_order(left, right, f"runs[{name!r}].")
        else:
            yield Difference(
                f"runs[{name!r}]", *("a run" if side else None for side in (left, right))
            )
