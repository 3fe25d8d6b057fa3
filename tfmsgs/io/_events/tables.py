"""The scalars, histograms, images and texts of TensorBoard logs as tables."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs._runtime.lazy import public
from tfmsgs.io._events import plugins
from tfmsgs.io._events.restarts import ROW, Rows
from tfmsgs.io._events.runs import Filter, Globs, find_runs, progress_over, readings
from tfmsgs.io._events.series import RunReader
from tfmsgs.io._files.progress import OnProgress
from tfmsgs.io._files.sources import Shard, Source
from tfmsgs.io._records.damage import OnDamage, reporter, searching

if COMPILED:
    from tfmsgs._runtime._native import reserve_pages

T = TypeVar("T")
Table: TypeAlias = dict[str, NDArray[Any]]


@public("tfmsgs.io")
def read_scalars(
    logdir: Source,
    *,
    run: Globs = None,
    tag: Globs = None,
    drop_superseded: bool = False,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
    progress: OnProgress | None = None,
) -> Table:
    """Return every scalar that TensorFlow 1, TensorFlow 2 or PyTorch logged, in file order.

    The result suits `pandas.DataFrame`. Its columns are `run` and `tag` (`str` objects), `step`
    (int64), `wall_time` and `value` (float64). A run is a folder of event files, named by its
    path from `logdir`, which itself is `"."`. A half-written last record, which is normal in a
    live run, is left out with a `DamageWarning`.

    Args:
        logdir: A folder, one event file, or any other source of `read_events`.
        run: A glob, or a list of them: read only the runs whose names match.
        tag: The same for tags.
        drop_superseded: Leave out a row if a later one of its run and tag, or a later
            `SessionLog.START`, goes back to its step or before, as when training restarts.
        shard: `(index, count)` reads only every `count`-th run, from the one at `index`.
        on_damage: As for `read_records`.
        progress: Called now and then with the bytes read and the bytes in all.
    """
    runs = _read(plugins.SCALARS, logdir, run, tag, drop_superseded, shard, on_damage, progress)
    return _first_columns(runs) | {"value": _column(runs, "value")}


@public("tfmsgs.io")
def read_histograms(
    logdir: Source,
    *,
    run: Globs = None,
    tag: Globs = None,
    drop_superseded: bool = False,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
    progress: OnProgress | None = None,
) -> Table:
    """Return every histogram, with the buckets that TensorBoard shows.

    The arguments and the first four columns are those of `read_scalars`. Each cell of `edges` and
    `counts` is a float64 array, and a row has one edge more than counts.
    """
    runs = _read(plugins.HISTOGRAMS, logdir, run, tag, drop_superseded, shard, on_damage, progress)
    packed = _values(runs)
    numbers = np.frombuffer(bytearray().join(packed), "<f8").astype(np.float64, copy=False)
    edges, counts, start = [], [], 0
    for size in map(len, packed):
        middle, end = start + size // 16 + 1, start + size // 8
        edges.append(numbers[start:middle])
        counts.append(numbers[middle:end])
        start = end
    return _first_columns(runs) | {"edges": _objects(edges), "counts": _objects(counts)}


@public("tfmsgs.io")
def read_images(
    logdir: Source,
    *,
    run: Globs = None,
    tag: Globs = None,
    drop_superseded: bool = False,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
    progress: OnProgress | None = None,
) -> Table:
    """Return a row for each image; a step may have several.

    The arguments and the first four columns are those of `read_scalars`. `width` and `height` are
    int64, and `data` holds the bytes of a PNG, JPEG or GIF file.
    """
    runs = _read(plugins.IMAGES, logdir, run, tag, drop_superseded, shard, on_damage, progress)
    table, images = _row_for_each(runs)
    widths, heights, files = zip(*images, strict=True) if images else ((), (), ())
    sizes = {"width": np.array(widths, np.int64), "height": np.array(heights, np.int64)}
    return table | sizes | {"data": _objects(files)}


@public("tfmsgs.io")
def read_texts(
    logdir: Source,
    *,
    run: Globs = None,
    tag: Globs = None,
    drop_superseded: bool = False,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
    progress: OnProgress | None = None,
) -> Table:
    """Return a row for each text. A list or table of strings gives one for each, row by row.

    The arguments and the first four columns are those of `read_scalars`. `text` holds `str`.
    """
    runs = _read(plugins.TEXTS, logdir, run, tag, drop_superseded, shard, on_damage, progress)
    table, texts = _row_for_each(runs)
    return table | {"text": _objects(texts)}


class _Run(NamedTuple, Generic[T]):
    name: str
    reader: RunReader[T]
    rows: Rows


def _read(
    plugin: plugins.Plugin[T],
    logdir: Source,
    run: Globs,
    tag: Globs,
    drop_superseded: bool,
    shard: Shard | None,
    on_damage: OnDamage,
    on_progress: OnProgress | None,
) -> list[_Run[T]]:
    report, is_wanted = reporter(on_damage), Filter(tag)
    with searching(report):
        found = find_runs(logdir, run, shard)
    progress = progress_over(itertools.chain(*found.values()), on_progress)
    runs = []
    for name, files in found.items():
        reader = RunReader(plugin, is_wanted, report)
        rows = reader.read(readings(files, report, progress), drop_superseded)
        runs.append(_Run(name, reader, rows))
    return runs


def _first_columns(runs: list[_Run[T]]) -> Table:
    tags = [_objects(run.reader.tags)[run.rows["series"]] for run in runs]
    names, start = np.empty(sum(len(run.rows) for run in runs), object), 0
    for run in runs:  # in half the time of `repeat`
        names[start : start + len(run.rows)].fill(run.name)
        start += len(run.rows)
    return {
        "run": names,
        "tag": tags[0] if len(tags) == 1 else np.concatenate([_objects([]), *tags]),
        "step": _column(runs, "step"),
        "wall_time": _column(runs, "wall_time"),
    }


def _column(runs: list[_Run[T]], name: str) -> NDArray[np.int64 | np.float64]:
    column = np.empty(sum(len(run.rows) for run in runs), ROW[name])
    if COMPILED:
        reserve_pages(column.data)  # faults, a page at a time, would cost more than the copy
    return np.concatenate([run.rows[name] for run in runs], out=column) if runs else column


def _values(runs: list[_Run[T]]) -> list[T]:
    return [run.reader.values[i] for run in runs for i in run.rows["value"].astype(int).tolist()]


def _row_for_each(runs: list[_Run[list[T]]]) -> tuple[Table, list[T]]:
    """Return the first columns with a row for each item of each value, and those items."""
    values = _values(runs)
    counts = np.fromiter(map(len, values), np.intp, len(values))
    table = {name: column.repeat(counts) for name, column in _first_columns(runs).items()}
    return table, list(itertools.chain.from_iterable(values))


def _objects(items: Sequence[object]) -> NDArray[np.object_]:
    """`np.array` would stack arrays of one length."""
    return np.fromiter(items, object, len(items))
