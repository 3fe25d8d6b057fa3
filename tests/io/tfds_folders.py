"""A TFDS folder written from the layout alone, with the `features.json` of TFDS before 4.5."""

import io
import json
import zlib

import numpy as np
from PIL import Image

from tests.io.framing import frame
from tests.io.test_examples import example

PIXELS = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)


def feature(name, **content):
    return {"type": f"tensorflow_datasets.core.features.{name}", "content": content}


FEATURES = feature(
    "FeaturesDict",
    id=feature("Tensor", shape=[], dtype="uint64"),
    image=feature("Image", shape=[None, None, 3], dtype="uint8", encoding_format=None),
    steps=feature(
        "Dataset",
        length=None,
        feature=feature(
            "FeaturesDict",
            label=feature("ClassLabel", num_classes=2),
            state=feature("Tensor", shape=[2], dtype="int16", encoding="zlib"),
        ),
    ),
)


def record(**changes):
    Image.fromarray(PIXELS).save(png := io.BytesIO(), "PNG")
    steps = {"steps/label": [1], "steps/state": [zlib.compress(b"\1\0\2\0")]}
    return example(**{"id": [-1], "image": [png.getvalue()], **steps, **changes})


def write_folder(folder, records, features=FEATURES, listed=None):
    split = {"name": "train", "shardLengths": [str(listed or len(records))], "numBytes": "10"}
    info = {"name": "toy", "version": "1.0.0", "splits": [split], "aFutureField": 1}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "dataset_info.json").write_text(json.dumps(info), "utf-8-sig")
    (folder / "features.json").write_text(json.dumps(features), "utf-8-sig")
    (folder / "steps-label.labels.txt").write_bytes(b"\xef\xbb\xbfno\r\nyes\r\n")
    (folder / "toy-train.tfrecord-00000-of-00001").write_bytes(frame(*records))
    return folder


def write_splits(folder, splits):
    """Each split is a list of shards."""
    write_folder(folder, [])
    (folder / "toy-train.tfrecord-00000-of-00001").unlink()
    info = {"name": "toy", "version": "1.0.0", "fileFormat": "tfrecord", "splits": []}
    for name, shards in splits.items():
        size = sum(len(record) for shard in shards for record in shard)
        lengths = list(map(len, shards))
        info["splits"].append({"name": name, "shardLengths": lengths, "numBytes": size})
        for at, shard in enumerate(shards):
            (folder / f"toy-{name}.tfrecord-{at:05}-of-{len(shards):05}").write_bytes(frame(*shard))
    (folder / "dataset_info.json").write_text(json.dumps(info), "utf-8")
    return folder
