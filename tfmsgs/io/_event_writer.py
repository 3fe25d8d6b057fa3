"""Pickles of release 0.1.0 name this module."""

from tfmsgs.io._events.writer import EventWriter

__all__ = ["EventWriter"]
