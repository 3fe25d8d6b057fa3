import datetime
import gzip
import io
import os
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import tfmsgs
from tests.faults import drafts_in, each_fault
from tests.oracle import google_class
from tfmsgs.io import Dense, Ragged, read_examples, read_records, write_examples
from tfmsgs.io._examples.columns import Kind


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def by_google(source):
    rows = []
    for record in read_records(source):
        features = google_class("tensorflow.Example").FromString(record).features.feature
        kinds = {name: feature.WhichOneof("kind") for name, feature in features.items()}
        rows.append({n: list(getattr(features[n], k).value) if k else [] for n, k in kinds.items()})
    return rows


NAN = float("nan")
INTS = pa.list_(pa.int16())
COLUMNS = {
    "ints": ([0, -1, 2**63 - 1, None], [[0], [-1], [2**63 - 1], None]),
    "bools": (np.array([True, False]), [[1], [0]]),
    "big-endian, strided": (np.arange(4, dtype=">i2")[::2], [[0], [2]]),
    "ints among floats": ([1, 0.5, NAN], [[1.0], [0.5], [NAN]]),
    "matrices": (np.arange(8.0).reshape(2, 2, 2).T, [[0.0, 4.0, 2.0, 6.0], [1.0, 5.0, 3.0, 7.0]]),
    "masked": (np.ma.array([1, 2], mask=[True, False]), [None, [2]]),
    "masked cells": (list(np.ma.array([1, 2], mask=[True, False])), [None, [2]]),
    "masked rows": (list(np.ma.array([[1], [2]], mask=[[True], [False]])), [None, [2]]),
    "text": (["é", b"\0", "", None, NAN], [["é".encode()], [b"\0"], [b""], None, None]),
    "numpy text": (np.array(["a", "bc"]), [[b"a"], [b"bc"]]),
    "long": ([b"x" * 300_000, b"y"], [[b"x" * 300_000], [b"y"]]),
    "lists": ([[1, 2], (), None, NAN, np.array([3])], [[1, 2], [], None, None, [3]]),
    "arrays": ([np.ones(2, "f"), np.ones(0, "f")], [[1.0, 1.0], []]),
    "nothing": ([None, []], [None, []]),
    "ragged": (Ragged(np.arange(4), np.array([1, 3, 3])), [[1, 2], []]),
    "pandas text": (pd.Series(["a", None, NAN]), [[b"a"], None, None]),
    "pandas objects": (pd.Series(["a", NAN, pd.NA], dtype=object), [[b"a"], None, None]),
    "pandas floats": (pd.Series([0.5, NAN]), [[0.5], [NAN]]),
    "pandas nullable": (pd.Series([2**60 + 1, None], dtype="Int64"), [[2**60 + 1], None]),
    "pandas category": (pd.Series(["a", None], dtype="category"), [[b"a"], None]),
    "pandas int category": (pd.Series([7, None], dtype="category"), [[7], None]),
    "arrow slice": (pa.array([[1], [2, 3], None, []], INTS)[1:], [[2, 3], None, []]),
    "arrow chunks": (pa.chunked_array([[1.5], [None]]), [[1.5], None]),
    "arrow views": (pa.array(["a", None], pa.string_view()), [[b"a"], None]),
    "arrow lists of views, as from Polars": (
        pa.array([["a", "b"], None, []], pa.large_list(pa.string_view())),
        [[b"a", b"b"], None, []],
    ),
    "arrow runs": (pa.RunEndEncodedArray.from_arrays([2, 3], [7, None])[1:], [[7], None]),
    "arrow dictionary": (pa.array(["a", None, "a"]).dictionary_encode(), [[b"a"], None, [b"a"]]),
    "arrow grids": (
        pa.array([[[1], [2]], None], pa.list_(pa.list_(pa.int8(), 1), 2)),
        [[1, 2], None],
    ),
    "arrow nulls": (pa.nulls(2), [None, None]),
}


@pytest.mark.parametrize(("column", "rows"), COLUMNS.values(), ids=COLUMNS)
def test_a_column_reads_back_in_googles_protobuf(column, rows):
    assert write_examples("a", {"é": column}) == ["a"]
    assert repr([row.get("é") for row in by_google("a")]) == repr(rows)


UNFIT = {
    "dates": [datetime.date.min, None],
    "times": np.array([1, 2], "M8[s]"),
    "durations": [np.timedelta64(1, "s")] * 2,
    "zoned": pd.Series(pd.to_datetime([1, 2], utc=True)),
    "complex": np.ones(2, complex),
    "mixed": [1, "a"],
    "dicts": [{}, {}],
    "nested": [[[1], [2, 3]], []],
    "inner null": [[1, None], []],
    "inner mask": [np.ma.array([1, 2], mask=[True, False]), []],
    "huge": [2**63, 0],
    "huge unsigned": np.array([2**63, 0], np.uint64),
    "huge float": [1e300, 0.0],
    "surrogate": ["\ud800", ""],
    "one value": "ab",
    "short": [1],
    "arrow struct": pa.array([{"string": 1}, None]),
    "arrow struct of views": pa.array([{"s": "a"}, None], pa.struct({"s": pa.string_view()})),
    "arrow permuted": pa.FixedShapeTensorArray.from_numpy_ndarray(
        np.ones((2, 2, 3)).swapaxes(1, 2)
    ),
    "arrow map": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
    "arrow nested": pa.array([[[1]], []]),
    "arrow inner null": pa.array([[1, None], []]),
    "arrow times": pa.array([1, 2], pa.timestamp("s")),
}


