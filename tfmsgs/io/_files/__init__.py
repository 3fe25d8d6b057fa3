"""Local and remote locations, globs, atomic writes and CRC-32C."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from . import gzipped, lfs, locations, sources, unreadable
    from .atomic import Drafts, replacing
    from .content import HEAD_SIZE, STANDARD_STREAM, Content
    from .progress import Progress
    from .sources import NothingToReadError
else:
    __getattr__, __dir__ = exports(
        __name__,
        "gzipped lfs locations sources unreadable",
        atomic="Drafts replacing",
        content="Content HEAD_SIZE STANDARD_STREAM",
        progress="Progress",
        sources="NothingToReadError",
    )
