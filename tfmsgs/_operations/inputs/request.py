"""What the reader of a format is given."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from tfmsgs import Message
    from tfmsgs._operations.inputs.content import Content


class Choices(NamedTuple):
    """What the user said about the inputs."""

    format: str | None = None
    ignore_unknown: bool = False
    on_damage: Literal["raise", "warn"] = "raise"
    types: tuple[type[Message], ...] = ()
    """Those of `--import` and `--proto`."""


class Request(NamedTuple):
    name: str
    """What errors and summaries call the input: the one file, the folder, or the glob."""
    locations: list[str]
    """The files that a glob matched; otherwise the one file, folder or prefix."""
    content: Callable[[str], Content]
    """Opens one of them. A pipe is read once, however often it is asked for."""
    type: type[Message] | None
    choices: Choices

    def contents(self) -> list[Content]:
        return list(map(self.content, self.locations))
