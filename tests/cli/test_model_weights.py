"""`convert`, `show`, `diff` and `verify` on weights."""

import io
import json
import re
import shutil
import struct
import tracemalloc
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from tests.cli.files import GRAPH, write, write_message
from tests.cli.model_text import function, node, write_graph, write_model
from tests.io.checkpoint_files import MODELS
from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs.io import Checkpoint, write_checkpoint

pytestmark = pytest.mark.once

ARRAYS = {
    "a/w": np.arange(6, dtype=np.float32).reshape(2, 3),
    "a/none": np.zeros((0, 2), np.int16),
    "half": np.array([1.5], ml_dtypes.bfloat16),
    "mask": np.array(True),
}


def converted(run, source, *options):
    result = run("convert", source, "out.npz", *options)
    assert (result.status, result.err) == (0, "")
    with np.load("out.npz") as arrays:
        return dict(arrays)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["--only", "net/fc2"], ["net/fc2/bias", "net/fc2/kernel"]),
        (["--only", "*/kernel", "--drop", "net/fc*"], ["net/conv/kernel"]),
        (["--only", "*conv?bias*", "--no-optimizer"], ["net/conv/bias"]),
        (["--only", "*/gamma", "--rename", "net/norm=bn"], ["bn/gamma"]),
        (["--only", "*/gamma", "--rename", "net="], ["norm/gamma"]),
    ],
)
def test_weights_are_chosen_and_renamed_by_their_own_names(run, options, names):
    assert sorted(converted(run, MODELS / "keras3", "--names", *options)) == names


@pytest.mark.parametrize("output", ["out.npz", "out.safetensors", "out.ckpt"])
@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--names", "--only", "nte"], "--only 'nte' matches nothing; did you mean 'net'?"),
        (["--drop", "net/*"], "which --names selects"),
        (["--rename", "nothing=x"], "'nothing' matches nothing"),
        (["--names", "--rename", "net/fc1=net/fc2"], "would collide"),
        (["--rename", "opt=a", "--rename", "opt=b"], "two names"),
        (["--drop", "*"], "leave no variable"),
    ],
)
def test_a_bad_option_writes_nothing(run, output, options, problem):
    assert problem in run("convert", MODELS / "keras3", output, *options).error
    assert list(Path().iterdir()) == []


def test_a_checkpoint_that_is_written_keeps_its_object_graph_true(run):
    options = "--only", "model", "--drop", "*/.OPTIMIZER_SLOT", "--rename", "model=net"
    assert run("convert", MODELS / "tf_keras", "new/c", "--to", "checkpoint", *options).err == ""
    assert run("verify", "new").out == "ok       new/c: 11 variables\n"
    assert Checkpoint("new").named()["fc2/bias"].shape == (2,)
    assert "is also an input" in run("convert", "new", "new/c", "--to", "checkpoint").error


@pytest.mark.parametrize("options", [("--only", "model"), ("--drop", "opt/*")])
@pytest.mark.parametrize("output", ["out.npz", "out.ckpt"])
def test_the_weights_under_a_keras_3_optimizer_count_as_the_models(run, options, output):
    assert run("convert", MODELS / "keras3", output, *options).status == 0
    variables = run("show", output, "--json").json["variables"]
    assert sum(each["full_name"] is not None for each in variables) == 10


def test_safetensors_become_a_checkpoint(run):
    safetensors.numpy.save_file(ARRAYS, "a.bin", {"format": "np"})
    for source, stdin in ("a.bin", b""), ("-", Path("a.bin").read_bytes()):
        assert run("convert", source, "model.ckpt", stdin=stdin).status == 0
        np.testing.assert_equal(dict(Checkpoint("model.ckpt")), ARRAYS)
    assert Checkpoint("model.ckpt")["half"].dtype == ml_dtypes.bfloat16
    assert run("diff", "a.bin", "model.ckpt") == (0, b"", "")
    assert ["a/w", "float32", "[2,", "3]", "24", "B"] in run("show", "a.bin").rows


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_of_any_layout_becomes_a_checkpoint(run, save):
    grid = np.arange(100_000).reshape(2, -1)
    save(
        "a.npz", columns=np.asfortranarray(grid), big=grid.astype(">f4"), text=["é", "bc"], one="x"
    )
    assert run("convert", "a.npz", "model.index").status == 0
    assert {name: array.tolist() for name, array in Checkpoint("model").items()} == {
        **dict.fromkeys(["big", "columns"], grid.tolist()),
        "one": b"x",
        "text": [b"\xc3\xa9", b"bc"],
    }


def test_a_frozen_graph_gives_its_constants(run):
    np.testing.assert_equal(converted(run, write_message("g.pb", "GraphDef", GRAPH)), {"w": [1, 2]})


