"""Each file of a model or a checkpoint, harmed in turn. tests/interop asks TensorFlow too."""

import contextlib
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import tfmsgs
from tests.cli.files import write, write_message
from tests.io.checkpoint_files import MODELS, copy_fixture
from tests.io.model_harms import contents, each_harm
from tests.shared import CORPUS, WILD, needs_shared
from tfmsgs.io import Checkpoint, SavedModelDir
from tfmsgs.tensorflow import FingerprintDef, GraphDef, MetaGraphDef

pytestmark = pytest.mark.once
KERAS = "third_party.tensorflow.python.keras.protobuf.SavedMetadata"
# No file tells of these.
UNKNOWABLE = {
    *(("fingerprint.pb", harm) for harm in ("removed", "cut")),
    *(("assets/vocab.txt", "cut"), ("keras_metadata.pb", "removed")),
    *(("checkpoint", "removed"), ("c.meta", "removed")),
}


def keras_metadata(folder, loss):
    text = (
        f'''nodes {{ node_path: "root" metadata: '{{"training_config": {{"loss": "{loss}"}}}}' }}'''
    )
    write_message(f"{folder}/keras_metadata.pb", KERAS, text)


def good(name):
    if name == "training":
        copy_fixture("sliced", Path("good/c"))
        write("good/checkpoint", 'model_checkpoint_path: "c"\n')
        graph = tfmsgs.load(MODELS / "loop.pb", GraphDef)
        tfmsgs.save(MetaGraphDef(graph_def=graph), "good/c.meta")
    else:
        shutil.copytree(MODELS / name, "good")
    if name == "table":
        keras_metadata("good", "mse")
    return shutil.copytree("good", "bad")


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("tf1", 0),
        *(
            pytest.param(name, seed, marks=pytest.mark.slow)
            for seed, name in enumerate(["table", "training", "v1"])
        ),
    ],
)
def test_harm_gives_the_whole_result_or_a_named_error(run, name, seed):
    whole = dict(Checkpoint(good(name)))
    run("convert", "good", "good.npz")
    scanned = run("scan", "good")
    assert run("verify", "bad").status == run("diff", "good", "bad").status == 0
    for case in each_harm("bad", seed):
        file, harm = case
        with contextlib.suppress(tfmsgs.Error):
            np.testing.assert_equal(dict(Checkpoint("bad")), whole, str(case))
        with contextlib.suppress(tfmsgs.Error):
            assert SavedModelDir("bad").message == SavedModelDir("good").message, case

        verified, compared = run("verify", "bad"), run("diff", "good", "bad")
        if case not in UNKNOWABLE:
            assert verified.status == 1, case
            assert "LFS" in verified.out or harm != "LFS", case
        if file != "fingerprint.pb" and case != ("checkpoint", "removed"):
            assert compared.status, case

        converted = run("convert", "bad", "bad.npz")
        if not converted.status:
            assert run("diff", "good.npz", "bad.npz").status == 0, case
        again = run("scan", "bad")
        assert again.status == 2 or again.out.replace("bad", "good", 1) == scanned.out, case
        edited = run("edit", "bad", "edited")
        assert edited.status or case in UNKNOWABLE, case
        shown = run("show", "bad")
        if harm == "removed" and case not in UNKNOWABLE:
            assert "missing" in shown.out + shown.err, case
        for result in verified, compared, converted, again, edited, shown:
            assert result.status < 2 or "bad" in result.error, case


def test_a_flipped_bit_in_a_constant_fails_the_fingerprint(run):
    good("table")
    data = Path("good/saved_model.pb").read_bytes()
    write("bad/saved_model.pb", data.replace(b"\0\0\x80>", b"\1\0\x80>", 1))
    result = run("verify", "bad")
    assert result.status == 1
    assert "saved_model.pb: has changed since fingerprint.pb was written" in result.out
    assert "has changed" in run("edit", "bad", "laundered").error
    tfmsgs.save(FingerprintDef.from_text("checkpoint_hash: 1 version {}"), "bad/fingerprint.pb")
    assert run("verify", "bad").status == 0  # the rule of that release is another


def test_without_farmhash_a_fingerprint_is_neither_passed_nor_kept(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "farmhash", None)
    assert "pip install pyfarmhash" in run("verify", MODELS / "table").error
    assert run("edit", MODELS / "table", "m", "--signature", "embed").status == 0
    assert contents("m").keys() == contents(MODELS / "table").keys() - {"fingerprint.pb"}


def test_every_file_of_a_models_folder_is_compared(run):
    good("table")
    keras_metadata("bad", "mae")
    write("bad/assets.extra/notes", "abc")
    write("bad/.DS_Store", "x")
    for exact in [], ["--exact"]:
        assert run("diff", "good", "bad", *exact).out.splitlines() == [
            "+ files['assets.extra/notes']: <3 bytes, SHA-256 ba7816bf8f01cfea>",
            """~ keras['root'].training_config.loss: "mse" -> "mae\"""",
        ]
    assert "the messages alone" in run("diff", "good", "good/saved_model.pb").error


def test_a_checkpoint_without_its_object_graph_is_not_the_same(run):
    graph = "_CHECKPOINTABLE_OBJECT_GRAPH"
    run("convert", MODELS / "relu", "bare.ckpt", "--drop", graph)
    assert run("diff", MODELS / "relu/variables/variables", "bare.ckpt").rows[0][:2] == [
        "-",
        f"variables[{graph!r}]:",
    ]
    good("relu")
    for file in Path().glob("bare.ckpt.*"):
        shutil.copy(file, f"bad/variables/variables{file.suffix}")
    assert "+ damage: " in run("diff", "good", "bad").out
    assert run("diff", "bad", "bad").status == run("verify", "bad").status == 1


def test_constants_that_are_no_objects_child_are_compared(run):
    """So TensorFlow 2.3 and 2.4 saved what a function captures."""
    message = SavedModelDir(MODELS / "table").message
    objects = message.meta_graphs[0].object_graph_def.nodes
    for each in objects:
        each.children = [c for c in each.children if objects[c.node_id].constant is None]
    tfmsgs.save(message, "a.pb")
    assert run("diff", "a.pb", "a.pb") == (0, b"", "")
    write("b.pb", bytes(message).replace(b"\0\0\x80>", b"\0\0\0?", 1))
    assert "0.25 -> 0.5" in run("diff", "a.pb", "b.pb").out
    first, second, *_ = (each.constant for each in objects if each.constant is not None)
    first.operation, second.operation = second.operation, first.operation
    tfmsgs.save(message, "b.pb")
    assert ".constant: " in run("diff", "a.pb", "b.pb").out


@needs_shared
@pytest.mark.slow
def test_no_real_model_raises_an_alarm(run):
    files = [*WILD.rglob("saved_model.pb*"), *CORPUS.rglob("saved_model.pb*")]
    assert files
    for number, file in enumerate(files):
        model, copy = file.parent, f"copy{number}"
        assert run("edit", model, copy) == (0, b"", "")
        assert run("verify", model, copy).status == 0
        assert "DAMAGED" not in run("show", model).out
        assert run("diff", model, copy, "--exact") == run("diff", model, model) == (0, b"", "")
        Path(copy, file.name).unlink()
        assert run("convert", file, f"{copy}/saved_model.pbtxt").status == 0
        assert run("verify", copy).status == run("diff", model, copy).status == 0
