"""Names, the optimizer and edits. tests/interop has TensorFlow restore what these write."""

import shutil
from unittest import mock

import numpy as np
import pytest

from tests.cli.files import message
from tests.io.checkpoint_files import MODELS
from tests.io.model_harms import contents
from tfmsgs import DecodeError, EncodeError
from tfmsgs.io import Checkpoint, edit_checkpoint, write_checkpoint
from tfmsgs.io._checkpoint import writer

GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH"
VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"
WEIGHTS = {
    *(f"{layer}/{part}" for layer in ("conv", "fc1", "fc2") for part in ("kernel", "bias")),
    *(f"norm/{part}" for part in ("gamma", "beta", "moving_mean", "moving_variance")),
}


def with_graph(prefix, **full_names):
    """Write a checkpoint whose root has a variable for each keyword, numbered by its value."""
    children = (
        f'children {{ node_id: {n} local_name: "{k}" }}' for n, k in enumerate(full_names, 1)
    )
    nodes = (
        f'nodes {{ attributes {{ name: "VARIABLE_VALUE" full_name: "{name}" '
        f'checkpoint_key: "{path}{VALUE}" }} }}'
        for path, name in full_names.items()
    )
    graph = message("TrackableObjectGraph", f"nodes {{ {' '.join(children)} }} {' '.join(nodes)}")
    values = {f"{path}{VALUE}": number for number, path in enumerate(full_names)}
    return Checkpoint(write_checkpoint(prefix, {**values, GRAPH: graph.SerializeToString()}))


def restorable(prefix):
    """Return the key that TensorFlow would find at each path, by Google's reading of the graph."""
    graph = message("TrackableObjectGraph")
    graph.ParseFromString(Checkpoint(prefix)[GRAPH].item())
    found, pending, seen = {}, [(0, "")], set()
    for number, path in pending:
        if number not in seen:
            seen.add(number)
            node = graph.nodes[number]
            found |= {path[1:]: each.checkpoint_key for each in node.attributes}
            pending += [(child.node_id, f"{path}/{child.local_name}") for child in node.children]
    return found


@pytest.mark.parametrize(
    ("name", "scope"), [("keras3", "net/"), ("tf_keras", ""), ("relu", "net/")]
)
def test_weights_go_by_their_own_names_and_outlast_the_optimizer(name, scope):
    checkpoint = Checkpoint(MODELS / name)
    assert set(checkpoint.named(optimizer=False)) == {scope + each for each in WEIGHTS}
    assert len(checkpoint.named()) == len(checkpoint) - 1
    assert checkpoint.named()[f"{scope}fc2/kernel"].shape == (3, 2)


def test_a_name_that_repeats_or_is_missing_falls_back_on_the_path(tmp_path):
    named = with_graph(tmp_path / "c", a="same", b="same", c="", d="own", e="a").named()
    assert dict(named) == {f"a{VALUE}": 0, "b": 1, "c": 2, "own": 3, "e": 4}


def test_tf1_slots_are_known_by_their_variables(tmp_path):
    slots = ["w/Adam", "w/Adam_1", "train/w/Momentum", "w/adam_m", "Adam/w/v"]
    weights = ["w", "net/Adam", "w/ExponentialMovingAverage"]
    arrays = dict.fromkeys(slots + weights, np.ones(2)) | {"beta1_power": 1, "w/RMSProp": 1}
    named = Checkpoint(write_checkpoint(tmp_path / "c", arrays)).named(optimizer=False)
    assert set(named) == {*weights, "w/RMSProp"}


@pytest.mark.parametrize("edit", [{"optimizer": False}, {"drop": ["opt"]}])
def test_the_weights_that_keras_3_stores_under_its_optimizer_move_to_the_model(tmp_path, edit):
    source = Checkpoint(MODELS / "keras3")
    assert f"opt/_trainable_variables/0{VALUE}" in source
    edited = Checkpoint(edit_checkpoint(source, tmp_path / "c", **edit))
    assert {key.partition("/")[0] for key in edited} == {"model", GRAPH}
    assert set(restorable(edited.prefix).values()) == set(edited) - {GRAPH}
    np.testing.assert_equal(dict(edited.named()), dict(source.named(optimizer=False)))


def test_renaming_moves_keys_slots_and_objects_alike(tmp_path):
    rename = {"model": "net", "model/layer_with_weights-0/": "first", "opt": "a/adam"}
    prefix = edit_checkpoint(MODELS / "tf_keras", tmp_path / "c", rename=rename)
    assert restorable(prefix)["first/kernel"] == f"first/kernel{VALUE}"
    assert f"first/kernel/.OPTIMIZER_SLOT/a/adam/m{VALUE}" in Checkpoint(prefix)
    np.testing.assert_equal(*(dict(Checkpoint(p).named()) for p in (prefix, MODELS / "tf_keras")))


def test_without_an_object_graph_keys_are_cut_at_slashes(tmp_path):
    source = write_checkpoint(tmp_path / "a", {"a/w": 1, "ab/w": 2, "b": 3, "c/w": 4})
    prefix = edit_checkpoint(source, source, rename={"a": "b/x", "b": "a"}, drop="c")
    assert dict(Checkpoint(prefix)) == {"b/x/w": 1, "ab/w": 2, "a": 3}


