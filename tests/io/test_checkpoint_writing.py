from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from tests.faults import drafts_in, each_fault
from tests.io.checkpoint_files import FIXTURES, copy_fixture
from tfmsgs import DecodeError
from tfmsgs.io import Checkpoint, edit_checkpoint, write_checkpoint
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


@pytest.mark.once
@pytest.mark.parametrize("has_older", [True, False])
@pytest.mark.parametrize("is_edit", [False, True], ids=["write", "edit"])
def test_the_old_or_the_new_checkpoint_survives_every_fault(tmp_path, has_older, is_edit):
    prefix = tmp_path / "c"
    source = write_checkpoint(tmp_path / "source" / "c", {"y": [2, 3]})
    for fault in each_fault():
        for file in tmp_path.glob("c.*"):
            file.unlink()
        if has_older:
            write_checkpoint(prefix, {"x": [1]})
        with fault:
            if is_edit:
                edit_checkpoint(source, prefix, rename={"y": "x"})
            else:
                write_checkpoint(prefix, {"x": [2, 3]})
        found = Checkpoint(prefix)["x"].tolist() if list(tmp_path.glob("c.*")) else None
        assert found == [2, 3] or (fault.fired and found == ([1] if has_older else None)), fault
        assert drafts_in(tmp_path) == []


def test_any_byte_but_zero_is_stored_as_one(tmp_path):
    write_checkpoint(tmp_path / "c", {"m": np.frombuffer(b"\xff\0\2", bool)})
    assert (tmp_path / "c.data-00000-of-00001").read_bytes() == b"\1\0\1"


def test_a_url_is_written_to_and_seen_afresh(tmp_path):
    url = f"memory://{tmp_path.name}/run"
    with pytest.raises(FileNotFoundError):
        Checkpoint(url)
    for value in 1, 2:
        assert write_checkpoint(f"{url}/c", {"x": value}) == f"{url}/c"
        assert Checkpoint(url)["x"] == value


def test_progress_counts_the_bytes_of_a_copy_and_of_a_check(tmp_path):
    source = Checkpoint(write_checkpoint(tmp_path / "a", {"x": np.int8([1, 2]), "y": np.int32(3)}))
    calls = []
    write_checkpoint(tmp_path / "b", source, progress=lambda *pair: calls.append(pair))
    source.verify(progress=lambda *pair: calls.append(pair))
    assert calls == [(2, 6), (6, 6)] * 2


def test_progress_over_arrays_ends_with_the_total(tmp_path):
    calls, arrays = [], {"x": np.int8([1, 2]), "y": np.int32(3)}
    write_checkpoint(tmp_path / "a", arrays, progress=lambda *pair: calls.append(pair))
    assert calls == [(2, 0), (6, 0), (6, 6)]


def test_damage_in_the_source_is_never_copied_under_a_new_checksum(tmp_path):
    data, _ = copy_fixture("plain", tmp_path / "a")
    data.write_bytes(b"\1" + data.read_bytes()[1:])
    with pytest.raises(DecodeError, match="fails its checksum"):
        write_checkpoint(tmp_path / "b", Checkpoint(tmp_path / "a"))
    assert len(contents(tmp_path)) == 2


@pytest.mark.parametrize(
    ("prefix", "reason"),
    [(".", "is a folder"), ("new/", "is a folder")],
)
def test_a_folder_is_no_prefix(tmp_path, monkeypatch, prefix, reason):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=reason):
        write_checkpoint(prefix, {"x": 1})
    assert not list(Path().iterdir())
