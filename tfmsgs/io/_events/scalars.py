"""The old place of these names, until their users have moved."""

from tfmsgs.io._events.tables import read_scalars
from tfmsgs.io._loops import COMPILED

__all__ = ["COMPILED", "read_scalars"]
