"""Shuffled epochs, writing and TFDS items, beside TensorFlow and TFDS; and an epoch's memory."""

import subprocess
import sys
import tempfile

import numpy as np
import tensorflow as tf

from tests.benchmarks.timing import best_cpu_times, print_table
from tests.io.tfds_builder import in_file_order, prepare, tfds
from tfmsgs.io import Dense, RecordDataset, TfdsDataset, read_records, write_examples

BATCH_SIZE = 256
SHARDS = 8
RNG = np.random.default_rng(0)


def scalars(rows):
    columns = {f"float_{n}": RNG.random(rows, np.float32) for n in range(8)}
    return columns | {f"int_{n}": RNG.integers(2 ** (4 * n + 4), size=rows) for n in range(8)}


def epoch_job(folder, title, columns, target):
    paths = write_examples(f"{folder}/{target}", columns, shards=SHARDS)
    rows = len(next(iter(columns.values())))
    features = {name: Dense(column.dtype, column.shape[1:]) for name, column in columns.items()}
    spec = {
        name: tf.io.FixedLenFeature(dense.shape, tf.as_dtype(dense.dtype))
        for name, dense in features.items()
    }
    dataset = tf.data.TFRecordDataset(paths).shuffle(rows).batch(BATCH_SIZE)
    dataset = dataset.map(lambda records: tf.io.parse_example(records, spec))
    key = next(iter(columns))

    def theirs():
        return [batch[key] for batch in dataset.as_numpy_iterator()]

    def ours():
        """The index is built anew each time."""
        batches = RecordDataset(paths).batches(features, batch_size=BATCH_SIZE, shuffle=True)
        return [batch[key] for batch in batches]

    for read in theirs, ours:
        assert np.array_equal(np.sort(np.concatenate(read())), np.sort(columns[key]))
    return f"A shuffled epoch of {rows:,} {title}", "`tf.data`, full shuffle", theirs, ours, target


def epoch_jobs(folder):
    yield epoch_job(folder, "rows of 16 scalars", scalars(100_000), 4)
    images = np.array([RNG.bytes(100_000) for _ in range(2000)], object)
    yield epoch_job(folder, "images of 100 kB", {"id": np.arange(2000), "image": images}, 1.5)
    tokens = RNG.integers(50_000, size=(20_000, 512))
    yield epoch_job(folder, "rows of 512 tokens", {"id": np.arange(20_000), "tokens": tokens}, 3)


def writing_job(folder):
    rows = 30_000
    columns = scalars(rows)
    del columns["int_0"]
    columns["name"] = [b"name_%d" % number for number in RNG.integers(1000, size=rows)]
    kinds = {"float": "float_list", "int": "int64_list", "name": "bytes_list"}
    lists = [
        (name, kinds[name.partition("_")[0]], np.asarray(values).tolist())
        for name, values in columns.items()
    ]

    def theirs():
        """Fill each Example in place, which is quicker than the constructors of the tutorials."""
        with tf.io.TFRecordWriter(f"{folder}/theirs") as writer:
            for row in range(rows):
                example = tf.train.Example()
                features = example.features.feature
                for name, kind, values in lists:
                    getattr(features[name], kind).value.append(values[row])
                writer.write(example.SerializeToString())

    def ours():
        write_examples(f"{folder}/ours", columns)

    theirs(), ours()
    for pair in zip(*(read_records(f"{folder}/{n}") for n in ("theirs", "ours")), strict=True):
        assert tf.train.Example.FromString(pair[0]) == tf.train.Example.FromString(pair[1])
    peer = "Google's classes, `TFRecordWriter`"
    return f"Writing {rows:,} rows of 16 columns", peer, theirs, ours, 20


def tfds_job(folder, title, images):
    features = {"id": np.int64, "text": tfds.features.Text()}
    features["label"] = tfds.features.ClassLabel(num_classes=10)
    features["state"] = tfds.features.Tensor(shape=(8,), dtype=np.float32)
    rows = [
        {"id": n, "text": f"item {n}", "label": n % 10, "state": RNG.random(8, np.float32)}
        for n in range(2000)
    ]
    if images:
        features["image"] = tfds.features.Image(shape=(28, 28, 1))
        for row in rows:
            row["image"] = RNG.integers(256, size=(28, 28, 1), dtype=np.uint8)
    path = prepare(f"{folder}/tfds{images}", tfds.features.FeaturesDict(features), {"train": rows})
    their_items, our_items = tfds.as_numpy(in_file_order(path)), TfdsDataset(path)
    for a, b in zip(their_items, our_items, strict=True):
        assert all(np.array_equal(a[name], b[name]) for name in features)
    jobs = (lambda: list(iter(their_items))), (lambda: list(our_items))
    return f"{len(rows):,} TFDS items {title}", "`tfds.as_numpy`", *jobs, 2


EPOCH = """
import sys
from tfmsgs.io import RecordDataset
for batch in RecordDataset(sys.argv[1]).batches(batch_size=256, shuffle=True):
    pass
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def memory_rows(folder):
    for rows in 100_000, 1_000_000:
        write_examples(f"{folder}/{rows}/a", (scalars(50_000) for _ in range(rows // 50_000)))
        peak = 1024 * int(
            subprocess.check_output([sys.executable, "-c", EPOCH, f"{folder}/{rows}"])
        )
        yield [f"{rows:,}", *(f"{n / 1e6:.1f} MB" for n in (peak, 16 * rows, peak - 16 * rows))]


def jobs(folder):
    yield from epoch_jobs(folder)
    yield writing_job(folder)
    yield tfds_job(folder, "of numbers and text", images=False)
    yield tfds_job(folder, "with a 28 by 28 PNG", images=True)


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for job, peer, theirs, ours, target in jobs(folder):
            their_time, our_time = best_cpu_times(theirs, ours, rounds=3)
            times = [f"{1000 * seconds:.1f} ms" for seconds in (their_time, our_time)]
            rows.append([job, peer, *times, f"{their_time / our_time:.1f}x", f"{target}x"])
        print_table(["Job", "Peer", "Peer's CPU time", "tfmsgs", "Speed-up", "Target"], rows)
        header = ["Records in a shuffled epoch", "Peak memory", "Index and permutation", "The rest"]
        print_table(header, list(memory_rows(folder)))


if __name__ == "__main__":
    main()
