import os
import stat
import tempfile
import threading
import uuid

import pytest

from tests.faults import disk_full_at, drafts_in, each_fault
from tfmsgs.io._files import locations
from tfmsgs.io._files.atomic import Drafts, replacing

pytestmark = pytest.mark.once


def write(path, data):
    with replacing(path) as file:
        file.write(data)


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "model.pb"
    path.write_bytes(b"old")

    def interrupted():
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_permissions_carry_over(tmp_path):
    path = tmp_path / "model.pb"
    path.write_bytes(b"old")
    path.chmod(0o640)
    write(path, b"new")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o640)


def test_a_new_file_gets_the_usual_permissions(tmp_path):
    (tmp_path / "plain").write_bytes(b"")
    write(tmp_path / "new", b"")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.skipif(
    hasattr(os, "geteuid") and os.geteuid() == 0, reason="root may write to any file"
)
def test_a_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "model.pb"
    path.write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match=r"model\.pb"):
        write(path, b"new")
    assert path.read_bytes() == b"old"


def test_a_link_keeps_pointing_at_the_new_file(tmp_path):
    (tmp_path / "real").write_bytes(b"old")
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


def test_a_pipe_is_written_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    write(pipe, b"data")
    reader.join(10)
    assert received == [b"data"]
    assert pipe.is_fifo()


def test_a_missing_folder_is_reported_under_the_name_given(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent[/\\]+model\.pb"):
        write(tmp_path / "absent" / "model.pb", b"")


def test_a_name_that_ends_in_a_slash_is_no_file(tmp_path):
    with pytest.raises(IsADirectoryError):
        write(f"{tmp_path}/new/", b"")
    assert list(tmp_path.iterdir()) == []


def test_a_descriptor_s_name_appends_where_its_owner_does(tmp_path):
    log = tmp_path / "all.log"
    log.write_bytes(b"old ")
    with log.open("ab") as file:
        write(f"/dev/fd/{file.fileno()}", b"new")
    assert log.read_bytes() == b"old new"


def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError, match=r"too large: .*model\.pb"), disk_full_at(10):
        write(tmp_path / "model.pb", bytes(11))
    assert list(tmp_path.iterdir()) == []


def write_all(folder, files):
    with Drafts() as drafts:
        for name, data in files.items():
            with drafts.open(f"{folder}/{name}") as file:
                file.write(data)


def read_all(folder):
    names = locations.list_folder(folder)
    return {name: locations.read_range(f"{folder}/{name}", 0, 99) for name in names}


@pytest.mark.parametrize("names", ["a", "abc"])
@pytest.mark.parametrize("place", ["path", "path without links", "file", "memory"])
def test_files_are_all_old_or_all_new_whatever_fails(tmp_path, monkeypatch, names, place):
    def link(*_):
        raise PermissionError

    if place == "path without links":
        monkeypatch.setattr(os, "link", link)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    root = {"file": tmp_path.as_uri(), "memory": "memory:/"}.get(place, tmp_path)
    old, new = {"a": b"old", "c": b"old"}, dict.fromkeys(names, b"new")
    for fault in each_fault():
        locations.make_folder(folder := f"{root}/{uuid.uuid4()}")
        write_all(folder, old)
        with fault:
            write_all(folder, new)
        assert read_all(folder) in ([old, old | new] if fault.fired else [old | new]), fault
    assert drafts_in(tmp_path) == []


def test_remote_files_come_back_if_a_later_upload_fails(monkeypatch):
    from fsspec.implementations.memory import MemoryFileSystem

    def cp_file(self, source, path):
        if path.endswith("c"):
            raise ConnectionError
        copy(self, source, path)

    folder, old, copy = (
        f"memory://{uuid.uuid4()}",
        {"a": b"1", "c": b"1"},
        MemoryFileSystem.cp_file,
    )
    write_all(folder, old)
    monkeypatch.setattr(MemoryFileSystem, "cp_file", cp_file)
    with pytest.raises(ConnectionError):
        write_all(folder, dict.fromkeys("abc", b"2"))
    assert read_all(folder) == old


@pytest.mark.parametrize("place", ["path", "memory"])
def test_a_removed_file_goes_with_the_others_or_stays(tmp_path, place):
    root, old = "memory:/" if place == "memory" else tmp_path, {"a": b"old", "b": b"old"}
    for fault in each_fault():
        locations.make_folder(folder := f"{root}/{uuid.uuid4()}")
        write_all(folder, old)
        with fault, Drafts() as drafts:
            drafts.remove(f"{folder}/b")
            drafts.remove(f"{folder}/absent")
            with drafts.open(f"{folder}/a") as file:
                file.write(b"new")
        assert read_all(folder) in [{"a": b"new"}, *[old] * bool(fault.fired)], fault
