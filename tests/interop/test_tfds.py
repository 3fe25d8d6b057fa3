"""`TfdsDataset` beside `tfds.as_numpy`, on folders that TFDS has just prepared."""

import json
import os
import re
import shutil

import numpy as np
import pytest
import tensorflow as tf
from torch.utils.data import DataLoader

from tests.io.tfds_builder import in_file_order, prepare, stacked, tfds
from tests.shared import ROOT
from tfmsgs.io import Ragged, TfdsDataset

f = tfds.features
FEATURES = {
    "id": np.int64,
    "big": np.uint64,
    "flag": np.bool_,
    "half": np.float16,
    "double": f.Scalar(np.float64),
    "text": f.Text(),
    "words": f.Tensor(shape=(None,), dtype=np.str_),
    "label": f.ClassLabel(names=["cat", "dog", "émeu"]),
    "maybe": f.Tensor(shape=(), dtype=np.int32, optional=True),
    "tensors": {
        "plain": f.Tensor(shape=(None, 2), dtype=np.int8),
        "bytes": f.Tensor(shape=(2, 3), dtype=np.float64, encoding="bytes"),
        "zlib": f.Tensor(shape=(None,), dtype=np.uint64, encoding="zlib"),
        "any/shape": f.Tensor(shape=(None, None), dtype=np.int16, encoding="zlib"),
    },
    "images": {
        "rgb": f.Image(shape=(None, None, 3)),
        "grey": f.Image(shape=(4, 5, 1)),
        "deep": f.Image(shape=(4, 5, 1), dtype=np.uint16),
        "depth": f.Image(shape=(4, 5, 1), dtype=np.float32),
        "rgba": f.Image(shape=(4, 5, 4)),
    },
    "objects": f.Sequence(
        {"kind": f.ClassLabel(names=["a", "b"]), "at": f.Tensor(shape=(2,), dtype=np.float32)}
    ),
    "pair": f.Sequence(np.int32, length=2),
    "lines": f.Sequence(f.Sequence(f.Text())),
    "steps": f.Dataset(
        {
            "observation": {
                "camera": f.Image(shape=(4, 5, 3)),
                "joints": f.Tensor(shape=(3,), dtype=np.float32, encoding="bytes"),
                "events": f.Sequence(np.int64),
            },
            "is_last": np.bool_,
            "order": f.Text(),
        }
    ),
}


def example(n):
    rng = np.random.default_rng(n)

    def pixels(*shape, dtype=np.uint8):
        return rng.integers(np.iinfo(dtype).max, size=shape, dtype=dtype)

    def step(at):
        seen = {"camera": pixels(4, 5, 3), "joints": rng.random(3, np.float32), "events": [n] * at}
        return {"observation": seen, "is_last": at == n, "order": f"go {at}"}

    return {
        "id": n,
        "big": np.uint64(2**64 - 1 - n),
        "flag": n % 2 == 0,
        "half": np.float16(n / 3),
        "double": n / 3,
        "text": "é" * n,
        "words": ["w"] * n,
        "label": n % 4 - 1,
        "maybe": n if n % 2 else None,
        "tensors": {
            "plain": pixels(n, 2, dtype=np.int8),
            "bytes": rng.random((2, 3)),
            "zlib": pixels(n + 1, dtype=np.uint64),
            "any/shape": pixels(n + 1, 2 + n, dtype=np.int16),
        },
        "images": {
            "rgb": pixels(n + 1, 3, 3),
            "grey": pixels(4, 5, 1),
            "deep": pixels(4, 5, 1, dtype=np.uint16),
            "depth": rng.random((4, 5, 1), np.float32),
            "rgba": pixels(4, 5, 4),
        },
        "objects": [{"kind": at % 2, "at": rng.random(2, np.float32)} for at in range(n)],
        "pair": [n, -n],
        "lines": [["x"] * at for at in range(n)],
        "steps": [step(at) for at in range(n + 1)],
    }


