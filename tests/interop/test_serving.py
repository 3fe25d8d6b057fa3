"""Our client against Google's server stack, and Google's client against our server base."""

import asyncio
import re
import shutil
import threading
import time

import grpc
import numpy as np
import pytest
import tensorflow as tf
import trustme
from tensorflow_serving.apis import (
    inference_pb2,
    predict_pb2,
    prediction_log_pb2,
    prediction_service_pb2_grpc,
)

from tests.interop import serving_server
from tests.serving.fake import FakeServer
from tests.shared import ROOT
from tfmsgs.serving import BlockingClient, Client, Code, ServingError, Tls, write_warmup
from tfmsgs.tensorflow import DataType, TensorProto, serving

X = np.float32([[1, 2], [4, 3]])
PREDICT = "/tensorflow.serving.PredictionService/Predict"
grpc_only = pytest.mark.parametrize("client", ["grpclib", "grpcio"], indirect=True)


@pytest.fixture(scope="module")
def base_path(tmp_path_factory):
    """Versions 1 and 2 of a model, each of which multiplies by its number."""
    path = tmp_path_factory.mktemp("model")
    for version in (1, 2):
        serving_server.export(path, version)
    return path


@pytest.fixture(scope="module")
def servicer(base_path):
    return serving_server.servicer_of(base_path, stable=1)


@pytest.fixture(scope="module")
def address(servicer):
    server, port = serving_server.start(servicer)
    yield f"127.0.0.1:{port}"
    server.stop(None).wait()


@pytest.fixture(scope="module")
def rest_address(address):
    with serving_server.rest_port(int(address.rpartition(":")[2])) as rest_address:
        yield rest_address


@pytest.fixture
def secure_address(servicer, tmp_path):
    """A server that asks for a certificate. The client's files are in tmp_path."""
    authority = trustme.CA()
    ours, theirs = authority.issue_cert("client.test"), authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    ours.cert_chain_pems[0].write_to_path(tmp_path / "client.pem")
    ours.private_key_pem.write_to_path(tmp_path / "client.key")
    pair = theirs.private_key_pem.bytes(), theirs.cert_chain_pems[0].bytes()
    credentials = grpc.ssl_server_credentials([pair], authority.cert_pem.bytes(), True)
    server, port = serving_server.start(servicer, credentials=credentials)
    yield f"127.0.0.1:{port}"
    server.stop(None).wait()


@pytest.fixture(params=["grpclib", "grpcio"])
def transport(request):
    return request.param


@pytest.fixture(params=["grpclib", "grpcio", "rest"])
def client(request, address, rest_address):
    is_rest = request.param == "rest"
    options = {} if is_rest else {"transport": request.param}
    with BlockingClient(rest_address if is_rest else address, **options) as client:
        yield client


@pytest.mark.parametrize(
    ("choice", "version"), [({}, 2), ({"version": 1}, 1), ({"label": "stable"}, 1)]
)
@pytest.mark.parametrize("x", [X, X.astype(int).tolist()], ids=["array", "list"])
def test_predict_gives_what_the_model_gives_in_tensorflow(client, base_path, choice, version, x):
    model = tf.saved_model.load(base_path / str(version))
    expected = model.serving_default(X)
    outputs = client.predict("model", {"x": x}, **choice)
    assert outputs.keys() == expected.keys()
    for name, tensor in expected.items():
        np.testing.assert_array_equal(outputs[name], tensor.numpy(), strict=True)


def test_strings_and_an_output_filter(client):
    inputs, wanted = {"text": ["é", b"\xff\0", ""]}, ["text", "empty"]
    outputs = client.predict("model", inputs, signature="lengths", outputs=wanted)
    assert {name: array.tolist() for name, array in outputs.items()} == {
        "text": [b"\xc3\xa9", b"\xff\0", b""],
        "empty": [False, False, True],
    }


@grpc_only
def test_messages_may_be_larger_than_4_mib(client):
    x = np.arange(2_000_000, dtype=np.float32).reshape(-1, 2)
    np.testing.assert_array_equal(client.predict("model", {"x": x}, outputs="y")["y"], 2 * x)


