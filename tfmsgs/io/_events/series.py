"""Collects the values that one plug-in has in one run. A series is the values of one tag."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

import numpy as np

from tfmsgs._runtime.binary import wire
from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs._runtime.errors import DecodeError, Error
from tfmsgs.io._events import restarts
from tfmsgs.io._events.plugins import SCALARS, Plugin, plugin_of
from tfmsgs.io._events.restarts import ROW, Rows
from tfmsgs.io._events.runs import Reading
from tfmsgs.io._records.blocks import Records
from tfmsgs.io._records.damage import RecordError, Report, skippable
from tfmsgs.tensorflow import Event, SessionLog, Summary

if COMPILED:
    from tfmsgs._runtime._native import add_scalars

T = TypeVar("T")

_pack_row = struct.Struct("=qqdd").pack
_FILTERED_OUT, _OTHER_PLUGIN = -1, -2  # `scalars.c` knows these as well
_SUMMARY, _VALUE, _TAG = 5, 1, 1  # the fields on the way from an Event to a tag


class RunReader(Generic[T]):
    """Takes the blocks of one run's files, in order.

    A row's `series` is an index into `tags`. Its `value` is the scalar itself, or for any other
    plug-in an index into `values`.
    """

    def __init__(
        self, plugin: Plugin[T], is_wanted: Callable[[str], bool], report: Report | None
    ) -> None:
        self.tags: list[str] = []
        self.values: list[T] = []
        self._plugin, self._is_wanted, self._report = plugin, is_wanted, report
        self._is_scalars = plugin.name == SCALARS.name
        self._rows = bytearray()
        self._series: dict[str, int] = {}
        self._plugins: dict[str, str] = {}
        # What the C may do with a tag: add to this series, or pass over it.
        self._routes: dict[str, int] = {}
        self._mixed: dict[str, int] = {}  # the series of tags that began as another plug-in's
        self._file_starts: list[int] = []
        self._restarts: list[restarts.Restart] = []

    def read(self, files: Iterable[Reading], drop_superseded: bool = False) -> Rows:
        """Return the rows of whole files."""
        for reading in files:
            self._file_starts.append(len(self._rows) // ROW.itemsize)
            for block in reading(self._skim if COMPILED else None):
                self._add_block(block)
        rows = np.frombuffer(self._rows, ROW)
        if drop_superseded:
            return rows[restarts.standing(rows, self._file_starts, self._restarts)]
        return rows

    def read_block(self, block: Records) -> Rows:
        """Return the rows of one block, and forget those before it."""
        self._rows, self.values, self._restarts = bytearray(), [], []
        self._add_block(block)
        return np.frombuffer(self._rows, ROW)

    def _add_block(self, block: Records) -> None:
        records, index = block.records, 0
        while True:
            if COMPILED:
                index, _ = self._skim(records, index)
            if index == len(records):
                return
            self._add_event(block, index)
            index += 1

    def _skim(self, records: list[bytes] | bytearray, start: int = 0) -> tuple[int, int]:
        plugin = self._plugin.name.encode(), self._plugin.field or 0
        return add_scalars(records, start, self._routes, self._rows, self.values, *plugin)

    def _add_event(self, block: Records, index: int) -> None:
        try:
            event: Event | None = Event.FromString(block.records[index])
        except DecodeError:
            event = self._parse_wanted(block, index)
        if event is None:
            return
        if (summary := event.summary) is not None:
            for value in summary.value:
                self._add_value(event, value, block, index)
        elif event.session_log and event.session_log.status == SessionLog.SessionStatus.START:
            place = len(self._file_starts), len(self._rows) // ROW.itemsize
            self._restarts.append(restarts.Restart(*place, event.step, event.wall_time))
        elif block.place(index)[1] == 0 and event.what is None and event.unknown_fields:
            error = block.error(index, "does not look like an Event; is this an event file?")
            self._damaged(error, len(block.records[index]))

    def _add_value(self, event: Event, value: Summary.Value, block: Records, index: int) -> None:
        tag = value.tag or value.node_name
        series = self._series.get(tag)
        if series is None and (series := self._new_series(tag, value)) is None:
            return
        try:
            content = self._plugin.read(value)
        except Error as error:
            return self._malformed(tag, value, error, block, index)
        if self._is_scalars:
            self._rows += _pack_row(series, event.step, event.wall_time, content)
        else:
            self._rows += _pack_row(series, event.step, event.wall_time, len(self.values))
            self.values.append(content)

    def _new_series(self, tag: str, value: Summary.Value) -> int | None:
        """The first value of a tag that claims a plug-in decides for those that claim none."""
        if self._routes.get(tag) == _FILTERED_OUT or not self._is_wanted(tag):
            self._routes[tag] = _FILTERED_OUT
            return None
        claimed = plugin_of(value)
        plugin = self._plugins[tag] = self._plugins.get(tag) or claimed
        if plugin == self._plugin.name:
            self._series[tag] = len(self.tags)
            self.tags.append(tag)
            if self._plugin.field is not None:
                self._routes[tag] = self._series[tag]
            return self._series[tag]
        if claimed == self._plugin.name:
            if tag not in self._mixed:
                self._mixed[tag] = len(self.tags)
                self.tags.append(tag)
            return self._mixed[tag]
        self._pass_over(tag, plugin, value)
        return None

    def _pass_over(self, tag: str, plugin: str, value: Summary.Value) -> None:
        """Deal with a value of another plug-in, or of none yet."""
        if plugin:
            self._routes[tag] = _OTHER_PLUGIN

    def _malformed(
        self, tag: str, value: Summary.Value, cause: Error, block: Records, index: int
    ) -> None:
        if value.value is None and self._is_scalars:
            return
        if plugin_of(value) not in ("", self._plugin.name):  # it is another reader's to tell of
            return
        error = block.error(index, f"{self._plugin.problem} {tag!r}: {cause}")
        self._damaged(error, len(bytes(value)))

    def _damaged(self, error: RecordError, size: int) -> None:
        if self._report is None:
            raise skippable(error)
        error.skipped = size
        self._report(error)

    def _parse_wanted(self, block: Records, index: int) -> Event | None:
        """Parse a damaged event less the values that are left out. The C never looks into those."""
        with contextlib.suppress(wire.Damage, UnicodeDecodeError, DecodeError):
            return Event.FromString(_rewritten(block.records[index], _SUMMARY, self._wanted_values))
        return block.parse(index, Event, self._report)

    def _wanted_values(self, summary: bytes) -> bytes:
        return _rewritten(summary, _VALUE, self._wanted_value)

    def _wanted_value(self, value: bytes) -> bytes | None:
        tags = [payload for number, payload, _ in _fields(value) if number == _TAG and payload]
        if not tags:
            return value
        tag = tags[-1].decode()
        return value if self._is_wanted(tag) and self._routes.get(tag, 0) >= 0 else None


def _fields(message: bytes) -> Iterator[tuple[int, bytes | None, bytes]]:
    """Yield the number of each field, its payload if it has one, and all its bytes."""
    start = 0
    while start < len(message):
        number, wire_type, value, end = wire.read_record(message, start, len(message))
        yield number, message[value:end] if wire_type == wire.BYTES else None, message[start:end]
        start = end


def _rewritten(message: bytes, field: int, change: Callable[[bytes], bytes | None]) -> bytes:
    """Return a message with each payload of a field changed, or dropped for `None`."""
    parts = []
    for number, payload, whole in _fields(message):
        if number != field or payload is None or (changed := change(payload)) == payload:
            parts.append(whole)
        elif changed is not None:
            parts += wire.varint(field << 3 | wire.BYTES), wire.varint(len(changed)), changed
    return b"".join(parts)
