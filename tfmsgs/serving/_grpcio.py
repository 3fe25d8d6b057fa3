"""Pickles of release 0.1.0 name this module."""

from tfmsgs.serving._transports.grpcio import GrpcioConnection

__all__ = ["GrpcioConnection"]
