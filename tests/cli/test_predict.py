import contextlib
import json
import ssl
from pathlib import Path

import numpy as np
import pytest
import trustme
from grpclib import Status

from tests.cli.files import write
from tests.serving.conftest import server, stopped_server  # noqa: F401
from tests.serving.fake import FakeServer, Stall

pytestmark = pytest.mark.once


@pytest.fixture
def fake(request):
    return request.getfixturevalue("server")


@pytest.fixture
def predict(run, fake):
    return lambda *arguments, **options: run("predict", fake.address, "m", *arguments, **options)


def test_json_is_cast_to_the_signature_and_comes_back_as_json(predict):
    assert predict("x=[[1, 0.1]]") == (0, b'{"x": [[1.0, 0.1]]}\n', "")
    assert predict("x=2").json == {"x": 2}


def test_text_and_other_bytes_make_the_round_trip(predict, fake):
    texts = ["é\x1b", {"b64": "/wA="}]
    result = predict("ids=[255]", f"text={json.dumps(texts)}", "--signature", "mixed")
    assert fake.requests[-1].inputs["text"].string_val == [b"\xc3\xa9\x1b", b"\xff\0"]
    assert result.json == {"ids": [255], "text": texts}
    assert predict("ids=1", 'text="a"', "--signature", "mixed").json == {"ids": 1, "text": "a"}


@pytest.mark.parametrize(
    "text", ['{"x": [3]}', '\ufeff{\r\n"x": [3]\r\n}\r\n', '{"inputs": {"x": [3]}}']
)
def test_inputs_come_from_a_json_file_or_standard_input(predict, text):
    assert predict(write("a=b.json", text)).json == {"x": [3]}
    assert predict("-", stdin=text.encode()).json == {"x": [3]}


def test_arrays_come_from_and_go_to_numpys_files(predict):
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.save("x.npy", array)
    assert predict("x=@x.npy", "-o", "out.npz") == (0, b"", "")
    with np.load("out.npz") as outputs:
        np.testing.assert_array_equal(outputs["x"], array, strict=True)
    assert predict("out.npz").json == {"x": array.tolist()}


def test_options_reach_the_server(predict, fake):
    inputs = "ids=[1]", 'text=["a"]', "--signature", "mixed"
    assert predict(*inputs, "--only", "ids", "--model-version", "0").json == {"ids": [1]}
    assert (fake.requests[-1].model_spec.name, fake.requests[-1].model_spec.version) == ("m", 0)
    predict("x=1", "--label", "canary", "--header", "X-Key=a=b")
    assert fake.requests[-1].model_spec.version_label == "canary"
    assert fake.calls[-1].metadata["x-key"] == "a=b"


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["x=[1,"], "the value of 'x':1:4: is not valid JSON"),
        (["y=1"], "no input is named 'y', among ['x']"),
        (['x=["a"]'], "input 'x': "),
        (["x=[[1], [2, 3]]"], "input 'x': "),
        (["x=[null]"], "input 'x': "),
        (["x=1", "x=2"], "the input 'x' is given twice"),
        (["twice.json"], "the key 'x' is given twice"),
        (["list.json"], "give it as NAME=@list.json"),
        (["x=@pickled.npy"], "pickled.npy: numpy cannot read it"),
        (["gone.json"], "gone.json: "),
        (["x=1", "-o", "a.csv"], ".json or .npz"),
        (["x=1", "--label", "a", "--model-version", "1"], "not both"),
        (["x=1", "--header", "secret"], "KEY=VALUE"),
        (["x=1", "--timeout", "0"], "timeout is a positive number"),
    ],
)
def test_a_mistake_is_named_before_any_prediction(predict, fake, arguments, problem):
    write("twice.json", '{"x": 1, "x": 2}')
    write("list.json", "[1]")
    np.save("pickled.npy", np.array([None]))
    assert problem in predict(*arguments).error
    assert "Predict" not in fake.methods


def test_a_failed_call_gives_its_code_and_leaves_the_old_output(predict, fake):
    fake.script += [Status.NOT_FOUND, Stall()]
    write("out.json", "old")
    assert predict("x=1", "-o", "out.json").error == "NOT_FOUND: the server's reason"
    assert predict("x=1", "--timeout", "0.05").error.startswith("DEADLINE_EXCEEDED")
    assert Path("out.json").read_text() == "old"


def test_an_http_address_calls_the_rest_port(run):
    with contextlib.closing(FakeServer(rest=True)) as fake:
        fake.start()
        result = run("predict", fake.address, "m", "x=[[1, 0.1]]", "--header", "X-Key=a")
        assert result == (0, b'{"x": [[1.0, 0.1]]}\n', "")
        assert fake.rest.seen[-1].headers["x-key"] == "a"


def test_tls_trusts_the_given_authority(run, request):
    fake, authority = request.getfixturevalue("stopped_server"), trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.set_alpn_protocols(["h2"])
    authority.issue_cert("models.test").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    fake.start(ssl=context)
    options = "--ca", "ca.pem", "--server-name", "models.test"
    assert run("predict", fake.address, "m", "x=1", *options).json == {"x": 1}


@pytest.mark.parametrize(("argument", "text"), [("a.json", '{"x": [1]}'), ("x=@a.json", "[1]")])
def test_an_input_is_never_replaced_by_the_output(predict, argument, text):
    Path("a.json").write_text(text)
    assert "is also an input" in predict(argument, "-o", "./a.json").error
    assert Path("a.json").read_text() == text
