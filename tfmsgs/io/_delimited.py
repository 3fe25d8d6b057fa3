"""Pickles of release 0.1.0 name this module."""

from tfmsgs.io._records.delimited import read_delimited

__all__ = ["read_delimited"]