def test_many_images_in_flight(address, transport):
    async def main():
        async with Client(address, transport=transport) as client:
            images = (np.full((1, 224, 224, 3), n, np.float32) for n in range(32))
            calls = [client.predict("model", {"image": x}, signature="image") for x in images]
            return await asyncio.gather(*calls)

    assert [out["scores"][0, 999] for out in asyncio.run(main())] == list(range(0, 64, 2))


def test_classify_and_regress(client):
    assert client.classify("model", [{"x": 0.0}], signature="classify") == [
        [("low", 0.5), ("high", 0.5)]
    ]
    assert client.regress("model", [{"x": 1.5}], signature="regress").tolist() == [3]
    shared = client.regress("model", [{"a": 1}, {"a": 2}], context={"x": 4.0}, signature="regress")
    assert shared.tolist() == [8, 8]


def test_metadata_and_status(client):
    metadata = client.metadata("model", label="stable")
    x = metadata.signatures["serving_default"].inputs["x"]
    assert (metadata.version, x.dtype) == (1, DataType.DT_FLOAT)
    assert x.tensor_shape.to_tuple() == (None, 2)
    states = {each.version: each.state.name for each in client.status("model")}
    assert states == {1: "AVAILABLE", 2: "AVAILABLE"}


@grpc_only
def test_reloading_the_config_brings_a_model_and_a_label(client, base_path):
    def config(**labels):
        models = [
            serving.ModelConfig(name=name, base_path=str(base_path), version_labels=labels[name])
            for name in labels
        ]
        return serving.ModelServerConfig(model_config_list=serving.ModelConfigList(config=models))

    with pytest.raises(ServingError, match="not ready in time: no label canary"):
        client.wait_until_ready("new", label="canary", timeout=0.5)
    client.reload_config(config(model={"stable": 1}, new={"canary": 2}))
    client.wait_until_ready("new", label="canary")
    client.wait_until_ready("new", version=1)
    client.reload_config(config(model={"stable": 1}))
    with pytest.raises(ServingError, match=r"^NOT_FOUND"):
        client.status("new")


@pytest.mark.parametrize(
    ("mistake", "code"),
    [
        ({"model": "other"}, Code.NOT_FOUND),
        ({"version": 3}, Code.NOT_FOUND),
        ({"label": "other"}, Code.INVALID_ARGUMENT),
        ({"signature": "other"}, Code.FAILED_PRECONDITION),
        ({"signature": "other", "inputs": {"x": [[1, 2]]}}, Code.FAILED_PRECONDITION),
        ({"inputs": {"other": X}}, Code.INVALID_ARGUMENT),
        ({"inputs": {"x": X.astype(np.float64)}}, Code.INVALID_ARGUMENT),
        ({"outputs": ["other"]}, Code.INVALID_ARGUMENT),
    ],
)
def test_mistakes_have_the_codes_of_tf_serving(client, mistake, code):
    with pytest.raises(ServingError) as caught:
        client.predict(**{"model": "model", "inputs": {"x": X}, **mistake})
    assert caught.value.code is code


def test_an_error_inside_the_graph_arrives_in_tensorflows_words(client):
    with pytest.raises(ServingError, match=r"(?s)^INVALID_ARGUMENT.*Feature: x .* is required"):
        client.regress("model", [{"other": 1.0}], signature="regress")


def test_a_deadline_is_not_mistaken_for_a_lost_connection(transport):
    class Silent(serving_server.Server):
        def __init__(self):
            self.calls = 0

        def Predict(self, request, context):
            self.calls += 1
            given_up = threading.Event()
            context.add_callback(given_up.set)
            given_up.wait(20)
            return predict_pb2.PredictResponse()

    server, port = serving_server.start(silent := Silent())
    with (
        BlockingClient(f"127.0.0.1:{port}", transport=transport, timeout=0.5) as client,
        pytest.raises(ServingError, match=r"^DEADLINE_EXCEEDED"),
    ):
        client.predict("model", {"x": X})
    server.stop(None).wait()
    assert silent.calls == 1


