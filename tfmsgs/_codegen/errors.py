"""The generator's errors."""

from collections.abc import Mapping
from pathlib import Path


class GenerateError(Exception):
    """A schema or an output folder that the generator cannot use. The text says why."""


class StaleError(GenerateError):
    """A check found output that is not what the generator would write."""

    def __init__(self, pending: Mapping[Path, bytes | None]) -> None:
        super().__init__(f"{len(pending)} generated files are stale")
        self.states = {
            path: "left over" if content is None else "stale" if path.exists() else "missing"
            for path, content in sorted(pending.items())
        }
