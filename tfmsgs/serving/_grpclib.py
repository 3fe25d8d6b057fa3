"""Pickles of release 0.1.0 name this module."""

from tfmsgs.serving._transports.grpclib import GrpclibConnection

__all__ = ["GrpclibConnection"]