@pytest.mark.parametrize("grace", [None, 1])
def test_the_client_reconnects_after_a_restart(servicer, transport, grace):
    server, port = serving_server.start(servicer)
    with BlockingClient(f"127.0.0.1:{port}", transport=transport) as client:
        client.wait_until_ready("model")
        server.stop(grace).wait()
        with pytest.raises(ServingError, match=r"^UNAVAILABLE"):
            client.status("model")
        server, _ = serving_server.start(servicer, port)
        assert client.predict("model", {"x": X})["largest"].tolist() == [1, 0]
    server.stop(None).wait()


def test_a_call_under_way_survives_a_graceful_restart(servicer, transport):
    class Restarting(serving_server.Server):
        def __init__(self):
            self.requests = []

        def Predict(self, request, context):
            self.requests.append(request)
            if len(self.requests) == 1:
                servers[0].stop(grace=10)
                servers.append(serving_server.start(self, port)[0])
                time.sleep(0.3)  # for the client to hear of the shutdown
            return servicer.Predict(request, context)

    server, port = serving_server.start(restarting := Restarting())
    servers = [server]
    with BlockingClient(f"127.0.0.1:{port}", transport=transport) as client:
        assert client.predict("model", {"x": X})["largest"].tolist() == [1, 0]
    for server in servers:
        server.stop(None).wait()
    assert len(restarting.requests) == 1


def test_mutual_tls(secure_address, transport, tmp_path):
    tls = Tls(
        ca=tmp_path / "ca.pem", certificate=tmp_path / "client.pem", key=tmp_path / "client.key"
    )
    with BlockingClient(secure_address, tls=tls, transport=transport) as client:
        assert client.predict("model", {"x": X})["largest"].tolist() == [1, 0]
    with (
        BlockingClient(
            secure_address, tls=Tls(ca=tls.ca), transport=transport, retries=0
        ) as client,
        pytest.raises(ServingError, match=r"^UNAVAILABLE"),
    ):
        client.status("model")


def test_tensorflow_reads_the_warmup_file_and_the_model_runs_it(base_path, address):
    path = write_warmup(base_path / "2", [{"x": X.tolist()}, ("lengths", {"text": ["four"]})])
    answers = []
    with grpc.insecure_channel(address) as channel:
        for record in tf.data.TFRecordDataset(str(path)).as_numpy_iterator():
            request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
            request.model_spec.name = "model"
            stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
            answers.append(stub.Predict(request, 10).outputs)
    np.testing.assert_array_equal(tf.make_ndarray(answers[0]["y"]), 2 * X)
    assert tf.make_ndarray(answers[1]["length"]).tolist() == [4]


def test_our_classes_work_on_a_plain_grpcio_channel(address):
    request = serving.PredictRequest(inputs={"x": TensorProto.from_numpy(X)})
    request.model_spec.name = "model"
    with grpc.insecure_channel(address) as channel:
        codecs = serving.PredictRequest.SerializeToString, serving.PredictResponse.FromString
        response = channel.unary_unary(PREDICT, *codecs)(request, 10)
    np.testing.assert_array_equal(response.outputs["y"].to_numpy(), 2 * X)


def test_googles_client_calls_our_server_base():
    server = FakeServer()
    server.start()
    request = predict_pb2.PredictRequest(
        model_spec={"signature_name": "serving_default"}, inputs={"x": tf.make_tensor_proto(X)}
    )
    with grpc.insecure_channel(server.address) as channel:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        np.testing.assert_array_equal(tf.make_ndarray(stub.Predict(request, 10).outputs["x"]), X)
        with pytest.raises(grpc.RpcError) as caught:
            stub.MultiInference(inference_pb2.MultiInferenceRequest(), 10)
    server.close()
    assert caught.value.code() is grpc.StatusCode.UNIMPLEMENTED


def test_the_guide_runs(base_path, address, rest_address, secure_address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MODEL_SERVER", address)
    monkeypatch.setenv("REST_MODEL_SERVER", rest_address)
    monkeypatch.setenv("SECURE_MODEL_SERVER", secure_address)
    shutil.copytree(base_path, "model")
    guide, names = (ROOT / "docs" / "serving.md").read_text("utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", guide, re.DOTALL):
        exec(block, names)
    np.testing.assert_array_equal(names["answers"][3]["y"], 6 * X)
    assert names["label"] == "high"
