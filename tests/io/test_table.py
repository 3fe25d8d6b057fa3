import random
import struct

import pyarrow as pa
import pytest
from betterproto import encode_varint

from tests.io.checkpoint_files import FIXTURES
from tfmsgs import DecodeError
from tfmsgs.io._checkpoint.sstable import MAGIC, decompress_snappy, read_table, write_table
from tfmsgs.io._files.crc32c import crc32c, masked

pytestmark = pytest.mark.once


def block(*rows):
    """Return a block of rows (bytes borrowed from the last key, rest of the key, value)."""
    body = b"".join(
        b"".join(map(encode_varint, [borrowed, len(key), len(value)])) + key + value
        for borrowed, key, value in rows
    )
    return body + struct.pack("<II", 0, 1)


def table(content, compression=0, mentions=1):
    """Return a table of one data block."""
    out = bytearray()

    def append(data, kind=0):
        handle = encode_varint(len(out)) + encode_varint(len(data))
        data += bytes([kind])
        out.extend(data + struct.pack("<I", masked(crc32c(data))))
        return handle

    rows = [(0, b"z", append(content, compression))] * mentions
    footer = append(block()) + append(block(*rows))
    return bytes(out) + footer.ljust(40, b"\0") + MAGIC


def test_reads_the_keys_that_tensorflow_wrote():
    items = read_table((FIXTURES / "plain.index").read_bytes())
    assert list(items) == [b"", b"grid", b"half", b"none", b"step", b"words"]


def test_a_table_of_several_blocks_comes_back_sorted():
    rng = random.Random(1)
    items = {b"layer/" * 50 + rng.randbytes(4): rng.randbytes(200) for _ in range(1200)}
    assert list(read_table(write_table(items.items())).items()) == sorted(items.items())


def test_reads_a_snappy_block():
    content = block((0, b"kernel", b"ab" * 100), (6, b"_1", b"c"))
    data = table(pa.compress(content, "snappy", asbytes=True), compression=1)
    assert read_table(data) == {b"kernel": b"ab" * 100, b"kernel_1": b"c"}


@pytest.mark.parametrize("seed", range(20))
def test_snappy_agrees_with_the_real_library(seed):
    rng = random.Random(seed)
    words = [rng.randbytes(rng.choice([1, 3, 9, 70, 300, 3000])) for _ in range(8)]
    data = b"".join(rng.choice(words) * rng.choice([1, 1, 9]) for _ in range(seed * 2))
    assert decompress_snappy(pa.compress(data, "snappy", asbytes=True)) == data


def test_snappy_copies_over_a_four_byte_distance():
    assert decompress_snappy(b"\x07\x08xab\x0f\x02\0\0\0") == b"xababab"


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (table(block((0, b"b", b""), (0, b"a", b""))), "out of order"),
        (table(block((0, b"a", b""), (1, b"", b""))), "out of order"),
        (table(block((0, b"a", b""), (2, b"b", b""))), "borrows too much"),
        (
            table(block((0, b"k" * 2000, b""), *((2000 + n, b"k", b"") for n in range(200)))),
            "borrows too much",
        ),
        (table(block(), mentions=2), "overlaps"),
        (table(b"\0\x7f\0" + block()), "past the end"),
        (table(b"\xff" * 11 + block()), "no end"),
        (table(b"\xff\xff\xff\xff"), "shorter than"),
        (table(block(), compression=2), "unknown compression 2"),
        (table(b"\xff\xff\xff\xff\x0f\0x", compression=1), "declares 4294967295"),
        (table(b"\x05\0x\x01\x02", compression=1), "outside itself"),
        (table(b"\x05\0x\x01\0", compression=1), "outside itself"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_forged_table_is_refused(data, reason):
    with pytest.raises(DecodeError, match=reason):
        read_table(data)
