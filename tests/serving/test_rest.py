"""What is particular to REST. The other modules run on it too."""

import asyncio
import gzip
import json
import pickle
import sys

import ml_dtypes
import numpy as np
import pytest
from aiohttp import web
from grpclib import Status

from tests.serving.fake import FakeServer, X, signature_of
from tfmsgs import DecodeError, EncodeError
from tfmsgs.serving import BlockingClient, Client, Code, ServingError
from tfmsgs.tensorflow import DataType, Example, Feature, Int64List, TensorProto, serving

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def transport():
    return "rest"


def answering(body, status=200, **headers):
    async def handler(http):
        await http.content.read()
        return web.Response(status=status, body=body, headers=headers)

    return handler


def paths(server):
    return [http.raw_path.removeprefix("/v1/models/") for http in server.rest.seen]


def test_one_request_for_the_signature_serves_a_crowd_of_calls(server):
    async def main():
        async with Client(server.address) as client:
            await asyncio.gather(*(client.predict("m", X, label="stable") for _ in range(3)))

    asyncio.run(main())
    assert paths(server) == ["m/labels/stable/metadata", *["m/versions/7:predict"] * 3]


def test_a_new_version_is_seen_once_the_old_word_is_stale(client, server, monkeypatch):
    client.predict("m", X)
    server.predictions.version = 8
    monkeypatch.setattr("tfmsgs.serving._transports.rest.FRESH_SECONDS", 0)
    client.predict("m", X)
    assert paths(server)[2:] == ["m/metadata", "m/versions/8:predict"]


def test_a_version_that_has_gone_gives_way_to_the_latest_and_its_dtypes(client, server):
    client.predict("m", {"x": [1]})
    server.predictions.signatures["serving_default"] = signature_of(x=DataType.DT_DOUBLE)
    server.rest.script = [answering(b'{"error": "Servable not found"}', 404)]
    assert client.predict("m", {"x": [0.1]})["x"].tolist() == [0.1]


def test_a_replica_that_lacks_the_newest_version_still_answers(client, server):
    server.rest.script = [None, answering(b'{"error": "Servable not found"}', 404)]
    assert client.predict("m", X)["x"].tolist() == [1, 2]
    assert paths(server) == ["m/metadata", "m/versions/7:predict", "m:predict"]


def test_a_version_that_was_asked_for_is_never_replaced(client, server):
    server.rest.script = [None, answering(b'{"error": "Servable not found"}', 404)]
    with pytest.raises(ServingError, match=r"^NOT_FOUND"):
        client.predict("m", X, version=7)


def test_a_float32_has_short_digits_where_they_are_safe(client, server):
    async def keep(http):
        bodies.append(await http.content.read())
        return web.Response(body=b'{"outputs": 0.0}')

    client.predict("m", X)
    bodies, server.rest.script = [], [keep]
    client.predict("m", {"x": np.float32([0.1, 0, np.nan])})
    assert bodies == [b'{"signature_name":"serving_default","inputs":{"x":[0.1,0.0,NaN]}}']


@pytest.mark.parametrize(
    ("x", "problem"),
    [
        (np.float16([1]), "input 'x': REST cannot carry float16"),
        (np.ones(1, ml_dtypes.bfloat16), "REST cannot carry bfloat16"),
        (np.uint16([1]), "REST cannot carry uint16"),
        (np.complex64([1]), "REST cannot carry complex64"),
        (np.zeros((0, 3), np.float32), r"input 'x': REST cannot carry the shape \[0, 3\]"),
    ],
)
def test_an_input_that_rest_cannot_carry_is_not_sent(client, server, x, problem):
    signature = server.predictions.signatures["serving_default"]
    signature.inputs["x"].dtype = TensorProto.from_numpy(x).dtype
    with pytest.raises(EncodeError, match=problem):
        client.predict("m", {"x": x})
    assert paths(server) == ["m/metadata"]


def test_a_model_whose_output_rest_cannot_carry_is_not_run(client, server):
    server.predictions.signatures["serving_default"].outputs["x"].dtype = DataType.DT_HALF
    with pytest.raises(EncodeError, match="output 'x': REST cannot carry float16; call the gRPC"):
        client.predict("m", X)
    assert paths(server) == ["m/metadata"]


