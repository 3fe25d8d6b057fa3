import fsspec
import numpy as np
import pytest

import tfmsgs
from tests.faults import drafts_in, each_fault
from tests.oracle import google_class
from tfmsgs.io import read_records
from tfmsgs.serving import write_warmup
from tfmsgs.tensorflow import SavedModel
from tfmsgs.tensorflow.serving import PredictionLog

SAVED_MODEL = """
meta_graphs {
  meta_info_def { tags: "serve" }
  signature_def { key: "serving_default" value {
    inputs { key: "x" value {
      dtype: DT_FLOAT tensor_shape { dim { size: -1 } dim { size: 2 } }
    } }
  } }
  signature_def { key: "loose" value {
    inputs { key: "any_rank" value { dtype: DT_STRING tensor_shape { unknown_rank: true } } }
    inputs { key: "no_shape" value { dtype: DT_INT32 } }
    defaults { key: "no_shape" value { dtype: DT_INT32 } }
  } }
}
"""
GOOD = {"x": np.float32([[1, 2]])}


@pytest.fixture
def model(tmp_path):
    tfmsgs.save(SavedModel.from_text(SAVED_MODEL), tmp_path / "saved_model.pb")
    return tmp_path


def logs(path):
    return list(
        map(google_class("tensorflow.serving.PredictionLog").FromString, read_records(path))
    )


def test_arrays_and_lists_become_predict_logs_where_the_server_looks(model):
    path = write_warmup(model, [GOOD, {"x": [[1, 2]]}])
    assert path == model / "assets.extra" / "tf_serving_warmup_requests"
    shape = {"dim": [{"size": 1}, {"size": 2}]}
    x = {"dtype": "DT_FLOAT", "tensor_shape": shape, "tensor_content": b"\0\0\x80\x3f\0\0\0\x40"}
    request = {"model_spec": {"signature_name": "serving_default"}, "inputs": {"x": x}}
    expected = google_class("tensorflow.serving.PredictionLog")(predict_log={"request": request})
    assert logs(path) == [expected, expected]


def test_one_file_holds_several_signatures_and_ready_logs(model):
    ready = PredictionLog.from_text('regress_log { request { model_spec { name: "m" } } }')
    requests = [
        {"any_rank": [["a"]], "no_shape": [1]},
        {"any_rank": "a"},
        ("serving_default", GOOD),
    ]
    *predicts, last = logs(write_warmup(model, [*requests, ready], signature="loose"))
    names = [log.predict_log.request.model_spec.signature_name for log in predicts]
    assert names == ["loose", "loose", "serving_default"]
    assert last.regress_log.request.model_spec.name == "m"


@pytest.mark.parametrize(
    ("bad", "why"),
    [
        ({"x": np.ones((1, 2))}, "input 'x' is float64[1, 2], but should be float32[None, 2]"),
        ({"x": [1, 2]}, "input 'x' is float32[2], but should be float32[None, 2]"),
        ({"x": [[1, 2, 3]]}, "input 'x' is float32[1, 3], but should be float32[None, 2]"),
        ({}, "'serving_default' also needs the inputs ['x']"),
        ({**GOOD, "y": [1]}, "no input is named 'y', among ['x']"),
        (("lose", GOOD), "did you mean 'loose'?"),
        (PredictionLog(), "will not load a model with a log of no kind"),
        *[
            (PredictionLog.from_text(text), why)
            for text, why in {
                "predict_log {}": "also needs the inputs ['x']",
                'predict_log { request { inputs { key: "y" } } }': "no input is named 'y'",
                'classify_log { request { model_spec { signature_name: "s" } } }': "no signature",
                "multi_inference_log {request {tasks {model_spec {signature_name: 's'}}}}": "'s'",
            }.items()
        ],
    ],
)
def test_a_request_that_would_keep_the_model_from_loading_leaves_the_old_file(model, bad, why):
    path = write_warmup(model, [GOOD])
    with pytest.raises(tfmsgs.EncodeError, match=r"^warm-up request 2: ") as caught:
        write_warmup(model, [GOOD, GOOD, bad])
    assert why in str(caught.value)
    assert len(logs(path)) == 1
    assert list(path.parent.iterdir()) == [path]


def test_the_servers_limit_of_1000_requests_is_kept(model):
    assert len(logs(write_warmup(model, [GOOD] * 1000))) == 1000
    with pytest.raises(tfmsgs.EncodeError, match="at most 1000"):
        write_warmup(model, [GOOD] * 1001)


@pytest.mark.parametrize("requests", [GOOD, [GOOD["x"]]])
def test_requests_are_a_list_of_dicts(model, requests):
    with pytest.raises(TypeError, match=r"a list|a dict"):
        write_warmup(model, requests)


def test_a_folder_without_a_model_is_left_alone(tmp_path):
    with pytest.raises((tfmsgs.Error, FileNotFoundError), match="saved_model"):
        write_warmup(tmp_path, [GOOD])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["session_run_log", "predict_streamed_log"])
def test_a_log_that_the_server_cannot_replay_is_refused(model, kind):
    with pytest.raises(tfmsgs.EncodeError, match=f"will not load a model with a {kind}") as caught:
        write_warmup(model, [GOOD, PredictionLog.from_text(kind + " {}")])
    assert caught.value.path == "warm-up request 1"
    assert not list((model / "assets.extra").iterdir())


def test_the_file_lands_beside_a_saved_model_pb_that_is_named(model):
    assert write_warmup(model / "saved_model.pb", [GOOD]).parent == model / "assets.extra"


def test_a_model_at_a_url_gets_its_file_there(model, monkeypatch):
    monkeypatch.chdir(model)
    url = f"memory://{model.name}/1"
    fsspec.filesystem("memory").pipe(
        f"{url}/saved_model.pb", (model / "saved_model.pb").read_bytes()
    )
    written = write_warmup(url, [GOOD])
    assert written == f"{url}/assets.extra/tf_serving_warmup_requests"
    assert [path.name for path in model.iterdir()] == ["saved_model.pb"]
    with pytest.raises(tfmsgs.EncodeError):
        write_warmup(url, [GOOD, GOOD, {}])
    assert logs(written) == logs(write_warmup(model, [GOOD]))


def test_the_old_file_or_the_new_survives_every_fault(model):
    for fault in each_fault():
        path = write_warmup(model, [GOOD])
        with fault:
            write_warmup(model, [GOOD] * 3)
        assert len(logs(path)) in ((1, 3) if fault.fired else (3,)), fault
        assert drafts_in(model) == []
