"""Sets of shards: what a folder, a glob and a list of files mean, and what a new set replaces."""

import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tfmsgs
from tests.io.framing import frame
from tests.io.harms import POINTER
from tests.io.test_example_writing import by_google
from tfmsgs.io import (
    RecordDataset,
    RecordError,
    read_delimited,
    read_examples,
    read_records,
    read_sequence_examples,
    write_examples,
)
from tfmsgs.tensorflow import Example, SequenceExample


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("d")


def write(*names):
    for name in names:
        Path("d", name).parent.mkdir(exist_ok=True)
        Path("d", name).write_bytes(frame(name.encode()))


def names_in(source, **options):
    return [record.decode() for record in read_records(source, **options)]


@pytest.mark.once
@pytest.mark.parametrize(
    "name",
    [
        "t-{:05}-of-00003",
        "t.tfrecord-{:05}-of-00003",
        "t-{:05}-of-00003.TFRECORD",
        "t_{}-of-3.rec",
        "t_{:03}_of_003",
    ],
)
@pytest.mark.parametrize("first", [0, 1])
def test_a_folder_or_a_glob_means_the_whole_set(name, first):
    start, middle, end = (name.format(first + n) for n in range(3))
    write(start, end)
    for source in "d", "d/t*", "*", "d/**":
        with pytest.raises(RecordError, match=rf"{middle}: is missing \(1 of the 3 shards\)"):
            read_records(source)
    damage = []
    assert names_in("d", on_damage=damage.append) == [start, end]
    assert [(Path(error.file).name, error.record) for error in damage] == [(middle, None)]
    write(middle)
    assert names_in("d") == [start, middle, end]


@pytest.mark.once
@pytest.mark.parametrize(
    "reader", [read_examples, read_sequence_examples, RecordDataset, read_delimited]
)
def test_every_reader_misses_a_shard(reader):
    write("t-00000-of-00002")
    with pytest.raises(RecordError, match="t-00001-of-00002: is missing"):
        reader("d/t-*")


def test_a_part_that_is_named_is_read():
    some = [f"t-0000{n}-of-01000" for n in (0, 1, 7)]
    write(*some)
    assert names_in("d/t-00007-of-01000") == names_in("d/t-00007-*") == some[2:]
    assert names_in("d/t-0000[01]-of-01000") == some[:2]
    assert names_in([f"d/{name}" for name in some]) == some
    assert names_in("d/t@1000", on_damage=lambda _: None) == some
    with pytest.raises(RecordError, match=r"t-00002-of-01000: is missing \(7 of"):
        read_records("d/t-0000?-of-01000")


def test_sets_that_only_look_broken_are_read():
    write("a/t-00000-of-00002", "b/t-00001-of-00002", "fold_1_of_5")
    write("u-00000-of-00002-1a2b.rec", "u-00001-of-00002-9f8e.rec")
    assert len(names_in("d")) == 5


@pytest.mark.parametrize("other", ["t-00000-of-00001", "t", "t-00001-of-00002.gz"])
def test_one_data_set_twice_is_an_error_that_cannot_be_skipped(other):
    write("t-00000-of-00002", "t-00001-of-00002", other)
    for source in "d", "d/t*":
        with pytest.raises(tfmsgs.DecodeError, match="two sets with one name"):
            read_records(source, on_damage="warn")
    assert len(names_in("d/t@2")) == 2


@pytest.mark.parametrize(
    ("good", "broken"),
    [
        ("t-00000-of-00002", "t-00001-of-00002"),
        ("part-0", "part-1"),
        ("train_9.bin", "train_10.bin"),
        ("train.bin", "test.bin"),
    ],
)
def test_a_broken_member_is_never_unrelated(good, broken):
    write(good)
    Path("d", broken).write_bytes(POINTER)
    Path("d/model.h5").write_bytes(POINTER)
    for reader in names_in, RecordDataset:
        with pytest.raises(RecordError, match=f"{broken}: is a Git LFS pointer; .*git lfs pull"):
            reader("d")
    if broken != "test.bin":
        Path("d", broken).write_bytes(b"<Error>Access denied</Error>\n")
        with pytest.raises(RecordError, match=f"{broken}: record 0"):
            names_in("d")