@pytest.mark.parametrize("has_graph", [True, False])
@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        ({"drop": ["firs"]}, "'firs' matches nothing.*did you mean 'first'"),
        ({"drop": [""]}, "'' matches nothing"),
        ({"rename": {"third": "x"}}, "'third' matches nothing"),
        ({"rename": {"first": "second"}}, "collide"),
        ({"rename": {"first": "x", "second": "x"}}, "collide"),
        ({"rename": {"first": ""}}, "collide|without a name"),
    ],
)
def test_a_bad_edit_writes_nothing(tmp_path, has_graph, edit, problem):
    source = write_checkpoint(tmp_path / "a", {"first": 1, "second": 2})
    source = with_graph(source, first="", second="") if has_graph else source
    with pytest.raises(EncodeError, match=problem):
        edit_checkpoint(source, tmp_path / "new" / "c", **edit)
    assert not (tmp_path / "new").exists()


def unchecked(prefix, arrays):
    """Write what `write_checkpoint` refuses."""
    with mock.patch.object(writer, "_refuse_unmet"), mock.patch.object(writer, "_object_graph"):
        return Checkpoint(write_checkpoint(prefix, arrays))


def test_keys_renamed_by_hand_are_refused_and_fail_verification(tmp_path):
    arrays = dict(with_graph(tmp_path / "a", w="w"))
    arrays[f"v{VALUE}"] = arrays.pop(f"w{VALUE}")
    problem = f"the object graph names a key that is missing: 'w{VALUE}'"
    with pytest.raises(EncodeError, match=problem):
        write_checkpoint(tmp_path / "b", arrays)
    assert list(tmp_path.glob("b*")) == []
    with pytest.raises(DecodeError, match=problem):
        unchecked(tmp_path / "b", arrays).verify()


@pytest.mark.parametrize(
    ("name", "key", "value", "problem"),
    [
        ("relu", f"variables/3{VALUE}", None, f"names a key that is missing: 'variables/3{VALUE}'"),
        ("relu", GRAPH, None, f"the SavedModel names a key that is missing: '{GRAPH}'"),
        ("relu", GRAPH, b"\n\0", "has no value for the SavedModel's 'net/conv/kernel'"),
        ("table", f"rows{VALUE}", np.ones((2, 3), "f4"), r"\[2, 3\], but .* float32 \[3, 2\]"),
        ("table", f"rows{VALUE}", np.ones((3, 2)), r"is float64 \[3, 2\], but"),
        ("table", "counts/.ATTRIBUTES/table-values", [0.5], "takes int64"),
        ("tf1", "scale", np.ones(3, "f4"), r"takes float32 \[2\]"),
        ("tf1", "embedding", np.ones((2, 2), "f4"), r"takes float32 \[3, 2\]"),
    ],
)
def test_a_saved_model_needs_the_values_that_it_restores(tmp_path, name, key, value, problem):
    model = shutil.copytree(MODELS / name, tmp_path / "model")
    arrays = {k: v for k, v in (dict(Checkpoint(model)) | {key: value}).items() if v is not None}
    with pytest.raises(EncodeError, match=problem):
        write_checkpoint(model / "variables/variables", arrays)
    assert contents(model) == contents(MODELS / name)
    with pytest.raises(DecodeError, match=problem):
        unchecked(model / "variables/variables", arrays).verify()


@pytest.mark.parametrize("graph", [b"\xff", b"\n\x04\n\x02\x08\x07", [b"", b""], 1])
def test_a_broken_object_graph_is_an_error_that_names_it(tmp_path, graph):
    with pytest.raises(EncodeError, match=GRAPH):
        write_checkpoint(tmp_path / "c", {GRAPH: graph})
    checkpoint = unchecked(tmp_path / "c", {GRAPH: graph})
    for use in checkpoint.named, checkpoint.verify:
        with pytest.raises(DecodeError, match=rf"c\.index: variable '{GRAPH}'"):
            use()


def test_an_object_that_only_looks_like_an_optimizer_keeps_its_weights(tmp_path):
    names = "iter", "learning_rate", "decay", "kernel"
    flat = dict(with_graph(tmp_path / "a", **dict.fromkeys(names, "")))
    flat[f"kernel{VALUE}"] = np.ones(2)
    write_checkpoint(tmp_path / "a", flat)
    nested = Checkpoint(edit_checkpoint(tmp_path / "a", tmp_path / "b", rename={"": "trainer"}))
    assert list(nested.named(optimizer=False)) == ["trainer/kernel"]
    edited = edit_checkpoint(nested, tmp_path / "c", optimizer=False)
    assert restorable(edited) == {"trainer/kernel": f"trainer/kernel{VALUE}"}


def test_names_never_come_from_a_damaged_object_graph(tmp_path):
    checkpoint = with_graph(tmp_path / "c", w="kernel")
    data = tmp_path / "c.data-00000-of-00001"
    data.write_bytes(data.read_bytes().replace(b"kernel", b"colnel"))
    with pytest.raises(DecodeError, match="fails its checksum"):
        checkpoint.named()
