"""TensorBoard logs one run at a time, with a count of what is not a scalar."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfmsgs._operations.inputs.content import STANDARD_STREAM, Content, Progress
from tfmsgs._operations.inputs.kinds import RecordFiles
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._events import scalars
from tfmsgs.io._events.reader import event_blocks, event_files
from tfmsgs.io._files import sources
from tfmsgs.io._records.damage import OnDamage, Report, reporter

if TYPE_CHECKING:
    from tfmsgs.tensorflow import Summary

# The plugins that show the values which TensorFlow 1 wrote without naming one.
_PLUGINS = {"histo": "histograms", "obsolete_old_style_histogram": "histograms", "image": "images"}


class Run(NamedTuple):
    name: str
    tags: list[str]
    rows: NDArray[Any]
    """The `series` (an index into `tags`), `step`, `wall_time` and `value` of each scalar."""
    others: Counter[tuple[str, str]]
    """How many other values there are, by tag and plugin."""

    def curves(self) -> dict[str, NDArray[Any]]:
        """Return the rows of each tag."""
        rows = self.rows[np.argsort(self.rows["series"], kind="stable")]
        groups = np.split(rows, np.flatnonzero(np.diff(rows["series"])) + 1)
        return {self.tags[group["series"][0]]: group for group in groups if len(group)}


def read_runs(
    source: str | RecordFiles,
    progress: Progress,
    *,
    drop_superseded: bool = False,
    on_damage: OnDamage = "raise",
) -> Iterator[Run]:
    """Yield the runs that `read_scalars` finds, with the same names and rows."""
    for name, streams in _streams(source, progress):
        table = _Table(reporter(on_damage))
        table.start_run(name)
        for block in event_blocks(list(streams), table.report):
            table.add_block(block)
        rows = np.frombuffer(table.rows, scalars._ROW)
        if drop_superseded:
            rows = rows[scalars._final_rows(rows)]
        yield Run(name, [tag for _, tag in table.series], rows, table.others)


def selected(runs: Iterable[Run], names: Sequence[str], tags: Sequence[str]) -> Iterator[Run]:
    """Keep the runs and tags that match any of their patterns; with no pattern, all."""
    has_found = False
    for run in runs:
        if _matches(run.name, names):
            series = [index for index, tag in enumerate(run.tags) if _matches(tag, tags)]
            has_found |= bool(series)
            yield run._replace(rows=run.rows[np.isin(run.rows["series"], series)])
    if (names or tags) and not has_found:
        raise DecodeError("no scalar matches; `tfmsgs show` lists the runs and their tags")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(name == each or fnmatchcase(name, each) for each in patterns)


def _streams(source: str | RecordFiles, progress: Progress) -> list[tuple[str, list[IO[bytes]]]]:
    if isinstance(source, RecordFiles):
        if len(source.contents) == 1 or source.format == "jsonl":
            return [(".", source.streams(progress))]
        source = source.name
    if source == STANDARD_STREAM:
        return [(".", [Content(source).stream(progress)])]
    places = sources.expand(source)
    if not event_files(places):
        raise DecodeError(f"{source}: holds no event file (one with 'tfevents' in its name)")
    return [
        (name, [Content(str(file)).stream(progress) for file in files])
        for name, files in scalars.runs_of(places)
    ]


class _Table(scalars._Table):
    def __init__(self, report: Report | None) -> None:
        super().__init__(report)
        self.others: Counter[tuple[str, str]] = Counter()
        self._plugins: dict[str, str] = {}

    def _is_scalar(self, tag: str, value: Summary.Value) -> bool:
        if super()._is_scalar(tag, value):
            return True
        if plugin := value.metadata.plugin_data.plugin_name:
            self._plugins[tag] = plugin
        case = value.value_case or "none"
        self.others[tag, self._plugins.get(tag) or _PLUGINS.get(case, case)] += 1
        return False
