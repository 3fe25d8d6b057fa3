"""Against Google's gRPC server: connections that age, deadlines, compression and crowds."""

import asyncio
import inspect
import math
import pickle
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from grpclib import protocol
from grpclib.config import Configuration
from h2.connection import H2Connection

from tests.serving.conftest import GRPC, use_transport
from tests.serving.fake import Stall, X
from tests.surface import pickled
from tfmsgs.serving import BlockingClient, Client, Code, ServingError
from tfmsgs.serving._transports import frames, http2
from tfmsgs.serving._transports.grpclib import MOST_IN_FLIGHT
from tfmsgs.tensorflow.serving import PredictRequest, PredictResponse

pytestmark = pytest.mark.once


@pytest.fixture(params=GRPC)
def transport(request, monkeypatch):
    return use_transport(request.param, monkeypatch)


class Echo(grpc.GenericRpcHandler):
    """Gives its inputs back after `before(context)`, and notes each call's peer."""

    def __init__(self, before):
        self.before, self.peers = before, []

    def service(self, details):
        return grpc.unary_unary_rpc_method_handler(self.predict, PredictRequest.FromString, bytes)

    def predict(self, request, context):
        self.peers.append(context.peer())
        self.before(context)
        return PredictResponse(outputs=request.inputs)


@pytest.fixture
def serve():
    servers = []

    def start(before=lambda context: None, *, listen=None, compression=None, **options):
        echo = Echo(before)
        options = [(f"grpc.{name}", value) for name, value in options.items()]
        echo.server = grpc.server(ThreadPoolExecutor(8), [echo], None, options, None, compression)
        echo.port = echo.server.add_insecure_port(listen or "127.0.0.1:0")
        echo.address = f"127.0.0.1:{echo.port}"
        echo.server.start()
        servers.append(echo.server)
        return echo

    yield start
    for server in servers:
        server.stop(None).wait()


def predict(address, transport, inputs=X, **options):
    with BlockingClient(address, transport=transport, retries=0, **options) as client:
        return client.predict("model", inputs)["x"]


def test_a_call_outlives_the_age_of_its_connection_and_runs_once(serve, transport):
    echo = serve(lambda context: time.sleep(0.2), max_connection_age_ms=100)
    # grpcio acknowledges a large answer, which can reset a socket that has closed behind it.
    x = np.arange(900_000 if transport == "grpclib" else 9, dtype=np.float32)
    with BlockingClient(echo.address, transport=transport) as client:
        for _ in range(2):
            np.testing.assert_array_equal(client.predict("model", {"x": x})["x"], x)
    assert len(echo.peers) == 2


@pytest.mark.parametrize("transport", ["grpclib", "grpcio"])
def test_a_stream_of_calls_across_aging_connections_runs_each_once(serve, transport):
    async def main():
        async def caller(client):
            while len(set(echo.peers)) < 3:
                number = np.float32(len(sent))
                sent.append(number)
                assert (await client.predict("model", {"x": number}))["x"] == number

        async with Client(echo.address, transport=transport) as client:
            await asyncio.gather(*(caller(client) for _ in range(16)))

    echo, sent = serve(max_connection_age_ms=100), []
    asyncio.run(main())
    assert len(echo.peers) == len(sent)


def test_a_call_under_way_finishes_when_the_server_shuts_down_gracefully(serve, transport):
    def shut_down(context):
        echo.server.stop(10)
        time.sleep(0.05)

    echo = serve(shut_down)
    assert predict(echo.address, transport).tolist() == [1, 2]


def test_an_idle_connection_that_the_server_gives_up_is_replaced(serve, transport):
    echo = serve(max_connection_age_ms=100)
    with BlockingClient(echo.address, transport=transport) as client:
        while len(set(echo.peers)) < 2:
            assert client.predict("model", X)["x"].tolist() == [1, 2]
            time.sleep(0.13)


def test_a_crowd_of_calls_waits_its_turn(serve, monkeypatch):
    async def main():
        async with Client(echo.address, retries=0) as client:
            calls = (client.predict("model", {"x": np.float32(n)}) for n in range(count))
            return await asyncio.gather(*calls)

    def register(self, stream):
        open_streams.append(len(self.streams) + 1)
        if open_streams[-1] == MOST_IN_FLIGHT:
            asyncio.get_running_loop().call_later(0.05, crowded.set)
        return protocol.EventsProcessor.register(self, stream)

    crowded, count, open_streams = threading.Event(), MOST_IN_FLIGHT + 50, []
    echo = serve(lambda context: crowded.wait(10))
    monkeypatch.setattr(http2._Processor, "register", register)
    assert [outputs["x"] for outputs in asyncio.run(main())] == list(range(count))
    assert max(open_streams) == MOST_IN_FLIGHT


