"""Folders as other tools leave them, and the compressions that are only read."""

import gzip
import io
import random
import sys
import zlib

import cramjam
import fsspec
import pytest

from tests.io.framing import flipped, frame, until_error
from tests.io.test_records import FILE, RECORDS, Trickle, peak_memory, read, salvage
from tfmsgs.io import RecordError, RecordWriter, read_records

FROM_TENSORFLOW = bytes.fromhex(
    "0000001d26040300090128b099490e6162636e57f1212e130018646566696f974b"
)


def snappy(data, size=50):
    blocks = (cramjam.snappy.compress_raw(data[at : at + size]) for at in range(0, len(data), size))
    return b"".join(len(block).to_bytes(4) + bytes(block) for block in blocks)


def deflate(data):
    return zlib.compress(data, wbits=-zlib.MAX_WBITS)


def test_snappy_as_tensorflow_writes_it(monkeypatch):
    assert list(read(FROM_TENSORFLOW)) == [b"abc", b"def"]
    monkeypatch.setitem(sys.modules, "cramjam", None)
    with pytest.raises(ImportError, match=r"tfmsgs\[snappy\]: pip install cramjam$"):
        list(read(FROM_TENSORFLOW))


@pytest.mark.parametrize("pack", [snappy, lambda data: snappy(data, 2**18), deflate])
def test_snappy_and_raw_deflate_are_recognised(pack):
    assert list(read(pack(b""))) == []
    assert list(read_records(Trickle(pack(FILE), 3))) == RECORDS
    for size in 0, 1, 59, 256, 0x0178, 5000:
        for record in bytes(size), random.Random(size).randbytes(size):
            assert list(read(pack(frame(record) * 2))) == [record] * 2


@pytest.mark.parametrize("pack", [snappy, deflate])
def test_their_damage_never_gives_a_wrong_record(pack):
    data = pack(FILE)
    for size in range(1, len(data)):
        good, _ = until_error(read(data[:size]), RecordError)
        assert good == RECORDS[: len(good)]
    for bit in range(8 * len(data)):
        records, errors = salvage(flipped(data, bit))
        assert records == RECORDS or errors
        assert set(records) <= set(RECORDS)


def test_a_snappy_block_that_declares_too_much_allocates_nothing():
    data = snappy(FILE) + b"\0\0\0\6\xff\xff\xff\xff\x07\0"
    good, error = until_error(read(data), RecordError)
    assert (good, "declares too much" in str(error)) == (RECORDS, True)


def test_large_records_are_held_once():
    with RecordWriter(file := io.BytesIO()) as writer:
        for _ in range(3):
            writer.write(bytes(2**23))
    file.seek(0)
    sizes, peak = peak_memory(lambda: list(map(len, read_records(file))))
    assert sizes == [2**23] * 3
    assert peak < 1.5 * 2**23
    assert [len(r) for r in salvage(flipped(file.getvalue(), 8 * 2**22))[0]] == [2**23] * 2


@pytest.fixture(params=["{}", "memory://{}"])
def make(request, tmp_path):
    def make(files):
        folder = request.param.format(tmp_path)
        for name, data in files.items():
            with fsspec.open(f"{folder}/{name}", "wb") as file:
                file.write(data)
        return folder

    return make


def test_what_spark_leaves(make):
    folder = make(
        {
            "_SUCCESS": b"",
            ".part-r-00001.crc": b"crc\0\1\2",
            "_temporary/0/part-r-00009": frame(b"unfinished"),
            "day=1/part-r-00000": b"",
            "day=1/part-r-00001": frame(b"a"),
            "day=2/part-00000-3f2a-c000.tfrecord.gz": gzip.compress(frame(b"b")),
        }
    )
    for source in folder, f"{folder}/*", f"{folder}/*/part-*":
        assert list(read_records(source)) == [b"a", b"b"]


def test_a_folder_gives_its_records_whatever_their_names_and_nothing_else(make):
    others = {
        "notes.txt": b"text",
        "vocab-00000-of-00001": b"a\nb\n",
        "m.data-00000-of-00001": FILE,
    }
    folder = make({**others, "x.bin": frame(b"a"), "events.out.tfevents.1.h": frame(b"log")})
    assert list(read_records(folder)) == [b"a"]


@pytest.mark.parametrize(
    ("name", "data"),
    [("b.TFRecord", b"text"), ("part-00001", bytes(40)), ("b", flipped(FILE, 0))],
    ids=["suffix", "part", "content"],
)
def test_a_damaged_file_in_a_folder_is_not_passed_over(make, name, data):
    with pytest.raises(RecordError, match=name):
        list(read_records(make({"a": FILE, name: data})))


def test_nothing_to_read_is_an_error(make):
    with pytest.raises(FileNotFoundError, match="no record files"):
        read_records(make({"_SUCCESS": b"", "notes.txt": b"text"}))
