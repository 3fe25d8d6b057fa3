"""The generated stubs with one deadline and bounded retries for each call, on any transport."""

from __future__ import annotations

import abc
import asyncio
import math
import random
from collections.abc import Iterator
from typing import Any, TypedDict

from grpclib.metadata import Deadline

from tfmsgs.serving._endpoint import Endpoint, Metadata
from tfmsgs.serving._errors import ServingError
from tfmsgs.tensorflow.error import Code
from tfmsgs.tensorflow.serving import ModelServiceStub, PredictionServiceStub

FIRST_PAUSE = 0.1
LONGEST_PAUSE = 2.0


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

    def __init__(self, endpoint: Endpoint, retries: int) -> None:
        self.address = endpoint.address
        self.retries = retries
        self.closed = False

    @abc.abstractmethod
    async def _attempt(
        self,
        route: str,
        request: Any,
        response_type: Any,
        timeout: float | None,
        metadata: Metadata,
    ) -> Any:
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
        request: Any,
        response_type: Any,
        *,
        timeout: None,
        deadline: Deadline,
        metadata: Metadata,
    ) -> Any:
        retries_left, backoff = self.retries, pauses()
        while not self.closed:
            if not (left := deadline.time_remaining()):
                raise self.deadline_exceeded()
            try:
                limit = None if math.isinf(left) else left
                return await self._attempt(route, request, response_type, limit, metadata)
            except ServingError as error:
                if self.closed:
                    break
                if error.code is not Code.UNAVAILABLE or not retries_left:
                    raise
                if (pause := next(backoff)) >= deadline.time_remaining():
                    raise
            retries_left -= 1
            await self.pause(pause)
        raise ServingError(Code.CANCELLED, "the client was closed")
