"""Calls over grpclib, which is plain Python and comes with betterproto."""

from __future__ import annotations

import asyncio

from h2.errors import ErrorCodes
from h2.exceptions import ProtocolError

from tfmsgs.serving._endpoint import Endpoint, Metadata
from tfmsgs.serving._errors import ServingError
from tfmsgs.serving._transports import frames
from tfmsgs.serving._transports.connection import Connection
from tfmsgs.serving._transports.http2 import Attempt, BrokenProtocolError, Link, StreamResetError
from tfmsgs.tensorflow.error import Code

# h2 counts the open streams for each new one, so more in flight make every call slower.
MOST_IN_FLIGHT = 256
# A call that the server did not take goes again without costing a retry, but not for ever.
_MOST_REFUSALS = 3


class GrpclibConnection(Connection):
    def __init__(self, endpoint: Endpoint, retries: int) -> None:
        super().__init__(endpoint, retries, MOST_IN_FLIGHT)
        self._endpoint = endpoint
        self._links: list[Link] = []  # the last takes new calls, while others finish theirs
        self._attempts: set[Attempt] = set()
        self._connecting = asyncio.Lock()

    async def _attempt(
        self, route: str, request: bytes, timeout: float | None, metadata: Metadata
    ) -> bytes | None:
        loop = asyncio.get_running_loop()
        end = None if timeout is None else loop.time() + timeout
        refusals = 0
        while True:
            attempt = Attempt(end)
            try:
                return await self._run(attempt, route, request, metadata)
            except StreamResetError as reset:
                refusals += not attempt.was_queued
                is_refused = reset.code == ErrorCodes.REFUSED_STREAM
                if not is_refused or refusals > _MOST_REFUSALS or self.closed:
                    raise frames.reset_error(reset.code, self.address) from None
            except BrokenProtocolError as broken:
                raise frames.protocol_error(broken.args[0], self.address) from None
            except (ConnectionResetError, ProtocolError):
                reason = (
                    f"{self.address} hung up: it stopped, expects TLS, or is not a gRPC port; "
                    "a REST port's address starts with http://"
                )
                raise ServingError(Code.UNAVAILABLE, reason) from None
            except OSError as error:
                reason = f"cannot reach {self.address}: {str(error) or 'it hung up'}"
                raise ServingError(Code.UNAVAILABLE, reason) from None

    async def _run(
        self, attempt: Attempt, route: str, request: bytes, metadata: Metadata
    ) -> bytes | None:
        """Make an attempt, and raise what cancelled it, if anything did."""
        self._attempts.add(attempt)
        try:
            async with attempt.scope:
                link = await self._link()
                try:
                    stream = await link.open_stream(attempt)
                    headers = frames.request_headers(
                        self._endpoint, route, attempt.seconds_left(), metadata
                    )
                    await link.send_headers(attempt, stream, headers)
                    await stream.send_data(frames.prefixed(request), end_stream=True)
                    return await frames.receive(stream, self.address)
                finally:
                    link.release(attempt)
        except (TimeoutError, ProtocolError):
            if attempt.failure is None and not attempt.scope.expired():
                raise  # the system's timeout for connecting is not the call's
            if sent := attempt.stream:  # a server may refuse a request before it has all of it
                frames.raise_status(dict(sent.trailers or sent.headers or ()))
            raise attempt.failure or self.deadline_exceeded() from None
        finally:
            self._attempts.remove(attempt)

    async def _link(self) -> Link:
        async with self._connecting:
            if not (self._links and self._links[-1].is_open):
                link = await self._connect()
                self._links = [*(each for each in self._links if not each.is_lost), link]
            return self._links[-1]

    async def _connect(self) -> Link:
        """Connect to the first of the addresses that answers."""
        endpoint, loop = self._endpoint, asyncio.get_running_loop()
        context = endpoint.ssl_context
        name = (endpoint.tls.server_name or endpoint.host or "localhost") if endpoint.tls else None
        if endpoint.path:
            connecting = loop.create_unix_connection(
                Link, endpoint.path, ssl=context, server_hostname=name
            )
            return (await connecting)[1]
        for host, port in endpoint.sockets:
            try:
                _, link = await loop.create_connection(
                    Link, host, port, ssl=context, server_hostname=name
                )
            except OSError as error:
                failure = error
            else:
                return link
        raise failure

    async def _disconnect(self) -> None:
        for attempt in self._attempts:
            attempt.cancel(ConnectionResetError())
        for link in self._links:
            link.abort()
        await asyncio.sleep(0)  # asyncio closes the sockets on the loop's next turn
