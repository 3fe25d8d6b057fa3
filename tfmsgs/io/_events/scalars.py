"""The scalars of TensorBoard logs as one table."""

from __future__ import annotations

import itertools
import struct
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import Error
from tfmsgs._runtime.lazy import public
from tfmsgs.io._events.reader import event_blocks, event_files
from tfmsgs.io._files import locations, sources
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._loops import COMPILED
from tfmsgs.io._records.damage import OnDamage, Report, reporter, warn
from tfmsgs.io._records.framing import Block
from tfmsgs.tensorflow import Event, Summary, TensorProto

if COMPILED:
    from tfmsgs.io._native import add_scalars

_ROW = np.dtype([("series", "i8"), ("step", "i8"), ("wall_time", "f8"), ("value", "f8")])
_pack_row = struct.Struct("=qqdd").pack


@public("tfmsgs.io")
def read_scalars(
    logdir: Source,
    *,
    drop_superseded: bool = False,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
) -> dict[str, NDArray[Any]]:
    """Return every scalar that TensorFlow 1, TensorFlow 2 or PyTorch logged, in file order.

    The result suits `pandas.DataFrame`. Its columns are `run` and `tag` (`str` objects), `step`
    (int64), `wall_time` and `value` (float64). A run is a folder of event files, named by its
    path from `logdir`, which itself is `"."`. A half-written last record, which is normal in a
    live run, is left out with a `DamageWarning`.

    Args:
        logdir: A folder, one event file, or any other source of `read_events`.
        drop_superseded: Leave out a row if a later one of its run and tag goes back to its step
            or before, as when training restarts from a checkpoint.
        shard: `(index, count)` reads only every `count`-th run, from the one at `index`.
        on_damage: As for `read_records`.
    """
    table = _Table(reporter(on_damage))
    for run, files in runs_of(sources.expand(logdir))[sources.share(shard)]:
        table.start_run(run)
        for block in event_blocks(files, table.report):
            table.add_block(block)
    rows = np.frombuffer(table.rows, _ROW)
    if drop_superseded:
        rows = rows[_final_rows(rows)]
    runs, tags = np.array(table.series, object).reshape(-1, 2).T
    numbers = {name: rows[name].copy() for name in ("step", "wall_time", "value")}
    return {"run": runs.take(rows["series"]), "tag": tags.take(rows["series"]), **numbers}


def runs_of(places: list[str | IO[bytes]]) -> list[tuple[str, list[str | IO[bytes]]]]:
    """Group event files by their folder, named from the deepest folder that holds all places."""
    files = event_files(places)
    if places and not files:
        warn(f"{sources.name_of(places[0])}: holds no event file (one with 'tfevents' in its name)")
    depth = _common_depth([place for place in places if isinstance(place, str)])
    runs: dict[str, list[str | IO[bytes]]] = {}
    for file in files:
        parts = locations.absolute_parts(file)[depth:-1] if isinstance(file, str) else []
        runs.setdefault("/".join(parts) or ".", []).append(file)
    return sorted(runs.items())


def _common_depth(places: list[str]) -> int:
    folders = [
        locations.absolute_parts(location)[: None if locations.is_folder(location) else -1]
        for location in places
    ]
    levels = zip(*folders, strict=False)
    return len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))


class _Table:
    """Collects rows. A series is a run and a tag, and a row holds the index of its series."""

    def __init__(self, report: Report | None) -> None:
        self.report = report
        self.rows = bytearray()
        self.series: list[tuple[str, str]] = []

    def start_run(self, run: str) -> None:
        self._run = run
        self._indexes: dict[str, int] = {}
        # A tensor names its plugin only on the first event of its tag, so that is remembered.
        self._scalar_tags: dict[str, int] = {}

    def add_block(self, block: Block) -> None:
        index = 0
        while True:
            if COMPILED:
                index = add_scalars(block.records, index, self._scalar_tags, self.rows)
            if index == len(block.records):
                return
            self.add_event(block, index)
            index += 1

    def add_event(self, block: Block, index: int) -> None:
        event = block.parse(index, Event, self.report)
        if event is None:
            return
        if block.number + index == 0 and event.what is None and event.unknown_fields:
            warn(block.error(index, "does not look like an Event; is this an event file?"))
        for value in event.summary.value if event.summary else ():
            tag = value.tag or value.node_name
            if not self._is_scalar(tag, value):
                continue
            number = value.simple_value if value.tensor is None else _only_number(value.tensor)
            if number is None:
                warn(block.error(index, f"has no single number for the scalar {tag!r}; left out"))
            else:
                self.rows += _pack_row(self._indexes[tag], event.step, event.wall_time, number)

    def _is_scalar(self, tag: str, value: Summary.Value) -> bool:
        simple = value.simple_value is not None
        plugin = "scalars" if simple else value.metadata.plugin_data.plugin_name
        if plugin == "scalars":
            if tag not in self._indexes:
                self._indexes[tag] = len(self.series)
                self.series.append((self._run, tag))
            self._scalar_tags[tag] = self._indexes[tag]
        elif plugin:
            self._scalar_tags.pop(tag, None)
        return tag in self._scalar_tags and (simple or value.tensor is not None)


def _only_number(tensor: TensorProto) -> float | None:
    if any(dimension.size != 1 for dimension in tensor.tensor_shape.dim):
        return None
    try:
        number = tensor.to_numpy().item()
    except Error:
        return None
    return float(number) if isinstance(number, int | float) else None


def _final_rows(rows: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the rows whose step is below that of every later row in their series."""
    final = np.ones(len(rows), bool)
    order = np.argsort(rows["series"], kind="stable")
    for series in np.split(order, np.flatnonzero(np.diff(rows["series"][order])) + 1):
        steps = rows["step"][series]
        lowest_from_here = np.minimum.accumulate(steps[::-1])[::-1]
        final[series[:-1]] = steps[:-1] < lowest_from_here[1:]
    return final
