import numpy as np
import pytest
from grpclib import Status

from tests.oracle import google_class
from tests.serving.conftest import grpc_only
from tests.serving.fake import X, signature_of
from tfmsgs import DecodeError, EncodeError
from tfmsgs.serving import Code, ServingError
from tfmsgs.tensorflow import DataType, TensorProto, serving


@grpc_only
def test_arrays_go_and_come_back_in_one_call(client, server):
    x = np.arange(6, dtype=np.float32).reshape(2, 3).T
    outputs = client.predict("model", {"x": x})
    np.testing.assert_array_equal(outputs["x"], x, strict=True)
    assert outputs["x"].flags.writeable
    assert server.methods == ["Predict"]


@pytest.mark.parametrize(
    ("choice", "spec"),
    [
        ({}, {}),
        ({"version": 0}, {"version": {"value": 0}}),
        ({"version": np.int64(12)}, {"version": {"value": 12}}),
        ({"label": "canary"}, {"version_label": "canary"}),
    ],
)
@grpc_only
def test_the_request_is_the_one_google_builds(client, server, choice, spec):
    client.predict("model", X, outputs=["x"], **choice)
    request = google_class("tensorflow.serving.PredictRequest")
    tensor = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 2}]}}
    assert request.FromString(bytes(server.requests[0])) == request(
        model_spec={"name": "model", "signature_name": "serving_default", **spec},
        inputs={"x": {**tensor, "tensor_content": b"\0\0\x80\x3f\0\0\0\x40"}},
        output_filter=["x"],
    )


def test_a_version_and_a_label_exclude_each_other(client):
    with pytest.raises(ValueError, match="not both"):
        client.predict("model", X, version=1, label="stable")


def test_one_output_may_be_named_without_a_list(client):
    inputs = {"ids": np.uint8([1]), "text": np.array(["é"])}
    outputs = client.predict("model", inputs, signature="mixed", outputs="text")
    assert {name: array.tolist() for name, array in outputs.items()} == {"text": [b"\xc3\xa9"]}


@grpc_only
def test_values_with_a_dtype_of_their_own_fetch_no_signature(client, server):
    client.predict("model", {"x": np.float32(1)})
    client.predict("model", {"x": TensorProto.from_numpy(X["x"])})
    client.predict("model", {"ids": np.uint8(1), "text": "words"}, signature="mixed")
    assert server.methods == ["Predict"] * 3


def test_lists_are_cast_to_a_signature_that_is_fetched_once(client, server):
    for _ in range(2):
        outputs = client.predict("model", {"ids": [[1, 255]], "text": ["a\0"]}, signature="mixed")
        np.testing.assert_array_equal(outputs["ids"], np.uint8([[1, 255]]), strict=True)
        assert outputs["text"].tolist() == [b"a\0"]
    assert server.methods == ["GetModelMetadata", "Predict", "Predict"]


@pytest.mark.parametrize("x", [3, 0.5, (1, 2), [], [np.zeros(2), np.ones(2)]], ids=repr)
def test_other_plain_values_are_cast_like_lists(client, x):
    outputs = client.predict("model", {"x": x})
    np.testing.assert_array_equal(outputs["x"], np.array(x, np.float32), strict=True)


@grpc_only
def test_the_signature_is_that_of_the_version_asked_for(client, server):
    client.predict("model", {"x": [1]}, version=1)
    client.predict("model", {"x": [1]}, label="canary")
    specs = [request.model_spec for request in server.requests[::2]]
    assert server.methods[::2] == ["GetModelMetadata"] * 2
    assert [spec.version_choice for spec in specs] == [1, "canary"]


@grpc_only
def test_an_array_beside_a_list_keeps_its_dtype(client, server):
    with pytest.raises(ServingError, match="do not fit"):
        client.predict("model", {"ids": np.int64([1]), "text": ["a"]}, signature="mixed")
    assert server.requests[-1].inputs["ids"].dtype is DataType.DT_INT64


@pytest.mark.parametrize(
    "ids", [[1.5], [256], [-1], ["1"], [None], [[1], [1, 2]], {1: 2}], ids=repr
)
def test_a_list_that_a_cast_would_change_is_not_sent(client, server, ids):
    with pytest.raises(EncodeError, match=r"^input 'ids': "):
        client.predict("model", {"ids": ids, "text": ["a"]}, signature="mixed")
    assert "Predict" not in server.methods


def test_misspelt_names_get_a_suggestion(client):
    with pytest.raises(EncodeError, match="did you mean 'text'"):
        client.predict("model", {"texts": ["a"]}, signature="mixed")
    with pytest.raises(ServingError, match="did you mean 'mixed'") as caught:
        client.predict("model", {"text": ["a"]}, signature="mixd")
    assert caught.value.code is Code.FAILED_PRECONDITION


