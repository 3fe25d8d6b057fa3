"""A part of a run's events, as records that make a log of their own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tfmsgs._runtime.errors import Error
from tfmsgs.io._events import plugins
from tfmsgs.io._events.runs import Filter
from tfmsgs.io._records.blocks import Records
from tfmsgs.io._records.damage import Report
from tfmsgs.tensorflow import Event, Summary, SummaryMetadata

# These describe a run, and belong to no step or tag of its own.
_OF_THE_RUN = frozenset(
    {"hparams", "custom_scalars", "graph_keras_model", "graph_run_metadata_graph"}
)
_CHECKED = {p.name: p for p in (plugins.SCALARS, plugins.HISTOGRAMS, plugins.IMAGES, plugins.TEXTS)}


class Trimmer:
    """Takes the blocks of one run. With a `report`, it also drops the values that are malformed."""

    def __init__(
        self, is_tag: Filter, steps: tuple[int | None, int | None] | None, report: Report | None
    ) -> None:
        self.values = 0
        """How many have been kept, less those that only describe the run."""
        self._is_tag, self._report = is_tag, report
        self._first, self._last = steps or (None, None)
        self._plugins: dict[str, str] = {}
        self._unwritten: dict[str, SummaryMetadata] = {}

    def records(self, blocks: Iterable[Records]) -> Iterator[bytes]:
        for block in blocks:
            for index, record in enumerate(block.records):
                event = block.parse(index, Event, self._report)
                if event is None:
                    continue
                if summary := event.summary:
                    values = [v for v in summary.value if self._keeps(v, event.step, block, index)]
                    if values or not summary.value:
                        summary.value = values
                        yield bytes(event)
                elif event.tagged_run_metadata is None or self._has_step(event.step):
                    yield record

    def _has_step(self, step: int) -> bool:
        return (self._first is None or self._first <= step) and (
            self._last is None or step <= self._last
        )

    def _keeps(self, value: Summary.Value, step: int, block: Records, index: int) -> bool:
        """A writer may give a tag's metadata only once, so it passes to the first value kept."""
        tag, claimed = value.tag or value.node_name, plugins.plugin_of(value)
        if claimed and tag not in self._plugins:
            self._plugins[tag] = claimed
            if value.has_field("metadata"):
                self._unwritten[tag] = value.metadata
        plugin = claimed or self._plugins.get(tag, "")
        if plugin in _OF_THE_RUN:
            return True
        if not (self._has_step(step) and self._is_tag(tag)):
            return False
        if self._report and value.value is not None and (check := _CHECKED.get(plugin)):
            try:
                check.read(value)
            except Error as cause:
                error = block.error(index, f"{check.problem} {tag!r}: {cause}")
                error.skipped = len(bytes(value))
                self._report(error)
                return False
        if (metadata := self._unwritten.pop(tag, None)) and not value.has_field("metadata"):
            value.metadata = metadata
        self.values += 1
        return True
