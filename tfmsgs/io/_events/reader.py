"""Finding and reading the event files of TensorBoard logs."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import IO, cast

from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.lazy import public
from tfmsgs.io._files import locations, sources
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._records.damage import OnDamage, Report, reporter, warn
from tfmsgs.io._records.framing import Block, Scanner
from tfmsgs.tensorflow import Event


@public("tfmsgs.io")
def read_events(
    source: Source,
    *,
    follow: bool = False,
    poll_interval: float = 0.5,
    idle_timeout: float | None = None,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
) -> Iterator[Event]:
    """Yield the Events of event files, file by file.

    A half-written last record, which is normal in a live run, is left out with a `DamageWarning`.

    Args:
        source: As for `read_records`. A folder stands for all event files under it.
        follow: At the end, wait for more, in these files and in new ones in a folder or glob.
        poll_interval: The seconds between looks at what is followed.
        idle_timeout: Stop following after this many seconds with nothing new. By default, never.
        shard: As for `read_records`. It cannot be combined with `follow`.
        on_damage: As for `read_records`.
    """
    report = reporter(on_damage)
    if follow:
        if shard is not None:
            raise ValueError(
                "shard cannot be combined with follow: new files would shift the shares"
            )
        blocks = _follow(_locations(source), report, poll_interval, idle_timeout)
    else:
        files = event_files(sources.expand(source))[sources.share(shard)]
        blocks = event_blocks(files, report)
    return (event for block in blocks for event in block.messages(Event, report))


def event_blocks(files: list[str | IO[bytes]], report: Report | None) -> Iterator[Block]:
    for file in files:
        scanner = Scanner(file, report, growing=True)
        yield from scanner.blocks()
        if scanner.half_written:
            warn(scanner.half_written)


def event_files(places: list[str | IO[bytes]]) -> list[str | IO[bytes]]:
    """Replace each folder by the event files under it. A file named twice is read once."""
    files: list[str | IO[bytes]] = []
    for place in places:
        if isinstance(place, str) and locations.is_folder(place):
            files += [file for file in locations.files_under(place) if is_event_file(file)]
        else:
            files.append(place)
    return list(dict.fromkeys(files))


def is_event_file(location: str) -> bool:
    """TensorBoard's rule, less the hidden companions that macOS and rsync leave beside a file."""
    name = locations.split(location)[1]
    return "tfevents" in name and not name.startswith(".")


def _locations(source: Source) -> list[str]:
    if isinstance(source, str | os.PathLike):
        sources.expand(source)  # a mistyped name must not wait for ever
        return [os.fspath(source)]
    if hasattr(source, "read"):
        raise TypeError("follow needs a path or a URL, not an open file")
    return [location for part in source for location in _locations(cast("Source", part))]


def _follow(
    wanted: list[str], report: Report | None, poll_interval: float, idle_timeout: float | None
) -> Iterator[Block]:
    """A file is opened only to read what is new, so it may be remote, or one of thousands."""
    scanners: dict[str, Scanner] = {}
    sizes: dict[str, int] = {}
    last_news = time.monotonic()
    while True:
        for location in wanted:
            locations.forget_listings(location)
        places = [place for location in wanted for place in locations.matches(location)]
        for file in cast("list[str]", event_files(list(places))):
            size, size_before = locations.size(file), sizes.get(file, 0)
            if size == size_before:
                continue
            sizes[file] = size
            scanner = scanners.setdefault(file, Scanner(file, report, growing=True))
            if size < scanner.offset or scanner.compressed:
                raise DecodeError(f"{file}: only a plain file that grows can be followed")
            yield from scanner.blocks()
            last_news = time.monotonic()
        if idle_timeout is not None and time.monotonic() - last_news >= idle_timeout:
            break
        time.sleep(poll_interval)
    for scanner in scanners.values():
        if scanner.half_written:
            warn(scanner.half_written)
