"""The readers of checkpoints raise only tfmsgs.Error.

A fuzzer cannot guess checksums, so blocks are given right ones, and those of data go unchecked.
"""

import contextlib
import struct
import tempfile
from pathlib import Path
from unittest import mock

import tfmsgs
from tests.io.checkpoint_files import FIXTURES, MODELS
from tfmsgs.io import Checkpoint
from tfmsgs.io._checkpoint import sstable
from tfmsgs.io._checkpoint.index import decode_index
from tfmsgs.io._files.crc32c import crc32c, masked

SEPARATOR = b"\xfe\xed"
TABLE, PLAIN_BLOCK, SNAPPY_BLOCK, WHOLE, V1 = range(5)


def seeds():
    for index in sorted(FIXTURES.glob("*.index")):
        items = list(sstable.read_table(index.read_bytes()).items())
        shards = [path.read_bytes() for path in sorted(FIXTURES.glob(f"{index.stem}.data-*"))]
        block = sstable._block(items)
        literal = b"\xf4" + struct.pack("<H", len(block) - 1) + block
        yield bytes([TABLE]) + index.read_bytes()
        yield bytes([PLAIN_BLOCK]) + block
        yield bytes([SNAPPY_BLOCK]) + sstable.wire.varint(len(block)) + literal
        for kept in items, *([items[0], item] for item in items[1:]):
            parts = [*(shards * 2)[:2], *(part for item in kept for part in item)]
            yield bytes([WHOLE]) + SEPARATOR.join(parts)
    for shard in FIXTURES / "v1.ckpt", *sorted(MODELS.glob("v1/model-*")):
        items = sstable.read_table(shard.read_bytes()).items()
        yield bytes([V1]) + SEPARATOR.join(part for item in items for part in item)
    yield bytes([SNAPPY_BLOCK]) + b"\x0b\x04ab\x01\x02\x06\x03\0\x0b\x01\0\0\0"


def table_around(block, compression):
    table = bytearray()

    def append(block, compression=0):
        handle = sstable._handle(len(table), len(block))
        block += bytes([compression])
        table.extend(block + struct.pack("<I", masked(crc32c(block))))
        return handle

    locator = sstable._block([(b"\xff", append(block, compression))])
    footer = sstable._footer(append(sstable._block([])), append(locator))
    return bytes(table) + footer


def check_whole(folder, first_shard=b"", second_shard=b"", *parts):
    items = dict(zip(parts[::2], parts[1::2], strict=False))
    table = sstable.write_table(items.items())
    assert sstable.read_table(table) == items
    Path(folder, "a.index").write_bytes(table)
    Path(folder, "a.data-00000-of-00001").write_bytes(first_shard)
    Path(folder, "a.data-00000-of-00002").write_bytes(first_shard)
    Path(folder, "a.data-00001-of-00002").write_bytes(second_shard)
    read_all(Checkpoint(Path(folder, "a")))


def check_v1(folder, *parts):
    items = dict(zip(parts[::2], parts[1::2], strict=False))
    Path(folder, "a").write_bytes(sstable.write_table(items.items()))
    read_all(Checkpoint(Path(folder, "a")))


def read_all(checkpoint):
    for name, info in checkpoint.info.items():
        with contextlib.suppress(tfmsgs.Error):
            checkpoint.verify(name)
        with contextlib.suppress(tfmsgs.Error):
            assert checkpoint[name].shape == info.shape


def check(data):
    layer, data = (data or b"\0")[0] % 5, data[1:]
    with contextlib.suppress(tfmsgs.Error):
        if layer in (WHOLE, V1):
            with (
                tempfile.TemporaryDirectory() as folder,
                mock.patch("tfmsgs.io._checkpoint.data._check"),
            ):
                (check_whole if layer == WHOLE else check_v1)(folder, *data.split(SEPARATOR))
        else:
            decode_index(data if layer == TABLE else table_around(data, layer == SNAPPY_BLOCK))
