import contextlib
import hashlib
import os
import pickle
import shutil
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import fsspec
import ml_dtypes
import numpy as np
import pytest

from tests.io.checkpoint_files import FIXTURES, MODELS, copy_fixture, entry, forge
from tests.shared import CORPUS, ROOT, WILD, manifest, needs_shared
from tfmsgs import DecodeError
from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.io import Checkpoint, write_checkpoint
from tfmsgs.io._checkpoint.index import slice_key
from tfmsgs.io._files.crc32c import crc32c, masked
from tfmsgs.tensorflow import DataType

GRID = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]


def test_reads_what_tensorflow_wrote():
    arrays = Checkpoint(FIXTURES / "plain")
    assert [(name, array.dtype, array.tolist()) for name, array in arrays.items()] == [
        ("grid", np.float32, GRID),
        ("half", ml_dtypes.bfloat16, [1.5, -2]),
        ("none", np.int32, [[], []]),
        ("step", np.int64, 7),
        ("words", object, [b"a\0", b"", b"\xff" * 130]),
    ]


def test_slices_in_several_shards_are_put_together():
    checkpoint = Checkpoint(FIXTURES / "sliced")
    assert checkpoint.shards == 2
    assert {name: array.tolist() for name, array in checkpoint.items()} == {
        "grid": GRID,
        "words": [b"a", b"b", b"c"],
    }
    assert sorted(checkpoint.info["grid"].slices) == [np.s_[0:3, 0:1], np.s_[0:3, 1:4]]
    assert checkpoint.info["grid"].nbytes == 48


def test_a_variant_reads_as_its_message():
    variant = Checkpoint(FIXTURES / "variant")["list"].item()
    assert variant.type_name == "tensorflow::data::Optional"
    assert variant.tensors[0].to_numpy().tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "spans", "key"),
    [
        (b"w", [(0, -1), (63, 64)], "00 77 0001 0102 80 7f bf c040"),
        (b"\0\xff", [(0x424242, -0x800)], "00 00ff ff00 0001 0101 f0424242 3800"),
        (b"", [(2**55, 2**63 - 1)], "00 0001 0101 ff8080000000000000 ffc07fffffffffffffff"),
    ],
)
def test_slice_keys_are_in_ordered_code(name, spans, key):
    assert slice_key(name, spans) == bytes.fromhex(key)


def test_a_big_endian_checkpoint_gives_native_arrays(tmp_path):
    lengths = struct.pack(">II", 2, 1)
    inner = struct.pack(">I", masked(crc32c(lengths)))
    data = struct.pack(">2f", 1, 2) + b"\x3f\xc0" + b"\2\1" + inner + b"abc"
    entries = {
        b"c": entry("DT_COMPLEX64", [], data[:8]),
        b"h": entry("DT_BFLOAT16", [], data[8:10], offset=8),
        b"s": entry("DT_STRING", [2], lengths + inner + b"abc", offset=10, size=9),
    }
    arrays = Checkpoint(forge(tmp_path / "c", entries, data, endianness="BIG")).values()
    assert [array.tolist() for array in arrays] == [1 + 2j, 1.5, [b"ab", b"c"]]
    assert all(array.dtype.isnative for array in arrays)


def test_listing_needs_no_data_file(tmp_path):
    data, _ = copy_fixture("plain", tmp_path / "c")
    data.unlink()
    checkpoint = Checkpoint(tmp_path)
    info = checkpoint.info["half"]
    assert (info.dtype, info.shape, info.nbytes, info.slices) == (DataType.DT_BFLOAT16, (2,), 4, ())
    assert (len(checkpoint), "grid" in checkpoint, "gird" in checkpoint) == (5, True, False)


def test_listing_does_not_import_numpy():
    prefix = MODELS / "keras3" if COMPILED else FIXTURES / "sliced"  # long checksums need C or it
    code = "import sys, tfmsgs.io as io; io.Checkpoint(sys.argv[1]).named(); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code, prefix], cwd=ROOT)
    assert {b"numpy", b"tfmsgs.io._checkpoint"} & set(output.split()) == {b"tfmsgs.io._checkpoint"}


