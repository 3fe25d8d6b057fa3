"""`TfdsDataset` beside `tfds.as_numpy`, on folders that TFDS has just prepared."""

import io
import itertools
import json
import os
import pickle
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile
import tensorflow as tf
from PIL import Image
from torch.utils.data import DataLoader

from tests.io.harms import HARMS
from tests.io.tfds_builder import in_file_order, prepare, stacked, tfds
from tests.shared import ROOT
from tfmsgs.cli import main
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


def wav(samples, subtype):
    soundfile.write(file := io.BytesIO(), samples, 8000, subtype, format="WAV")
    return io.BytesIO(file.getvalue())


def media(n):
    """Return each other kind of feature with a value for it."""
    rng = np.random.default_rng(n)
    sound = rng.uniform(-1, 1, (5 + n, 2))

    def deep(*shape):
        return rng.integers(2**16, size=shape, dtype=np.uint16)

    def png(channels):
        return tf.io.encode_png(deep(3, 4, channels)).numpy()

    frames = [Image.new("RGB", (4, 3), (40 * at, n, 7)) for at in range(3)]
    frames[0].save(gif := io.BytesIO(), "GIF", save_all=True, append_images=frames[1:])
    kinds = {
        "sound": (f.Audio(), np.arange(3 + n)),
        "stereo": (f.Audio(shape=(None, 2), dtype=np.int16), np.ones((n + 1, 2), np.int16)),
        "packed": (f.Audio(file_format="wav", encoding="zlib"), wav(sound, "PCM_16")),
        "boxes": (f.Sequence(f.BBoxFeature()), [f.BBox(0.0, 0.25, 0.5, 1.0)] * n),
        "in": (f.Translation(["de", "en"]), {"de": "ja", "en": "yes"}),
        "many": (f.TranslationVariableLanguages(), {"de": ["ja", "doch"][n:], "en": "yes"}),
        "video": (
            f.Video((None, 3, 4, 3)),
            rng.integers(256, size=(n + 1, 3, 4, 3), dtype=np.uint8),
        ),
        "deep video": (f.Video((2, None, None, 3), dtype=np.uint16), deep(2, 3, 4, 3)),
        "mask": (f.LabeledImage(labels=["a", "b"]), np.full((3, 4, 1), n, np.uint8)),
        "gif": (f.Image(shape=(None, 3, 4, 3)), gif.getvalue()),
        "brain": (f.Tensor(shape=(2,), dtype=tf.bfloat16, encoding="bytes"), [0.5, n]),
    }
    for subtype in "PCM_U8", "PCM_16", "PCM_24", "PCM_32":
        for shape in (None,), (None, 2):
            lazy = f.Audio(file_format="wav", shape=shape, lazy_decode=True)
            kinds[f"{subtype} {len(shape)}"] = lazy, wav(sound, subtype)
    for stored, wanted in itertools.product(range(1, 5), (1, 3, 4)):
        kinds[f"{stored} as {wanted}"] = f.Image(shape=(3, 4, wanted), dtype=np.uint16), png(stored)
    return kinds


@pytest.mark.filterwarnings("error::UserWarning")
def test_every_other_kind_of_feature_gives_the_values_of_tfds(tmp_path):
    features = f.FeaturesDict({name: kind for name, (kind, _) in media(0).items()})
    rows = [{name: value for name, (_, value) in media(n).items()} for n in range(2)]
    folder = prepare(tmp_path, features, {"train": rows}, shards=1)
    expected = list(map(plain, tfds.as_numpy(in_file_order(folder))))
    assert list(map(plain, TfdsDataset(folder))) == expected
    Path(folder, "features.json").write_text(json.dumps(features.to_json()), "utf-8")
    assert list(map(plain, TfdsDataset(folder))) == expected


