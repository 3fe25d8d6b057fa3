"""What the reader of a format is given."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from tfmsgs import Message
from tfmsgs.io._files import Content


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
    given: str = ""
    """What the user wrote, which tells how much of a set of shards is meant."""

    def contents(self) -> list[Content]:
        return list(map(self.content, self.locations))