@pytest.mark.parametrize("transport", ["grpclib", "grpcio"])
def test_a_call_that_waits_its_turn_ends_at_its_deadline_or_on_closing(
    server, transport, monkeypatch
):
    async def main():
        async with Client(server.address, transport=transport) as client:
            calls = [asyncio.create_task(client.status("model", timeout=t)) for t in (9, 9, 0.05)]
            await asyncio.wait([calls[2]])
        return [error.code for error in await asyncio.gather(*calls, return_exceptions=True)]

    monkeypatch.setattr(f"tfmsgs.serving._transports.{transport}.MOST_IN_FLIGHT", 1)
    server.script = [Stall()]
    assert asyncio.run(main()) == [Code.CANCELLED, Code.CANCELLED, Code.DEADLINE_EXCEEDED]


@pytest.mark.parametrize("transport", ["grpclib", "grpcio"])
@pytest.mark.parametrize("is_connected", [False, True])
def test_a_deadline_that_passes_while_the_loop_is_blocked_is_a_deadline(
    serve, transport, is_connected
):
    async def main():
        async with Client(echo.address, transport=transport) as client:
            if is_connected:
                await client.predict("model", X)
            echo.before = lambda context: over.wait(10)
            asyncio.get_running_loop().call_later(0.02 * is_connected, time.sleep, 0.15)
            await client.predict("model", X, timeout=0.08)

    echo, over = serve(), threading.Event()
    with pytest.raises(ServingError) as caught:
        asyncio.run(main())
    over.set()
    assert caught.value.code is Code.DEADLINE_EXCEEDED


def test_the_systems_timeout_for_connecting_is_not_the_calls(stopped_server, monkeypatch):
    async def time_out(*arguments, **options):
        raise TimeoutError(110, "Connection timed out")

    monkeypatch.setattr(asyncio.BaseEventLoop, "create_connection", time_out)
    with pytest.raises(ServingError, match=r"^UNAVAILABLE: cannot reach .* timed out"):
        predict(stopped_server.address, "grpclib")


@pytest.mark.parametrize("timeout", [5.9, 10.9])
def test_the_server_is_told_the_time_that_is_left(serve, transport, timeout):
    told = []
    echo = serve(lambda context: told.append(context.time_remaining()))
    began = time.monotonic()
    predict(echo.address, transport, timeout=timeout)
    # The server starts its clock when it gets to the call, and grpcio sends only three digits.
    assert told[0] == pytest.approx(timeout, abs=time.monotonic() - began + timeout / 100)


@pytest.mark.parametrize(
    ("seconds", "header"),
    [(0.1, "100m"), (10.9004, "10901m"), (-1, "1m"), (99999.9999, "100000S"), (9e6, "9000000S")],
)
def test_a_timeout_is_rounded_up_to_at_most_eight_digits(seconds, header):
    assert frames.timeout_header(seconds) == header


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_a_compressed_answer_is_read(serve, transport, compression):
    zeros = np.zeros(100_000, np.float32)
    answer = predict(serve(compression=compression).address, transport, {"x": zeros})
    np.testing.assert_array_equal(answer, zeros)


def test_a_compressed_answer_may_not_grow_past_the_limit(serve, monkeypatch):
    monkeypatch.setattr("tfmsgs.serving._errors.MAX_SIZE", 10_000)
    echo = serve(compression=grpc.Compression.Gzip)
    with pytest.raises(ServingError, match=r"^RESOURCE_EXHAUSTED"):
        predict(echo.address, "grpclib", {"x": np.zeros(100_000, np.float32)})


@pytest.mark.parametrize(
    ("headers", "data", "expected"),
    [
        ({"grpc-encoding": "zstd"}, b"\1\0\0\0\1a", "^INTERNAL.*'zstd'; set it to gzip"),
        ({"grpc-encoding": "gzip"}, b"\1\0\0\0\1a", "^INTERNAL: the gzip data .* is damaged"),
        ({}, b"\0\0\0\0\2a", "^INTERNAL.*cut short"),
        ({}, b"\0\0\0\0\2", "^INTERNAL.*cut short"),
        ({}, b"\0\0\0\0\0" * 2, "^INTERNAL.*goes on"),
        ({}, b"\0\xff\xff\xff\xff", "^RESOURCE_EXHAUSTED"),
        ({":status": "503"}, b"", "^UNAVAILABLE.*HTTP status 503"),
        ({"content-type": "text/html"}, b"<html>", "^UNKNOWN.*'text/html', not with gRPC"),
    ],
)
def test_a_broken_answer_names_its_fault(server, headers, data, expected):
    async def answer(stream):
        await stream.recv_message()
        sent = {":status": "200", "content-type": "application/grpc", **headers}
        await stream._stream.send_headers(list(sent.items()))
        await stream._stream.send_data(data)
        await stream._stream.send_headers([("grpc-status", "0")], end_stream=True)
        stream._send_trailing_metadata_done = True

    server.script = [answer]
    with pytest.raises(ServingError, match=expected):
        predict(server.address, "grpclib")


