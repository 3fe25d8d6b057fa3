"""A part of a data set: some of its rows, and some of their features."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tfmsgs._runtime.errors import EncodeError, suggestion
from tfmsgs.io._records.blocks import Records
from tfmsgs.io._records.damage import Report
from tfmsgs.io._records.shuffling import drawer
from tfmsgs.tensorflow import Example, SequenceExample

_MOST_NAMES = 2**16


class Cut(NamedTuple):
    """Each field is the flag of that name. The sample is drawn first, and then limited."""

    limit: int | None = None
    sample: float | None = None
    seed: int | None = None
    only: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()


WHOLE = Cut()


class RowChooser:
    """Chooses the same rows in every pass and every format, however they come in batches."""

    def __init__(self, cut: Cut) -> None:
        self._left, self._share, self._draw = cut.limit, cut.sample, drawer(cut.seed or 0)

    @property
    def is_done(self) -> bool:
        return self._left == 0

    def among(self, count: int) -> Sequence[int]:
        """Return which to keep of the next rows."""
        rows: Sequence[int] = range(count)
        if (share := self._share) is not None:
            rows = [row for row in rows if self._draw() < share]
        if self._left is not None:
            rows = rows[: self._left]
            self._left -= len(rows)
        return rows


class Globs:
    """The globs of one flag. Each matches a name whole, or up to a `/`."""

    def __init__(self, flag: str, globs: Iterable[str]) -> None:
        self._flag = flag
        self._globs = {glob: re.compile(fnmatch.translate(glob.rstrip("/"))) for glob in globs}
        self._unused = dict.fromkeys(self._globs)

    def matching(self, name: str) -> list[str]:
        parts = [name, *(name[: slash.start()] for slash in re.finditer("/", name))]
        found = [g for g, fits in self._globs.items() if g in parts or any(map(fits.match, parts))]
        for glob in found:
            self._unused.pop(glob, None)
        return found

    def refuse_unused(self, names: Iterable[str]) -> None:
        for glob in self._unused:
            advice = suggestion(glob, names)
            raise EncodeError(f"{self._flag} {glob!r} matches nothing", advice=advice)


class FeatureChooser(dict[str, bool]):
    """Whether to keep a feature, by its name."""

    def __init__(self, cut: Cut) -> None:
        self._keeps_all = not cut.only
        self._only, self._drop = Globs("--only", cut.only), Globs("--drop", cut.drop)

    def __missing__(self, name: str) -> bool:
        is_wanted, is_dropped = self._only.matching(name), self._drop.matching(name)
        is_kept = bool(self._keeps_all or is_wanted) and not is_dropped
        if len(self) < _MOST_NAMES:
            self[name] = is_kept
        return is_kept

    def finish(self) -> None:
        """Raise if a glob has matched none of the names, or if none is left."""
        if self:
            self._only.refuse_unused(self)
            self._drop.refuse_unused(self)
            if len(self) < _MOST_NAMES and not any(self.values()):
                raise EncodeError("--only and --drop leave no feature")


def some_rows(blocks: Iterable[Records], cut: Cut) -> Iterator[Records]:
    """Read no further than the last row that is kept."""
    chooser = RowChooser(cut)
    for block in () if chooser.is_done else blocks:
        if rows := chooser.among(len(block.records)):
            yield block if len(rows) == len(block.records) else block.picked(rows)
        if chooser.is_done:
            return
        del block  # or two large records would be held at once


def some_features(
    blocks: Iterable[Records],
    cut: Cut,
    type: type[Example | SequenceExample],
    report: Report | None,
    on_stray: Callable[[Records, int], None],
) -> Iterator[Records]:
    """`on_stray` hears of each record that has more fields than its type."""
    is_kept = FeatureChooser(cut)
    for block in blocks:
        rows, records = [], []
        for row in range(len(block.records)):
            if (message := block.parse(row, type, report)) is None:
                continue
            if message.unknown_fields:
                on_stray(block, row)
            for features in _feature_maps(message):
                for name in [name for name in features if not is_kept[name]]:
                    del features[name]
            rows.append(row)
            records.append(bytes(message))
        yield block.picked(rows, records)
        del block, records  # or two large records would be held at once
    is_kept.finish()


def _feature_maps(message: Example | SequenceExample) -> list[dict[str, Any]]:
    if isinstance(message, Example):
        return [message.features.feature]
    return [message.context.feature, message.feature_lists.feature_list]
