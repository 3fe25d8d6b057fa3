import errno
import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from tests.io.checkpoint_files import FIXTURES, copy_fixture
from tfmsgs.io import Checkpoint, write_checkpoint
from tfmsgs.io._checkpoint.sstable import read_table
from tfmsgs.tensorflow import DataType


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("name", ["plain", "variant"])
@pytest.mark.parametrize("wrap", [dict, lambda checkpoint: checkpoint])
def test_writes_the_bytes_that_tensorflow_writes(tmp_path, name, wrap):
    write_checkpoint(tmp_path / "new" / name, wrap(Checkpoint(FIXTURES / name)))
    data, index = f"{name}.data-00000-of-00001", f"{name}.index"
    ours, theirs = (
        contents(tmp_path / "new"),
        {n: (FIXTURES / n).read_bytes() for n in (data, index)},
    )
    assert ours.keys() == theirs.keys()
    assert ours[data] == theirs[data]
    assert read_table(ours[index]) == read_table(theirs[index])


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (np.arange(6, dtype=">i4").reshape(2, 3).T[::-1], "DT_INT32", [[2, 5], [1, 4], [0, 3]]),
        (np.broadcast_to(np.float16(2), (2, 2)), "DT_HALF", [[2, 2], [2, 2]]),
        (np.array([-8, 7], ml_dtypes.int4), "DT_INT4", [-8, 7]),
        (np.array([(-1,)], [("qint8", "i1")]), "DT_QINT8", [-1]),
        (1.5, "DT_DOUBLE", 1.5),
        (True, "DT_BOOL", True),
        (b"a\0", "DT_STRING", b"a\0"),
        ([["é", b"\0"]], "DT_STRING", [[b"\xc3\xa9", b"\0"]]),
        (np.array(["ab", "c"]), "DT_STRING", [b"ab", b"c"]),
        (np.empty((0, 2), object), "DT_STRING", []),
    ],
)
def test_takes_any_layout_and_plain_values(tmp_path, value, dtype, expected):
    checkpoint = Checkpoint(write_checkpoint(tmp_path / "c", {"x": value}))
    assert (checkpoint.info["x"].dtype.name, checkpoint["x"].tolist()) == (dtype, expected)


def test_dtypes_convert_and_a_copy_keeps_them(tmp_path):
    dtypes = {"q": DataType.DT_QUINT8, "w": np.float16}
    first = Checkpoint(write_checkpoint(tmp_path / "a", {"q": [1, 255], "w": 0.5}, dtypes=dtypes))
    copy = Checkpoint(write_checkpoint(tmp_path / "b", first))
    assert [info.dtype.name for info in copy.info.values()] == ["DT_QUINT8", "DT_HALF"]
    assert [array.tolist() for array in copy.values()] == [[1, 255], 0.5]


def test_a_checkpoint_can_replace_the_one_it_is_read_from(tmp_path):
    copy_fixture("plain", tmp_path / "c")
    write_checkpoint(tmp_path / "c", Checkpoint(tmp_path), dtypes={"grid": np.float64})
    assert Checkpoint(tmp_path)["grid"].tobytes() == np.arange(12.0).tobytes()
    assert len(contents(tmp_path)) == 2


@pytest.mark.parametrize(
    ("tensors", "dtypes", "error", "reason"),
    [
        ({"x": None}, {}, TypeError, "variable 'x': holds a NoneType"),
        ({"x": ["a", 1]}, {}, TypeError, "variable 'x': holds a int"),
        ({"x": {"nested": 1}}, {}, TypeError, "variable 'x': holds a dict"),
        ({"x": np.datetime64("2020")}, {}, TypeError, "variable 'x': .*datetime64"),
        ({"x": [[1], [1, 2]]}, {}, ValueError, "variable 'x': "),
        ({"x": 300}, {"x": np.int8}, ValueError, "variable 'x': 300 does not fit"),
        ({"x": 1}, {"x": DataType.DT_VARIANT}, ValueError, "variable 'x': .*variant"),
        ({"x": 1}, {"x": DataType.DT_INT64_REF}, ValueError, "variable 'x': .*int64_ref"),
        ({"x": 1}, {"y": np.int8}, ValueError, "'y', which is not among"),
        ({"": 1}, {}, ValueError, "cannot be empty"),
        ({b"x": 1}, {}, TypeError, "not bytes"),
    ],
)
def test_a_bad_value_leaves_the_older_checkpoint(tmp_path, tensors, dtypes, error, reason):
    copy_fixture("plain", tmp_path / "c")
    before = contents(tmp_path)
    with pytest.raises(error, match=reason):
        write_checkpoint(tmp_path / "c", {"good": [1.0]} | tensors, dtypes=dtypes)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("failing_call", [1, 2], ids=["data", "index"])
@pytest.mark.parametrize("function", ["fsync", "replace"])
def test_a_failing_disk_leaves_the_older_checkpoint(
    tmp_path, monkeypatch, function, failing_call, links
):
    def break_call(name, number):
        real, calls = getattr(os, name), []

        def flaky(*args):
            calls.append(args)
            if len(calls) == number:
                raise OSError(errno.EIO, "the disk failed")
            return real(*args)

        monkeypatch.setattr(os, name, flaky)

    copy_fixture("plain", tmp_path / "c")
    before = contents(tmp_path)
    break_call(function, failing_call)
    if not links:
        break_call("link", 1)
    with pytest.raises(OSError, match="the disk failed"):
        write_checkpoint(tmp_path / "c", {"x": 1})
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("prefix", "reason"),
    [(".", "is a folder"), ("new/", "is a folder")],
)
def test_a_prefix_names_local_files(tmp_path, monkeypatch, prefix, reason):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=reason):
        write_checkpoint(prefix, {"x": 1})
    assert not list(Path().iterdir())