@pytest.mark.parametrize("name", ["empty", "a\0b"])
def test_a_feature_that_rest_cannot_carry_is_not_sent(client, server, name):
    example = Example()
    example.features.feature[name] = Feature(int64_list=Int64List(value=[1] * name.count("\0")))
    with pytest.raises(EncodeError, match=r"^example 1: REST cannot carry"):
        client.regress("m", [{"x": 1.0}, example])
    assert not paths(server)


def test_there_is_no_reload(client, server):
    with pytest.raises(ServingError, match=r"^UNIMPLEMENTED: .*gRPC port"):
        client.reload_config(serving.ModelServerConfig())
    assert not paths(server)


def test_the_default_of_an_input_is_sent_for_it(client, server):
    server.predictions.signatures["mixed"].defaults["ids"] = TensorProto.from_numpy(np.uint8([9]))
    assert client.predict("m", {"text": "a"}, signature="mixed")["ids"].tolist() == [9]


@pytest.mark.parametrize(("shape", "expected"), [((1, None, 4), (1, 0, 4)), ((1, None), (1, 0))])
def test_an_empty_output_takes_its_last_sizes_from_the_signature(client, server, shape, expected):
    output = server.predictions.signatures["serving_default"].outputs["x"]
    output.tensor_shape = output.tensor_shape.from_tuple(shape)
    assert client.predict("m", {"x": [[]]})["x"].shape == expected


def test_an_empty_output_whose_shape_is_lost_is_an_error(client, server):
    output = server.predictions.signatures["serving_default"].outputs["x"]
    output.tensor_shape = output.tensor_shape.from_tuple((None, None))
    with pytest.raises(DecodeError, match="output 'x': it is empty, and REST cannot carry its"):
        client.predict("m", {"x": []})


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (b"<html>Sign in</html>", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b'{"predictions": []}', "has no 'outputs'"),
        (b'{"outputs": {"ids": [1]}}', "does not have the signature's outputs"),
        *[
            (b'{"outputs": {"text": "", "ids": %b}}' % ids, "output 'ids': .* no tensor of uint8")
            for ids in (b"[256]", b"[1.0]", b"[true]", b'["1"]', b"[null]", b"[[1], [1, 2]]")
        ],
        *[
            (b'{"outputs": {"ids": 1, "text": %b}}' % text, "no tensor of strings")
            for text in (b"1", b'{"b64": "?"}', b'{"a": ""}', b'"\\ud800"')
        ],
    ],
    ids=lambda value: str(value)[:60],
)
def test_an_answer_that_does_not_fit_the_signature_is_never_cast(client, server, answer, problem):
    server.rest.script = [None, answering(answer)]
    with pytest.raises(DecodeError, match=problem) as caught:
        client.predict("m", {"ids": np.uint8(1), "text": "a"}, signature="mixed")
    assert caught.value.source == server.address


@pytest.mark.parametrize("answer", [b"{}", b"[]", b'{"results": [[["a"]]], "metadata": 1}'])
def test_another_services_json_is_an_error_in_every_call(client, server, answer):
    server.rest.script = [answering(answer)] * 4
    for call in (client.status, client.metadata):
        with pytest.raises(DecodeError, match="not TF Serving's"):
            call("m")
    for call in (client.classify, client.regress):
        with pytest.raises(DecodeError, match="the answer"):
            call("m", [{"x": 1.0}])


def test_the_metadata_of_a_newer_server_is_read(client, server):
    signatures = {"signature_def": {"s": {"inputs": {"x": {"dtype": "DT_FLOAT", "novel": 1}}}}}
    answer = {"model_spec": {"version": "3"}, "metadata": {"signature_def": signatures}}
    server.rest.script = [answering(json.dumps(answer).encode())]
    with pytest.warns(UserWarning, match="novel"):
        assert client.metadata("m").signatures["s"].inputs["x"].dtype is DataType.DT_FLOAT


@pytest.mark.parametrize("is_compressed", [False, True])
def test_an_answer_has_a_size_limit(client, server, monkeypatch, is_compressed):
    body = b'{"model_version_status": []' + b" " * 20_000 + b"}"
    headers = {"Content-Encoding": "gzip"} if is_compressed else {}
    server.rest.script = [answering(gzip.compress(body) if headers else body, **headers)] * 2
    assert client.status("m") == []
    monkeypatch.setattr("tfmsgs.serving._errors.MAX_SIZE", 10_000)
    with pytest.raises(ServingError, match=r"^RESOURCE_EXHAUSTED.*past the limit"):
        client.status("m")