def test_inputs_need_names(client):
    with pytest.raises(TypeError, match="dict of arrays by name, not ndarray"):
        client.predict("model", X["x"])


@pytest.mark.parametrize("name", ["x", "renamed"])
def test_lists_follow_a_new_version_with_another_signature(client, server, name):
    client.predict("model", {"x": [1]})
    server.predictions.signatures["serving_default"] = signature_of(**{name: DataType.DT_INT32})
    assert client.predict("model", {name: [1]})[name].dtype == np.int32


def test_a_refused_list_is_not_sent_again_under_the_same_signature(client, server):
    client.predict("model", {"x": [1]})
    server.script = [Status.INVALID_ARGUMENT]
    with pytest.raises(ServingError, match="the server's reason"):
        client.predict("model", {"x": [1]})
    assert server.methods.count("Predict") == 2


@grpc_only
def test_messages_may_be_larger_than_4_mib(client):
    x = np.arange(1_500_000, dtype=np.float32)
    np.testing.assert_array_equal(client.predict("model", {"x": x})["x"], x)


def echoed(client, server, **arrays):
    dtypes = {name: TensorProto.from_numpy(array).dtype for name, array in arrays.items()}
    server.predictions.signatures["serving_default"] = signature_of(**dtypes)
    return client.predict("model", arrays)


def test_every_value_of_the_usual_dtypes_comes_back_bit_for_bit(client, server):
    noise, arrays = np.random.default_rng(0).bytes(2400), {"bool": np.array([[True], [False]])}
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint32", "uint64"):
        ends = np.array([np.iinfo(name).min, np.iinfo(name).max], name)
        arrays[name] = np.concatenate([ends, np.frombuffer(noise[:80], name)])
    for name in ("float32", "float64"):
        finite = (values := np.frombuffer(noise, name))[np.isfinite(values)]
        odd = np.array([np.nan, np.inf, -np.inf, -0.0, np.finfo(name).max, 1e-45], name)
        arrays[name] = np.concatenate([odd, finite])
    arrays["middling"] = arrays["float32"][abs(np.log10(abs(arrays["float32"]) + 1e-30)) < 11]
    arrays["rounded twice"] = np.uint32([0x15AE43FD]).view(np.float32)  # 7.038531e-26
    arrays |= {f"{name} scalar": array.flat[0] for name, array in arrays.items()}
    arrays |= {"empty": np.zeros((2, 0), np.int32), "strided": arrays["int32"].reshape(2, -1).T}
    outputs = echoed(client, server, **arrays)
    for name, array in arrays.items():
        result = outputs[name]
        assert (result.dtype, result.shape) == (array.dtype, array.shape), name
        assert result.tobytes() == array.tobytes(), name


@pytest.mark.parametrize("name", ["text", "image_bytes", "b64"])
def test_any_bytes_come_back(client, server, name):
    for strings in (b"aGk=", [[b"", b"null", "é😀".encode(), bytes(range(256)), b"\xed\xa0\x80"]]):
        assert echoed(client, server, **{name: np.array(strings, object)})[name].tolist() == strings


@pytest.mark.parametrize("name", ["a/b:predict", "a b?c#d", "100%2F", "modèle", "a\r\nb", "a..b"])
def test_a_name_and_a_label_stay_text(client, server, name):
    client.predict(name, {"x": [1]}, label=name)
    assert server.requests[0].model_spec.version_label == name
    assert [request.model_spec.name for request in server.requests] == [name, name]


@pytest.mark.parametrize(
    "inputs", [{"x": np.float64([1])}, {"x": np.int32([1])}, {**X, "y": X["x"]}, {}], ids=str
)
def test_an_array_is_never_cast_or_left_out(client, inputs):
    with pytest.raises(ServingError, match=r"^INVALID_ARGUMENT"):
        client.predict("model", inputs)


@grpc_only
def test_the_outputs_of_an_answer_share_the_limit_on_filling(client, server):
    async def fill(stream):
        await stream.recv_message()
        text = f"dtype: DT_FLOAT tensor_shape {{ dim {{ size: {sizes.pop()} }} }} float_val: 1"
        outputs = {name: TensorProto.from_text(text) for name in "ab"}
        await stream.send_message(serving.PredictResponse(outputs=outputs))

    sizes, server.script = [2**28, 3], [fill, fill]
    assert client.predict("model", X)["b"].tolist() == [1, 1, 1]
    with pytest.raises(DecodeError, match=r"output '[ab]': .*past the limit of 536,870,912$"):
        client.predict("model", X)