def test_a_name_without_its_suffix_gets_a_hint(tmp_path):
    checkpoint = Checkpoint(write_checkpoint(tmp_path / "c", {"w/.ATTRIBUTES/VARIABLE_VALUE": 1}))
    with pytest.raises(KeyError, match="Did you mean 'w/.ATTRIBUTES/VARIABLE_VALUE'"):  # noqa: RUF043
        checkpoint["w"]
    assert checkpoint.get("w") is None


def test_arrays_are_the_callers_own_and_a_checkpoint_pickles():
    checkpoint = pickle.loads(pickle.dumps(Checkpoint(FIXTURES / "plain")))
    checkpoint["grid"][:] = 0
    assert checkpoint["grid"].tolist() == GRID


@pytest.mark.skipif(not COMPILED, reason="the checksum in Python has buffers of its own")
def test_memory_holds_one_variable_to_read_or_copy_and_none_to_verify(tmp_path):
    size = 2**21
    prefix = write_checkpoint(tmp_path / "c", dict.fromkeys("ab", np.ones(size, np.uint8)))
    checkpoint = Checkpoint(prefix)
    for job, limit in [
        (checkpoint.verify, 0.5),
        (lambda: checkpoint["a"], 1.5),
        (lambda: write_checkpoint(tmp_path / "copy", checkpoint), 1.5),
    ]:
        tracemalloc.start()
        job()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < limit * size


