"""The recipes of docs/datasets.md, and TensorFlow as the oracle of what they read and write."""

import json
import os
import re
import socket
import subprocess
import sys

import numpy as np
import polars
import pytest
import tensorflow as tf
from torch.distributed import TCPStore
from torch.utils.data import DataLoader

from tests.shared import ROOT
from tfmsgs.io import read_records, read_sequence_examples, write_examples
from tfmsgs.tensorflow import TensorProto

X = np.random.default_rng(0).normal(size=(1001, 3)).astype(np.float32)


def recipe(heading):
    section = (ROOT / "docs" / "datasets.md").read_text("utf-8").split(f"\n## {heading}")[1]
    return re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_examples("data/train", {"x": X, "y": X @ [1, -2, 3]}, shards=8)


def test_the_training_loop_runs_on_two_ranks():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    loopback = "lo" if sys.platform == "linux" else "lo0"
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": loopback}
    # This process holds the ranks' store, as torchrun's agent does, so that it binds loopback.
    shared |= {"WORLD_SIZE": "2", "TORCHELASTIC_USE_AGENT_STORE": "True", "OMP_NUM_THREADS": "1"}
    listener = socket.create_server(("127.0.0.1", int(port))).detach()
    store = TCPStore("127.0.0.1", int(port), is_master=True, master_listen_fd=listener)
    command = [sys.executable, "-c", recipe("Train on several")]
    ranks = [
        subprocess.Popen(
            command, env={**os.environ, **shared, "RANK": rank}, stdout=subprocess.PIPE
        )
        for rank in "01"
    ]
    try:
        first, second = (rank.communicate(timeout=200)[0].splitlines()[-1] for rank in ranks)
    finally:
        for rank in ranks:
            rank.kill()
        del store
    assert [rank.returncode for rank in ranks] == [0, 0]
    assert first == second
    assert np.allclose(json.loads(first), [[1, -2, 3]], atol=0.01)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_data_loader_yields_each_example_once(start):
    exec(recipe("Use a `DataLoader`"), names := {})
    names["loader"].multiprocessing_context = start
    rows = np.concatenate([batch["x"] for batch in names["loader"]]).tolist()
    assert rows != X.tolist()
    assert sorted(rows) == sorted(X.tolist())
    assert list(next(iter(DataLoader(names["data"], batch_size=2)))) == names["data"][:2]


def test_tensorflow_parses_a_polars_table():
    columns = {"n": [1, None, -3], "s": ["é", "", None], "xs": [[0.5], None, [1.0, 2.0]]}
    table = polars.DataFrame(columns).with_columns(kind=polars.col("s").cast(polars.Categorical))
    for data in table, table.to_dict():
        records = list(tf.data.TFRecordDataset(write_examples("a", data, shards=2)))
        spec = {
            "n": tf.io.FixedLenFeature((), tf.int64, 99),
            "s": tf.io.FixedLenFeature((), tf.string, "none"),
            "kind": tf.io.FixedLenFeature((), tf.string, "none"),
            "xs": tf.io.RaggedFeature(tf.float32),
        }
        parsed = tf.io.parse_example(records, spec)
        assert parsed["n"].numpy().tolist() == [1, 99, -3]
        for name in "s", "kind":
            assert parsed[name].numpy().tolist() == ["é".encode(), b"", b"none"]
        assert parsed["xs"].to_list() == [[0.5], [], [1, 2]]


def test_sequence_examples_are_tensorflows():
    rng = np.random.default_rng(1)
    with tf.io.TFRecordWriter("clips") as writer:
        for n in range(20):
            example = tf.train.SequenceExample()
            example.context.feature["id"].int64_list.value.append(n)
            for _ in range(n % 4):
                step = example.feature_lists.feature_list["notes"].feature.add()
                step.float_list.value.extend(rng.random(rng.integers(3)))
            writer.write(example.SerializeToString())
    ids, notes, _ = tf.io.parse_sequence_example(
        list(tf.data.TFRecordDataset("clips")),
        {"id": tf.io.RaggedFeature(tf.int64)},
        {"notes": tf.io.RaggedFeature(tf.float32)},
    )
    ((context, lists),) = read_sequence_examples("clips")
    assert context["id"].tolist() == ids["id"].to_list()
    assert lists["notes"].tolist() == notes["notes"].to_list()
    assert np.array_equal(lists["notes"].to_dense(-1), notes["notes"].to_tensor(-1))


def test_a_snapshot_has_snappy_records():
    values = np.random.default_rng(2).integers(9, size=(5, 100_000))
    list(
        tf.data.Dataset.from_tensor_slices(values).snapshot(
            "snapshot", shard_func=lambda _: np.int64(0)
        )
    )
    tensors = read_records("snapshot", TensorProto)
    assert np.array_equal([tensor.to_numpy() for tensor in tensors], values)
