"""Damage inside known extensions, which the codecs keep as unknown fields."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from tfmsgs._runtime import extension_registry, limits
from tfmsgs._runtime.binary import error_paths, extension_records
from tfmsgs._runtime.binary.wire import BYTES, GROUP
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import FieldInfo, MessageInfo

# The check counts the depth of nested extensions itself, so its own parses must not start another.
_checking = ContextVar("checking", default=False)


def check(cls: type[Any], data: bytes) -> None:
    """Raise `DecodeError` if a known extension is damaged, in bytes that are otherwise valid."""
    if not _checking.get():
        with skipped():
            _Walk(cls).message(cls._tfmsgs_info, data, slice(0, len(data)), None)


@contextlib.contextmanager
def skipped() -> Iterator[None]:
    """Around parses whose extensions need no check."""
    token = _checking.set(True)
    try:
        yield
    finally:
        _checking.reset(token)


class _Walk:
    def __init__(self, root: type[Any]) -> None:
        self._root = root
        self._steps: list[tuple[FieldInfo, object]] = []

    def message(self, info: MessageInfo, data: bytes, span: slice, outer: int | None) -> None:
        """`outer` is the offset of the outermost extension that holds these bytes, if one does."""
        seen: dict[int, int] = {}
        for record in extension_records.records(data, span):
            field = info.by_number.get(record.number)
            if field is None:
                if info.extendable:
                    self._extension(info, data, record, record.start if outer is None else outer)
            elif _may_hold_extensions(field) and record.wire_type == _wire_type(field):
                index = seen[field.number] = seen.get(field.number, -1) + 1
                self._steps.append((field, None if field.key_type else index))
                if len(self._steps) > limits.MAX_DEPTH:
                    raise DecodeError(limits.TOO_DEEP, offset=outer, path=self._path())
                for payload in _messages_in(field, data, record):
                    self.message(field.of._tfmsgs_info, data, payload, outer)
                self._steps.pop()

    def _extension(
        self, info: MessageInfo, data: bytes, record: extension_records.Record, offset: int
    ) -> None:
        number, encoded = extension_records.for_holder(data, record, info.message_set)
        extension = None if number is None else extension_registry.find(info, number)
        if extension is None:
            return
        parse: Callable[[bytes], object] = extension._holder.FromString
        try:
            parse(encoded)
        except DecodeError as error:
            problem = f"the extension [{extension.full_name}] at byte {offset} is damaged"
            raise DecodeError(
                f"{problem}: counting from its start, {error.problem}",
                offset=offset,
                path=self._path(),
            ) from None
        self.message(extension._holder._tfmsgs_info, encoded, slice(0, len(encoded)), offset)

    def _path(self) -> str:
        return error_paths.path(self._root, self._steps)


def _wire_type(field: FieldInfo) -> int:
    return GROUP if field.delimited else BYTES


def _messages_in(field: FieldInfo, data: bytes, record: extension_records.Record) -> list[slice]:
    if not field.key_type:
        return [record.payload]
    entry = extension_records.records(data, record.payload)
    return [part.payload for part in entry if (part.number, part.wire_type) == (2, BYTES)]


def _may_hold_extensions(field: FieldInfo) -> bool:
    return field.type == "message" and field.of._tfmsgs_info._holds_extensions
