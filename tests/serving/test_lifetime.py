"""Event loops, threads, cancelling and closing."""

import asyncio
import gc
import inspect
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.serving.fake import Stall, X
from tests.shared import ROOT
from tfmsgs.serving import BlockingClient, Client, Code, ServingError
from tfmsgs.serving._transports.rest import MOST_IN_FLIGHT

pytestmark = pytest.mark.once


def test_concurrent_calls_share_a_connection_and_get_their_own_answers(server, connect):
    async def main():
        async with connect(Client) as client:
            calls = [client.predict("model", {"x": np.float32(n)}) for n in range(120)]
            return await asyncio.gather(*calls), len(server.connections)

    answers, connections = asyncio.run(main())
    assert [outputs["x"] for outputs in answers] == list(range(120))
    assert connections <= (MOST_IN_FLIGHT if server.rest else 1)


def test_cancelling_a_call_reaches_the_server(server, connect):
    async def main():
        async with connect(Client) as client:
            call = asyncio.create_task(client.predict("model", X))
            await asyncio.to_thread(stall.began.wait, 10)
            call.cancel()
            with pytest.raises(asyncio.CancelledError):
                await call
            assert await asyncio.to_thread(stall.ended.wait, 10)

    server.script = [stall := Stall()]
    asyncio.run(main())


def test_a_failed_call_does_not_spoil_the_callers_own_timeout(server, connect):
    async def main():
        async with connect(Client) as client, asyncio.timeout(0.2):
            with pytest.raises(ServingError):
                await client.predict("model", X, timeout=0.05)
            await asyncio.sleep(10)

    server.script = [Stall()]
    with pytest.raises(TimeoutError):
        asyncio.run(main())


def test_closing_fails_the_calls_under_way_and_refuses_new_ones(client, server):
    server.script = [stall := Stall()]
    with ThreadPoolExecutor() as pool:
        call = pool.submit(client.predict, "model", X)
        assert stall.began.wait(10)
        client.close()
        assert call.exception(10).code is Code.CANCELLED
    with pytest.raises(RuntimeError, match="closed"):
        client.predict("model", X)


def test_a_closed_asynchronous_client_refuses_calls(server):
    async def main():
        async with Client(server.address) as client:
            await client.status("model")
        await client.status("model")

    with pytest.raises(RuntimeError, match="closed"):
        asyncio.run(main())


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # the first loop ends while connected
def test_a_client_outlives_its_event_loop(server, connect):
    client = connect(Client)
    for _ in range(2):
        assert asyncio.run(client.predict("model", X))["x"].tolist() == [1, 2]
    asyncio.run(client.close())
    gc.collect()


def test_two_live_event_loops_cannot_share_a_client(server):
    async def main():
        async with Client(server.address) as client:
            await client.status("model")
            await asyncio.to_thread(asyncio.run, client.status("model"))

    with pytest.raises(RuntimeError, match="another event loop"):
        asyncio.run(main())


def test_the_blocking_client_works_inside_a_running_event_loop(server, connect):
    async def notebook_cell():
        with connect() as client:
            return client.predict("model", X)

    assert asyncio.run(notebook_cell())["x"].tolist() == [1, 2]


def test_threads_share_a_blocking_client(client):
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: client.predict("model", {"x": [n]})["x"][0], range(40))
        assert list(answers) == list(range(40))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot signal one thread")
def test_ctrl_c_cancels_a_blocking_call(client, server):
    def interrupt():
        if stall.began.wait(10):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    server.script = [stall := Stall()]
    threading.Thread(target=interrupt).start()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            client.predict("model", X)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert stall.ended.wait(10)
    assert client.predict("model", X)["x"].tolist() == [1, 2]


def test_a_forgotten_blocking_client_ends_its_thread(server):
    before = set(threading.enumerate())
    client = BlockingClient(server.address)
    (thread,) = set(threading.enumerate()) - before
    client.status("model")
    del client
    thread.join(10)
    assert not thread.is_alive()


def test_a_blocking_client_in_a_forked_process_raises_and_does_not_hang(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: -1)
        with pytest.raises(RuntimeError, match="fork"):
            client.status("model")


def test_a_script_that_never_closes_exits_quietly_and_imports_only_its_own_transport(
    server, transport
):
    script = f"""
import sys
from tfmsgs.serving import BlockingClient
client = BlockingClient({server.address!r}, transport={transport.replace("rest", "grpclib")!r})
print(client.predict("model", {{"x": [1]}})["x"], "grpc" in sys.modules, "httpx2" in sys.modules)
"""
    command = [sys.executable, "-c", script]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert (run.stdout, run.stderr) == (f"[1.] {transport == 'grpcio'} {transport == 'rest'}\n", "")


def test_the_twins_have_the_same_methods_and_arguments():
    def surface(cls):
        names = [name for name in vars(cls) if name == "__init__" or not name.startswith("_")]
        return {name: inspect.signature(getattr(cls, name)) for name in names}

    assert surface(BlockingClient) == surface(Client)
