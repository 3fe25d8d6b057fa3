"""How far a long call has come."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

OnProgress: TypeAlias = Callable[[int, int], object]
"""Called with the bytes done and the bytes in all, which are 0 while they are not known."""


class Progress:
    """Counts the bytes of a job, and tells the caller's function of each step."""

    def __init__(self, callback: OnProgress | None = None, total: int = 0) -> None:
        self.done = 0
        self.total = total
        self._callback = callback

    def advance(self, size: int) -> None:
        self.done += size
        if self._callback:
            self._callback(self.done, self.total)