@pytest.mark.parametrize("kind", [f.Translation(["de", "en"]), f.TranslationVariableLanguages()])
def test_a_translation_may_be_the_whole_item(tmp_path, kind):
    folder = prepare(tmp_path, kind, {"train": [{"de": "ja", "en": "yes"}]}, shards=1)
    assert list(map(plain, TfdsDataset(folder))) == [
        *map(plain, tfds.as_numpy(in_file_order(folder)))
    ]


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    features = f.FeaturesDict({"id": np.int64, "label": f.ClassLabel(names=["no", "yes"])})
    splits = {"train": range(25), "test": range(100, 107), "extra-1": range(200, 203)}
    rows = {name: [{"id": n, "label": n % 2} for n in ids] for name, ids in splits.items()}
    return prepare(tmp_path_factory.mktemp("numbers"), features, rows, shards=3)


def ids(items):
    return [int(item["id"]) for item in items]


@pytest.mark.parametrize(
    "split",
    [
        "all",
        "train[:50%]",
        "train[10%:-30%]",
        "train[2.5%:62.5%]",
        "train[-3:]+train[7:1_7]",
        "train[-1shard]+train[:2shard]",
        "test[:2]+extra-1+test[1:]",
    ],
)
def test_a_split_has_the_items_of_tfds(numbers, split, tmp_path):
    expected = ids(tfds.as_numpy(in_file_order(numbers, split)))
    data = pickle.loads(pickle.dumps(TfdsDataset(numbers, split)))
    assert ids(data) == ids(data[:]) == ids(reversed(data))[::-1] == expected
    assert command("convert", numbers, tmp_path / "a.parquet", "--split", split) == 0
    assert pq.read_table(tmp_path / "a.parquet")["id"].to_pylist() == expected


@pytest.mark.parametrize("split", ["train[:26]", "train[:101%]", "train[3]", "all[:1]", "tset"])
def test_a_split_that_tfds_refuses_is_refused(numbers, split):
    with pytest.raises((ValueError, NotImplementedError, AssertionError)):
        in_file_order(numbers, split)
    with pytest.raises(ValueError, match=re.escape(numbers)):
        TfdsDataset(numbers, split)


def command(*arguments):
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, arguments)))
    return ending.value.code


def loaded_by_tfds(folder):
    try:
        names = tfds.builder_from_directory(folder).info.features["label"].names
        return names, ids(tfds.as_numpy(in_file_order(folder, "all")))
    except Exception:  # of many classes
        return None


def test_verify_and_diff_pass_only_what_tfds_loads_the_same(numbers, tmp_path, capsys):
    whole, rng = loaded_by_tfds(numbers), random.Random(0)
    assert (command("verify", numbers), command("diff", numbers, numbers)) == (0, 0)
    assert (command("show", numbers), "Problems" in capsys.readouterr().out) == (0, False)
    files = [
        name for name in sorted(os.listdir(numbers)) if not re.search("-0000[12]-|extra", name)
    ]
    for number, (name, harm) in enumerate(itertools.product(files, HARMS)):
        folder = str(shutil.copytree(numbers, tmp_path / str(number)))
        HARMS[harm](Path(folder, name), rng)
        statuses = [command("diff", numbers, folder, "-q")]
        if (name, harm) != ("label.labels.txt", "removed"):  # a label need not have names
            statuses.append(command("verify", folder))
            assert statuses[-1] in (0, 1), (name, harm)
        assert all(statuses) or loaded_by_tfds(folder) == whole, (name, harm)


def test_a_jpeg_differs_from_tensorflows_only_by_rounding(tmp_path):
    ramp = np.add.outer(np.arange(32), np.arange(32))[..., None] * np.array([1, 2, 3])
    features = f.FeaturesDict({"image": f.Image(encoding_format="jpeg")})
    folder = prepare(tmp_path, features, {"train": [{"image": ramp.astype(np.uint8)}]}, shards=1)
    (theirs,), (ours,) = tfds.as_numpy(in_file_order(folder)), TfdsDataset(folder)
    assert np.abs(ours["image"].astype(int) - theirs["image"]).max() <= 5
