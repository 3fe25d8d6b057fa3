"""The blocking client: the asynchronous one, with each call run to its end."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar

from tfmsgs.serving._client import Client
from tfmsgs.serving._endpoint import Metadata, Tls
from tfmsgs.serving._runners import InCaller, InThread

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[Client, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[BlockingClient, P], T]:
    @functools.wraps(method)
    def wait(self: BlockingClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if self._process != os.getpid():
            raise RuntimeError("a client does not survive a fork; make one in each process")
        return self._runner.run(functools.partial(method, self._client, *args, **kwargs))

    return wait


class BlockingClient:
    """`Client` without `await`: the same arguments, methods and errors.

    It also works where an event loop is running, as in a notebook, and threads may share it.
    """

    __module__ = "tfmsgs.serving"

    def __init__(
        self,
        address: str,
        *,
        timeout: float = 30.0,
        retries: int = 4,
        tls: bool | Tls = False,
        metadata: Metadata | None = None,
        transport: Literal["grpclib", "grpcio"] = "grpclib",
    ) -> None:
        self._client = Client(
            address,
            timeout=timeout,
            retries=retries,
            tls=tls,
            metadata=metadata,
            transport=transport,
        )
        self._process = os.getpid()
        self._runner = (InCaller if transport == "grpcio" else InThread)(self._client)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect for good. Calls under way fail with `CANCELLED`."""
        if self._process == os.getpid():
            self._runner.close()

    predict = _blocking(Client.predict)
    classify = _blocking(Client.classify)
    regress = _blocking(Client.regress)
    metadata = _blocking(Client.metadata)
    status = _blocking(Client.status)
    wait_until_ready = _blocking(Client.wait_until_ready)
    reload_config = _blocking(Client.reload_config)
