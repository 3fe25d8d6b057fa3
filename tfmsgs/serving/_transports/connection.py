"""The generated stubs with one deadline and bounded retries for each call, on any transport."""

from __future__ import annotations

import abc
import asyncio
import math
import random
from collections.abc import Iterator
from typing import TypedDict, TypeVar

from grpclib.metadata import Deadline

from tfmsgs import Message
from tfmsgs.serving._endpoint import Endpoint, Metadata
from tfmsgs.serving._errors import ServingError
from tfmsgs.tensorflow.error import Code
from tfmsgs.tensorflow.serving import ModelServiceStub, PredictionServiceStub

M = TypeVar("M", bound=Message)

MAX_HEADER_BYTES = 2**20  # gRPC sends an error's text, which may quote a large input, as a header
FIRST_PAUSE = 0.1
LONGEST_PAUSE = 2.0
# A server or proxy that sees the deadline pass may reset the call or hang up. gRPC's clock counts
# whole milliseconds, so that can come just before the deadline.
_GIVING_UP = (Code.CANCELLED, Code.UNAVAILABLE)
_CLOCK_TICK = 0.002


class Call(TypedDict):
    """The arguments of a stub that all requests of one public call share."""

    deadline: Deadline
    metadata: Metadata


def pauses() -> Iterator[float]:
    """Yield the seconds between attempts: doubling, and blurred to put clients out of step."""
    pause = FIRST_PAUSE
    while True:
        yield pause * random.SystemRandom().uniform(0.8, 1.2)  # leaves the user's seed alone
        pause = min(2 * pause, LONGEST_PAUSE)


class Connection(PredictionServiceStub, ModelServiceStub):
    """Both services of one server."""

    def __init__(self, endpoint: Endpoint, retries: int, most_in_flight: int | None) -> None:
        self._places = None if most_in_flight is None else asyncio.Semaphore(most_in_flight)
        self.address = endpoint.address
        self.retries = retries
        self.closed = False

    @abc.abstractmethod
    async def _attempt(
        self, route: str, request: bytes, timeout: float | None, metadata: Metadata
    ) -> bytes | None:
        """Send a request once, connecting if need be. Any failure is a ServingError."""

    @abc.abstractmethod
    async def _disconnect(self) -> None:
        """Close the socket, which fails the attempts under way."""

    async def close(self) -> None:
        self.closed = True
        await self._disconnect()

    async def pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def deadline_exceeded(self) -> ServingError:
        return ServingError(Code.DEADLINE_EXCEEDED, f"no answer from {self.address} in time")

    async def _unary_unary(  # type: ignore[override]  # every method of the stubs ends here
        self,
        route: str,
        request: Message,
        response_type: type[M],
        *,
        timeout: None,
        deadline: Deadline,
        metadata: Metadata,
    ) -> M:
        # Only bytes go through a transport: grpcio would swallow an error of encoding.
        answer = await self._send(route, bytes(request), deadline, metadata)
        if answer is None:
            raise ServingError(Code.INTERNAL, f"the answer of {self.address} is missing")
        return response_type.FromString(answer)

    async def _send(
        self, route: str, request: bytes, deadline: Deadline, metadata: Metadata
    ) -> bytes | None:
        if self._places is None:
            return await self._call(route, request, deadline, metadata)
        await self._acquire(self._places, deadline)
        try:
            return await self._call(route, request, deadline, metadata)
        finally:
            self._places.release()

    async def _acquire(self, turn: asyncio.Semaphore | asyncio.Lock, deadline: Deadline) -> None:
        left = deadline.time_remaining() if turn.locked() else math.inf
        try:
            async with asyncio.timeout(None if math.isinf(left) else left):
                await turn.acquire()
        except TimeoutError:
            raise self.deadline_exceeded() from None

    async def _call(
        self, route: str, request: bytes, deadline: Deadline, metadata: Metadata
    ) -> bytes | None:
        retries_left, backoff = self.retries, pauses()
        while not self.closed:
            if not (left := deadline.time_remaining()):
                raise self.deadline_exceeded()
            try:
                return await self._attempt(
                    route, request, None if math.isinf(left) else left, metadata
                )
            except ServingError as error:
                if self.closed:
                    break
                if error.code in _GIVING_UP and deadline.time_remaining() < _CLOCK_TICK:
                    raise self.deadline_exceeded() from None
                if error.code is not Code.UNAVAILABLE or not retries_left:
                    raise
                if (pause := next(backoff)) >= deadline.time_remaining():
                    raise
            retries_left -= 1
            await self.pause(pause)
        raise ServingError(Code.CANCELLED, "the client was closed")
