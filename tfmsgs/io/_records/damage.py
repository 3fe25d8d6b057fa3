"""How damage in a file of records is reported."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Literal, TypeAlias

from tfmsgs._runtime.errors import DecodeError, warn_caller
from tfmsgs.io._files import unreadable


class RecordError(DecodeError):
    """A record, or a file of them, that cannot be read.

    Attributes:
        file: The path or URL.
        record: Its number in the file, from 0. A damaged stretch counts as one record.
            None if the fault is the whole file's, as when a shard is missing.
        offset: The byte at which it starts. In a compressed file, after decompression.
            None for a record of an ArrayRecord file, and for one that came from no file.
        problem: What is wrong with it.
        skipped: How many bytes were passed over, or None if reading stopped here.
    """

    __module__ = "tfmsgs.io"

    problem: str

    def __init__(self, file: str, record: int | None, offset: int | None, problem: str) -> None:
        super().__init__(file, record, offset, problem)
        self.file, self.record, self.offset, self.problem = file, record, offset, problem
        self.source = file
        self.skipped: int | None = None

    def __str__(self) -> str:
        place = "" if self.offset is None else f" at byte {self.offset}"
        record = "" if self.record is None else f" record {self.record}{place}"
        text = f"{self.file}:{record} {self.problem}"
        text += f"; {self.advice}" if self.advice else ""
        return text if self.skipped is None else f"{text} (skipped {self.skipped} bytes)"


class DamageWarning(UserWarning):
    """Part of a file was left out. The text says which, and why."""

    __module__ = "tfmsgs.io"


SKIP_IT = "on_damage='warn' passes over it"
Report: TypeAlias = Callable[[RecordError], object]
OnDamage: TypeAlias = Literal["raise", "warn"] | Report


def reporter(on_damage: OnDamage) -> Report | None:
    """Return what to call with each skipped stretch, or None if damage is to raise."""
    if callable(on_damage):
        return on_damage
    if on_damage not in ("raise", "warn"):
        raise ValueError(f"on_damage is 'raise', 'warn' or a function, not {on_damage!r}")
    return warn if on_damage == "warn" else None


def skippable(error: RecordError) -> RecordError:
    """Return an error that is about to be raised, with a note of the way to go on."""
    error.add_note(SKIP_IT)
    return error


def warn(problem: object) -> None:
    warn_caller(DamageWarning(str(problem)))


def searching(report: Report | None) -> AbstractContextManager[None]:
    """Make damage of a file or subfolder that a search cannot open."""

    def cannot_open(cause: OSError) -> None:
        problem = f"cannot be read: {cause.strerror or cause}"
        error = RecordError(str(cause.filename), None, None, problem)
        if report is None:
            raise skippable(error) from cause
        report(error)

    return unreadable.handled_by(cannot_open)
