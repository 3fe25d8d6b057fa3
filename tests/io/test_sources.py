import functools
import http.server
import io
import sys
import threading
import uuid
import zipfile
from pathlib import Path

import fsspec
import pytest

import tfmsgs
from tests.io.framing import frame
from tfmsgs.io import EventWriter, RecordError, RecordWriter, read_records, read_scalars
from tfmsgs.io._files import locations

pytestmark = pytest.mark.once

ALL = [b"0", b"1", b"2", b"3", b"4"]


@pytest.fixture(params=["path", "file", "memory"])
def folder(request, tmp_path):
    """A folder of five record files, as a path or a URL."""
    roots = {"path": str(tmp_path), "file": tmp_path.as_uri(), "memory": f"memory://{uuid.uuid4()}"}
    root = roots[request.param]
    for record in reversed(ALL):
        with RecordWriter(f"{root}/part-{record.decode()}.gz") as writer:
            writer.write(record)
    return root


def test_a_glob_is_read_in_order_of_names(folder):
    assert list(read_records(f"{folder}/part-*")) == ALL


def test_a_list_keeps_its_order_and_may_mix_kinds(folder):
    source = [f"{folder}/part-4.gz", io.BytesIO(frame(b"x")), f"{folder}/part-[01].gz"]
    assert list(read_records(source)) == [b"4", b"x", b"0", b"1"]


@pytest.mark.parametrize("name", ["absent", "absent-*"])
def test_a_source_that_matches_nothing_fails_at_the_call(folder, name):
    with pytest.raises(FileNotFoundError, match="absent"):
        read_records([f"{folder}/part-0.gz", f"{folder}/{name}"])


def test_shards_deal_out_the_files(folder):
    shares = [list(read_records(f"{folder}/part-*", shard=(index, 2))) for index in range(2)]
    assert shares == [[b"0", b"2", b"4"], [b"1", b"3"]]
    assert list(read_records(f"{folder}/part-*", shard=(6, 7))) == []


@pytest.mark.parametrize("shard", [(2, 2), (-1, 2), (0, 0)])
def test_an_impossible_shard_is_refused(shard):
    with pytest.raises(ValueError, match="0 <= index < count"):
        read_records([], shard=shard)


def test_damage_names_the_file_that_a_glob_found(folder):
    with fsspec.open(f"{folder}/part-9", "wb") as file:
        file.write(bytes(40))
    with pytest.raises(RecordError) as caught:
        list(read_records(f"{folder}/part-*"))
    assert Path(caught.value.file) == Path(f"{folder}/part-9")


def test_logs_are_written_and_found_under_a_folder(folder):
    for run in ("b", "a/train"):
        with EventWriter(f"{folder}/{run}") as writer:
            writer.scalar("loss", 1, 0)
    assert read_scalars(folder)["run"].tolist() == ["a/train", "b"]
    assert read_scalars(f"{folder}/")["run"].tolist() == ["a/train", "b"]


def test_a_name_that_looks_like_a_glob_is_taken_as_it_is(tmp_path):
    (tmp_path / "a[1]").write_bytes(frame(b"brackets"))
    (tmp_path / "a1").write_bytes(frame(b"other"))
    assert list(read_records(tmp_path / "a[1]")) == [b"brackets"]


def test_a_chained_url_keeps_its_chain(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for record in ALL:
            archive.writestr(f"data/{record.decode()}.tfrecord", frame(record))
    assert list(read_records(f"zip://data/*.tfrecord::{tmp_path.as_uri()}/all.zip")) == ALL


def test_http(tmp_path):
    for record in ALL:
        (tmp_path / f"{record.decode()}.tfrecord").write_bytes(frame(record))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            assert list(read_records(f"http://127.0.0.1:{server.server_port}/*.tfrecord")) == ALL
        finally:
            server.shutdown()


def test_an_open_file_is_read_from_where_it_stands_and_stays_open():
    file = io.BytesIO(b"skip" + frame(b"a"))
    file.seek(4)
    assert list(read_records(file)) == [b"a"]
    assert not file.closed


@pytest.mark.parametrize(
    ("source", "advice"), [(b"data", "io.BytesIO"), (3, "not int"), (io.StringIO(), "'rb'")]
)
def test_what_is_no_source_is_explained(source, advice):
    with pytest.raises(TypeError, match=advice):
        read_records(source)


def test_a_url_without_fsspec_gives_the_line_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(ImportError, match=r"tfmsgs\[fs\]: pip install fsspec$") as caught:
        read_records("memory://data")
    assert isinstance(caught.value, tfmsgs.Error)


def test_a_chained_url_is_joined_and_split_at_its_innermost_path():
    chain = "::s3://bucket/folder/all.zip"
    assert locations.join(f"zip://logs{chain}", "run", "a") == f"zip://logs/run/a{chain}"
    assert locations.split(f"zip://logs/a{chain}") == (f"zip://logs{chain}", "a")
    assert locations.join(*locations.split(f"zip://a{chain}")) == f"zip://a{chain}"


def test_logs_are_found_inside_an_archive(tmp_path):
    with EventWriter(tmp_path / "train") as writer:
        writer.scalar("loss", 0.5, 1)
    [file] = (tmp_path / "train").iterdir()
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(file, f"logs/train/{file.name}")
    table = read_scalars(f"zip://logs::{tmp_path.as_uri()}/all.zip")
    assert (table["run"].tolist(), table["value"].tolist()) == (["train"], [0.5])
