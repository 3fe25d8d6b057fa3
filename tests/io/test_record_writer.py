"""What threads, forks, interrupts and full disks may expect of a RecordWriter."""

import gc
import io
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults import disk_full_at, drafts_in, each_fault
from tests.io.framing import frame
from tests.shared import ROOT
from tfmsgs.io import RecordWriter, read_records

pytestmark = pytest.mark.once

OLD = [b"old"]
NEW = [b"first", random.Random(0).randbytes(70_000), b"last"]
any_name = pytest.mark.parametrize("name", ["a", "a.gz"])


def write(path, records, flush=False):
    with RecordWriter(path) as writer:
        for record in records:
            writer.write(record)
            if flush:
                writer.flush()


def saved(path):
    return list(read_records(path, on_damage=lambda error: None))


@any_name
def test_threads_may_share_a_writer(tmp_path, name):
    records = [random.Random(n).randbytes(20_000) for n in range(200)]
    with RecordWriter(tmp_path / name) as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(writer.write, records))
    assert sorted(read_records(tmp_path / name)) == sorted(records)


@any_name
def test_the_old_or_the_new_file_survives_any_fault(tmp_path, name):
    for fault in each_fault():
        write(tmp_path / name, OLD)
        with fault:
            write(tmp_path / name, NEW)
        assert list(read_records(tmp_path / name)) in ([OLD, NEW] if fault.fired else [NEW]), fault
        assert drafts_in(tmp_path) == []


@any_name
@pytest.mark.parametrize("old", [None, OLD])
def test_a_file_that_is_new_or_flushed_keeps_its_first_records(tmp_path, name, old):
    path = tmp_path / name
    for fault in each_fault():
        path.unlink(missing_ok=True)
        if old:
            write(path, old)
        with fault:
            write(path, NEW, flush=True)
        assert saved(path) in [old, *(NEW[:n] for n in range(bool(old), 4))], fault
        assert name.endswith(".gz") or list(read_records(path)) == saved(path)
        assert drafts_in(tmp_path) == []


@pytest.mark.parametrize("root", ["{}", "file://{}", "memory://{}"])
def test_an_older_file_stays_until_a_flush(tmp_path, root):
    path = f"{root.format(tmp_path)}/a"
    write(path, OLD)
    with pytest.raises(TypeError):
        write(path, [*NEW, "no record"])
    with RecordWriter(path) as writer:
        writer.write(b"one")
        assert list(read_records(path)) == OLD
        writer.flush()
        assert list(read_records(path)) == [b"one"]
        writer.write(b"two")
    assert list(read_records(path)) == [b"one", b"two"]
    write(path, NEW)
    assert (list(read_records(path)), drafts_in(tmp_path)) == (NEW, [])


def test_a_link_and_the_permissions_carry_over(tmp_path):
    write(tmp_path / "a", OLD)
    (tmp_path / "a").chmod(0o640)
    (tmp_path / "link").symlink_to("a")
    write(tmp_path / "link", NEW)
    assert (saved(tmp_path / "a"), (tmp_path / "a").stat().st_mode & 0o777) == (NEW, 0o640)


@any_name
def test_writing_goes_on_once_a_full_disk_has_room(tmp_path, name):
    with RecordWriter(tmp_path / name) as writer:
        writer.write(b"before")
        with disk_full_at(1000), pytest.raises(OSError, match=name):
            writer.write(NEW[1])
        writer.write(b"after")
    assert list(read_records(tmp_path / name)) == [b"before", b"after"]


class Narrow(io.RawIOBase):
    """Takes five bytes at a time, and fails when it has 50."""

    data = b""

    def write(self, data):
        if len(self.data) >= 50:
            raise OSError("full")
        self.data += bytes(data[:5])
        return len(data[:5])


def test_a_stream_gets_whole_records_and_none_after_a_torn_one():
    with RecordWriter(file := Narrow()) as writer:
        writer.write(b"first")
        assert file.data == frame(b"first")
        with pytest.raises(OSError, match="full"):
            writer.write(bytes(100))
        with pytest.raises(ValueError, match="earlier write failed"):
            writer.write(b"")


FORK = """
import os, sys
from tfmsgs.io import RecordWriter
with RecordWriter(sys.argv[1]) as writer:
    writer.write(b"before")
    if os.fork() == 0:
        try:
            writer.write(b"child")
        except RuntimeError as error:
            print(error)
        sys.exit()
    os.wait()
    writer.write(b"after")
"""


@any_name
def test_a_fork_neither_repeats_nor_loses_records(tmp_path, name):
    write(tmp_path / name, OLD)
    said = subprocess.check_output([sys.executable, "-c", FORK, tmp_path / name], cwd=ROOT)
    from_child = [b"child"] if name == "a" else []
    assert list(read_records(tmp_path / name)) == [*from_child, b"before", b"after"]
    assert (b"its own file" in said) != bool(from_child)


def test_a_writer_that_is_dropped_replaces_the_older_file(tmp_path):
    write(tmp_path / "a", OLD)
    RecordWriter(tmp_path / "a").write(b"kept")
    gc.collect()
    assert (saved(tmp_path / "a"), os.listdir(tmp_path)) == ([b"kept"], ["a"])