def test_notes_beside_a_shard_are_harmless():
    write(name := "t-00000-of-00001")
    for ending in ".dvc", ".idx", "_index.json":
        Path("d", name + ending).write_bytes(b"0 32\n")
    assert names_in("d") == names_in("d/t-*") == [name]


def test_a_compressed_file_with_no_bytes_was_cut():
    Path("d/a.tfrecord.gz").write_bytes(gzip.compress(b""))
    assert names_in("d") == []
    Path("d/a.tfrecord.gz").write_bytes(b"")
    with pytest.raises(RecordError, match="has no bytes"):
        names_in("d")


@pytest.mark.parametrize("path", ["d/t", "d/t.tfrecord.gz", "memory://sets/t"])
def test_a_new_set_replaces_the_old(path):
    write_examples(f"{path}2", {"n": [-1]}, shards=2)
    for shards in 3, 2, 1, 4:
        paths = write_examples(path, {"n": range(shards, 9)}, shards=shards)
        found = [e.to_features()["n"][0] for e in read_records(path.rpartition("/")[0], Example)]
        assert (len(paths), found) == (shards, [*range(shards, 9), -1])


def test_what_is_no_old_set_stays():
    Path("d/t").write_text("notes", "utf-8")
    write_examples("d/t", {"n": [1]}, shards=2)
    for index in range(2):
        write_examples(f"d/u-0000{index}-of-00002", {"n": [index]})
    with pytest.raises(tfmsgs.EncodeError):
        write_examples("d/u", [{"n": [1]}, {"n": ["a"]}], shards=3)
    write("v-00000-of-00001.tfrecord")
    write_examples("d/v.tfrecord", {"n": [1]})
    assert len(os.listdir("d")) == 7


def test_delimited_messages_may_be_gzipped():
    Path("d/a.bin.gz").write_bytes(gzip.compress(b"\1a\2bc"))
    assert list(read_delimited("d/a.bin.gz")) == [b"a", b"bc"]
    Path("d/a.bin.gz").write_bytes(POINTER)
    with pytest.raises(tfmsgs.DecodeError, match="LFS"):
        list(read_delimited("d/a.bin.gz"))


TIMES = [1700000001.0, 1700000060.0]


@pytest.mark.parametrize(
    "column",
    [
        TIMES,
        np.array(TIMES),
        np.array([TIMES, TIMES]),
        [[0.5, 1700000001], []],
        pd.Series([1700000001, None]),
        pd.Series(TIMES, dtype="double[pyarrow]"),
        pd.Categorical(TIMES),
    ],
    ids=lambda column: type(column).__name__,
)
def test_a_whole_number_that_float32_would_change_is_refused(column):
    with pytest.raises(tfmsgs.EncodeError, match=r"'t': .* 1700000001, .*np.int64 .* np.float32"):
        write_examples("a", {"t": column})


@pytest.mark.parametrize("value", [TIMES[0], TIMES, np.array(TIMES), [0.5, 1700000001]], ids=str)
def test_one_example_refuses_it_too(value):
    with pytest.raises(ValueError, match=r"'t': .* 1700000001, .* to 1700000000"):
        Example.from_features({"t": value})
    with pytest.raises(ValueError, match=r"'t': .* 1700000001"):
        SequenceExample.from_features({}, {"t": [0.5, value if np.ndim(value) else int(value)]})


def test_measurements_are_rounded_with_no_word():
    values = [0.1, 1700000001.5, 2.0**30, 6.02e23, -(2.0**24), np.inf, 1e-60]
    rounded = np.float32(values).tolist()
    write_examples("a", {"x": [values], "cast": np.float32([TIMES])})
    assert by_google("a") == [{"x": rounded, "cast": [1.7e9] * 2}]
    assert Example.FromString(bytes(Example.from_features({"x": values}))).to_features() == {
        "x": rounded
    }


def test_a_pandas_index_that_holds_data_is_written():
    table = pd.DataFrame({"id": [7, 9], "n": [1, 2]})
    for frame_, first in [
        (table.set_index("id"), {"id": [7], "n": [1]}),
        (table.set_index("id", drop=False), {"id": [7], "n": [1]}),
        (table.set_axis(["a", "b"]), {"index": [b"a"], "id": [7], "n": [1]}),
        (table[::-1], {"id": [9], "n": [2]}),
    ]:
        write_examples("a", frame_)
        assert by_google("a")[0] == first
