"""The six inputs of the message benchmarks, which TensorFlow writes once into a cache.

`python -m tests.benchmarks.inputs` writes those that are missing, and needs TensorFlow; reading
them does not. `TFMSGS_BENCH_INPUTS` moves the cache. Weights are random: nothing is downloaded.
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.shared import ROOT
from tfmsgs.io import read_records

FOLDER = Path(os.environ.get("TFMSGS_BENCH_INPUTS", ROOT / ".cache" / "benchmark-inputs"))
IMAGES = (1, 96, 96, 3)


@dataclass(frozen=True)
class Input:
    name: str
    full_name: str
    """The type of its messages."""
    file: str
    write: Callable[[Path], None]

    @property
    def path(self):
        path = FOLDER / self.file
        if not path.exists():
            raise SystemExit(
                f"{path} is missing; run `python -m tests.benchmarks.inputs` beside TensorFlow"
            )
        return path

    def read(self):
        """Return the bytes of each message: one, unless the file holds records."""
        if self.path.suffix == ".tfrecord":
            return list(read_records(self.path))
        return [self.path.read_bytes()]


def _mobilenet(alpha=1.0, **options):
    import keras
    import tensorflow as tf

    model = keras.applications.MobileNetV2(IMAGES[1:], alpha, weights=None, classes=100)
    return tf.function(lambda images: model(images, training=False), **options)


def _write_saved_model(path):
    import keras

    model = keras.applications.EfficientNetB0(weights=None)
    model.export(path.parent, format="tf_saved_model", verbose=False)


def _write_hlo(path):
    import tensorflow as tf

    compiled = _mobilenet(jit_compile=True).experimental_get_compiler_ir(tf.zeros(IMAGES))
    path.write_bytes(compiled(stage="optimized_hlo_serialized"))


def _write_profile(path):
    import tensorflow as tf

    predict, images = _mobilenet(), tf.zeros(IMAGES)
    predict(images)
    with tempfile.TemporaryDirectory() as logs:
        with tf.profiler.experimental.Profile(logs):
            for step in range(30):
                with tf.profiler.experimental.Trace("predict", step_num=step, _r=1):
                    predict(images)
        shutil.copy(next(Path(logs).rglob("*.xplane.pb")), path)


def _write_frozen_graph(path):
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    traced = _mobilenet(alpha=0.35).get_concrete_function(tf.TensorSpec(IMAGES))
    graph = convert_variables_to_constants_v2(traced).graph.as_graph_def()
    path.write_bytes(graph.SerializeToString())


def _write_examples(path):
    """Rows of a click log: a label, 13 measures, 25 categories and a name."""
    import tensorflow as tf

    rng = np.random.default_rng(0)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for row in range(1000):
            example = tf.train.Example()
            feature = example.features.feature
            feature["label"].int64_list.value.append(rng.integers(2))
            for column in range(13):
                feature[f"measure_{column}"].float_list.value.append(rng.normal())
            for column in range(25):
                feature[f"category_{column}"].int64_list.value.append(rng.integers(2 << column))
            feature["name"].bytes_list.value.append(b"row_%d" % row)
            writer.write(example.SerializeToString())


def _write_events(path):
    import tensorflow as tf

    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as logs:
        writer = tf.summary.create_file_writer(logs)
        with writer.as_default():
            for step in range(1000):
                for tag in ("loss", "accuracy", "learning_rate"):
                    tf.summary.scalar(f"train/{tag}", rng.random(), step)
                if step % 10 == 0:
                    tf.summary.histogram("dense/kernel", rng.normal(size=1000), step)
        writer.close()
        shutil.copy(next(Path(logs).iterdir()), path)


INPUTS = [
    Input("SavedModel", "tensorflow.SavedModel", "efficientnet/saved_model.pb", _write_saved_model),
    Input("HLO", "xla.HloModuleProto", "mobilenet.hlo.pb", _write_hlo),
    Input("profile", "tensorflow.profiler.XSpace", "mobilenet.xplane.pb", _write_profile),
    Input("frozen graph", "tensorflow.GraphDef", "mobilenet_frozen.pb", _write_frozen_graph),
    Input("Examples", "tensorflow.Example", "examples.tfrecord", _write_examples),
    Input("Events", "tensorflow.Event", "events.tfrecord", _write_events),
]


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    for each in INPUTS:
        if not (FOLDER / each.file).exists():
            # Moved into place at the end, so that an interrupted run leaves no half of a file.
            with tempfile.TemporaryDirectory(dir=FOLDER) as drafts:
                each.write(Path(drafts, each.file))
                top = Path(each.file).parts[0]
                Path(drafts, top).rename(FOLDER / top)
        print(f"{each.name}: {each.path}, {each.path.stat().st_size:,} bytes", flush=True)


if __name__ == "__main__":
    main()
