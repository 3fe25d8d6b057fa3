"""Every call but predict."""

import threading

import numpy as np
import pytest
from grpclib import Status

from tests.serving.conftest import grpc_only
from tests.serving.fake import Stall, State
from tfmsgs import DecodeError
from tfmsgs.serving import Code, ServingError
from tfmsgs.tensorflow import DataType, Example, Feature, serving

pytestmark = [pytest.mark.once, pytest.mark.usefixtures("short_pauses")]


def version(number, state, **status):
    return serving.ModelVersionStatus(
        version=number, state=state, status=serving.StatusProto(**status)
    )


def test_classify_takes_dicts_and_examples(client):
    examples = [{"x": 0.25}, Example.from_features({"x": 1.0})]
    assert client.classify("model", examples) == [
        [("no", 0.75), ("yes", 0.25)],
        [("no", 0.0), ("yes", 1.0)],
    ]


def test_regress_sends_the_context_once(client, server):
    examples = ({"x": x} for x in (1.0, 2.5))
    values = client.regress("model", examples, context={"user": "ada"}, signature="rank", version=2)
    np.testing.assert_array_equal(values, np.float32([2, 5]), strict=True)
    (request,) = server.requests
    assert request.input.example_list_with_context.context.to_features() == {"user": [b"ada"]}
    assert request.model_spec == serving.ModelSpec(name="model", version=2, signature_name="rank")


def test_features_of_every_kind_arrive_as_they_are(client, server):
    features = {"x": [2.0, np.inf, 1e-30], "n": [-(2**63), 1], "text": ["é", b"\xff"], "b64": "a"}
    example = Example.from_features(features)
    example.features.feature["unset"] = Feature()
    client.regress("model", [example])
    assert server.requests[0].input.example_list.examples == [example]


def test_one_example_needs_a_list_too(client):
    with pytest.raises(TypeError, match="a list"):
        client.regress("model", {"x": 1.0})


def test_metadata_gives_the_version_and_its_signatures(client):
    metadata = client.metadata("model")
    assert metadata.version == 7
    assert metadata.signatures["mixed"].inputs["ids"].dtype is DataType.DT_UINT8


@grpc_only
def test_metadata_without_signatures_is_an_error(client, server):
    async def empty(stream):
        await stream.recv_message()
        await stream.send_message(serving.GetModelMetadataResponse())

    server.script = [empty]
    with pytest.raises(DecodeError, match="has no signatures"):
        client.metadata("model")


def test_status_lists_the_versions(client, server):
    assert [(v.version, v.state) for v in client.status("model", version=7)] == [(7, 30)]
    assert server.requests[0].model_spec.version == 7


@grpc_only
def test_reload_config_sends_the_config(client, server):
    config = serving.ModelServerConfig.from_text('model_config_list { config { name: "new" } }')
    client.reload_config(config)
    assert server.requests[0].config == config


@grpc_only
def test_a_reload_that_fails_only_in_the_body_of_its_answer_raises(client, server):
    server.models.reload_status = serving.StatusProto(error_code=9, error_message="no such version")
    with pytest.raises(ServingError, match=r"^FAILED_PRECONDITION: no such version$"):
        client.reload_config(serving.ModelServerConfig())


def test_waiting_outlasts_an_unknown_and_a_loading_model(client, server):
    failed = version(1, State.END, error_code=Code.DATA_LOSS)
    server.script = [Status.NOT_FOUND]
    server.models.statuses = [
        [version(1, State.END)],
        [version(2, State.LOADING), failed],
        [version(2, State.AVAILABLE), failed],
    ]
    client.wait_until_ready("model")
    assert server.methods == ["GetModelStatus"] * 4


def test_waiting_outlasts_a_server_that_is_not_up_yet(stopped_server, connect):
    starter = threading.Timer(0.1, stopped_server.start)
    with connect(retries=0) as client:
        starter.start()
        client.wait_until_ready("model")
    starter.join()
    assert stopped_server.methods == ["GetModelStatus"]


def test_waiting_for_a_label_does_not_trust_the_status_of_other_versions(client, server):
    server.script = [Status.INVALID_ARGUMENT, Status.NOT_FOUND]
    client.wait_until_ready("model", label="canary")
    assert server.methods == ["GetModelMetadata"] * 3
    assert server.requests[-1].model_spec.version_label == "canary"


@pytest.mark.parametrize("code", [Code.DATA_LOSS, Code.NOT_FOUND, Code.DEADLINE_EXCEEDED])
def test_waiting_ends_when_the_model_has_failed_to_load(client, server, code):
    server.models.statuses = [[version(3, State.END, error_code=code, error_message="bad file")]]
    with pytest.raises(ServingError, match="version 3 failed to load: bad file") as caught:
        client.wait_until_ready("model")
    assert caught.value.code is code
    assert len(server.calls) == 1


def test_waiting_ends_when_the_server_refuses_us(client, server):
    server.script = [Status.UNAUTHENTICATED]
    with pytest.raises(ServingError, match=r"^UNAUTHENTICATED"):
        client.wait_until_ready("model")


def test_waiting_in_vain_says_what_was_in_the_way(client, server):
    server.models.statuses = [[version(2, State.LOADING)]]
    with pytest.raises(ServingError, match=r"^DEADLINE_EXCEEDED.*version 2 is in state LOADING"):
        client.wait_until_ready("model", timeout=0.5)


def test_waiting_for_a_silent_server_ends_too(client, server):
    server.script = [Stall()]
    with pytest.raises(ServingError, match="not ready in time: no answer"):
        client.wait_until_ready("model", timeout=0.1)


def test_a_wait_that_ends_in_loading_says_that_the_load_may_be_failing(client, server):
    client.status("model")
    server.models.statuses = [[serving.ModelVersionStatus(version=7, state=State.LOADING)]]
    with pytest.raises(ServingError, match=r"state LOADING; .* retries, for 5 minutes"):
        client.wait_until_ready("model", timeout=0.6)
