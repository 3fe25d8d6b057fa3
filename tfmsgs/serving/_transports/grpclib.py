"""Calls over grpclib, which is plain Python and comes with betterproto."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from typing import Any

from betterproto import ServiceStub
from grpclib.client import Channel, Handler
from grpclib.config import Configuration
from grpclib.encoding.proto import ProtoCodec
from grpclib.exceptions import GRPCError, StreamTerminatedError
from grpclib.protocol import H2Protocol

from tfmsgs.serving._endpoint import Endpoint, Metadata
from tfmsgs.serving._errors import ServingError
from tfmsgs.serving._transports.connection import Connection
from tfmsgs.tensorflow.error import Code

# grpclib tells the server a timeout rounded down, to seconds if it is long. The server must not
# give up first: it resets the stream, which would look like a fault worth a retry.
_ROUNDING_MARGIN = 1.0


class _Handler(Handler):
    """Cancels the calls of a lost connection; grpclib forgets those that still wait to send."""

    def __init__(self, calls: set[asyncio.Task[Any]]) -> None:
        self.calls = calls

    def close(self) -> None:
        if not self.connection_lost:
            for call in self.calls:
                call.cancel()
        super().close()


class _Protocol(H2Protocol):
    """Keeps its transport, so that closing need not wait for the server to read or to end TLS."""

    handler: _Handler
    transport: Any

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.transport = transport

    def abort(self) -> None:
        if not self.handler.connection_lost:
            self.transport.abort()


class _Channel(Channel):
    """A channel that runs each call as a task, since grpclib ends a call by cancelling its task."""

    def __init__(self, endpoint: Endpoint) -> None:
        tls = endpoint.tls
        name = (tls.server_name or endpoint.host or "localhost") if tls else None
        super().__init__(
            endpoint.host,
            endpoint.port,
            path=endpoint.path,
            ssl=endpoint.ssl_context,
            config=Configuration(ssl_target_name_override=name),
            codec=ProtoCodec(),  # left to choose, grpclib imports google.protobuf if it can
        )
        self.calls: set[asyncio.Task[Any]] = set()

    def _protocol_factory(self) -> H2Protocol:
        return _Protocol(_Handler(self.calls), self._config, self._h2_config)

    def start(self, coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        call = asyncio.create_task(coroutine)
        self.calls.add(call)
        call.add_done_callback(self._forget)
        return call

    async def abort(self) -> None:
        for call in self.calls:
            call.cancel()
        if isinstance(self._protocol, _Protocol):
            self._protocol.abort()
        self.close()
        await asyncio.gather(*self.calls, return_exceptions=True)
        await asyncio.sleep(0)  # asyncio closes the socket on the loop's next turn

    def _forget(self, call: asyncio.Task[Any]) -> None:
        self.calls.remove(call)
        if not call.cancelled():
            call.exception()  # or asyncio logs the failure of a call that nobody awaits any more


class GrpclibConnection(Connection):
    channel: _Channel

    def __init__(self, endpoint: Endpoint, retries: int) -> None:
        super().__init__(endpoint, retries)
        ServiceStub.__init__(self, _Channel(endpoint))

    async def _attempt(
        self,
        route: str,
        request: Any,
        response_type: Any,
        timeout: float | None,
        metadata: Metadata,
    ) -> Any:
        told = timeout and timeout + _ROUNDING_MARGIN
        call = self.channel.start(
            ServiceStub._unary_unary(
                self, route, request, response_type, timeout=told, metadata=metadata
            )
        )
        try:
            done, _ = await asyncio.wait([call], timeout=timeout)
        finally:
            call.cancel()
        if not done:
            raise self.deadline_exceeded()
        try:
            return call.result()
        except GRPCError as error:
            raise ServingError(error.status.value, error.message or "") from None
        except (StreamTerminatedError, asyncio.CancelledError):
            reason = f"{self.address} hung up: it stopped, expects TLS, or is not a gRPC port"
            raise ServingError(Code.UNAVAILABLE, reason) from None
        except OSError as error:
            reason = f"cannot reach {self.address}: {str(error) or 'it hung up'}"
            raise ServingError(Code.UNAVAILABLE, reason) from None
        except (AssertionError, NotImplementedError):  # how grpclib and the stubs report these
            reason = f"the answer of {self.address} is missing, cut short or compressed"
            raise ServingError(Code.INTERNAL, reason) from None

    async def _disconnect(self) -> None:
        await self.channel.abort()
