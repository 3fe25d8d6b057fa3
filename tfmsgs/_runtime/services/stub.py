"""The base of every generated client."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypedDict, TypeVar, Unpack

import betterproto
from betterproto.grpc.grpclib_client import MetadataLike
from grpclib.const import Cardinality, Status
from grpclib.exceptions import GRPCError

from tfmsgs._runtime.errors import import_name, is_google_message
from tfmsgs._runtime.message import Message
from tfmsgs._runtime.services import calls
from tfmsgs._runtime.services.info import ServiceInfo

if TYPE_CHECKING:
    import grpc
    import grpclib.client
    from grpclib.metadata import Deadline

M = TypeVar("M", bound=Message)
Requests = Iterable[Message] | AsyncIterable[Message]


class _Options(TypedDict, total=False):
    timeout: float | None
    deadline: Deadline | None
    metadata: MetadataLike | None


# betterproto types its methods by another base class of messages, and by any iterator.
# mypy: disable-error-code="override"


class ServiceStub(betterproto.ServiceStub):
    """A gRPC client, on a channel of grpclib or of `grpc.aio`.

    A failed call raises the error of the channel's library: `grpclib.GRPCError`, or
    `grpc.aio.AioRpcError`. Cancelling its task cancels a call, and so does closing a stream of
    responses. If the iterator of requests raises, the call is cancelled and raises the same error.
    grpclib raises `StreamTerminatedError` where a grpcio server succeeds before the requests end.

    Args:
        channel: The stub does not close it.
        timeout: The seconds that each call may take.
        deadline: The time by which every call must end. The earlier of the two limits counts.
        metadata: The headers of each call.

    Each method takes the last three as well, in place of the stub's.
    """

    __module__ = "tfmsgs"

    _tfmsgs_service: ClassVar[ServiceInfo]
    channel: Any

    def __init__(
        self,
        channel: grpclib.client.Channel | grpc.aio.Channel,
        *,
        timeout: float | None = None,
        deadline: Deadline | None = None,
        metadata: MetadataLike | None = None,
    ) -> None:
        is_grpcio = hasattr(channel, "unary_unary") and hasattr(channel, "__aenter__")
        if not (is_grpcio or hasattr(channel, "request")):
            raise TypeError(
                f"{type(self).__qualname__} takes a channel of grpclib or of grpc.aio, "
                f"not {import_name(type(channel))}"
            )
        self.channel = channel
        self.timeout, self.deadline, self.metadata = timeout, deadline, metadata

    # Generated code calls the next five, so their signatures only ever grow.

    def _checked(self, request: M, cls: type[M]) -> M:
        if isinstance(request, cls):
            return request
        cure = f"; convert it with {cls.__qualname__}.from_pb2" * is_google_message(request)
        raise TypeError(
            f"the request must be a {import_name(cls)}, not {import_name(type(request))}{cure}"
        )

    async def _unary_unary(
        self, route: str, request: Message, response_type: type[M], **options: Unpack[_Options]
    ) -> M:
        kind = Cardinality.UNARY_UNARY
        return await _only(self._start(route, kind, request, type(request), response_type, options))

    def _unary_stream(
        self, route: str, request: Message, response_type: type[M], **options: Unpack[_Options]
    ) -> AsyncGenerator[M, None]:
        kind = Cardinality.UNARY_STREAM
        return self._start(route, kind, request, type(request), response_type, options)

    async def _stream_unary(
        self,
        route: str,
        requests: Requests,
        request_type: type[Message],
        response_type: type[M],
        **options: Unpack[_Options],
    ) -> M:
        kind, sent = Cardinality.STREAM_UNARY, self._each_checked(requests, request_type)
        return await _only(self._start(route, kind, sent, request_type, response_type, options))

    def _stream_stream(
        self,
        route: str,
        requests: Requests,
        request_type: type[Message],
        response_type: type[M],
        **options: Unpack[_Options],
    ) -> AsyncGenerator[M, None]:
        kind, sent = Cardinality.STREAM_STREAM, self._each_checked(requests, request_type)
        return self._start(route, kind, sent, request_type, response_type, options)

    async def _each_checked(self, requests: Requests, cls: type[Message]) -> AsyncIterator[Message]:
        if isinstance(requests, AsyncIterable):
            async for request in requests:
                yield self._checked(request, cls)
        else:
            for request in requests:
                yield self._checked(request, cls)

    def _start(
        self,
        route: str,
        kind: Cardinality,
        requests: Message | AsyncIterator[Message],
        request_type: type[Message],
        response_type: type[M],
        options: _Options,
    ) -> AsyncGenerator[M, None]:
        timeout, deadline = options.get("timeout"), options.get("deadline")
        metadata = self.metadata if options.get("metadata") is None else options["metadata"]
        call = calls.Call(
            *(route, kind, requests, request_type, response_type),
            timeout=self.timeout if timeout is None else timeout,
            deadline=self.deadline if deadline is None else deadline,
            metadata=tuple(metadata.items() if isinstance(metadata, Mapping) else metadata or ()),
        )
        run = calls.on_grpclib if hasattr(self.channel, "request") else calls.on_grpcio
        return run(self.channel, call)


async def _only(responses: AsyncGenerator[M, None]) -> M:
    """Return the one response of a call, once its status has come."""
    async with contextlib.aclosing(responses):
        response = await anext(responses, None)
        if response is None or await anext(responses, None) is not None:
            count = "no response" if response is None else "more than one response"
            raise GRPCError(Status.INTERNAL, f"the server sent {count}")
    return response
