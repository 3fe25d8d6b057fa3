"""Pickles of release 0.1.0 name this module."""

from tfmsgs.io._checkpoint.index import Index, Piece, VariableInfo

__all__ = ["Index", "Piece", "VariableInfo"]
