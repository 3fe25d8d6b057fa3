"""What statistics cost `tfmsgs show`, beside the same pass that only counts features."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from tests.benchmarks.command import once
from tests.benchmarks.timing import best_cpu_times, print_table
from tfmsgs.io import Ragged, write_examples
from tfmsgs.io._examples import profile
from tfmsgs.io._records import Scanner
from tfmsgs.tensorflow import Example

WITHOUT_STATISTICS = """
import sys
from tfmsgs.cli import main
from tfmsgs.io import _examples
profile = _examples.profile
_examples.profile = lambda *arguments, statistics: profile(*arguments, statistics=False)
main(sys.argv[1:])
"""


def strings(numbers):
    return np.char.mod("%x", numbers * 7919).astype("S").astype(object)


def inputs(rng):
    """Yield each name with a table of some 5 MB."""
    numbers = {f"x{n}": rng.normal(size=10_000) for n in range(13)}
    numbers |= {f"n{n}": rng.integers(10**n, size=10_000) for n in range(13)}
    yield "26 single numbers", numbers
    clicks = {f"c{n}": strings(rng.zipf(1.2, 8_000) % 2 ** (n + 2)) for n in range(26)}
    yield "26 categories, of 4 to 100 million values", clicks
    yield "a unique id and a label", {"id": strings(rng.permutation(10**5)), "y": [1] * 10**5}
    yield "512 token ids", {"tokens": rng.zipf(1.2, (6_000, 512)) % 50_000}
    words = strings(rng.zipf(1.2, 700_000) % 50_000)
    yield "100 words", {"words": Ragged(words, np.arange(0, 700_001, 100))}
    yield "768 floats", {"embedding": rng.normal(size=(1_600, 768))}
    yield "an image of 100 kB", {"image": [rng.bytes(10**5) for _ in range(50)]}


def read(path, statistics):
    profile(Scanner(str(path), None).blocks(), Example, None, print, statistics=statistics)


def main(megabytes=200):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.tfrecord")
        for name, table in inputs(np.random.default_rng(0)):
            write_examples(path, table)
            path.write_bytes(path.read_bytes() * (megabytes * 10**6 // path.stat().st_size + 1))
            jobs = ["-m", "tfmsgs", "show", path], ["-c", WITHOUT_STATISTICS, "show", path]
            runs = [[once(job, folder)[0] for job in jobs] for _ in range(3)]
            new, old = map(min, zip(*runs, strict=True))
            passes = best_cpu_times(partial(read, path, True), partial(read, path, False), rounds=3)
            ratios = f"{new / old:.2f}x", f"{passes[0] / passes[1]:.2f}x"
            rows.append([name, f"{new * 1000:,.0f} ms", f"{old * 1000:,.0f} ms", *ratios])
    header = ["With statistics", "Without", "Ratio", "Ratio of the reading alone"]
    print_table([f"show, {megabytes} MB of Examples with", *header], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
