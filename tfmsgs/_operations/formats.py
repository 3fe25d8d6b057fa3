"""The formats that the command reads and writes, and the file names that imply them."""

from __future__ import annotations

import re

from tfmsgs.io._files import locations

READ = ("binary", "text", "json", "records", "jsonl", "checkpoint", "logs")
WRITTEN = ("binary", "text", "json", "records", "jsonl", "parquet", "safetensors", "npz", "trace")
TEXTUAL = ("text", "json", "jsonl", "trace")

_SHARD = r"(-\d+-of-\d+)?"
_NAMES = {
    "jsonl": r".*\.(jsonl|ndjson)",
    "parquet": r".*\.parquet",
    "safetensors": r".*\.safetensors",
    "npz": r".*\.npz",
    "records": (
        rf"(.*[._](tfrecords?|tfrec)|.*\.records?){_SHARD}(\.(gz|gzip|zlib|zz))?"
        r"|tf_serving_warmup_requests"
    ),
}


def of_name(location: str) -> str | None:
    """Return the format that the name of a file implies, if any."""
    from tfmsgs.io._messages.message_files import format_of_name

    name = locations.split(location)[1].lower()
    for format, pattern in _NAMES.items():
        if re.fullmatch(pattern, name, re.DOTALL):
            return format
    return format_of_name(name) or ("records" if ".tfevents" in name else None)
