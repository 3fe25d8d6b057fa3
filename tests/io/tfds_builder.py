"""Small data sets that TFDS itself prepares, with nothing downloaded."""

import contextlib
import io

import numpy as np
import tensorflow_datasets as tfds
from tensorflow_datasets.core.utils import gcs_utils

gcs_utils._is_gcs_disabled = True  # or it would look for metadata in Google's bucket
tfds.disable_progress_bar()


def prepare(data_dir, features, splits, file_format="tfrecord", shards=2):
    """Return the folder of a data set. `splits` has a list of examples for each name."""

    class Toy(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        name = "toy"
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            return tfds.core.DatasetInfo(builder=self, features=features, disable_shuffling=True)

        def _split_generators(self, manager):
            return {name: self._generate_examples(rows) for name, rows in splits.items()}

        def _generate_examples(self, rows):
            yield from enumerate(rows)

    builder = Toy(data_dir=data_dir, file_format=file_format)
    config = tfds.download.DownloadConfig(try_download_gcs=False, num_shards=shards)
    with contextlib.redirect_stdout(io.StringIO()):
        builder.download_and_prepare(download_config=config)
    return str(builder.data_dir)


def in_file_order(folder, split="train"):
    """Return TFDS's own `tf.data.Dataset` of a folder."""
    config = tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False)
    return tfds.builder_from_directory(folder).as_dataset(split, read_config=config)


def stacked(item):
    """Return an item of `tfds.as_numpy`, with each nested data set as a dict of arrays or lists."""
    if isinstance(item, dict):
        return {name: stacked(value) for name, value in item.items()}
    if type(item).__name__ == "_IterableDataset":
        return _stack(list(item), item._ds.element_spec)
    return item


def _stack(steps, spec):
    if isinstance(steps[0], dict):
        return {name: _stack([step[name] for step in steps], spec[name]) for name in spec}
    if not spec.shape.is_fully_defined():
        return steps
    return np.array(steps, object) if isinstance(steps[0], bytes) else np.stack(steps)
