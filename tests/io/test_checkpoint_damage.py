"""A damaged or forged checkpoint gives an error that names the file, and never wrong numbers."""

import random
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from tests.io.checkpoint_files import FIXTURES, copy_fixture, entry, forge
from tfmsgs import DecodeError
from tfmsgs.io import Checkpoint
from tfmsgs.io._checkpoint.index import slice_key
from tfmsgs.io._checkpoint.sstable import read_table, write_table

NAMES = ["plain", "sliced", "variant"]
both_ways = pytest.mark.parametrize("use", [dict, Checkpoint.verify], ids=["read", "verify"])


def flipped(data):
    for bit in range(8 * len(data)):
        yield (int.from_bytes(data) ^ 1 << bit).to_bytes(len(data))


def cut(data):
    return (data[:size] for size in range(len(data)))


@pytest.mark.once
@pytest.mark.parametrize("damage", [flipped, cut])
@pytest.mark.parametrize("name", NAMES)
def test_every_flipped_bit_and_every_cut_is_found(tmp_path, name, damage):
    *shards, index = copy_fixture(name, tmp_path / "c")
    checkpoint = Checkpoint(index)
    uses = {shard: [lambda: dict(checkpoint), checkpoint.verify] for shard in shards}
    for file, calls in (uses | {index: [lambda: Checkpoint(index)]}).items():
        good = file.read_bytes()
        with file.open("r+b", buffering=0) as stream:
            for bad in damage(good):
                stream.seek(0)
                stream.truncate(stream.write(bad))
                for call in calls:
                    with pytest.raises(DecodeError, match=re.escape(f"{file}: ")):
                        call()
        file.write_bytes(good)


def test_damage_is_located_and_spares_the_other_variables(tmp_path):
    data, _ = copy_fixture("plain", tmp_path / "c")
    data.write_bytes(b"\1" + data.read_bytes()[1:])
    checkpoint = Checkpoint(tmp_path)
    with pytest.raises(DecodeError) as error:
        checkpoint["grid"]
    assert str(error.value) == f"{data}: variable 'grid' at byte 0: fails its checksum"
    assert checkpoint["step"] == 7
    checkpoint.verify("step", "words")


@both_ways
def test_a_missing_shard_is_named(tmp_path, use):
    _, second, _ = copy_fixture("sliced", tmp_path / "c")
    second.unlink()
    with pytest.raises(DecodeError, match=re.escape(f"{second}: ") + ".*is missing"):
        use(Checkpoint(tmp_path))


def sliced(size, *spans, dtype="DT_UINT8"):
    """Return the entries of a vector in slices (start, length), of bytes laid end to end."""
    slices = [{"extent": [{"start": start, "length": length}]} for start, length in spans]
    entries, offset = {b"x": entry("DT_UINT8", [size], slices=slices)}, 0
    for span in spans:
        data = bytes(min(span[1], 8))
        entries[slice_key(b"x", [span])] = entry(dtype, [span[1]], data, offset=offset)
        offset += len(data)
    return entries


def one(*args, **fields):
    return {b"x": entry(*args, **fields)}


@both_ways
@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        (one("DT_FLOAT", [2**28], bytes(4)), "4 bytes are not float32"),
        (one("DT_FLOAT", [1], bytes(8)), "8 bytes are not float32"),
        (one("DT_FLOAT", [2**62, 4]), "0 bytes are not"),
        (one("DT_FLOAT", [2**28], size=2**30), "cut short"),
        (one("DT_FLOAT", [1], bytes(4), offset=2**63 - 1), "cut short"),
        (one("DT_STRING", [2**28], bytes(8)), "8 bytes are not string"),
        (one("DT_STRING", [2**28], size=2**30), "cut short"),
        (one("DT_VARIANT", [2**28], bytes(8)), "8 bytes are not variant"),
        (one("DT_FLOAT", [-1]), "not fully known"),
        (one("DT_FLOAT", [1] * 255, bytes(4)), "the limit is 254"),
        (one("DT_FLOAT", [1], bytes(4), offset=-4), "negative"),
        (one("DT_FLOAT", [1], bytes(4), shard_id=1), "shard 1 of 1"),
        (one("DT_RESOURCE", [1], bytes(4)), "resource"),
        (one("DT_INVALID", [1], bytes(4)), "invalid"),
        (one("DT_STRING_REF", [1], bytes(8)), "string_ref"),
        (one(77, [1], bytes(4)), "77"),
        (one("DT_INT8", [4], bytes(4)) | {b"y": entry("DT_INT8", [4], bytes(4))}, "overlap"),
        (sliced(2**30, (0, 4)), "leave part"),
        (sliced(8, (0, 4), (2, 4)), "slices overlap"),
        (sliced(8, (0, 4), (6, 4)), "outside its shape"),
        (sliced(8, (0, 4), (0, 4)), "no entry for its slice"),
        (sliced(8, (0, 4), (4, 4), dtype="DT_INT8"), "another dtype"),
        (sliced(2**30, (0, 4), (4, 2**30 - 4)), "8 bytes are not"),
        (sliced(4, (0, 4)) | {slice_key(b"x", [(0, 4)]): entry("DT_UINT8", [1])}, "does not fit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_forged_index_is_refused_before_memory_is_taken(tmp_path, entries, reason, use):
    prefix = forge(tmp_path / "c", entries, bytes(16))
    Checkpoint(FIXTURES / "plain")["grid"]  # so that imports are not measured
    tracemalloc.start()
    try:
        with pytest.raises(DecodeError, match=re.escape(str(prefix)) + f".*{reason}"):
            use(Checkpoint(prefix))
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("shape", [[0, 2**62, 2**62], [0] * 100])
def test_a_shape_that_numpy_lacks_is_a_decode_error(tmp_path, shape):
    with pytest.raises(DecodeError, match="numpy has no array"):
        Checkpoint(forge(tmp_path / "c", one("DT_FLOAT", shape)))["x"]


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ({"num_shards": 0}, "no valid header"),
        ({"endianness": 2}, "no valid header"),
        ({"version": {"min_consumer": 2}}, "newer reader"),
        ({"version": {"bad_consumers": [1]}}, "newer reader"),
    ],
)
def test_a_header_that_we_cannot_honour_is_refused(tmp_path, header, reason):
    with pytest.raises(DecodeError, match=rf"c\.index: .*{reason}"):
        Checkpoint(forge(tmp_path / "c", {}, **header))


@pytest.mark.parametrize("name", NAMES)
def test_mutated_entries_under_valid_checksums_give_the_same_bytes_or_an_error(tmp_path, name):
    *_, index = copy_fixture(name, tmp_path / "c")
    good = read_table(Path(index).read_bytes())
    originals = Checkpoint(FIXTURES / name)
    rng = random.Random(name)
    for _ in range(150):
        key = rng.choice(list(good))
        value = bytearray(good[key])
        value[rng.randrange(len(value))] = rng.choice([0, 1, 7, 21, 0x7F, rng.randrange(256)])
        index.write_bytes(write_table((good | {key: bytes(value)}).items()))
        try:
            arrays = dict(Checkpoint(index))
        except DecodeError as error:
            assert str(tmp_path / "c.") in str(error)  # noqa: PT017
            continue
        for variable, array in arrays.items():
            if array.dtype == originals[variable].dtype and key:  # the header has the byte order
                np.testing.assert_array_equal(array.ravel(), originals[variable].ravel())