def tensors(data=bytes(4), **changes):
    header = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]} | changes})
    return struct.pack("<Q", len(header)) + header.encode() + data


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (tensors()[:20], "declares a header of"),
        (tensors(b"\0"), "is the file cut short?"),
        (tensors(bytes(9)), "its header describes"),
        (tensors().replace(b"]", b"!"), "the header is not JSON"),
        (tensors(shape=[2**40]), "array 'w': 4 bytes are not F32"),
        (tensors(shape=[-1, -1]), "has no valid dtype, shape"),
        (tensors(dtype="F6_E2M3"), "which TensorFlow lacks"),
        (tensors(data_offsets=[4, 8]), "does not start where"),
        (npz(w=[1])[:-9], "is not valid npz"),
        (npz(w=np.array([{}])), "array 'w': holds pickled objects"),
        (npz(w=np.arange(9999)).replace(b"\x0e\x27", b"\0\0"), "array 'w': is not valid npz"),
        (npz(w=np.arange(9999)).replace(b"9999", b"9998"), "has not the bytes"),
        (npz(w=np.datetime64("2020")), "which TensorFlow lacks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_of_arrays_is_refused_with_its_cause(run, data, problem):
    error = run("convert", write("bad", data), "model.ckpt").error
    assert error.startswith("bad: ")
    assert problem in error
    assert list(Path().iterdir()) == [Path("bad")]


def test_no_member_of_npz_leaves_its_folder_or_hides_another(run):
    unfit = ["../../x", "/root", "a/../../b", "a\\..\\..\\b", "C:\\x", "w.npy"]
    write_checkpoint("c", dict.fromkeys(unfit, 0) | {"w": 1, "v.npy": 2, "a..b/..c": 3})
    error = run("convert", "c", "c.npz").error
    assert all(repr(name) in error for name in unfit)
    assert run("convert", "c", "c.npz", *(f"--drop={name}" for name in unfit)).status == 0
    assert zipfile.ZipFile("c.npz").namelist() == ["a..b/..c.npy", "v.npy.npy", "w.npy"]


def test_show_gives_names_beside_keys_and_a_saved_models_ops(run):
    key = "variables/0/.ATTRIBUTES/VARIABLE_VALUE"
    rows = run("show", MODELS / "relu").rows
    assert next(row[-1] for row in rows if row[:1] == ["net/conv/kernel"]) == key
    assert ["Conv2D", "1"] in rows
    variable = run("show", MODELS / "relu", "--json").json["checkpoint"]["variables"][1]
    assert (variable["name"], variable["full_name"]) == (key, "net/conv/kernel")


@pytest.mark.parametrize(("size", "problem"), [(None, "is missing"), (9, "cut short")])
def test_a_lost_data_file_is_one_line(run, size, problem):
    for file in MODELS.glob("keras3.*"):
        shutil.copy(file, file.name)
    data = Path("keras3.data-00000-of-00001")
    data.write_bytes(data.read_bytes()[:size]) if size else data.unlink()
    [shown] = (line for line in run("show", "keras3").out.splitlines() if "DAMAGED" in line)
    _, line = run("verify", "keras3").out.splitlines()
    assert problem in shown
    assert problem in line


def test_v1_checkpoints_are_shown_verified_and_converted(run):
    for path in MODELS / "v1", MODELS / "v1/model-?????-of-00002":
        assert run("show", path, "--json").json["shards"] == 2
        assert run("verify", path).out.split()[2:] == ["4", "variables"]
    assert converted(run, MODELS / "v1", "--only", "step") == {"step": -7}


def test_v1_shards_with_no_state_file_are_not_taken_for_records(run):
    shutil.copytree(MODELS / "v1", "old", ignore=shutil.ignore_patterns("checkpoint"))
    assert run("show", "old", "--json").json["shards"] == 2
    assert converted(run, "old", "--only", "step") == {"step": -7}


def test_diff_names_the_weight_that_changed_and_a_key_that_moved(run):
    arrays = dict(Checkpoint(MODELS / "tf_keras"))
    arrays["model/layer_with_weights-0/bias/.ATTRIBUTES/VARIABLE_VALUE"][0] += 2
    write_checkpoint("changed", arrays)
    assert run("diff", MODELS / "tf_keras", "changed").out == (
        "~ variables['conv/bias']: float32 [2] (1 of 2 values differ, by at most 2)\n"
    )
    assert "layer_with_weights-0" in run("diff", MODELS / "tf_keras", "changed", "--exact").out
    run("convert", "changed", "moved.ckpt", "--rename", "opt/iter=step")
    [row] = run("diff", "changed", "moved.ckpt").rows
    assert row[1].endswith("/iter'].key:")


@pytest.mark.parametrize(
    ("a", "b", "gap"),
    [
        (np.int8([-128, 0]), np.int8([127, 0]), "255"),
        (np.uint64([0, 2**64 - 1]), np.uint64([0, 2**64 - 2]), "1"),
        (np.float32([np.nan, *[0] * 70_000, 1]), np.zeros(70_002, np.float32), "nan"),
    ],
)
def test_the_greatest_gap_is_exact(run, a, b, gap):
    result = run("diff", write_checkpoint("a", {"w": a}), write_checkpoint("b", {"w": b}))
    assert result.out.endswith(f"by at most {gap})\n")


@pytest.mark.skipif(not COMPILED, reason="the checksum in Python has buffers of its own")
def test_numbers_stream_through_a_small_buffer(run):
    size = 2**23
    for value, name in enumerate("ab"):
        write_checkpoint(name, {"w": np.full(size, value, np.int8)})
    for job in [
        ("diff", "a", "b"),
        *[("convert", "a", name) for name in ("c.npz", "c.safetensors")],
        *[("convert", name, "d.ckpt") for name in ("c.npz", "c.safetensors", "a")],
    ]:
        assert run(*job).status == (job[0] == "diff")  # so that imports are not measured
        tracemalloc.start()
        run(*job)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < size / 2, job


@pytest.mark.parametrize("name", ["w.safetensors", "w.npz"])
@pytest.mark.parametrize("source", ["relu", "keras3", "tf_keras"])
def test_a_checkpoint_comes_back_whole_with_its_object_graph(run, source, name):
    assert run("convert", MODELS / source, name) == (0, b"", "")
    assert run("convert", name, "back.ckpt") == (0, b"", "")
    np.testing.assert_equal(dict(Checkpoint("back.ckpt")), dict(Checkpoint(MODELS / source)))


def test_an_object_graph_that_ends_in_nul_comes_back_from_npz(run):
    graph = b"\n\x02*\x00"
    run("convert", write_checkpoint("a", {"_CHECKPOINTABLE_OBJECT_GRAPH": graph, "w": 1}), "a.npz")
    run("convert", "a.npz", "b.ckpt")
    assert Checkpoint("b.ckpt")["_CHECKPOINTABLE_OBJECT_GRAPH"].item() == graph


@pytest.mark.parametrize("names", [[], ["--names"]])
def test_what_safetensors_cannot_hold_must_be_dropped_by_name(run, names):
    arguments = "convert", MODELS / "table", "w.safetensors", *names
    error = run(*arguments).error
    assert all(word in error for word in ("'label", "table-keys' (string)", "--drop"))
    assert list(Path().iterdir()) == []
    assert run(*arguments, "--drop", "label", "--drop", "counts") == (0, b"", "")
    assert [a.shape for a in safetensors.numpy.load_file("w.safetensors").values()] == [(3, 2)]


def test_an_array_of_a_foreign_type_spoils_no_other(run):
    header = {
        "__metadata__": {"by": "me"},
        "packed": {"dtype": "F4", "shape": [4], "data_offsets": [0, 2]},
        "plain": {"dtype": "U8", "shape": [1], "data_offsets": [2, 3]},
    }
    text = json.dumps(header).encode()
    write("a.safetensors", len(text).to_bytes(8, "little") + text + b"\x12\x34\x07")
    assert ["packed", "F4", "[4]", "2", "B"] in run("show", "a.safetensors").rows
    for name in "b.safetensors", "b.npz", "b.ckpt":
        assert re.search("F4.*--drop", run("convert", "a.safetensors", name).error)
        assert run("convert", "a.safetensors", name, "--only", "plain").status == 0
    assert Checkpoint("b.ckpt")["plain"].tolist() == [7]
    assert safetensors.safe_open("b.safetensors", "np").metadata() == {"by": "me"}
    assert run("diff", "a.safetensors", "a.safetensors") == (0, b"", "")
    write("c.safetensors", Path("a.safetensors").read_bytes().replace(b"\x34\x07", b"\x35\x07"))
    assert run("diff", "a.safetensors", "c.safetensors").out.endswith("F4 [4] (the bytes differ)\n")


def test_the_metadata_of_safetensors_is_compared(run):
    for name in "ab":
        safetensors.numpy.save_file({"w": np.ones(1)}, f"{name}.safetensors", {"by": name})
    assert run("diff", "a.safetensors", "b.safetensors").out == "~ metadata['by']: 'a' -> 'b'\n"


@pytest.mark.parametrize("name", ["frozen.pb", "m.pbtxt", "m.json", "m.jsonl", "m.tfrecord", "-"])
def test_a_models_folder_is_no_one_message(run, name):
    assert str(MODELS / "relu/saved_model.pb") in run("convert", MODELS / "relu", name).error
    assert list(Path().iterdir()) == []


def test_a_graph_gives_the_constants_of_its_functions_and_never_passes_for_frozen(run):
    two = node("two", "Const", value="tensor { dtype: DT_FLOAT float_val: 2 }")
    write_graph("g.pb", [two], [function("f", two)])
    run("convert", "g.pb", "g.npz", "--type", "GraphDef")
    assert dict(np.load("g.npz")) == {"two": 2, "f/two": 2}
    assert "is not frozen" in run("convert", MODELS / "loop.pb", "loop.npz").error
    assert "has no variables" in run("convert", write_model("m", [two]), "m.npz").error


def test_show_gives_signatures_then_weights_and_one_line_for_the_optimizer(run):
    starts = [row[0] for row in run("show", MODELS / "relu").rows if row]
    assert starts.index("Signature") < starts.index("net/conv/bias") < starts.index("Ops,")
    for name in "keras3", "tf_keras":
        shown = run("show", MODELS / name).out
        assert "fc2/kernel" in shown
        assert [line.split()[0] for line in shown.splitlines() if "ptimizer" in line] == [
            "Optimizer"
        ]
        assert not re.search("momentum|OPTIMIZER_SLOT", shown)
