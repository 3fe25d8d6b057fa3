"""`edit_saved_model` and `edit`. tests/interop has TensorFlow load and run what they write."""

import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from tests.cli.files import write
from tests.cli.model_text import write_model
from tests.faults import drafts_in, each_fault
from tests.io.checkpoint_files import MODELS
from tests.io.model_harms import contents
from tfmsgs import DecodeError, EncodeError
from tfmsgs.io import Checkpoint, SavedModelDir, edit_saved_model, write_checkpoint

pytestmark = pytest.mark.once
ROWS = "rows/.ATTRIBUTES/VARIABLE_VALUE"
NEW = np.full((3, 2), 9, np.float32)


@pytest.fixture
def model(run):
    return shutil.copytree(MODELS / "table", "m")


@pytest.mark.parametrize("names", [[], ["--names"]])
@pytest.mark.parametrize("file", ["w.safetensors", "w.npz"])
def test_weights_go_out_are_changed_and_come_back(run, model, file, names):
    run("convert", model, file, "--only", "embedding" if names else "rows", *names)
    if file == "w.npz":
        np.savez(file, **{name: 2 * array for name, array in dict(np.load(file)).items()})
    else:
        arrays = safetensors.numpy.load_file(file)
        safetensors.numpy.save_file({name: 2 * array for name, array in arrays.items()}, file)
    assert run("edit", model, "out", "--weights", file) == (0, b"", "")
    assert run("verify", "out").status == 0
    assert run("diff", model, "out").out == (
        "~ variables['embedding']: float32 [3, 2] (5 of 6 values differ, by at most 5)\n"
    )


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"weights": {"embeding": NEW}}, "it has 'embedding', 'label'; did you mean 'embedding'"),
        ({"weights": {"embedding": NEW.T}}, r"shape \[2, 3\]; the model has float32 \[3, 2\]"),
        ({"weights": {"embedding": NEW.astype(float)}}, "is float64; the model has float32"),
        ({"weights": {"label": 1}}, r"the model has string \[\]"),
        ({"weights": {"embedding": NEW, ROWS: NEW}}, "are the same variable"),
        ({"signatures": {"a": "nope"}}, "no signature 'nope'; it has 'count', 'embed'"),
        ({"signatures": {"__saved_model_init_op": "embed"}}, "cannot be named"),
    ],
)
def test_what_does_not_fit_is_refused_and_nothing_is_written(model, changes, problem):
    for target in "new/1", model:
        with pytest.raises(EncodeError, match=problem):
            edit_saved_model(model, target, **changes)
    assert list(Path().iterdir()) == [Path(model)]
    assert contents(model) == contents(MODELS / "table")


def test_plain_values_take_the_variables_type(model):
    edit_saved_model(model, model, weights={"embedding": NEW.tolist(), "label": "second"})
    named = Checkpoint(model).named()
    assert (named["label"], named["embedding"].tobytes()) == (b"second", NEW.tobytes())


def test_bfloat16_comes_back_from_npz_unless_it_would_be_rounded(run):
    write_checkpoint(write_model("m", []) / "variables/variables", {"w": ml_dtypes.bfloat16(1)})
    np.savez("fits.npz", w=np.float32(1.5))
    np.savez("rounds.npz", w=np.float32(0.1))
    assert "values that bfloat16 lacks" in run("edit", "m", "m", "--weights", "rounds.npz").error
    assert run("edit", "m", "m", "--weights", "fits.npz").status == 0
    assert Checkpoint("m")["w"].tobytes() == b"\xc0\x3f"


def test_signatures_are_renamed_kept_and_dropped(run, model):
    old = SavedModelDir(model).signatures
    assert run("edit", model, model, "--signature", "a=embed", "--signature", "embed").status == 0
    init = "__saved_model_init_op"
    assert SavedModelDir(model).signatures == {
        init: old[init],
        "a": old["embed"],
        "embed": old["embed"],
    }
    assert run("verify", model).status == 0
    assert "twice" in run("edit", model, "x", "--signature", "a=a", "--signature", "a=embed").error


def test_a_changed_message_is_written_with_its_fingerprint(run, model):
    opened = SavedModelDir(model)
    opened.meta_graph.meta_info_def.tags.append("gpu")
    edit_saved_model(opened, model)
    assert SavedModelDir(model).tag_sets == [("serve", "gpu")]
    assert contents(model)["fingerprint.pb"] != contents(MODELS / "table")["fingerprint.pb"]
    assert run("verify", model).status == 0


def test_a_fingerprint_is_rewritten_or_else_removed(run, model):
    write_checkpoint("m/variables/variables", dict(Checkpoint(model)) | {ROWS: NEW})
    assert (run("verify", model).status, "fingerprint.pb" in contents(model)) == (0, True)
    write("m/fingerprint.pb", b"\x08\x01\x32\x02\x08\x63")  # of the producer 99
    edit_saved_model(model, model, weights={ROWS: NEW})
    assert "fingerprint.pb" not in contents(model)


def test_another_model_is_replaced_whole_and_no_other_folder_at_all(run, model):
    write("m/README.md", "mine")
    write("m/variables/variables.data-00001-of-00002", "old")
    edit_saved_model(MODELS / "relu", model)
    assert contents(model) == contents(MODELS / "relu") | {"README.md": b"mine"}
    write("papers/thesis.txt", "mine")
    assert "is no SavedModel's folder" in run("edit", model, "papers").error
    assert "inside the model" in run("edit", model, "m/copy").error


def test_links_are_neither_followed_out_of_a_model_nor_written_through(model):
    shutil.copytree(
        model, "mirror", copy_function=lambda a, b: Path(b).symlink_to(Path(a).resolve())
    )
    with pytest.raises(EncodeError, match="other models may share"):
        edit_saved_model("mirror", "mirror", weights={ROWS: NEW})
    edit_saved_model("mirror", "copy")
    assert contents("copy")["assets/vocab.txt"] == b"a\nb\nc\n"
    Path("m/notes").symlink_to(write("private", "x").resolve())
    with pytest.raises(DecodeError, match="leads outside"):
        edit_saved_model(model, "copy")


def test_a_model_is_edited_in_a_store(run, model):
    url = edit_saved_model(model, f"memory://{Path.cwd().name}/m", signatures={"a": "embed"})
    edit_saved_model(url, url, weights={"embedding": NEW})
    assert run("verify", url).status == 0
    assert Checkpoint(url)[ROWS].tolist() == NEW.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("target", ["m", "new/1"])
def test_a_failure_at_any_step_leaves_the_old_model_or_the_new(run, target, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)  # still a step, but a quick one
    changes = {"weights": {"embedding": NEW}, "signatures": {"a": "embed"}}
    old, new = (
        contents(MODELS / "table"),
        contents(edit_saved_model(MODELS / "table", "x", **changes)),
    )
    for fault in each_fault():
        shutil.rmtree("new", ignore_errors=True)
        shutil.copytree(MODELS / "table", "m", dirs_exist_ok=True)
        with fault:
            edit_saved_model("m", target, **changes)
        found = contents(target)
        if found == (old if target == "m" else {}):
            assert fault.fired
            assert not Path("new").exists()
        else:
            assert found == new | {"fingerprint.pb": found["fingerprint.pb"]}, fault
            assert found["fingerprint.pb"][:40] == new["fingerprint.pb"][:40]  # before its UUID
        assert drafts_in(".") == []
