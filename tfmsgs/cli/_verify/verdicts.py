"""What `verify` says of one file, checkpoint or folder."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from tfmsgs.io._files import Progress


class Verdict(NamedTuple):
    path: str
    unit: str
    """`"record"` or `"variable"`."""
    intact: int
    problems: list[str]


Check: TypeAlias = Callable[[Progress], Verdict]
