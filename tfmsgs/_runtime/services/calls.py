"""One gRPC call of any kind, on grpclib or on grpcio, as a generator of its responses.

Closing the generator cancels the call. So does an error in the requests, which it then raises.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from grpclib.const import Cardinality
from grpclib.exceptions import StreamTerminatedError
from h2.exceptions import StreamClosedError

from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.message import Message

if TYPE_CHECKING:
    import grpc
    import grpclib.client
    from grpclib.metadata import Deadline

M = TypeVar("M", bound=Message)


class Call(NamedTuple, Generic[M]):
    route: str
    cardinality: Cardinality
    requests: Message | AsyncIterator[Message]
    request_type: type[Message]
    response_type: type[M]
    timeout: float | None
    deadline: Deadline | None
    metadata: tuple[tuple[str, str | bytes], ...]

    def seconds_left(self) -> float | None:
        limits = [self.timeout, None if self.deadline is None else self.deadline.time_remaining()]
        return min((limit for limit in limits if limit is not None), default=None)


async def on_grpclib(channel: grpclib.client.Channel, call: Call[M]) -> AsyncGenerator[M, None]:
    # grpclib's protocol and betterproto name the parameter of FromString differently.
    types: tuple[Any, Any] = call.request_type, call.response_type
    async with channel.request(
        call.route, call.cardinality, *types, timeout=call.seconds_left(), metadata=call.metadata
    ) as stream:
        if isinstance(call.requests, Message):
            await stream.send_message(call.requests, end=True)
            async for response in stream:
                yield response
            return
        await stream.send_request()
        sender = asyncio.create_task(_send(stream, call.requests))
        try:
            while (response := await _receive(stream, sender)) is not None:
                yield response
        finally:
            unsent = sender.cancel()
            await asyncio.gather(sender, return_exceptions=True)
        if unsent:  # the server has finished first, and grpclib gives its status only after this
            await _send(stream, None)
        else:
            sender.result()


async def _send(
    stream: grpclib.client.Stream[Any, Any], requests: AsyncIterator[Message] | None
) -> None:
    try:
        if requests is not None:
            async for request in requests:
                await stream.send_message(request)
                await asyncio.sleep(0)  # or a plain iterator would keep the responses out
        await stream.end()
    except StreamClosedError:  # grpclib replaces this other error with the server's status
        raise StreamTerminatedError("the server has closed the call") from None


async def _receive(stream: grpclib.client.Stream[Any, Any], sender: asyncio.Task[None]) -> Any:
    """Return the next response, or None after the last; or raise what stopped the sender."""
    if sender.done():
        sender.result()
        return await stream.recv_message()
    receiver = asyncio.create_task(stream.recv_message())
    try:
        await asyncio.wait([sender, receiver], return_when=asyncio.FIRST_COMPLETED)
        if sender.done():
            sender.result()
        return await receiver
    finally:
        receiver.cancel()
        await asyncio.gather(receiver, return_exceptions=True)


async def on_grpcio(channel: grpc.aio.Channel, call: Call[M]) -> AsyncGenerator[M, None]:
    """grpcio only logs an error in encoding, decoding or the requests, so it must meet none."""
    failures: list[Exception] = []
    senders: list[asyncio.Task[Any] | None] = []

    def decoded(data: bytes) -> M | None:
        try:
            return call.response_type.FromString(data)
        except DecodeError as error:
            failures.append(error)
            return None

    async def encodable(requests: AsyncIterator[Message]) -> AsyncIterator[Message]:
        senders.append(asyncio.current_task())
        try:
            async for request in requests:
                bytes(request)
                yield request
        except Exception as error:
            failures.append(error)
            rpc.cancel()
        except asyncio.CancelledError:
            rpc.cancel()

    # Interceptors expect messages, so grpcio gets those, and encodes them again.
    sent = call.requests
    if isinstance(sent, Message):
        bytes(sent)
    else:
        sent = encodable(sent)
    start = getattr(channel, call.cardinality.name.lower())(call.route, bytes, decoded)
    rpc = start(sent, timeout=call.seconds_left(), metadata=call.metadata)
    try:
        if call.cardinality.server_streaming:
            async for response in rpc:
                if failures:
                    break
                yield response
        elif (response := await rpc) is not None:
            yield response
    except asyncio.CancelledError:
        task = asyncio.current_task()
        if not failures or (task and task.cancelling()):
            raise
    finally:
        rpc.cancel()
        for sender in filter(None, senders):  # grpcio leaves it waiting if the server ends first
            sender.cancel()
    if failures:
        raise failures[0]
