"""Looking into data and cutting it: statistics, rows, samples and features."""

import io
import json
import math
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from tests.io.framing import frame
from tests.io.test_example_batches import sequence
from tests.io.test_example_writing import by_google
from tests.io.test_examples import example, field
from tests.io.tfds_folders import record, write_splits
from tfmsgs.io import read_records, write_examples
from tfmsgs.tensorflow import SequenceExample

pytestmark = pytest.mark.once

TABLE = {"n": range(200), "user/name": ["a"] * 200, "user/age": [3] * 200, "username": ["b"] * 200}
LATE_LIST = frame(*[example(n=[1])] * 60, sequence(example(n=[2]), steps=[[5], [6]], other=[[0.5]]))


def test_show_tells_what_values_a_feature_has(run):
    write_examples("a.tfrecord", {"x": [1.0, math.nan, 4.0, 1.0], "s": ["é", "b", "é", None]})
    strings, numbers = run("show", "a.tfrecord", "--json").json["features"]
    assert [numbers[key] for key in ("min", "max", "mean", "nans")] == [1, 4, 2, 1]
    assert strings["top"] == [{"value": "é", "count": 2}, {"value": "b", "count": 1}]
    rows = run("show", "a.tfrecord").rows
    assert ["x", "1", "4", "2", "1"] in rows
    assert ["s", '"é"', "(2),", '"b"', "(1)"] in rows


def test_show_describes_a_table_that_convert_would_refuse(run):
    pairs = pa.array([[("a", 1)]] * 2, pa.map_(pa.string(), pa.int8()))
    pq.write_table(pa.table({"t": [1700000001.0, 1700000061.0], "m": pairs}), "a.parquet")
    facts = run("show", "a.parquet", "--json").json
    assert [(f["name"], f["min"], f["mean"]) for f in facts["features"]] == [
        ("t", 1700000001, 1700000031)
    ]
    assert facts["problems"] == ["column 'm': holds maps, so it cannot be a feature"]


@pytest.mark.parametrize(
    ("format", "options"),
    [(format, {}) for format in ("PNG", "JPEG", "GIF", "BMP", "WebP")]
    + [("WebP", {"lossless": True}), ("WebP", {"xmp": b"x"})],
)
def test_rows_give_an_image_by_its_format_and_size(run, format, options):
    Image.new("RGB", (300, 7)).save(image := io.BytesIO(), format, **options)
    write_examples("a.tfrecord", {"image": [image.getvalue()]})
    assert f"<{format} 300x7, " in run("show", "a.tfrecord", "--rows", 1).out


def test_rows_are_readable_and_stop_before_what_follows(run):
    row = example(text=["né\x1b[2J".encode()], raw=[b"\xff\0"], xs=list(range(20)), x=[0.1])
    Path("a.tfrecord").write_bytes(frame(row, row) + b"damage")
    result = run("show", "a.tfrecord", "--rows", 2, terminal=True)
    assert (result.status, result.out.count(r'"né\u001b[2J"'), result.out.count("  0.1  ")) == (
        0,
        2,
        2,
    )
    assert "[0, 1, 2, 3, 4, 5, 6, 7, ... 20 in all]" in result.out
    [found] = run("show", "a.tfrecord", "--rows", 1, "--json").json["rows"]
    assert (found["raw"], found["xs"]) == ([{"hex": "ff00", "bytes": 2}], list(range(20)))
    assert "record 2" in run("show", "a.tfrecord", "--rows", 3).error


def test_every_format_gives_the_same_part(run):
    write_examples("a.tfrecord", TABLE)
    for suffix in "jsonl", "parquet":
        run("convert", "a.tfrecord", f"a.{suffix}")
    found = []
    for source in "tfrecord", "jsonl", "parquet":
        for target in "tfrecord", "jsonl", "parquet":
            options = [
                "--sample",
                0.25,
                "--seed",
                1,
                "--limit",
                30,
                "--only",
                "n",
                "--only",
                "user",
            ]
            result = run("convert", f"a.{source}", f"b.{target}", *options, "--drop", "*/age")
            assert result == (0, b"", "")
            run("convert", f"b.{target}", "c.tfrecord")
            found.append(by_google("c.tfrecord"))
    assert found == found[:1] * 9
    numbers = [row.pop("n")[0] for row in found[0]]
    assert found[0] == [{"user/name": [b"a"]}] * 30
    assert numbers == sorted(set(numbers))
    assert 80 < numbers[-1] < 170
    run("convert", "a.tfrecord", "c.tfrecord", "--sample", 0.25, "--limit", 30)
    assert [row["n"][0] for row in by_google("c.tfrecord")] != numbers


