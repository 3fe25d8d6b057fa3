"""Examples in order, beside TensorFlow, on files that TensorFlow writes."""

import tempfile

import numpy as np
import tensorflow as tf

from tests.benchmarks.timing import best_cpu_times, print_table
from tfmsgs.io import Dense, read_examples

ROWS = 50_000
BATCH_SIZE = 1024


def write_table(path):
    """Write 13 float, 25 integer and one string column, and return their dtypes."""
    rng = np.random.default_rng(0)
    columns = {f"float_{n}": rng.random(ROWS).tolist() for n in range(13)}
    columns |= {
        f"int_{n}": rng.integers(2 ** (1 + 3 * n // 2), size=ROWS).tolist() for n in range(25)
    }
    columns["name"] = [b"name_%d" % number for number in rng.integers(1000, size=ROWS)]
    lists = {float: "float_list", int: "int64_list", bytes: "bytes_list"}
    with tf.io.TFRecordWriter(path) as writer:
        for row in range(ROWS):
            example = tf.train.Example()
            for name, values in columns.items():
                feature = example.features.feature[name]
                getattr(feature, lists[type(values[row])]).value.append(values[row])
            writer.write(example.SerializeToString())
    dtypes = {float: tf.float32, int: tf.int64, bytes: tf.string}
    return {name: dtypes[type(values[0])] for name, values in columns.items()}


def example_jobs(folder):
    path = f"{folder}/table.tfrecord"
    dtypes = write_table(path)
    spec = {name: tf.io.FixedLenFeature((), dtype) for name, dtype in dtypes.items()}
    dense = {name: Dense(dtype.as_numpy_dtype) for name, dtype in dtypes.items()}
    dataset = tf.data.TFRecordDataset(path).batch(BATCH_SIZE)
    dataset = dataset.map(lambda records: tf.io.parse_example(records, spec))

    def theirs():
        return list(dataset.as_numpy_iterator())

    def ours(features=None):
        return list(read_examples(path, features, batch_size=BATCH_SIZE))

    for expected, plain, ragged in zip(theirs(), ours(dense), ours(), strict=True):
        for name, values in expected.items():
            assert np.array_equal(values, plain[name])
            assert np.array_equal(values, ragged[name].values)
    peer = "`tf.data` with batched `parse_example`"
    yield f"{ROWS:,} tabular Examples to arrays, no spec", peer, theirs, ours
    yield f"{ROWS:,} tabular Examples to arrays, all `Dense`", peer, theirs, lambda: ours(dense)


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for job, peer, theirs, ours in example_jobs(folder):
            their_time, our_time = best_cpu_times(theirs, ours, rounds=5)
            times = [f"{1000 * seconds:.1f} ms" for seconds in (their_time, our_time)]
            rows.append([job, peer, *times, f"{their_time / our_time:.1f}x"])
    print_table(["Job", "Peer", "Peer's CPU time", "tfmsgs", "Speed-up"], rows)


if __name__ == "__main__":
    main()
