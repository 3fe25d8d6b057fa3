"""The Events of TensorBoard logs, as they are or as they come."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tfmsgs._runtime.lazy import public
from tfmsgs.io._events import runs
from tfmsgs.io._events.follow import Follower
from tfmsgs.io._events.runs import Filter, Globs
from tfmsgs.io._files import sources
from tfmsgs.io._files.progress import OnProgress
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._records.blocks import Block
from tfmsgs.io._records.damage import OnDamage, Report, reporter, searching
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
    run: Globs = None,
    tag: Globs = None,
    progress: OnProgress | None = None,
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
        run: As for `read_scalars`.
        tag: A glob, or a list of them: yield only summaries, with only the values that match.
        progress: As for `read_scalars`. It is not called while following.
    """
    report, is_tag, parts = reporter(on_damage), Filter(tag), list(sources.parts(source))
    blocks: Iterable[Block]
    if follow:
        if shard is not None:
            raise ValueError(
                "shard cannot be combined with follow: new files would shift the shares"
            )
        follower = Follower(parts, run, report, poll_interval, idle_timeout, rereads=False)
        sources.expand(parts)  # a mistyped name must not wait for ever
        blocks = (news.block for news in follower)
    else:
        with searching(report):
            is_run, found = Filter(run), runs.find_files(parts)
        files = [file for file in found if is_run(file.run)][sources.share(shard)]
        counter = runs.progress_over(files, progress)
        blocks = (block for file in files for block in runs.blocks_of(file, report, counter))
    return (event for block in blocks for event in _events(block, is_tag, report))


@public("tfmsgs.io")
def follow_runs(
    logdir: Source,
    *,
    run: Globs = None,
    tag: Globs = None,
    poll_interval: float = 0.5,
    idle_timeout: float | None = None,
    on_damage: OnDamage = "raise",
) -> Iterator[tuple[str, Event]]:
    """Yield `(run, event)` for all that is logged under a folder, and wait for more.

    The folder need not exist yet. New runs appear, a deleted one is dropped with a warning, and a
    file that is replaced is read again from its start. The arguments are those of `read_events`.
    """
    report, is_tag = reporter(on_damage), Filter(tag)
    follower = Follower(logdir, run, report, poll_interval, idle_timeout)
    return ((news.run, event) for news in follower for event in _events(news.block, is_tag, report))


def _events(block: Block, is_tag: Filter, report: Report | None) -> Iterator[Event]:
    for event in block.messages(Event, report):
        if is_tag.globs is None:
            yield event
        elif summary := event.summary:
            summary.value = [
                value for value in summary.value if is_tag(value.tag or value.node_name)
            ]
            if summary.value:
                yield event
