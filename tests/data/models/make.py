"""Have TensorFlow write the files of this folder: `python -m tests.data.models.make`."""

import os
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

from tests.interop.model_builders import (
    export,
    export_table,
    export_v1,
    frozen,
    loop_v1,
    network,
    save_v1,
    stepped,
)

os.chdir(Path(__file__).parent)

model = network(keras)
export(model, "relu")
export(model, "relu_again")
export(network(keras, "tanh"), "tanh")
for fingerprint in Path().glob("*/fingerprint.pb"):
    fingerprint.unlink()

optimizer = stepped(keras.optimizers.Adam(), model.trainable_variables)
tf.train.Checkpoint(model=model, opt=optimizer).write("keras3")
model = network(tf_keras)
optimizer = stepped(tf_keras.optimizers.legacy.Adam(), model.trainable_variables)
tf.train.Checkpoint(model=model, opt=optimizer).write("tf_keras")

Path("v1").mkdir(exist_ok=True)
values = {
    "grid": np.arange(12, dtype=np.float32).reshape(3, 4),
    "small": np.int8([-128, 127]),
    "step": np.int64(-7),
    "words": [b"a\0", b""],
}
save_v1("v1/model", values, partitioned={"grid": 1}, devices=2, sharded=True)

export_table(Path("table"))
export_v1(Path("tf1"))
Path("loop.pb").write_bytes(loop_v1())
loaded = tf.saved_model.load("relu")
Path("frozen_signature.pb").write_bytes(frozen(loaded.signatures["serving_default"]))
layers = tf_keras.layers
parts = [layers.Embedding(4, 2, name="embed"), layers.LSTM(1), layers.Dense(1, name="out")]
traced = tf.function(lambda x: recurrent(x))
recurrent = tf_keras.Sequential([tf_keras.Input([3], dtype="int32"), *parts], "net")
Path("frozen_lstm.pb").write_bytes(
    frozen(traced.get_concrete_function(tf.TensorSpec([None, 3], "int32")))
)
