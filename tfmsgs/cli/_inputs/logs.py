"""The runs that the argument of a command stands for."""

import itertools
import os
from collections.abc import Iterator, Sequence

from tfmsgs.cli._inputs.kinds import Input, RecordFiles
from tfmsgs.io._events import EventFile, Filter, Reading, runs
from tfmsgs.io._files import STANDARD_STREAM, Content, Progress, locations
from tfmsgs.io._records import OnDamage, reporter, searching
from tfmsgs.tensorflow import Event


def filter_of(globs: Sequence[str]) -> Filter:
    """A flag that was not given leaves nothing out."""
    return Filter(globs or None)


def _is_one_file(source: str) -> bool:
    return source == STANDARD_STREAM or (
        locations.exists(source) and not locations.is_folder(source)
    )


class Logs:
    """The files of each run, with the names that `read_scalars` gives them."""

    def __init__(self, source: str | Input, on_damage: OnDamage, progress: Progress) -> None:
        self.report = reporter(on_damage)
        self._progress = progress
        self._whole: RecordFiles | None = None
        self._runs: dict[str, list[EventFile]] = {".": []}
        if isinstance(source, str) and _is_one_file(source):
            content = Content(source)
            self._whole = RecordFiles(content.name, [content], type=Event, on_damage=on_damage)
        elif isinstance(source, RecordFiles) and (
            source.format != "records" or len(source.contents) == 1
        ):
            self._whole = source
        else:
            with searching(self.report):
                self._runs = runs.find_runs(source if isinstance(source, str) else source.name)

    @property
    def names(self) -> list[str]:
        return list(self._runs)

    def locations(self) -> list[str]:
        if self._whole:
            return list(self._whole.files())
        return [str(file.file) for file in itertools.chain(*self._runs.values())]

    def folder(self, name: str) -> str | None:
        """Return the folder of a run, unless only one file of it was named."""
        found = [file for file in self._runs[name] if not file.is_named]
        return locations.split(str(found[0].file))[0] or os.curdir if found else None

    def expect(self, names: Sequence[str]) -> None:
        """Add the size of some runs to the total of the progress."""
        self._progress.total += runs.size_of(file for name in names for file in self._runs[name])

    def files(self, name: str) -> list[Reading]:
        """Return the files of a run, for one pass."""
        if whole := self._whole:  # it may be a pipe, or JSON Lines
            return [lambda _: whole.blocks(self._progress)]
        return runs.readings(self._runs[name], self.report, self._progress)

    def events(self, name: str) -> Iterator[Event]:
        self.expect([name])
        for reading in self.files(name):
            for block in reading(None):
                yield from block.messages(Event, self.report)
