"""Pickles of release 0.1.0 name this module."""

from tfmsgs.io._events.tables import read_scalars

__all__ = ["read_scalars"]