class TestFinding:
    @pytest.mark.parametrize(
        "path",
        ["", ".", "m.1", "m.1.index", "m.1.data-00000-of-00001", "m.1.meta", "checkpoint"],
    )
    @pytest.mark.parametrize("absolute", [False, True])
    def test_by_prefix_folder_or_member(self, tmp_path, path, absolute):
        copy_fixture("plain", tmp_path / "m.1")
        copy_fixture("sliced", tmp_path / "m.2")
        (tmp_path / "checkpoint").write_bytes(b'\xef\xbb\xbfmodel_checkpoint_path: "m.1"\r\n')
        with contextlib.chdir(tmp_path):
            assert Checkpoint(tmp_path / path if absolute else path)["step"] == 7

    @pytest.mark.parametrize("path", ["", "variables", "saved_model.pb"])
    def test_by_saved_model(self, tmp_path, path):
        copy_fixture("plain", tmp_path / "variables" / "variables")
        (tmp_path / "saved_model.pb").touch()
        assert Checkpoint(tmp_path / path)["step"] == 7

    def test_a_folder_may_be_called_checkpoint(self, tmp_path):
        copy_fixture("plain", tmp_path / "checkpoint" / "m")
        copy_fixture("sliced", tmp_path / "variables" / "variables")
        (tmp_path / "checkpoint" / "._m.index").touch()
        assert "step" in Checkpoint(tmp_path / "checkpoint")
        assert "step" not in Checkpoint(tmp_path)

    @pytest.mark.parametrize("origin", ["{}/old/m", "/gone/m", r"C:\\run\\m", "run/m", "gs://b/m"])
    def test_a_copied_folder_gives_its_own_checkpoint(self, tmp_path, origin):
        copy_fixture("sliced", tmp_path / "old" / "m")
        copy_fixture("plain", tmp_path / "m")
        (tmp_path / "checkpoint").write_text(f'model_checkpoint_path: "{origin.format(tmp_path)}"')
        assert Checkpoint(tmp_path).prefix == str(tmp_path / "m")

    @pytest.mark.parametrize("latest", ["{}/best/m", "best/m"])
    def test_the_latest_may_lie_in_another_folder(self, tmp_path, latest):
        copy_fixture("plain", tmp_path / "best" / "m")
        latest = latest.format(tmp_path.as_posix())
        (tmp_path / "checkpoint").write_text(f'model_checkpoint_path: "{latest}"')
        assert Path(Checkpoint(tmp_path).prefix) == tmp_path / "best" / "m"

    @pytest.mark.parametrize(
        ("state", "reason"),
        [
            ('model_checkpoint_path: "m.2"', "'m.2', but its index is missing"),
            (f'model_checkpoint_path: "file://{FIXTURES}/plain"', "its index is missing"),
            ('model_checkpoint_path: "a\\0/b"', "its index is missing"),
            ("", "names no checkpoint"),
            ('model_checkpoint_path: "m.', "1:"),
        ],
    )
    def test_a_bad_state_file_never_leads_to_an_older_checkpoint(self, tmp_path, state, reason):
        copy_fixture("plain", tmp_path / "m.1")
        (tmp_path / "checkpoint").write_text(state)
        with contextlib.chdir(tmp_path), pytest.raises(DecodeError, match=f"^checkpoint.*{reason}"):
            Checkpoint("checkpoint")

    @pytest.mark.parametrize("latest", ['"m.1"\nmodel_checkpoint_path: "m.2"', '"m.2.index"'])
    def test_a_state_file_may_be_edited_by_hand(self, tmp_path, latest):
        for name in "m.1", "m.2":
            copy_fixture("plain", tmp_path / name)
        (tmp_path / "checkpoint").write_text(f"model_checkpoint_path: {latest}")
        assert Checkpoint(tmp_path).prefix == str(tmp_path / "m.2")

    @pytest.mark.parametrize("path", ["k", "k/", "k/.index"])
    @pytest.mark.parametrize("has_state", [False, True])
    def test_the_prefix_may_be_a_folder_as_keras_writes_it(self, tmp_path, path, has_state):
        (tmp_path / "k").mkdir()
        for file in FIXTURES.glob("plain.*"):
            shutil.copy(file, tmp_path / "k" / file.suffix)
        if has_state:
            (tmp_path / "k/checkpoint").write_text('model_checkpoint_path: "."')
        assert Checkpoint(f"{tmp_path}/{path}").prefix in (
            f"{tmp_path}/k/",
            f"{tmp_path}/k{os.sep}",
        )

    def test_a_prefix_comes_before_a_folder_of_its_name(self, tmp_path):
        copy_fixture("plain", tmp_path / "best")
        (tmp_path / "best").mkdir()
        write_checkpoint(tmp_path / "best", {"step": Checkpoint(tmp_path / "best")["step"] + 1})
        assert Checkpoint(tmp_path / "best")["step"] == 8

    def test_what_is_no_checkpoint_says_why(self, tmp_path):
        with pytest.raises(DecodeError, match="holds no checkpoint"):
            Checkpoint(tmp_path)
        with pytest.raises(FileNotFoundError, match="nowhere"):
            Checkpoint(tmp_path / "nowhere" / "m")
        with pytest.raises(DecodeError, match="not part of a checkpoint"):
            Checkpoint(__file__)
        copy_fixture("plain", tmp_path / "a")
        data, index = copy_fixture("plain", tmp_path / "b")
        with pytest.raises(DecodeError, match="holds 2 checkpoints; name one of them: 'a', 'b'"):
            Checkpoint(tmp_path)
        index.unlink()
        for path in data, tmp_path / "b":
            with pytest.raises(DecodeError, match=r"b\.index: the checkpoint's index is missing"):
                Checkpoint(path)

    @pytest.mark.parametrize("path", ["run", "run/", "run/m", "run/m.index"])
    def test_by_url(self, tmp_path, path):
        copy_fixture("sliced", tmp_path / "top" / "run" / "m")
        archive = shutil.make_archive(tmp_path / "archive", "zip", tmp_path / "top")
        fsspec.filesystem("memory").put(str(tmp_path / "top"), f"/{tmp_path.name}", recursive=True)
        for url in f"memory://{tmp_path.name}/{path}", f"zip://{path}::{archive}":
            checkpoint = Checkpoint(url)
            checkpoint.verify()
            assert checkpoint["grid"].tolist() == GRID
            assert checkpoint["words"].tolist() == [b"a", b"b", b"c"]


def test_a_small_remote_variable_takes_one_request(tmp_path, monkeypatch):
    arrays = {f"w{number}": np.float32([number]) for number in range(20)}
    checkpoint = Checkpoint(write_checkpoint(f"memory://{tmp_path.name}/c", arrays))
    requests, store = [], type(fsspec.filesystem("memory"))
    for name in "cat_file", "info", "_open", "ls":
        real = getattr(store, name)
        spy = lambda *a, real=real, **k: requests.append(real) or real(*a, **k)  # noqa: E731
        monkeypatch.setattr(store, name, spy)
    assert dict(checkpoint) == arrays
    assert len(requests) == 20


