"""The scalars of logs, one run at a time or as they come."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.logs import Logs, filter_of
from tfmsgs.io._events import SCALARS, Follower, Rows, RunReader, each_series
from tfmsgs.io._records import OnDamage, reporter

_POLL_INTERVAL = 0.5


class Run(NamedTuple):
    name: str
    tags: list[str]
    rows: Rows
    """The `series` (an index into `tags`), `step`, `wall_time` and `value` of each scalar."""

    def curves(self) -> dict[str, Rows]:
        """Return the rows of each tag."""
        groups = (self.rows[indexes] for indexes in each_series(self.rows))
        return {self.tags[group["series"][0]]: group for group in groups}


def read_runs(
    logs: Logs, runs: Sequence[str], tags: Sequence[str], drop_superseded: bool
) -> Iterator[Run]:
    """Yield the runs that match. Globs that leave no scalar are an error."""
    logs.expect(names := list(filter(filter_of(runs), logs.names)))
    has_found = False
    for name in names:
        reader = RunReader(SCALARS, filter_of(tags), logs.report)
        yield Run(name, reader.tags, reader.read(logs.files(name), drop_superseded))
        has_found |= bool(reader.tags)
    if (runs or tags) and not has_found:
        raise DecodeError("no scalar matches", advice="`tfmsgs show` lists the runs and their tags")


def follow(
    logdir: str,
    runs: Sequence[str],
    tags: Sequence[str],
    on_damage: OnDamage,
    idle_timeout: float | None,
) -> Iterator[Run]:
    """Yield a piece of a run whenever there are new scalars."""
    report = reporter(on_damage)
    readers: dict[str, RunReader[float]] = {}
    for name, block, starts_run in Follower(
        logdir, runs or None, report, _POLL_INTERVAL, idle_timeout
    ):
        if starts_run or name not in readers:
            readers[name] = RunReader(SCALARS, filter_of(tags), report)
        if len(rows := readers[name].read_block(block)):
            yield Run(name, readers[name].tags, rows)