@pytest.mark.usefixtures("short_pauses")
def test_a_gateways_own_errors_are_retried_or_quoted(client, server):
    server.rest.script = [answering(b"", 502), answering(b"<h1>Not\n\x1b yours</h1>" * 99, 403)]
    with pytest.raises(ServingError, match=r"^PERMISSION_DENIED.*403: '<h1>Not \\x1b y") as caught:
        client.status("m")
    assert len(caught.value.reason) < 400


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(server, status):
    other = FakeServer(rest=True)
    other.start()
    server.rest.script = [answering(b"", status, Location=f"{other.address}/v1/models/m")]
    with (
        BlockingClient(server.address, metadata={"x-api-key": "secret"}) as client,
        pytest.raises(ServingError, match=f"a redirect to '{other.address}"),
    ):
        client.status("m")
    other.close()
    assert not other.rest.seen


def test_a_gateway_gets_its_prefix_and_host_and_no_cookie(server):
    server.rest.prefix = "/team/a%20b"
    server.rest.script = [answering(b'{"model_version_status": []}', **{"Set-Cookie": "a=b"})]
    address = server.address.replace("http", "HTTP") + "/team/a b/"
    with BlockingClient(address, metadata={"Host": "models.test", "key": " a "}) as client:
        client.status("m")
        assert client.status("m")[0].version == 7
    assert dict(server.rest.seen[-1].headers) == {"Host": "models.test", "key": "a"}


def test_a_header_that_cannot_be_sent_is_not_shown(client):
    with pytest.raises(ValueError, match="cannot send metadata") as caught:
        client.status("m", metadata={"content-length": "secret"})
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("name", ["", ".", "..", "../admin", "a/./b", "..\\admin"])
def test_a_name_that_would_step_to_another_path_is_not_sent(client, server, name):
    for arguments in ({"model": name}, {"model": "m", "label": name}):
        with pytest.raises(ServingError, match=r"^INVALID_ARGUMENT: a URL cannot hold"):
            client.metadata(**arguments)
    assert not paths(server)


@pytest.mark.parametrize(
    ("address", "options", "problem"),
    [
        ("http://", {}, "http://HOST:PORT"),
        ("http://host.test:0", {}, "http://HOST:PORT"),
        ("http://host.test/v1/models/m:predict", {}, "ends before /v1/models"),
        ("https://ada:secret@host.test", {}, "credentials as metadata"),
        ("https://host.test?key=secret", {}, "credentials as metadata"),
        ("http://host.test", {"tls": True}, "TLS needs an https://"),
        ("http://host.test", {"transport": "grpcio"}, "gRPC port"),
    ],
)
def test_a_bad_address_is_refused(address, options, problem):
    with pytest.raises(ValueError, match=problem) as caught:
        Client(address, **options)
    assert "secret" not in str(caught.value)


def test_the_two_ports_are_told_apart(server):
    wrong = {
        f"http://127.0.0.1:{server.grpc_port}": "not a REST port",
        server.address.removeprefix("http://"): "starts with http://",
    }
    for address, hint in wrong.items():
        with BlockingClient(address, retries=0) as client, pytest.raises(ServingError, match=hint):
            client.status("m")


def test_a_proxy_in_the_environment_is_ignored(server, monkeypatch):
    proxy = FakeServer(rest=True)  # which is down
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, proxy.address)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    server.script = [Status.NOT_FOUND]
    with BlockingClient(server.address) as client, pytest.raises(ServingError) as caught:
        client.status("m")
    proxy.close()
    assert caught.value.code is Code.NOT_FOUND


def test_a_pickled_client_calls_the_same_port(server):
    async def main():
        async with pickle.loads(pickle.dumps(Client(server.address))) as client:
            return await client.predict("m", X)

    assert asyncio.run(main())["x"].tolist() == [1, 2]


@pytest.mark.parametrize("module", ["httpx2", "orjson"])
def test_the_missing_extra_is_named(stopped_server, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r"tfmsgs\[rest\]: pip install httpx2 orjson"):
        Client(stopped_server.address)
