"""V1 checkpoints, which TensorFlow wrote, and forged ones whose checksums are right."""

import pickle
import re
import shutil
import tracemalloc

import fsspec
import numpy as np
import pytest

from tests.cli.files import message
from tests.io.checkpoint_files import FIXTURES, MODELS
from tfmsgs import DecodeError
from tfmsgs.io import Checkpoint, SavedModelDir
from tfmsgs.io._checkpoint.index import slice_key
from tfmsgs.io._checkpoint.sstable import write_table

GRID = np.arange(12).reshape(3, 4).tolist()
VALUES = {"grid": GRID, "small": [-128, 127], "step": -7, "words": [b"a\0", b""]}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(MODELS / "v1", tmp_path / "run")


def as_lists(checkpoint):
    return {name: array.tolist() for name, array in checkpoint.items()}


@pytest.mark.parametrize(
    "path",
    ["", "checkpoint", "model", "model-?????-of-00002", "model-00001-of-00002", "model.meta"],
)
def test_shards_and_slices_are_put_together_from_any_name(folder, path):
    checkpoint = pickle.loads(pickle.dumps(Checkpoint(folder / path)))
    checkpoint.verify()
    assert (checkpoint.prefix, checkpoint.shards) == (str(folder / "model"), 2)
    assert as_lists(checkpoint) == as_lists(checkpoint.named()) == VALUES
    assert [(i.nbytes, len(i.slices)) for i in checkpoint.info.values()] == [
        *[(48, 2), (2, 0), (8, 0), (2, 0)]
    ]


@pytest.mark.parametrize("name", ["vgg.ckpt", "weights"])
def test_a_single_file_opens_by_its_name_folder_or_url(tmp_path, name):
    shutil.copy(FIXTURES / "v1.ckpt", tmp_path / name)
    fsspec.filesystem("memory").pipe(f"{tmp_path.name}/{name}", (tmp_path / name).read_bytes())
    for path in tmp_path, tmp_path / name, f"memory://{tmp_path.name}":
        assert as_lists(Checkpoint(path)) == {"x": GRID}
        assert Checkpoint(path)["x"].flags.writeable


def test_an_early_saved_model_has_v1_variables(tmp_path):
    (tmp_path / "variables").mkdir()
    shutil.copy(FIXTURES / "v1.ckpt", tmp_path / "variables/variables-00000-of-00001")
    (tmp_path / "saved_model.pbtxt").write_text("meta_graphs {}")
    assert list(SavedModelDir(tmp_path).variables) == ["x"]


def test_a_missing_shard_is_named(folder):
    (folder / "model-00001-of-00002").unlink()
    with pytest.raises(DecodeError, match="model-00001-of-00002: the data file is missing"):
        Checkpoint(folder)


def test_a_renamed_index_is_not_taken_for_one(tmp_path):
    with pytest.raises(DecodeError, match="no V1 checkpoint"):
        Checkpoint(shutil.copy(FIXTURES / "plain.index", tmp_path / "a.ckpt"))


@pytest.mark.once
def test_every_changed_byte_and_every_cut_is_found(tmp_path):
    good, file = (FIXTURES / "v1.ckpt").read_bytes(), tmp_path / "a.ckpt"
    for at in range(len(good)):
        for bad in good[:at], good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :]:
            file.write_bytes(bad)
            with pytest.raises(DecodeError, match=re.escape(f"{file}: ")):
                Checkpoint(file).verify()


def test_damage_after_opening_is_found_too(folder):
    checkpoint, shard = Checkpoint(folder), folder / "model-00000-of-00002"
    shard.write_bytes(shard.read_bytes().replace(np.float32(5).tobytes(), bytes(4)))
    with pytest.raises(DecodeError, match="fails its checksum"):
        checkpoint["grid"]


@pytest.mark.parametrize(
    ("size", "slices", "values", "problem"),
    [
        (3, ["{}"], "float_val: 1", "its values are not float32 of shape"),
        (1, ["{}"], "float_val: [1, 2]", "its values are not"),
        (1, ["{}"], "int_val: 1", "its values are not"),
        (2**40, ["{}"], "float_val: 1", "bytes cannot hold"),
        (2, ["{}", "{}"], "float_val: [1, 2]", "slices overlap"),
        (2, ["{ length: 1 }"], "float_val: 1", "leave part"),
        (1, ["{ length: 1 }"], "float_val: 1", "has no data for a slice"),
        (1, [], "", "has 0 slices"),
    ],
)
def test_a_forged_table_is_refused_before_memory_is_taken(tmp_path, size, slices, values, problem):
    listed = " ".join(f"slice {{ extent {extent} }}" for extent in slices)
    shape = f"shape {{ dim {{ size: {size} }} }}"
    meta = f'meta {{ tensor {{ name: "x" type: DT_FLOAT {shape} {listed} }} }}'
    items = {b"": meta, slice_key(b"x", [(0, -1)]): f"data {{ data {{ {values} }} }}"}
    encoded = ((k, message("SavedTensorSlices", t).SerializeToString()) for k, t in items.items())
    (tmp_path / "a").write_bytes(write_table(encoded))
    with pytest.raises(DecodeError):  # so that imports are not measured
        Checkpoint(tmp_path / "a")["x"]
    tracemalloc.start()
    try:
        with pytest.raises(DecodeError, match=f"a: variable 'x': .*{problem}"):
            Checkpoint(tmp_path / "a")["x"]
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()