@pytest.mark.parametrize("name", UNFIT)
def test_a_column_that_cannot_be_a_feature_is_named(name):
    with pytest.raises(tfmsgs.EncodeError, match=f"^column '{name}': "):
        write_examples("a", {"good": [1, 2], name: UNFIT[name]}, shards=2)
    assert os.listdir() == []


def test_tables_of_every_kind_and_iterables_of_them():
    columns = {"n": [1, 2], "s": ["a", None], "xs": [[0.5], []]}
    rows = [{"n": [1], "s": [b"a"], "xs": [0.5]}, {"n": [2], "xs": []}]
    tables = [columns, pd.DataFrame(columns), pa.table(columns), pa.record_batch(columns)]
    for table in tables:
        assert by_google(write_examples("a", table)) == rows
    assert by_google(write_examples("b", iter(tables))) == rows * 4
    features = {"n": Dense("int8"), "s": None, "xs": None}
    write_examples("b", read_examples("a", features, batch_size=1))
    assert list(read_examples("b")) == list(read_examples("a"))


def test_a_later_table_may_lack_every_string():
    write_examples("a", pd.read_csv(io.StringIO("n,s\n1,a\n2,\n"), chunksize=1))
    assert by_google("a") == [{"n": [1], "s": [b"a"]}, {"n": [2]}]
    with pytest.raises(tfmsgs.EncodeError, match=r"'s'.*earlier table"):
        write_examples("a", [{"s": ["a"]}, {"s": [NAN, 0.5]}])


def test_mistakes_in_tables():
    with pytest.raises(tfmsgs.EncodeError, match=r"'n'.*earlier table"):
        write_examples("a", [{"n": [1]}, {"n": [0.5]}])
    with pytest.raises(tfmsgs.EncodeError, match="column 0: has a name of type int"):
        write_examples("a", pd.DataFrame([[1]]))
    with pytest.raises(tfmsgs.EncodeError, match="'n': occurs twice"):
        write_examples("a", pd.DataFrame([[1, 2]], columns=["n", "n"]))
    with pytest.raises(TypeError, match="RecordWriter"):
        write_examples("a", [b"record"])
    with pytest.raises(ValueError, match="shards"):
        write_examples("a", {"n": [1]}, shards=0)
    assert os.listdir() == []


@pytest.mark.parametrize("root", ["new/deep", "memory://written"])
@pytest.mark.parametrize(("rows", "sizes"), [(0, [0] * 3), (2, [1, 1, 0]), (11, [4, 4, 3])])
def test_shards_are_even_and_in_order(root, rows, sizes):
    for data in {"n": range(rows)}, ({"n": range(rows)[n : n + 5]} for n in range(0, rows, 5)):
        paths = write_examples(f"{root}/a", data, shards=3)
        assert paths == [f"{root}/a-0000{n}-of-00003" for n in range(3)]
        assert [len(by_google(path)) for path in paths] == sizes
        assert by_google(f"{root}/a@3") == [{"n": [n]} for n in range(rows)]


def test_the_name_chooses_compression_and_may_count_the_shards():
    calls = []
    paths = write_examples("a@2.gz", {"n": [1, 2]}, progress=lambda *call: calls.append(call))
    assert paths == ["a-00000-of-00002.gz", "a-00001-of-00002.gz"]
    with gzip.open(paths[1]) as file:
        assert by_google(file) == [{"n": [2]}]
        assert calls[-1] == (2 * file.tell(), 2 * file.tell())


@pytest.mark.once
@pytest.mark.parametrize(("shards", "wrap"), [(1, dict), (2, dict), (2, lambda table: [table])])
def test_the_old_or_the_new_shards_survive_any_fault(shards, wrap):
    for fault in each_fault():
        paths = write_examples("a", {"n": [1, 1]}, shards=shards)
        with fault:
            write_examples("a", wrap({"n": [2, 2]}), shards=shards)
        assert by_google(paths) in [[{"n": [n]}] * 2 for n in ((1, 2) if fault.fired else (2,))]
        assert drafts_in(".") == []


def test_kinds_are_the_field_numbers_that_the_c_loops_use():
    fields = google_class("tensorflow.Feature").DESCRIPTOR.fields
    assert {kind.name: kind.value for kind in Kind if kind} == {f.name: f.number for f in fields}


def test_rows_of_changing_sizes_under_names_of_any_length():
    rng = random.Random(0)
    kinds = [lambda: rng.getrandbits(rng.choice([3, 40])), lambda: 0.5, lambda: b"x" * 70]
    columns = {
        "n" * length: [
            None if count is None else [kinds[length % 3]() for _ in range(count)]
            for count in rng.choices([None, 0, 1, 1, 1, 2, 40], k=60)
        ]
        for length in [*range(1, 50), 200]
    }
    rows = [{n: c[row] for n, c in columns.items() if c[row] is not None} for row in range(60)]
    assert by_google(write_examples("a", columns)) == rows
