"""The command's peak memory on 1 GB of input, against 300 MB plus twice the largest item."""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet

import tfmsgs
from tests.benchmarks.command import once
from tests.benchmarks.timing import print_table
from tfmsgs.io import EventWriter, RecordWriter, write_checkpoint, write_examples
from tfmsgs.tensorflow import AttrValue, DataType, Example, GraphDef, NodeDef, TensorProto
from tfmsgs.xla import LiteralProto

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


def skewed_parquet_jobs(folder, total):
    """Short rows come first, so the first batches say nothing of the later ones."""
    short, count = [b"%d" % n for n in range(100_000)], total // 2 // MB
    long = [b"%d" % n + bytes(MB) for n in range(count)]
    layouts = {
        "different, in pages of 1 MB": (short + long, {"write_batch_size": 1}),
        "equal, in a dictionary": ([b"short"] * len(short) + long[:1] * count, {}),
        "different, in one page": (short + long, {}),
    }
    for name, (values, options) in layouts.items():
        pyarrow.parquet.write_table(
            pyarrow.table({"data": values}), folder / "a.parquet", **options
        )
        # Every reader of Parquet holds a whole page.
        largest = count * MB if "one page" in name else MB
        yield (
            f"to records: {name}",
            ["convert", folder / "a.parquet", "-", "--to", "records"],
            largest,
        )


def integer_jobs(folder, total):
    """A record spends one byte on each of these, and an array eight."""
    numbers = np.arange(total // 25) % 100
    write_examples(records := folder / "a.tfrecord", {"n": numbers[None]})
    yield "show", ["show", records], numbers.nbytes
    yield "convert to parquet", ["convert", records, folder / "a.parquet"], numbers.nbytes
    back = ["convert", folder / "a.parquet", "-", "--to", "records"]
    yield "convert back, with a limit of four copies", back, 2 * numbers.nbytes


def float_jobs(folder, total):
    for seed, name in enumerate("ab"):
        floats = np.random.default_rng(seed).random(total // 1000, np.float32)
        write_examples(folder / f"{name}.tfrecord", {"x": floats[None]})
        graph = GraphDef(
            node=[
                NodeDef(
                    name="c",
                    op="Const",
                    attr={
                        "value": AttrValue(
                            tensor=TensorProto(dtype=DataType.DT_FLOAT, float_val=floats.tolist())
                        )
                    },
                )
            ]
        )
        tfmsgs.save(graph, folder / f"{name}.pb")
        tfmsgs.save(LiteralProto(f32s=floats.tolist()), folder / f"{name}.binpb")
    for what, suffix, type in [
        ("Examples", "tfrecord", "Example"),
        ("constants", "pb", "GraphDef"),
        ("XLA literals", "binpb", "xla.LiteralProto"),
    ]:
        pair = (folder / f"{name}.{suffix}" for name in "ab")
        yield f"diff of {what}", ["diff", *pair, "--type", type], floats.nbytes


def run_jobs(folder, total):
    for run in range(total // 500_000):
        with EventWriter(folder / f"run{run}") as writer:
            for tag in range(5):
                writer.scalar(f"tag{run}_{tag}", 0.5, step=0)
    yield "scalars --summary", ["scalars", folder, "--summary"], 0


def of_sizes(jobs, sizes, with_json_lines=False):
    return lambda folder, _: ((*job, max(sizes)) for job in jobs(folder, sizes, with_json_lines))


def main(total=1000 * MB):
    small_then_large = [10] * 1000 + [total // 10] * 10
    inputs = {
        "Small Examples, then ten large": of_sizes(record_jobs, small_then_large, True),
        "An empty Example, then ones of 1 MB": of_sizes(record_jobs, [0] + [MB] * (total // MB)),
        "Small variables, then ten large": of_sizes(checkpoint_jobs, small_then_large),
        "Parquet of short rows, then ones of 1 MB": skewed_parquet_jobs,
        f"One Example of {total // 25:,} small integers": integer_jobs,
        f"{total // 1000:,} floats that all differ": float_jobs,
        f"{total // 500_000:,} runs with five tags of their own": run_jobs,
    }
    with tempfile.TemporaryDirectory() as cache:
        for name, jobs in inputs.items():
            rows = []
            with tempfile.TemporaryDirectory() as folder:
                for job, arguments, largest in jobs(Path(folder), total):
                    _, cpu, memory = once(["-m", "tfmsgs", *arguments], cache)
                    limit = ALLOWANCE + 2 * largest
                    figures = f"{memory / MB:.0f} MB", f"{limit / MB:.0f} MB", f"{cpu:.1f} s"
                    rows.append([job, *figures, "yes" if memory < limit else "NO"])
            print_table([name, "Peak memory", "Limit", "CPU time", "Within"], rows)


if __name__ == "__main__":
    main(*(int(megabytes) * MB for megabytes in sys.argv[1:]))