SPLITS = {"train": [example(n) for n in range(5)], "test": [example(5), example(6)]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("tfds"), f.FeaturesDict(FEATURES), SPLITS)


@pytest.fixture(scope="module")
def expected(folder):
    return [stacked(item) for item in tfds.as_numpy(in_file_order(folder))]


def plain(item):
    """Return an item in a form that compares types, shapes and values."""
    if isinstance(item, dict):
        return {name: plain(value) for name, value in item.items()}
    if isinstance(item, Ragged):
        return item.tolist()
    if isinstance(item, list):
        return [row.tolist() for row in item]
    if isinstance(item, tf.RaggedTensor):
        return item.to_list()
    return item if isinstance(item, bytes) else (type(item), item.dtype, item.shape, item.tolist())


@pytest.mark.filterwarnings("error::UserWarning")
def test_items_are_those_of_tfds(folder, expected):
    data = TfdsDataset(folder)
    assert list(map(plain, data)) == list(map(plain, expected))
    assert [plain(data[n]) for n in (3, 0)] == [plain(expected[3]), plain(expected[0])]
    assert [item["id"] for item in TfdsDataset(folder, "test")] == [5, 6]
    assert data.class_names == {"label": ["cat", "dog", "émeu"], "objects/kind": ["a", "b"]}


def test_the_example_of_the_manual(folder, monkeypatch):
    section = (ROOT / "docs" / "datasets.md").read_text("utf-8").split("## Open a TFDS")[1]
    monkeypatch.chdir(os.path.join(folder, "..", ".."))
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names := {})
    assert (names["frames"].shape, names["name"]) == ((3, 4, 5, 3), "dog")


def test_array_record_files_give_the_same_items_also_in_workers(tmp_path, expected):
    data = TfdsDataset(prepare(tmp_path, f.FeaturesDict(FEATURES), SPLITS, "array_record"))
    assert list(map(plain, data)) == list(map(plain, expected))
    loader = DataLoader(data, batch_size=2, num_workers=2, collate_fn=list)
    assert [plain(item) for batch in loader for item in batch] == list(map(plain, expected))


def test_features_in_the_form_of_to_json_give_the_same_items(folder, expected, tmp_path):
    shutil.copytree(folder, tmp_path / "old")
    (tmp_path / "old" / "features.json").write_text(json.dumps(f.FeaturesDict(FEATURES).to_json()))
    assert list(map(plain, TfdsDataset(tmp_path / "old"))) == list(map(plain, expected))


def test_other_features_come_raw_with_one_warning(tmp_path):
    features = {
        "sound": f.Audio(),
        "boxes": f.Sequence(f.BBoxFeature()),
        "in": f.Translation(["de", "en"]),
    }
    row = {
        "sound": np.arange(3),
        "boxes": [f.BBox(0.0, 0.25, 0.5, 1.0)],
        "in": {"de": "ja", "en": "yes"},
    }
    folder = prepare(tmp_path, f.FeaturesDict(features), {"train": [row]}, shards=1)
    with pytest.warns(UserWarning, match="raw.*'boxes'.*'in'.*'sound'") as caught:
        (item,) = TfdsDataset(folder)
    assert len(caught) == 1
    assert (item["sound"].tolist(), item["boxes"].tolist()) == ([0, 1, 2], [[0, 0.25, 0.5, 1]])
    assert {key: text.tolist() for key, text in item["in"].items()} == {
        "de": [b"ja"],
        "en": [b"yes"],
    }


def test_a_jpeg_differs_from_tensorflows_only_by_rounding(tmp_path):
    ramp = np.add.outer(np.arange(32), np.arange(32))[..., None] * np.array([1, 2, 3])
    features = f.FeaturesDict({"image": f.Image(encoding_format="jpeg")})
    folder = prepare(tmp_path, features, {"train": [{"image": ramp.astype(np.uint8)}]}, shards=1)
    (theirs,), (ours,) = tfds.as_numpy(in_file_order(folder)), TfdsDataset(folder)
    assert np.abs(ours["image"].astype(int) - theirs["image"]).max() <= 5
