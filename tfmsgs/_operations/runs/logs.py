"""The runs that the argument of a command stands for."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from tfmsgs._operations.inputs.content import STANDARD_STREAM, Content
from tfmsgs._operations.inputs.kinds import Input, RecordFiles
from tfmsgs.io._events import runs
from tfmsgs.io._events.runs import EventFile, Filter
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._records.blocks import Block, blocks_of
from tfmsgs.io._records.damage import OnDamage, reporter


def filter_of(globs: Sequence[str]) -> Filter:
    """A flag that was not given leaves nothing out."""
    return Filter(globs or None)


class Logs:
    """The files of each run, with the names that `read_scalars` gives them."""

    def __init__(self, source: str | Input, on_damage: OnDamage, progress: Progress) -> None:
        self.report = reporter(on_damage)
        self._progress = progress
        self._stream: RecordFiles | Content | None = None
        self._runs: dict[str, list[EventFile]] = {".": []}
        if isinstance(source, RecordFiles) and source.format == "jsonl":
            self._stream = source
        elif isinstance(source, RecordFiles) and len(source.contents) == 1:
            self._stream = source.contents[0]
        elif source == STANDARD_STREAM:
            self._stream = Content(STANDARD_STREAM)
        else:
            self._runs = runs.find_runs(source if isinstance(source, str) else source.name)

    @property
    def names(self) -> list[str]:
        return list(self._runs)

    def locations(self) -> list[str]:
        return [str(file.file) for file in itertools.chain(*self._runs.values())]

    def expect(self, names: Sequence[str]) -> None:
        """Add the size of some runs to the total of the progress."""
        self._progress.total += runs.size_of(file for name in names for file in self._runs[name])

    def files(self, name: str) -> Iterator[Iterator[Block]]:
        """Yield the blocks of each file of a run."""
        if isinstance(self._stream, RecordFiles):
            yield blocks_of(self._stream.records(self._progress), self._stream.name)
        elif self._stream:
            file = EventFile(name, self._stream.stream(self._progress), is_named=True)
            yield runs.blocks_of(file, self.report, Progress())
        for file in self._runs[name]:
            yield runs.blocks_of(file, self.report, self._progress)
