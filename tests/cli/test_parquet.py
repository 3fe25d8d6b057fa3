"""Parquet to records, SequenceExamples to Parquet, and the summaries of data sets."""

import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tests.io.framing import frame
from tests.io.test_example_batches import sequence
from tests.io.test_example_writing import by_google
from tests.io.test_examples import example
from tests.io.tfds_folders import record, write_folder
from tfmsgs.io import RecordWriter

TABLE = pa.table({"n": [1, None, 3], "s": ["é", "", None], "xs": [[0.5], [], None]})
ROWS = [{"n": [1], "s": ["é".encode()], "xs": [0.5]}, {"s": [b""], "xs": []}, {"n": [3]}]


def test_parquet_becomes_records_in_even_shards(run):
    os.mkdir("parts")
    for name in "ab":
        pq.write_table(TABLE, f"parts/{name}.parquet", row_group_size=2)
    assert run("convert", "parts/a.parquet", "a.tfrecord.gz").status == 0
    assert by_google("a.tfrecord.gz") == ROWS
    assert run("convert", "parts", "new/b.tfrecord", "--shards", 4).status == 0
    shards = [by_google(f"new/b.tfrecord-0000{n}-of-00004") for n in range(4)]
    assert shards == [ROWS[:2], [ROWS[2], ROWS[0]], ROWS[1:2], ROWS[2:]]
    assert run("convert", "new/b.tfrecord@4", "c.tfrecord", "--shards", 2).status == 0
    assert by_google("c.tfrecord@2") == ROWS * 2
    assert "also an input" in run("convert", "c.tfrecord@2", "c.tfrecord", "--shards", 2).error
    assert run("show", "parts/a.parquet", "--json").json["records"] == 3


def test_the_unnamed_index_of_pandas_is_no_feature(run):
    pd.DataFrame({"n": [1, 2, 3]}, index=[5, 9, 2]).to_parquet("a.parquet")
    run("convert", "a.parquet", "a.tfrecord")
    assert by_google("a.tfrecord") == [{"n": [n]} for n in (1, 2, 3)]


def test_a_column_that_only_the_folders_hold_is_read(run):
    pd.DataFrame({"n": [1, 2], "label": [0, 1]}).to_parquet("parts", partition_cols=["label"])
    for source, out in ("parts", "a.tfrecord"), ("parts/*/*", "b.tfrecord"):
        assert run("convert", source, out) == (0, b"", "")
        assert by_google(out) == [{"n": [1], "label": [0]}, {"n": [2], "label": [1]}]
    assert run("convert", "parts/label=0", "c.tfrecord").err == ""


def test_bad_parquet_is_named_and_nothing_is_written(run):
    pq.write_table(
        pa.table({"when": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8()))}), "a.parquet"
    )
    assert run("convert", "a.parquet", "a.tfrecord").error.startswith("a.parquet: column 'when': ")
    Path("a.parquet").write_bytes(Path("a.parquet").read_bytes()[:-9])
    assert run("convert", "a.parquet", "a.tfrecord").error.startswith("a.parquet: cannot be read")
    assert os.listdir() == ["a.parquet"]


def test_huge_records_among_small_ones_reach_parquet_whole(run):
    blobs = [b"a", bytes(range(256)) * 2**17, None, b"b" * 2**21, b"c" * 2**21, b""]
    rows = [{"n": n, "blob": blob} for n, blob in enumerate(blobs)]
    with RecordWriter("a.tfrecord") as writer:
        for row in rows:
            writer.write(example(**{k: [v] for k, v in row.items() if v is not None}))
    assert run("convert", "a.tfrecord", "a.parquet").status == 0
    assert pq.read_table("a.parquet").to_pylist() == rows


def test_sequence_examples_become_lists_of_lists(run):
    records = [b""] * 300 + [sequence(example(n=[7]), n=[[0.5], []], s=[[b"a", b"b"]], none=[[]])]
    Path("a").write_bytes(frame(*records))
    assert run("convert", "a", "a.parquet", "--type", "SequenceExample").status == 0
    assert pq.read_table("a.parquet").to_pylist()[-2:] == [
        {"n": None, "feature_lists.n": [], "none": [], "s": []},
        {"n": 7, "feature_lists.n": [[0.5], []], "none": [[]], "s": [[b"a", b"b"]]},
    ]


def test_show_lists_the_splits_and_features_of_a_tfds_folder(run):
    folder = write_folder(Path("toy"), [record()] * 3)
    facts = run("show", folder, "--json").json
    assert facts["splits"] == [{"name": "train", "records": 3, "files": 1, "bytes": 10}]
    assert [each["shape"] for each in facts["features"]] == [[], [None, None, 3], [None], [None, 2]]
    assert ["steps/label", "ClassLabel", "int64", "[?]", "2:", "no,", "yes"] in run(
        "show", folder
    ).rows