def test_a_request_that_is_refused_before_it_is_all_sent_keeps_the_servers_code(serve, transport):
    echo = serve(max_receive_message_length=1000)
    with pytest.raises(ServingError, match=r"^RESOURCE_EXHAUSTED"):
        predict(echo.address, transport, {"x": np.zeros(5_000_000, np.float32)})


def test_a_server_that_refuses_every_stream_is_unavailable(server):
    async def refuse(stream):
        await stream._stream.reset(7)  # REFUSED_STREAM
        stream._cancel_done = True

    server.script = [refuse] * 5 + [Stall()]
    with pytest.raises(ServingError, match=r"^UNAVAILABLE.*HTTP/2 error 7"):
        predict(server.address, "grpclib", timeout=math.inf)
    assert len(server.calls) == 4


def test_a_connection_that_has_used_up_its_stream_ids_is_replaced(serve, monkeypatch):
    async def main():
        async with Client(echo.address, retries=0) as client:
            calls = (client.predict("model", {"x": np.float32(n)}) for n in range(20))
            return await asyncio.gather(*calls)

    echo = serve()
    monkeypatch.setattr(H2Connection, "HIGHEST_ALLOWED_STREAM_ID", 5)  # three calls on each
    assert [outputs["x"] for outputs in asyncio.run(main())] == list(range(20))
    assert (len(echo.peers), len(set(echo.peers))) == (20, 7)


def test_a_long_error_text_arrives_whole(serve, transport):
    reason = "a long reason " * 7500 + "ends"
    echo = serve(lambda context: context.abort(grpc.StatusCode.INVALID_ARGUMENT, reason))
    with pytest.raises(ServingError) as caught:
        predict(echo.address, transport)
    assert (caught.value.code, caught.value.reason) == (Code.INVALID_ARGUMENT, reason)


@pytest.mark.parametrize("size", [100_000, 2_000_000])
def test_an_error_text_past_the_limit_is_no_lost_connection(serve, monkeypatch, size):
    monkeypatch.setattr(http2, "MAX_HEADER_BYTES", 50_000)
    echo = serve(lambda context: context.abort(grpc.StatusCode.INVALID_ARGUMENT, "x" * size))
    with pytest.raises(ServingError, match=r"^RESOURCE_EXHAUSTED.*error text"):
        predict(echo.address, "grpclib")


def test_a_server_that_breaks_the_rules_of_http2_is_told_from_one_that_hung_up(server):
    async def misbehave(stream):
        await stream.recv_message()
        server.connections[0].write(b"\0\0\1\6\0\0\0\0\0?")  # a ping of one byte, not eight
        await asyncio.Event().wait()

    server.script = [misbehave]
    with pytest.raises(ServingError, match=r"^INTERNAL.*broke the rules of HTTP/2"):
        predict(server.address, "grpclib")


def test_an_empty_metadata_value_arrives(serve, transport):
    seen = {}
    echo = serve(lambda context: seen.update(context.invocation_metadata()))
    predict(echo.address, transport, metadata={"tenant": "", "id-bin": b""})
    assert (seen["tenant"], seen["id-bin"]) == ("", b"")


@pytest.mark.parametrize(
    "form", ["dns:///{up}", "dns:{up}", "ipv4:{up}", "ipv4:{down},{up}", "ipv4:{up},{down}"]
)
def test_grpcs_forms_of_an_address_are_taken(serve, stopped_server, transport, form):
    address = form.format(up=serve().address, down=stopped_server.address)
    assert predict(address, transport).tolist() == [1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has abstract sockets")
def test_an_abstract_socket(serve, transport):
    address = f"unix-abstract:tfmsgs-{uuid.uuid4()}"
    serve(listen=address)
    assert predict(address, transport).tolist() == [1, 2]


@pytest.mark.parametrize("name", ["Client", "Client on grpcio"])
def test_a_client_that_release_1_pickled_makes_calls(serve, name):
    async def main():
        async with client:
            return await client.predict("model", X)

    echo = serve()
    client = pickle.loads(pickled.read("0.1.0")[name])
    vars(client._endpoint).update(address=echo.address, host="127.0.0.1", port=echo.port)
    assert asyncio.run(main())["x"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (http2._H2Connection, H2Connection),
        (http2._Connection, protocol.Connection),
        (http2._Processor, protocol.EventsProcessor),
    ],
)
def test_every_method_that_we_replace_in_grpclib_and_h2_is_still_there(ours, theirs):
    """If one moved, ours would never be called, and nothing would raise."""
    replaced = [name for name, value in vars(ours).items() if inspect.isfunction(value)]
    for name in set(replaced) - {"__init__", "keep_quiet", "_speak"}:
        parameters = [inspect.signature(getattr(cls, name)).parameters for cls in (ours, theirs)]
        assert list(parameters[0]) == list(parameters[1])
    assert replaced


def test_the_private_names_that_we_call_in_grpclib_are_still_there():
    assert "_processor" in inspect.signature(protocol.Stream.send_request).parameters
    assert Configuration().__for_client__()._keepalive_time is None  # we never start its pings
