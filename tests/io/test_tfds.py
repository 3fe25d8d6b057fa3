import pickle
import sys
import zlib

import pytest

import tfmsgs
from tests.io.tfds_folders import FEATURES, PIXELS, feature, record, write_folder
from tfmsgs.io import RecordError, TfdsDataset


def test_an_item_is_a_nested_dict_of_arrays(tmp_path):
    empty = record(**{"steps/label": int, "steps/state": bytes})
    data = pickle.loads(
        pickle.dumps(TfdsDataset(write_folder(tmp_path, [record(), empty]).as_uri()))
    )
    item, steps = data[0], data[1]["steps"]
    assert (item["id"], item["image"].tolist()) == (2**64 - 1, PIXELS.tolist())
    assert {key: rows.tolist() for key, rows in item["steps"].items()} == {
        "label": [1],
        "state": [[1, 2]],
    }
    assert (steps["label"].shape, steps["state"].shape, steps["state"].dtype) == (
        (0,),
        (0, 2),
        "int16",
    )
    assert data.class_names == {"steps/label": ["no", "yes"]}
    assert repr(data) == "<TfdsDataset 'toy/1.0.0', split 'train': 2 items>"
    assert (
        "<td>steps/state</td><td>Tensor</td><td>int16</td><td>(None, 2)</td>" in data._repr_html_()
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", [1, 2]),
        ("id", int),
        ("id", [0.5]),
        ("image", [b"no image"]),
        ("steps/state", [b"no zlib"]),
        ("steps/state", [zlib.compress(bytes(10**6))]),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_value_that_does_not_fit_its_feature_is_traced(tmp_path, name, values):
    data = TfdsDataset(write_folder(tmp_path, [record(), record(**{name: values})]))
    with pytest.raises(RecordError, match=f"record 1 at byte .* has a '{name}' that"):
        data[1]


def test_a_feature_of_an_unknown_class_is_refused_unless_it_is_wanted_raw(tmp_path):
    image = FEATURES["content"]["image"]
    features = feature("FeaturesDict", id=feature("Mine"), steps=feature("Yours"), image=image)
    write_folder(tmp_path, [record()], features)
    with pytest.raises(tfmsgs.DecodeError, match=r"'steps' \(Yours\); raw=\['id', 'steps'\]"):
        TfdsDataset(tmp_path, raw=["id"])
    (item,) = TfdsDataset(tmp_path, raw=["id", "steps", "image"])
    assert (item["id"].tolist(), item["steps"]["label"].tolist()) == ([-1], [1])
    assert item["image"][0].startswith(b"\x89PNG")


def test_mistakes_name_their_cure(tmp_path, monkeypatch):
    folder = write_folder(tmp_path / "toy" / "1.0.0", [record()])
    with pytest.raises(FileNotFoundError, match=r"did you mean .*1\.0\.0"):
        TfdsDataset(tmp_path / "toy")
    with pytest.raises(ValueError, match="did you mean 'train'"):
        TfdsDataset(folder, "trian")
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    with pytest.raises(ImportError, match="pip install pillow"):
        TfdsDataset(folder)[0]
    with pytest.raises(tfmsgs.DecodeError, match=r"has 1 records, but .* lists 2"):
        TfdsDataset(write_folder(folder, [record()], listed=2))
    with pytest.raises(tfmsgs.DecodeError, match=r"features\.json: describes no features"):
        TfdsDataset(write_folder(folder, [], {"x": 1}))
