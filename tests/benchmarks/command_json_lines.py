"""`tfmsgs convert` between records and JSON Lines, beside a loop over Google's classes."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
from google.protobuf import json_format

from tests.benchmarks.timing import best_cpu_times, print_table
from tests.oracle import google_class
from tfmsgs import cli
from tfmsgs.io import RecordWriter, read_records
from tfmsgs.tensorflow import Example


def convert(*paths):
    with contextlib.suppress(SystemExit):
        cli.main(["convert", *map(str, paths)])


def main(count=10_000):
    random, theirs = np.random.default_rng(0), google_class("tensorflow.Example")
    with tempfile.TemporaryDirectory() as folder:
        names = "a.tfrecord", "b.tfrecord", "a.jsonl", "google"
        records, copy, lines, scratch = (Path(folder, name) for name in names)
        with RecordWriter(records) as writer:
            for _ in range(count):
                features = {f"x{n}": random.random() for n in range(8)}
                features |= {f"n{n}": int(random.integers(1000)) for n in range(8)}
                writer.write(Example.from_features(features))

        def google_to_lines():
            with open(scratch, "w") as file:
                for message in map(theirs.FromString, read_records(records)):
                    print(json_format.MessageToJson(message, indent=None), file=file)

        def google_from_lines():
            with open(lines) as file, RecordWriter(scratch) as writer:
                for line in file:
                    writer.write(json_format.Parse(line, theirs()).SerializeToString())

        jobs = {
            "records to JSON Lines": (lambda: convert(records, lines), google_to_lines),
            "JSON Lines to records": (lambda: convert(lines, copy), google_from_lines),
        }
        times = {name: best_cpu_times(*pair, rounds=3) for name, pair in jobs.items()}
        assert list(read_records(copy, Example)) == list(read_records(records, Example))
    print_table(
        [f"{count:,} Examples of 16 features", "tfmsgs convert", "Google's classes", "Ratio"],
        [
            [name, f"{ours * 1000:,.0f} ms", f"{google * 1000:,.0f} ms", f"{google / ours:.0f}x"]
            for name, (ours, google) in times.items()
        ],
    )


if __name__ == "__main__":
    main()
