"""TensorFlow loads what `edit` writes, and whatever `verify` and `diff` pass."""

import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tensorflow.python.saved_model.pywrap_saved_model import fingerprinting

import tfmsgs
from tests.cli.conftest import run  # noqa: F401
from tests.interop.model_builders import IMAGES, export, module, network
from tests.io.model_harms import contents, each_harm
from tests.shared import ROOT
from tfmsgs.io import Checkpoint, edit_saved_model
from tfmsgs.tensorflow import FingerprintDef

# ruff: noqa: F811
v1 = tf.compat.v1
MODELS = ROOT / "tests/data/models"
WORDS = ["c", "a"]


def in_python(folder, value):
    model = tf.saved_model.load(str(folder))
    return {
        name: next(iter(function(tf.constant(value)).values())).numpy().tolist()
        for name, function in model.signatures.items()
    }


def in_a_session(folder, value):
    """This is how TensorFlow Serving loads a model."""
    with tf.Graph().as_default(), v1.Session() as session:
        signatures = v1.saved_model.load(session, ["serve"], str(folder)).signature_def
        return {
            name: session.run(output.name, {given.name: value}).tolist()
            for name, each in signatures.items()
            for given in each.inputs.values()
            for output in each.outputs.values()
        }


def assert_fingerprint_is_tensorflows(folder):
    ours = tfmsgs.load(f"{folder}/fingerprint.pb", FingerprintDef)
    theirs = FingerprintDef.parse(fingerprinting.CreateFingerprintDef(folder))
    assert tfmsgs.replace(ours, uuid="") == tfmsgs.replace(theirs, uuid="")


@pytest.mark.parametrize("library", [keras, tf_keras], ids=["keras3", "tf_keras"])
def test_a_keras_model_gets_the_weights_of_another(run, library):
    other = network(library, seed=5)
    export(network(library), "m")
    run("convert", export(other, "other"), "w.safetensors", "--names")
    edit = "edit", "m", "m", "--weights", "w.safetensors", "--signature", "predict=serving_default"
    assert run(*edit) == (0, b"", "")
    assert_fingerprint_is_tensorflows("m")
    for load in in_python, in_a_session:
        [(name, result)] = load("m", IMAGES).items()
        assert name == "predict"
        np.testing.assert_allclose(result, other(IMAGES), rtol=1e-5)
    if library is tf_keras:
        np.testing.assert_allclose(
            tf_keras.models.load_model("m")(IMAGES), other(IMAGES), rtol=1e-5
        )


@pytest.mark.parametrize("load", [in_python, in_a_session])
@pytest.mark.parametrize(("name", "offset", "count"), [("table", 0.25, [0, 7]), ("tf1", 0, [2, 0])])
def test_a_model_with_tables_has_its_signatures_swapped(run, load, name, offset, count):
    rows = np.float32([[1, 2], [0, 0], [30, 40]])
    swap = {"count": "embed", "embed": "count"}
    edit_saved_model(MODELS / name, "m", weights={"embedding": rows}, signatures=swap)
    assert load("m", WORDS) == {"count": (rows[[2, 0]] + offset).tolist(), "embed": count}
    if name == "table":
        assert_fingerprint_is_tensorflows("m")


def test_a_sharded_model_takes_another_size_where_its_variable_does(run):
    model = module(v=tf.Variable(np.ones(500, "f4"), shape=[None], name="v"))
    model.f = tf.function(lambda x: x * tf.reduce_sum(model.v), [tf.TensorSpec([])])
    policy = tf.train.experimental.MaxShardSizePolicy(800)
    options = tf.saved_model.SaveOptions(
        experimental_sharding_callback=policy, save_debug_info=True
    )
    tf.saved_model.save(model, "m", model.f, options)
    assert (run("verify", "m").status, Checkpoint("m").shards > 1) == (0, True)
    edit_saved_model("m", "m", weights={"v": np.float32([1, 2])})
    assert sum(".data-" in name for name in contents("m")) == 1
    assert in_python("m", 2.0) == {"serving_default": 6}
    assert_fingerprint_is_tensorflows("m")


def test_weights_that_went_through_safetensors_load_again(run):
    shutil.copytree(MODELS / "relu", "m")
    run("convert", "m", "w.safetensors")
    assert (
        run("convert", "w.safetensors", "m/variables/variables", "--to", "checkpoint").status == 0
    )
    assert in_python("m", IMAGES) == in_python(MODELS / "relu", IMAGES)


def latest(folder):
    reader = tf.train.load_checkpoint(folder)
    return {
        key: np.asarray(reader.get_tensor(key)).tolist()
        for key in reader.get_variable_to_shape_map()
    }


@pytest.mark.parametrize("name", ["table", "tf1", "training"])
def test_what_verify_or_diff_passes_tensorflow_loads_as_before(run, name):
    if name == "training":
        tf.train.Checkpoint(w=tf.Variable([1.0, 2])).save("good/c")
    else:
        shutil.copytree(MODELS / name, "good")
    load = latest if name == "training" else lambda folder: in_python(folder, WORDS)
    whole = load("good")
    for case in each_harm(shutil.copytree("good", "bad"), seed=1):
        if 0 in (run("verify", "bad").status, run("diff", "good", "bad").status):
            # A folder need not have a state file, and its checkpoint then loads by its prefix.
            assert load("bad/c-1" if case == ("checkpoint", "removed") else "bad") == whole, case
