"""What users pickle, and a record index.

To store those of a release beside the others, run `python -m tests.surface.pickled` in it.
"""

import base64
import json
import os
import pickle
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import tfmsgs
from tfmsgs import io, serving
from tfmsgs import tensorflow as tf

FOLDER = Path(__file__).parent
RECORDS = [b"a", b"", b"ccc"]


def write_model():
    """Write a SavedModel to `model`. Pickles hold paths, so these are relative."""
    io.write_checkpoint("model/variables/variables", {"w": np.arange(3, dtype=np.int32)})
    graph = tf.MetaGraphDef(signature_def={"f": tf.SignatureDef(method_name="predict")})
    graph.meta_info_def.tags.append("serve")
    tfmsgs.save(tf.SavedModel(meta_graphs=[graph]), "model/saved_model.pb")
    shutil.copytree("model", "bare", ignore=shutil.ignore_patterns("variables"))
    shutil.copy(FOLDER.parent / "data" / "checkpoints" / "v1.ckpt", "v1.ckpt")
    with io.RecordWriter("a.tfrecord") as writer:
        for record in RECORDS:
            writer.write(record)


def write_index():
    """An index is tied to its files' paths and times, so here they have fixed ones."""
    builder = sys.modules[io.RecordDataset.__init__.__globals__["index_of"].__module__]
    stamped = builder.IndexedFile("a.tfrecord", "a.tfrecord", os.path.getsize("a.tfrecord"), "")
    with mock.patch.object(builder, "_stamped", return_value=stamped):
        assert list(io.RecordDataset("a.tfrecord", index="a.idx")) == RECORDS
    return "a.idx"


def raised(function, *arguments):
    try:
        function(*arguments)
    except tfmsgs.Error as error:
        return error
    raise AssertionError(f"{function} raised nothing")


def values():
    ragged = io.Ragged(np.array([1, 2, 3]), np.array([0, 1, 3]))
    batch = io.Batch(ids=ragged)
    batch.num_rows = 2
    damage = io.RecordError("a.tfrecord", 3, 40, "fails its checksum")
    damage.skipped = 7
    model = io.SavedModelDir("model", tags="serve")
    return {
        "Ragged": ragged,
        "Batch": batch,
        "Dense": io.Dense(np.int32, 2, default=5),
        "Checkpoint": io.Checkpoint("model"),
        "Checkpoint of V1": io.Checkpoint("v1.ckpt"),
        "Checkpoint of nothing": io.SavedModelDir("bare").variables,
        "VariableInfo": model.variables.info["w"],
        "SavedModelDir": model,
        "RecordError": damage,
        "DamageWarning": io.DamageWarning("cut short"),
        "DecodeError": raised(tf.NodeDef.from_text, "\nnme: 1"),
        "EncodeError": tfmsgs.EncodeError("NodeDef.input[0]: expected a str, got int"),
        "UnknownTypeError": raised(tfmsgs.find, "?"),
        "Tls": serving.Tls(ca="ca.pem", server_name="models"),
        "ModelMetadata": serving.ModelMetadata(3, model.signatures),
        "ServingError": serving.ServingError(5, "no such model"),
        "Client": serving.Client("localhost:8500"),
        "Client on grpcio": serving.Client("localhost:8500", transport="grpcio"),
    }


def read(version):
    stored = json.loads((FOLDER / f"pickles-{version}.json").read_bytes())
    return {name: base64.b64decode(text) for name, text in stored.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_model()
        pickles = {name: pickle.dumps(value, 4) for name, value in values().items()}
        pickles["index"] = Path(write_index()).read_bytes()
    texts = {name: base64.b64encode(data).decode() for name, data in pickles.items()}
    (FOLDER / f"pickles-{tfmsgs.__version__}.json").write_text(json.dumps(texts, indent=1) + "\n")