@pytest.mark.parametrize("source", ["a.tfrecord", "a.parquet"])
@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--drop", "usernam"], "--drop 'usernam' matches nothing; did you mean 'username'?"),
        (["--drop", "*"], "leave no feature"),
        (["--seed", 1], "only with --sample"),
        (["--split", "train"], "--split does not apply"),
    ],
)
def test_a_cut_that_makes_no_sense_writes_nothing(run, source, options, problem):
    write_examples("a.tfrecord", TABLE)
    run("convert", "a.tfrecord", "a.parquet")
    assert problem in run("convert", source, "b.tfrecord", *options).error
    assert not os.path.exists("b.tfrecord")


def test_a_part_never_replaces_its_whole(run):
    write_examples("a.tfrecord", TABLE)
    write_examples("b.tfrecord", TABLE, shards=3)
    assert "also an input" in run("convert", "a.tfrecord", "a.tfrecord", "--limit", 1).error
    assert "also an input" in run("convert", "b.tfrecord@3", "b.tfrecord", "--shards", 2).error
    assert run("convert", "a.tfrecord", "b.tfrecord", "--limit", 1).status == 0
    assert sorted(os.listdir()) == ["a.tfrecord", "b.tfrecord"]


@pytest.mark.parametrize("output", ["b.parquet", "b.jsonl", "b.jsonl.gz", "-"])
def test_a_guess_falls_when_a_late_record_has_feature_lists(run, output):
    Path("a.tfrecord").write_bytes(LATE_LIST)
    result = run("convert", "a.tfrecord", output)
    assert (result.status, result.err) == (0, "")
    assert run("convert", output, "c.tfrecord", stdin=result.data).status == 0
    assert [*read_records("c.tfrecord", SequenceExample)] == [
        *read_records("a.tfrecord", SequenceExample)
    ]
    assert run("diff", "a.tfrecord", "c.tfrecord").status == 0
    assert run("diff", "a.tfrecord", output, stdin=result.data).status == 0


def test_late_feature_lists_are_shown_and_cut(run, monkeypatch):
    Path("a.tfrecord").write_bytes(LATE_LIST)
    assert run("show", "a.tfrecord", "--json").json["type"] == "tensorflow.SequenceExample"
    assert run("show", "a.tfrecord", "--json", "--rows", 61).json["rows"][60]["steps"] == [[5], [6]]
    run("convert", "a.tfrecord", "b.tfrecord", "--only", "steps")
    *_, last = read_records("b.tfrecord", SequenceExample)
    assert last.to_features() == ({}, {"steps": [[5], [6]]})
    monkeypatch.setattr("tfmsgs.cli._convert.records_parts._HELD_BACK", 100)
    assert run("convert", "a.tfrecord", "-").error.endswith("give --type SequenceExample")


@pytest.mark.parametrize("output", ["b.parquet", "b.jsonl"])
def test_unknown_fields_are_lost_only_on_request(run, output):
    Path("a.tfrecord").write_bytes(frame(*[example(n=[1])] * 60, example(n=[2]) + field(9, b"x")))
    error = run("convert", "a.tfrecord", output).error
    assert ("record 60" in error, "--ignore-unknown" in error, os.listdir()) == (
        True,
        True,
        ["a.tfrecord"],
    )
    result = run("convert", "a.tfrecord", output, "--ignore-unknown")
    assert (result.status, result.err.count("left out the unknown fields")) == (0, 1)


def test_a_tfds_folder_converts_and_its_splits_stay_apart(run):
    rows = [record(id=[n]) for n in range(7)]
    folder = write_splits(Path("toy"), {"train": [rows[:2], rows[2:5]], "test": [rows[5:]]})
    assert run("convert", folder, "a.parquet") == (0, b"", "")
    table = pq.read_table("a.parquet")
    assert table["id"].to_pylist() == list(range(7))
    assert table["split"].to_pylist() == [b"train"] * 5 + [b"test"] * 2
    run("convert", folder, "b.tfrecord", "--split", "test+train[1:-1]", "--only", "id")
    assert by_google("b.tfrecord") == [{"id": [n]} for n in (5, 6, 1, 2, 3)]
    [row] = json.loads(run("show", folder, "--rows", 1, "--json").out)["rows"]
    assert row["steps/label"] == [{"label": 1, "name": "yes"}]
