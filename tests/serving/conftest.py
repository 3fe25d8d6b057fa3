import functools

import pytest

from tests.serving.fake import FakeServer
from tfmsgs.serving import BlockingClient, _blocking


@pytest.fixture(params=["grpclib", "grpcio", "grpcio.aio"])
def transport(request, monkeypatch):
    if request.param == "grpcio.aio":  # so that the blocking tests cover Client's connection too
        monkeypatch.setattr(_blocking, "InCaller", _blocking.InThread)
    return request.param.removesuffix(".aio")


@pytest.fixture
def stopped_server():
    server = FakeServer()
    yield server
    server.close()


@pytest.fixture
def server(stopped_server):
    stopped_server.start()
    return stopped_server


@pytest.fixture
def connect(stopped_server, transport):
    return functools.partial(BlockingClient, stopped_server.address, transport=transport)


@pytest.fixture
def client(server, connect):
    with connect() as client:
        yield client


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr("tfmsgs.serving._transports.connection.FIRST_PAUSE", 0.001)
