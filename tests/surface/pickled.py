"""Pickles of the public classes, errors and functions, as release 0.1.0 made them.

To store those of a later release beside them, run `python -m tests.surface.pickled` in it.
"""

import base64
import json
import os
import pickle
import tempfile
from pathlib import Path

import numpy as np

import tfmsgs
from tfmsgs import io, serving
from tfmsgs import tensorflow as tf

FOLDER = Path(__file__).parent


def write_model():
    """Write a SavedModel to `model`. Pickles hold paths, so these are relative."""
    io.write_checkpoint("model/variables/variables", {"w": np.arange(3, dtype=np.int32)})
    graph = tf.MetaGraphDef(signature_def={"f": tf.SignatureDef(method_name="predict")})
    graph.meta_info_def.tags.append("serve")
    tfmsgs.save(tf.SavedModel(meta_graphs=[graph]), "model/saved_model.pb")


def names():
    """Return every public class and function by its public name."""
    found = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (tfmsgs, io, serving)
        for name in module.__all__
    }
    return {name: value for name, value in found.items() if callable(value)}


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
        pickles = {name: pickle.dumps(value, 4) for name, value in (names() | values()).items()}
    texts = {name: base64.b64encode(data).decode() for name, data in pickles.items()}
    (FOLDER / f"pickles-{tfmsgs.__version__}.json").write_text(json.dumps(texts, indent=1) + "\n")
