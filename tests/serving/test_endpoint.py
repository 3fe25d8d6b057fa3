"""Addresses, TLS, call metadata and the other options."""

import gc
import math
import ssl
import sys
import tempfile
import warnings

import pytest
import trustme

from tests.serving.conftest import grpc_only
from tests.serving.fake import X
from tfmsgs.serving import BlockingClient, Client, ServingError, Tls
from tfmsgs.serving._endpoint import Endpoint

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def ca_file(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


def server_context(authority, name="127.0.0.1", mutual=False):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["h2"])
    authority.issue_cert(name).configure_cert(context)
    if mutual:
        context.verify_mode = ssl.CERT_REQUIRED
        authority.configure_trust(context)
    return context


def answers(connect, **options):
    with connect(retries=0, **options) as client:
        try:
            return client.predict("model", X)["x"].tolist() == [1, 2]
        except ServingError as error:
            return error.code.name


def test_tls_trusts_only_the_authorities_it_should(stopped_server, connect, authority, ca_file):
    stopped_server.start(server_context(authority))
    assert answers(connect, tls=Tls(ca=ca_file)) is True
    assert answers(connect, tls=True) == "UNAVAILABLE"
    assert answers(connect) == "UNAVAILABLE"


def test_tls_never_falls_back_to_plain_text(server, connect, ca_file):
    assert answers(connect, tls=Tls(ca=ca_file), timeout=1) in ("UNAVAILABLE", "DEADLINE_EXCEEDED")
    assert not server.calls


def test_tls_checks_the_servers_name(stopped_server, connect, authority, ca_file):
    stopped_server.start(server_context(authority, "models.test"))
    assert answers(connect, tls=Tls(ca=ca_file)) == "UNAVAILABLE"
    assert answers(connect, tls=Tls(ca=ca_file, server_name="models.test")) is True


def test_closing_leaves_no_socket_open(stopped_server, connect, authority, ca_file):
    stopped_server.start(server_context(authority))
    gc.collect()
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert answers(connect, tls=Tls(ca=ca_file)) is True
        gc.collect()
    assert not caught


def test_mutual_tls(stopped_server, connect, authority, ca_file, tmp_path):
    stopped_server.start(server_context(authority, mutual=True))
    identity = authority.issue_cert("client.test")
    identity.cert_chain_pems[0].write_to_path(certificate := tmp_path / "client.pem")
    identity.private_key_pem.write_to_path(key := tmp_path / "client.key")
    identity.private_key_and_cert_chain_pem.write_to_path(both := tmp_path / "both.pem")
    assert answers(connect, tls=Tls(ca=ca_file)) == "UNAVAILABLE"
    assert answers(connect, tls=Tls(ca=ca_file, certificate=certificate, key=key)) is True
    assert answers(connect, tls=Tls(ca=ca_file, certificate=both)) is True


def test_a_pem_file_may_have_a_bom_and_crlf(stopped_server, connect, authority, ca_file):
    stopped_server.start(server_context(authority))
    ca_file.write_bytes(b"\xef\xbb\xbf" + ca_file.read_bytes().replace(b"\n", b"\r\n"))
    assert answers(connect, tls=Tls(ca=ca_file)) is True


def test_a_bad_tls_file_is_named_before_any_call(stopped_server, connect, tmp_path):
    (tmp_path / "empty.pem").touch()
    for name in ("empty.pem", "missing.pem"):
        with pytest.raises(ValueError, match=name):
            connect(tls=Tls(ca=tmp_path / name))


@grpc_only
def test_a_unix_socket(stopped_server, transport):
    with tempfile.TemporaryDirectory() as folder:  # tmp_path is too long for a socket's name
        stopped_server.start(path=f"{folder}/socket")
        for prefix in ("unix:", "unix://"):
            with BlockingClient(f"{prefix}{folder}/socket", transport=transport) as client:
                assert client.status("model")[0].version == 7


@pytest.mark.parametrize(
    ("address", "sockets", "target"),
    [
        ("[::1]:1234", [("::1", 1234)], "dns:///[::1]:1234"),
        ("tf_serving.my-net:1234", [("tf_serving.my-net", 1234)], "dns:///tf_serving.my-net:1234"),
        ("dns:///models.test", [("models.test", 443)], "dns:///models.test:443"),
        ("dns:1234", [("dns", 1234)], "dns:///dns:1234"),
        ("ipv6:[::1]:1,[::1]:2", [("::1", 1), ("::1", 2)], "ipv6:[::1]:1,[::1]:2"),
        ("unix:///run/a?b", [], "unix:/run/a%3Fb"),
    ],
)
def test_an_address_is_split(address, sockets, target):
    endpoint = Endpoint(address, tls=False)
    assert (endpoint.sockets, endpoint.target) == (sockets, target)


@pytest.mark.parametrize(
    "address",
    [
        *("", "host", ":1", "host:0", "host:65536", "ftp://host:1", "::1"),
        *("dns:///", "dns://resolver.test/host:1", "ipv4:host:1", "ipv6:127.0.0.1:1"),
    ],
)
def test_a_bad_address_is_refused(address):
    with pytest.raises(ValueError, match="HOST:PORT"):
        Client(address)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("timeout", 0),
        ("timeout", math.nan),
        ("timeout", None),
        ("retries", -1),
        ("transport", "rest"),
        ("tls", "ca.pem"),
    ],
)
def test_a_bad_option_is_refused(stopped_server, option, value):
    with pytest.raises((ValueError, TypeError), match=f"^{option} is "):
        Client(stopped_server.address, **{option: value})


def test_the_missing_grpcio_extra_is_named(stopped_server, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    with pytest.raises(ImportError, match=r"tfmsgs\[grpcio\]"):
        Client(stopped_server.address, transport="grpcio")


def test_a_calls_metadata_adds_to_the_clients_in_all_its_requests(server, connect):
    with connect(metadata={"Authorization": "Bearer old", "tenant": "a"}) as client:
        client.predict("model", {"x": [1]}, metadata={"authorization": "new", "id-bin": b"\0\xff"})
        client.status("model")
    merged = {"authorization": "new", "tenant": "a", "id-bin": b"\0\xff"}
    sent = [dict(call.metadata) for call in server.calls]
    assert sent == [merged, merged, {"authorization": "Bearer old", "tenant": "a"}]


@pytest.mark.parametrize(
    "metadata", [{"token": "secret\n"}, {"token": b"secret"}, {"grpc-timeout": "secret"}]
)
def test_bad_metadata_is_refused_without_showing_its_value(stopped_server, metadata):
    with pytest.raises(ValueError, match="cannot send the metadata") as caught:
        Client(stopped_server.address, metadata=metadata)
    assert "secret" not in str(caught.value)
