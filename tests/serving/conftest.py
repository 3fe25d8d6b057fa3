import pytest

from tests.serving.fake import FakeServer
from tfmsgs.serving import BlockingClient, _blocking

GRPC = ["grpclib", "grpcio", "grpcio.aio"]
grpc_only = pytest.mark.parametrize("transport", GRPC, indirect=True)


def use_transport(name, monkeypatch):
    if name == "grpcio.aio":  # so that the blocking tests cover Client's connection too
        monkeypatch.setattr(_blocking, "InCaller", _blocking.InThread)
    return name.removesuffix(".aio")


@pytest.fixture(params=[*GRPC, "rest"])
def transport(request, monkeypatch):
    return use_transport(request.param, monkeypatch)


@pytest.fixture
def stopped_server(request, monkeypatch):
    """A server with the port that the test's transport needs, or with a gRPC port."""
    transport = "transport" in request.fixturenames and request.getfixturevalue("transport")
    if transport == "rest":  # so that a slow machine sends the same requests
        monkeypatch.setattr("tfmsgs.serving._transports.rest.FRESH_SECONDS", 600)
    server = FakeServer(rest=transport == "rest")
    yield server
    server.close()


@pytest.fixture
def server(stopped_server):
    stopped_server.start()
    return stopped_server


@pytest.fixture
def connect(stopped_server, transport):
    def connect(cls=BlockingClient, **options):
        if transport != "rest":
            return cls(stopped_server.address, transport=transport, **options)
        scheme = "https:" if options.get("tls") else "http:"
        return cls(stopped_server.address.replace("http:", scheme), **options)

    return connect


@pytest.fixture
def client(server, connect):
    with connect() as client:
        yield client


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr("tfmsgs.serving._transports.connection.FIRST_PAUSE", 0.001)
