"""The command's peak memory on 1 GB of input, against 300 MB plus twice the largest item."""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.command import once
from tests.benchmarks.timing import print_table
from tfmsgs.io import RecordWriter, write_checkpoint
from tfmsgs.tensorflow import Example

MB = 10**6
ALLOWANCE = 300 * MB


def write_records(path, sizes):
    """Write an Example with a string of each size."""
    with RecordWriter(path) as writer:
        for size, group in itertools.groupby(sizes):
            features = {"data": [np.random.default_rng(0).bytes(size)]} if size else {}
            record = bytes(Example.from_features(features))
            for _ in group:
                writer.write(record)


def record_jobs(folder, sizes, with_json_lines):
    write_records(records := folder / "a.tfrecord", sizes)
    yield "show", ["show", records]
    yield "verify", ["verify", records]
    yield "diff", ["diff", records, records]
    for format in "records", "parquet", "jsonl":
        yield f"convert to {format}", ["convert", records, "-", "--to", format]
    if with_json_lines:
        once(["-m", "tfmsgs", "convert", records, folder / "a.jsonl"], str(folder))
        yield "convert from jsonl", ["convert", folder / "a.jsonl", "-", "--to", "records"]


def checkpoint_jobs(folder, sizes, _):
    """Every value of the second checkpoint differs. Its arrays are views, and take no memory."""
    for value, name in enumerate("ab"):
        arrays = {f"v{n:05}": np.broadcast_to(np.int8(value), size) for n, size in enumerate(sizes)}
        write_checkpoint(folder / name, arrays)
    yield "show", ["show", folder / "a"]
    yield "verify", ["verify", folder / "a"]
    yield "diff", ["diff", folder / "a", folder / "b"]
    for format in "safetensors", "npz":
        yield f"convert to {format}", ["convert", folder / "a", "-", "--to", format]
    yield "convert to checkpoint", ["convert", folder / "a", folder / "b", "--to", "checkpoint"]


def main(total=1000 * MB):
    inputs = [
        ("Small Examples, then ten large", record_jobs, [10] * 1000 + [total // 10] * 10, True),
        ("An empty Example, then ones of 1 MB", record_jobs, [0] + [MB] * (total // MB), False),
        (
            "Small variables, then ten large",
            checkpoint_jobs,
            [10] * 1000 + [total // 10] * 10,
            False,
        ),
    ]
    with tempfile.TemporaryDirectory() as cache:
        for name, jobs, sizes, with_json_lines in inputs:
            rows, limit = [], ALLOWANCE + 2 * max(sizes)
            with tempfile.TemporaryDirectory() as folder:
                for job, arguments in jobs(Path(folder), sizes, with_json_lines):
                    _, cpu, memory = once(["-m", "tfmsgs", *arguments], cache)
                    figures = f"{memory / MB:.0f} MB", f"{limit / MB:.0f} MB", f"{cpu:.1f} s"
                    rows.append([job, *figures, "yes" if memory < limit else "NO"])
            print_table([name, "Peak memory", "Limit", "CPU time", "Within"], rows)


if __name__ == "__main__":
    main(*(int(megabytes) * MB for megabytes in sys.argv[1:]))
