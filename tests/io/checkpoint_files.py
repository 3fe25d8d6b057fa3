"""Checkpoints for tests: TensorFlow's own, and forged ones whose checksums are right."""

import shutil
from pathlib import Path

from tests.oracle import google_class
from tests.shared import ROOT
from tfmsgs.io._checkpoint.sstable import write_table
from tfmsgs.io._files.crc32c import crc32c, masked

FIXTURES = ROOT / "tests" / "data" / "checkpoints"
MODELS = ROOT / "tests" / "data" / "models"


def copy_fixture(name, prefix):
    """Copy the files of one of TensorFlow's checkpoints to a new prefix, and return their paths."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    files = sorted(FIXTURES.glob(f"{name}.*"))
    return [Path(shutil.copyfile(file, f"{prefix}{file.suffix}")) for file in files]


def entry(dtype, shape, data=b"", **fields):
    """Return the fields of an index entry that describes `data`, but for those given."""
    shape = {"dim": [{"size": size} for size in shape]}
    checksum = masked(crc32c(data))
    return {"dtype": dtype, "shape": shape, "size": len(data), "crc32c": checksum} | fields


def forge(prefix, entries, data=b"", **header):
    """Write a checkpoint of one shard, whose index says whatever the entries say."""
    messages = {b"": google_class("tensorflow.BundleHeaderProto")(**{"num_shards": 1} | header)}
    for key, fields in entries.items():
        messages[key] = google_class("tensorflow.BundleEntryProto")(**fields)
    table = write_table((key, message.SerializeToString()) for key, message in messages.items())
    Path(f"{prefix}.index").write_bytes(table)
    Path(f"{prefix}.data-00000-of-00001").write_bytes(data)
    return prefix
