"""Parquet to records, SequenceExamples to Parquet, and the summaries of data sets."""

import os
import random
import shlex
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.io.framing import frame
from tests.io.test_example_batches import sequence
from tests.io.test_example_writing import by_google
from tests.io.test_examples import example
from tests.io.tfds_folders import record, write_folder
from tfmsgs.io import RecordWriter, read_records
from tfmsgs.tensorflow import Example, SequenceExample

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


def converted(run, column, *options):
    pq.write_table(pa.table({"c": column}), "a.parquet")
    result = run("convert", "a.parquet", "a.tfrecord", *options)
    return result.error if result.status else by_google("a.tfrecord")


NOON = datetime(2024, 1, 2, 12, tzinfo=UTC)
MICROSECONDS = int(NOON.timestamp()) * 10**6


@pytest.mark.once
@pytest.mark.parametrize(
    ("value", "type", "features"),
    [
        (NOON, pa.timestamp("ms", "Asia/Tokyo"), {"c": [MICROSECONDS]}),
        ([NOON], pa.list_(pa.timestamp("ns")), {"c": [MICROSECONDS]}),
        (date(1969, 12, 30), pa.date32(), {"c": [-2]}),
        (time(0, 1), pa.time32("s"), {"c": [60 * 10**6]}),
        (timedelta(seconds=2), pa.duration("s"), {"c": [2 * 10**6]}),
        (Decimal(2**60 + 1), pa.decimal128(38, 0), {"c": [2**60 + 1]}),
        (Decimal("0.1"), pa.decimal128(38, 18), {"c": [float(np.float32(0.1))]}),
        ("a", pa.dictionary(pa.int8(), pa.string()), {"c": [b"a"]}),
        ({"a": 1, "b": {"x": "y"}}, None, {"c/a": [1], "c/b/x": [b"y"]}),
        ([{"a": 1}, {"a": 2}], None, {"c/a": [1, 2]}),
    ],
    ids=str,
)
def test_other_types_of_column_follow_the_manual(run, value, type, features):
    assert converted(run, pa.array([None, value], type)) == [{}, features]


@pytest.mark.once
@pytest.mark.parametrize(
    ("column", "flag", "features"),
    [
        (pa.array([1700000001.0, np.nan]), "--cast c=int64", [{"c": [1700000001]}, {}]),
        (pa.array([[1700000001.0]]), "--cast c=float32", [{"c": [1.7e9]}]),
        (pa.array([Decimal("12345678.91")]), "--cast c=float32", [{"c": [12345679.0]}]),
        (pa.array([1001], pa.timestamp("ns")), "--cast c=int64", [{"c": [1001]}]),
        (pa.array([{"a": [1, None], "b": 2}]), "--drop c/a", [{"c/b": [2]}]),
        (
            pa.array([{"a b": 2**63, "b": 2}], pa.struct({"a b": pa.uint64(), "b": pa.int8()})),
            "--drop 'c/a b'",
            [{"c/b": [2]}],
        ),
    ],
)
def test_a_column_that_would_change_is_refused_with_the_flag_that_helps(
    run, column, flag, features
):
    assert flag in converted(run, column)
    assert converted(run, column, *shlex.split(flag)) == features


def test_partitions_have_the_values_that_pyarrow_reads(run):
    table = pd.DataFrame({"n": range(4), "k": [1, 1, -2, 10], "s": ["a/b", "é=1", "7", "a b"]})
    table.to_parquet("parts", partition_cols=["k", "s"])
    run("convert", "parts", "a.tfrecord")
    run("convert", "parts", "a.parquet")
    rows = pq.read_table("parts").to_pylist()
    assert pq.read_table("a.parquet").to_pylist() == rows
    assert by_google("a.tfrecord") == [
        {"n": [row["n"]], "k": [row["k"]], "s": [row["s"].encode()]} for row in rows
    ]


def test_an_index_of_pandas_that_holds_data_is_a_feature(run):
    for index, name, value in (
        (pd.RangeIndex(5, 7, name="id"), "id", 6),
        (["a", "b"], "index", b"b"),
    ):
        pd.DataFrame({"n": [1, 2]}, index=index).to_parquet("a.parquet", row_group_size=1)
        run("convert", "a.parquet", "a.tfrecord")
        assert by_google("a.tfrecord")[1] == {"n": [2], name: [value]}


def test_parquet_to_parquet_keeps_every_type_and_diff_sees_every_digit(run):
    table = pa.table({"x": [0.1, np.nan], "when": [NOON, NOON], "s": [{"a": 1, "b": 2}] * 2})
    pq.write_table(table, "a.parquet")
    run("convert", "a.parquet", "b.parquet", "--limit", 1)
    assert pq.read_table("b.parquet") == table.slice(0, 1)
    assert run("diff", "a.parquet", "b.parquet").out.startswith("- record[1]: ")
    pq.write_table(table.set_column(0, "x", [[0.1 + 1e-15, np.nan]]), "b.parquet", row_group_size=1)
    assert (
        run("diff", "a.parquet", "b.parquet").out == "~ record[0]['x']: 0.1 -> 0.100000000000001\n"
    )


@pytest.mark.parametrize("seed", range(6))
def test_examples_and_sequences_come_back_from_parquet(run, seed):
    rng = random.Random(seed)
    makers = {"n": lambda: rng.getrandbits(40), "x": lambda: rng.randrange(9) / 4, "s": lambda: "é"}
    chance, most = rng.choice([0.7, 1]), rng.choice([1, 3])

    def some(make, least):
        return {name: make(item, least) for name, item in makers.items() if rng.random() < chance}

    def values(item, least):
        return [item() for _ in range(rng.randint(least, most))]

    def steps(item, least):
        return [values(item, 1) for _ in range(rng.randint(least, 3))]

    least = int(chance < 1 and most == 1)  # a plain column has only one kind of null
    if seed % 2:
        records = [
            SequenceExample.from_features(some(values, least), some(steps, 0)) for _ in range(30)
        ]
    else:
        records = [Example.from_features(some(values, least)) for _ in range(30)]
    Path("a.tfrecord").write_bytes(frame(*map(bytes, records)))
    assert run("convert", "a.tfrecord", "a.parquet").status == 0
    assert run("convert", "a.parquet", "b.tfrecord").status == 0
    assert list(read_records("b.tfrecord", type(records[0]))) == records


@pytest.mark.once
def test_large_columns_that_are_read_apart_stay_in_step(run, monkeypatch):
    monkeypatch.setattr("tfmsgs.io._examples.parquet_groups._LARGE_GROUP", 2**12)
    monkeypatch.setattr("tfmsgs.io._examples.parquet_groups._BATCH_BYTES", 2**14)
    rows = [{"n": n, "blob": b"%d" % n * (n > 450) * 999, "s": b"a"} for n in range(500)]
    pq.write_table(pa.Table.from_pylist(rows), "a.parquet", row_group_size=480)
    assert run("convert", "a.parquet", "a.tfrecord").status == 0
    assert by_google("a.tfrecord") == [{k: [v] for k, v in row.items()} for row in rows]
