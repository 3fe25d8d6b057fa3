"""Calls over grpcio, whose HTTP/2 is in C."""

from __future__ import annotations

import asyncio
import codecs
import os
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

import grpc

from tfmsgs.serving._endpoint import Endpoint, Metadata
from tfmsgs.serving._errors import ServingError
from tfmsgs.serving._transports.connection import MAX_HEADER_BYTES, Connection
from tfmsgs.tensorflow.error import Code

MOST_IN_FLIGHT = 1000  # gRPC's servers start to cancel calls once more than this are waiting
_OPTIONS: dict[str, int | str] = {
    "grpc.max_receive_message_length": -1,  # the default is 4 MiB
    "grpc.max_metadata_size": MAX_HEADER_BYTES,
    # By default, calls fail for up to two minutes after a server that was long away is back.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 500,
    "grpc.use_local_subchannel_pool": 1,
    # As on grpclib: with no policy from DNS, grpcio repeats only a call that the server never
    # took, and a proxy in the environment is not for us.
    "grpc.service_config_disable_resolution": 1,
    "grpc.enable_http_proxy": 0,
}


class GrpcioConnection(Connection):
    def __init__(self, endpoint: Endpoint, retries: int) -> None:
        super().__init__(endpoint, retries, MOST_IN_FLIGHT)
        self._channel: grpc.aio.Channel = _channel(grpc.aio, endpoint)

    async def _attempt(
        self, route: str, request: bytes, timeout: float | None, metadata: Metadata
    ) -> bytes | None:
        method: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes | None]
        method = self._channel.unary_unary(route)
        try:
            return await method(request, timeout=timeout, metadata=(*metadata.items(),))
        except grpc.aio.AioRpcError as error:
            raise ServingError(error.code().value[0], error.details() or "") from None
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if self.closed and task and not task.cancelling():  # how grpcio reports a close
                raise ServingError(Code.CANCELLED, "") from None
            raise

    async def _disconnect(self) -> None:
        await self._channel.close()


class BlockingGrpcioConnection(Connection):
    """Its coroutines block and never yield, so they need no event loop, which costs CPU time."""

    def __init__(self, endpoint: Endpoint, retries: int) -> None:
        super().__init__(endpoint, retries, None)  # the threads are the limit
        self._channel: grpc.Channel = _channel(grpc, endpoint)
        self._closing = threading.Event()

    async def _attempt(
        self, route: str, request: bytes, timeout: float | None, metadata: Metadata
    ) -> bytes | None:
        method: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        try:
            method = self._channel.unary_unary(route)
            return method(request, timeout=timeout, metadata=(*metadata.items(),))
        except grpc.RpcError as error:
            raise ServingError(error.code().value[0], error.details() or "") from None
        except ValueError:
            if self.closed:  # by another thread, just before the call
                raise ServingError(Code.CANCELLED, "") from None
            raise

    async def pause(self, seconds: float) -> None:
        self._closing.wait(seconds)

    async def _disconnect(self) -> None:
        self._closing.set()
        self._channel.close()


def _channel(api: ModuleType, endpoint: Endpoint) -> Any:
    """Return a channel of `grpc` or of `grpc.aio`."""
    target, options = endpoint.target, list(_OPTIONS.items())
    if endpoint.fallbacks:  # or grpcio would take the whole list for the server's name
        options.append(("grpc.default_authority", endpoint.authority))
    if not (tls := endpoint.tls):
        return api.insecure_channel(target, options)
    if tls.server_name:
        options.append(("grpc.ssl_target_name_override", tls.server_name))
    files = map(_read, (tls.ca, tls.key or tls.certificate, tls.certificate))
    return api.secure_channel(target, grpc.ssl_channel_credentials(*files), options)


def _read(path: str | os.PathLike[str] | None) -> bytes | None:
    return Path(path).read_bytes().removeprefix(codecs.BOM_UTF8) if path else None
