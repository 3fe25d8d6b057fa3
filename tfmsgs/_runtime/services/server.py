"""The base of every generated server."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import AsyncIterable
from typing import TYPE_CHECKING, Any, ClassVar

from betterproto.grpc import grpclib_server
from grpclib.const import Cardinality, Handler, Status
from grpclib.exceptions import GRPCError

from tfmsgs._runtime.services.info import MethodInfo, ServiceInfo

if TYPE_CHECKING:
    from grpclib.server import Stream

_CARDINALITIES = {(each.client_streaming, each.server_streaming): each for each in Cardinality}


class ServiceBase(grpclib_server.ServiceBase):
    """A gRPC service for `grpclib.server.Server`. One class may inherit from several."""

    __module__ = "tfmsgs"

    _tfmsgs_service: ClassVar[ServiceInfo]

    def __mapping__(self) -> dict[str, Handler]:
        services = filter(None, (vars(cls).get("_tfmsgs_service") for cls in type(self).__mro__))
        return {
            method.route: Handler(
                functools.partial(_serve, self, method),
                _CARDINALITIES[method.client_streaming, method.server_streaming],
                method.request,
                method.response,
            )
            for service in services
            for method in service.methods.values()
        }


async def _serve(server: ServiceBase, method: MethodInfo, stream: Stream[Any, Any]) -> None:
    request = stream if method.client_streaming else await stream.recv_message()
    if request is None:
        raise GRPCError(Status.INTERNAL, "the client sent no request")
    answer = getattr(server, method.attribute)(request)
    if inspect.isawaitable(answer):  # also a streaming method with no `yield`, which may raise
        answer = await answer
    if not method.server_streaming:
        await stream.send_message(answer)
    elif isinstance(answer, AsyncIterable):
        async with contextlib.AsyncExitStack() as stack:
            if inspect.isasyncgen(answer):  # so that its `finally` runs when the client leaves
                stack.push_async_callback(answer.aclose)
            async for response in answer:
                await stream.send_message(response)
    elif answer is not None:
        raise TypeError(f"{method.attribute} must yield its responses, and not return them")