def test_remote_damage_is_named_as_local_damage_is(tmp_path):
    checkpoint = Checkpoint(write_checkpoint(f"memory://{tmp_path.name}/c", {"w": [1.0, 2.0]}))
    store, data = fsspec.filesystem("memory"), f"{checkpoint.prefix}.data-00000-of-00001"
    store.pipe(data, b"123")
    with pytest.raises(DecodeError, match="cut short") as error:
        checkpoint["w"]
    assert (error.value.source, error.value.offset) == (data, 0)
    store.rm(data)
    with pytest.raises(DecodeError, match="the data file is missing"):
        checkpoint["w"]


def test_a_notebook_gets_a_short_table_of_escaped_names(tmp_path):
    arrays = {f"<b>{number:03}": np.int8([1, 2]) for number in range(500)}
    checkpoint = Checkpoint(write_checkpoint(tmp_path / "c", arrays))
    for shown in checkpoint, checkpoint.named():
        html = shown._repr_html_()
        assert "<td>&lt;b&gt;000</td><td>int8</td><td>[2]</td>" in html
        assert "and 480 more" in html
        assert len(html) + len(repr(shown)) < 3000


def sha256(array):
    if array.dtype == object:
        data = b"".join(struct.pack("<Q", len(item)) + item for item in array.flat)
        return hashlib.sha256(data).hexdigest()
    return hashlib.sha256(array.tobytes()).hexdigest()


def answers(key):
    return [
        pytest.param(folder, path, facts, id=path)
        for folder in (CORPUS, WILD)
        for path, facts in manifest(folder).items()
        if key in facts and facts["kind"].startswith(("checkpoint", "text"))
    ]


@needs_shared
@pytest.mark.parametrize(("folder", "path", "facts"), answers("variables"))
def test_every_variable_is_what_tensorflow_reads(folder, path, facts):
    checkpoint = Checkpoint(folder / path)
    checkpoint.verify()
    assert list(checkpoint) == sorted(facts["variables"])
    for name, expected in facts["variables"].items():
        array, info = checkpoint[name], checkpoint.info[name]
        assert array.shape == info.shape == tuple(expected["shape"])
        assert sha256(array) == expected["sha256"]
        if folder == CORPUS:
            assert dtype_name(info.dtype) == expected["dtype"]
            assert array.dtype.name == expected["dtype"].replace("string", "object")
    if folder == CORPUS:
        assert (Path(checkpoint.prefix), checkpoint.shards) == (
            folder / facts["prefix"],
            facts["shards"],
        )
    for name, expected in facts.get("slices", {}).items():
        assert [
            {"offset": [s.start for s in region], "shape": [s.stop - s.start for s in region]}
            for region in checkpoint.info[name].slices
        ] == expected


@needs_shared
@pytest.mark.parametrize(("folder", "path", "facts"), answers("latest"))
def test_a_folder_opens_the_latest_that_tensorflow_finds(folder, path, facts):
    assert Path(Checkpoint((folder / path).parent).prefix) == folder / facts["latest"]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (r"D:\models\m-2", "m-2"),
        (r"D:\runs\net-2", "net-2"),
        (r"D:\\runs\\net-2", "net-2"),
        (r"C:\Users\x\2024", "2024"),
        (r"\\server\share\best", "best"),
        (r"/runs/caf\303\251", "café"),
    ],
)
def test_a_state_file_may_have_windows_paths_as_people_type_them(tmp_path, path, name):
    write_checkpoint(tmp_path / "other", {"w": 0})
    write_checkpoint(tmp_path / name, {"w": 1})
    lines = f'model_checkpoint_path: "{path}"\r\nall_model_checkpoint_paths: "{path}"\r\n'
    (tmp_path / "checkpoint").write_bytes(lines.encode("utf-8-sig"))
    assert Checkpoint(tmp_path)["w"] == 1
