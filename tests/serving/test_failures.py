"""Errors, deadlines, retries and reconnection."""

import asyncio
import itertools
import math
import pickle
import random
import socket
import threading

import numpy as np
import pytest
from grpclib import Status

import tfmsgs
from tests.serving.conftest import grpc_only
from tests.serving.fake import Stall, X, failing
from tfmsgs.serving import Client, Code, ServingError
from tfmsgs.serving._transports.connection import pauses
from tfmsgs.tensorflow import serving

pytestmark = pytest.mark.once


@grpc_only
def test_every_status_but_unavailable_is_raised_at_once_with_its_reason(client, server):
    statuses = [status for status in Status if status not in (Status.OK, Status.UNAVAILABLE)]
    for status in statuses:
        server.script = [failing(status, "100% naïve\nreason")]
        with pytest.raises(tfmsgs.Error) as caught:
            client.predict("model", X)
        assert caught.value.code is Code[status.name]
        assert caught.value.reason == "100% naïve\nreason"
    assert len(server.calls) == len(statuses) == 15


@pytest.mark.parametrize("transport", ["rest"])
def test_over_rest_a_code_is_that_of_its_http_status(client, server):
    merged = {"FAILED_PRECONDITION": "INVALID_ARGUMENT", "OUT_OF_RANGE": "INVALID_ARGUMENT"}
    merged |= {"ALREADY_EXISTS": "ABORTED", "UNKNOWN": "INTERNAL", "DATA_LOSS": "INTERNAL"}
    for status in set(Status) - {Status.OK, Status.UNAVAILABLE}:
        server.script = [failing(status, "100% naïve\nreason")]
        with pytest.raises(ServingError) as caught:
            client.status("model")
        assert caught.value.code is Code[merged.get(status.name, status.name)]
        assert caught.value.reason == "100% naïve\nreason"


def test_an_error_survives_pickling():
    error = pickle.loads(pickle.dumps(ServingError(5, "no model")))
    assert (error.code, str(error)) == (Code.NOT_FOUND, "NOT_FOUND: no model")


@pytest.mark.usefixtures("short_pauses")
def test_unavailable_is_retried(client, server):
    server.script = [Status.UNAVAILABLE] * 4
    assert client.predict("model", X)["x"].tolist() == [1, 2]


@pytest.mark.usefixtures("short_pauses")
@pytest.mark.parametrize("retries", [0, 2])
def test_retries_are_bounded(server, connect, retries):
    server.script = [Status.UNAVAILABLE] * 9
    with connect(retries=retries) as client, pytest.raises(ServingError, match=r"^UNAVAILABLE"):
        client.predict("model", X)
    assert len(server.calls) == retries + 1


def test_retries_stop_short_of_the_deadline_and_keep_the_reason(server, connect, monkeypatch):
    monkeypatch.setattr("tfmsgs.serving._transports.connection.FIRST_PAUSE", 60)
    server.script = [Status.UNAVAILABLE]
    with connect() as client, pytest.raises(ServingError, match="UNAVAILABLE: the server's reason"):
        client.predict("model", X)


def test_pauses_double_up_to_a_limit_and_leave_the_global_generator_alone():
    state = random.getstate()
    seconds = list(itertools.islice(pauses(), 7))
    assert seconds == pytest.approx([0.1, 0.2, 0.4, 0.8, 1.6, 2, 2], rel=0.2)
    assert seconds[-1] != seconds[-2]
    assert random.getstate() == state


@grpc_only
def test_the_server_is_told_the_deadline(client, server):
    told = []

    async def record(stream):
        told.append(stream.deadline and stream.deadline.time_remaining())
        await stream.recv_message()
        await stream.send_message(serving.PredictResponse())

    server.script = [record] * 3
    for timeout in (None, 300, math.inf):
        client.predict("model", X, timeout=timeout)
    assert told == [pytest.approx(30, abs=5), pytest.approx(300, abs=5), None]


def test_a_slow_call_ends_at_its_deadline_and_the_next_one_works(client, server):
    client.status("model")
    server.script = [stall := Stall()]
    with pytest.raises(ServingError) as caught:
        client.predict("model", X, timeout=0.3)
    assert caught.value.code is Code.DEADLINE_EXCEEDED
    assert stall.ended.wait(10)
    assert client.predict("model", X)["x"].tolist() == [1, 2]


def test_a_server_that_is_down_is_unavailable(stopped_server, connect):
    with connect(retries=0) as client, pytest.raises(ServingError) as caught:
        client.predict("model", X)
    assert caught.value.code is Code.UNAVAILABLE
    assert stopped_server.address in caught.value.reason


def test_the_client_reconnects_after_a_restart(client, server):
    client.predict("model", X)
    server.stop()
    server.start()
    assert client.predict("model", X)["x"].tolist() == [1, 2]


def test_a_call_under_way_survives_a_restart(client, server):
    def restart():
        stall.began.wait(10)
        server.stop()
        server.start()

    client.metadata("model")
    server.script = [stall := Stall()]
    (restarter := threading.Thread(target=restart)).start()
    assert client.predict("model", X)["x"].tolist() == [1, 2]
    restarter.join()
    assert server.methods[1:] == ["Predict", "Predict"]


@grpc_only
def test_calls_that_wait_to_send_fail_with_their_connection(server, connect):
    async def main():
        async with connect(Client, retries=0, timeout=5) as client:
            await client.metadata("model")
            server.stop_reading()
            calls = []
            for _ in range(4):  # the first fills the socket's buffers
                large = {"x": np.zeros(2_000_000, np.float32)}
                calls.append(asyncio.create_task(client.predict("model", large)))
                await asyncio.sleep(0.02)
            await asyncio.to_thread(server.stop)
            return await asyncio.gather(*calls, return_exceptions=True)

    assert [error.code for error in asyncio.run(main())] == [Code.UNAVAILABLE] * 4


@pytest.mark.parametrize("answer", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n"])
@grpc_only
def test_a_port_that_does_not_speak_grpc_is_unavailable(transport, answer):
    async def main():
        async def refuse(reader, writer):
            writer.write(answer)
            writer.close()

        async with await asyncio.start_server(
            refuse, "127.0.0.1", 0, family=socket.AF_INET
        ) as rest:
            address = f"127.0.0.1:{rest.sockets[0].getsockname()[1]}"
            async with Client(address, transport=transport, retries=0) as client:
                await client.status("model")

    with pytest.raises(ServingError, match=r"^UNAVAILABLE"):
        asyncio.run(main())


@grpc_only
def test_an_answer_that_is_no_message_is_a_decode_error(client, server):
    class Damaged(serving.PredictResponse):
        def SerializeToString(self):
            return b"\x0a\x7f"

    async def damaged(stream):
        await stream.recv_message()
        await stream.send_message(Damaged())

    server.script = [damaged]
    with pytest.raises(tfmsgs.DecodeError, match="PredictResponse"):
        client.predict("model", X)


@grpc_only
def test_success_without_an_answer_is_an_internal_error(client, server):
    async def nothing(stream):
        await stream.recv_message()
        await stream._stream.send_headers(  # grpclib itself refuses to do this
            [(":status", "200"), ("content-type", "application/grpc"), ("grpc-status", "0")],
            end_stream=True,
        )
        stream._send_trailing_metadata_done = True

    server.script = [nothing]
    with pytest.raises(ServingError, match=r"^INTERNAL.*missing"):
        client.predict("model", X)


def test_a_request_that_cannot_be_encoded_says_where(client):
    with pytest.raises(tfmsgs.EncodeError, match=r"output_filter\[0\]"):
        client.predict("model", X, outputs=[1])
