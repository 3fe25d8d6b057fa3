"""Two ways to run a Client's coroutines for a caller who does not await."""

from __future__ import annotations

import asyncio
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar, cast

from tfmsgs.serving._client import Client

T = TypeVar("T")


class InThread:
    """On an event loop in a thread of its own, which ends with this object."""

    def __init__(self, client: Client) -> None:
        self._lock = threading.Lock()
        self._loop = asyncio.new_event_loop()
        stopped: Future[None] = Future()
        self._thread = threading.Thread(
            target=_serve, args=(self._loop, client, stopped), name=__name__, daemon=True
        )
        self._thread.start()
        self._stop = weakref.finalize(self, stopped.set_result, None)
        self._stop.atexit = False

    def run(self, call: Callable[[], Coroutine[Any, Any, T]]) -> T:
        with self._lock:
            if not self._stop.alive:
                raise RuntimeError("the client is closed")
            future = asyncio.run_coroutine_threadsafe(call(), self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, the server should stop too

    def close(self) -> None:
        with self._lock:
            self._stop()
        self._thread.join()


def _serve(loop: asyncio.AbstractEventLoop, client: Client, stopped: Future[None]) -> None:
    async def serve() -> None:
        async with client:
            await asyncio.wrap_future(stopped)
        # Other threads wait for these calls, which are failing now.
        calls = asyncio.all_tasks() - {asyncio.current_task()}
        await asyncio.gather(*calls, return_exceptions=True)

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(serve())


class InCaller:
    """In the calling thread, over grpcio's blocking channel."""

    def __init__(self, client: Client) -> None:
        from tfmsgs.serving._transports.grpcio import BlockingGrpcioConnection

        self._client = client
        client._connection = BlockingGrpcioConnection(client._endpoint, client._retries)

    def run(self, call: Callable[[], Coroutine[Any, Any, T]]) -> T:
        try:
            call().send(None)
        except StopIteration as end:
            return cast("T", end.value)
        raise AssertionError("a blocking connection never yields")

    def close(self) -> None:
        self.run(self._client.close)
