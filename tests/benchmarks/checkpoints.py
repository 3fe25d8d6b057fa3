"""Reading, writing and editing checkpoints beside TensorFlow, and the memory of the command."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from tests.benchmarks.timing import best_cpu_times, print_table
from tfmsgs.io import Checkpoint, edit_checkpoint, write_checkpoint

TOTAL_FLOATS = 25_000_000
LARGEST, COUNT = 200_000_000, 5


def read_with_tensorflow(prefix):
    import tensorflow as tf

    reader = tf.train.load_checkpoint(prefix)
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}


def write_with_tensorflow(prefix, arrays):
    import tensorflow as tf

    names, whole = list(arrays), [""] * len(arrays)
    tensors = list(arrays.values())
    tf.raw_ops.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=whole, tensors=tensors)


def touch_free_memory():
    """A virtual machine's host may back free memory only on use, which would drown both times."""
    return len(b"\1" * (12 * TOTAL_FLOATS))


def measure(folder, count):
    import tensorflow as tf

    values = np.random.default_rng(0).random((count, TOTAL_FLOATS // count), np.float32)
    arrays = {f"net/layer_{number}/kernel": array for number, array in enumerate(values)}
    prefix, v1, ours, theirs = (f"{folder}/{name}" for name in ("model", "v1", "ours", "theirs"))
    write_with_tensorflow(prefix, arrays)
    tf.raw_ops.Save(filename=v1, tensor_names=list(arrays), data=list(values))

    jobs = [lambda: read_with_tensorflow(prefix), lambda: dict(Checkpoint(prefix))]
    kept = [job() for job in jobs]
    for result in (*kept, Checkpoint(v1)):
        assert np.array_equal([result[name] for name in arrays], values)
    # TensorFlow pools the memory of freed arrays, which spares a later read its page faults.
    keeping = (lambda job=job: kept.append(job()) for job in jobs)
    turns = (step for job in keeping for step in (touch_free_memory, job))
    times = [best_cpu_times(*turns, rounds=3)[1::2]]
    kept.clear()
    times.append(best_cpu_times(*jobs, rounds=3))

    def rename_with_tensorflow():
        read = read_with_tensorflow(prefix)
        write_with_tensorflow(theirs, {f"new{name[3:]}": array for name, array in read.items()})

    for pair in [
        (lambda: read_with_tensorflow(v1), lambda: dict(Checkpoint(v1))),
        (lambda: write_with_tensorflow(theirs, arrays), lambda: write_checkpoint(ours, arrays)),
        (rename_with_tensorflow, lambda: edit_checkpoint(prefix, ours, rename={"net": "new"})),
    ]:
        times.append(best_cpu_times(*pair, rounds=3))
    np.testing.assert_equal(read_with_tensorflow(ours), read_with_tensorflow(theirs))
    return f"{count:,} variables", *(compared(*pair) for pair in times)


def compared(peer, ours):
    return f"{peer / ours:.2f}x ({ours * 1000:.0f} against {peer * 1000:.0f} ms)"


def write_gigabyte(prefix, value):
    write_checkpoint(
        prefix, {f"w{n}": np.broadcast_to(np.int8(value), LARGEST) for n in range(COUNT)}
    )


def peak_memory(folder, *arguments):
    command = [sys.executable, "-m", "tfmsgs", *(each.format(folder) for each in arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == (arguments[0] == "diff")
    return " ".join(arguments).replace("{}/", ""), f"{usage.ru_maxrss / 1000:.0f} MB"


def in_a_process(function, *arguments):
    """Nothing inherits a pool of memory, and this process stays small for its children."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    rows = []
    for count in (4, 200, 1000):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(in_a_process(measure, folder, count))
    header = ["Read into new memory", "Read again, after freeing", "Read V1", "Write", "Rename"]
    print_table(["100 MB checkpoint, verified, against TensorFlow", *header], rows)

    with tempfile.TemporaryDirectory() as folder:
        for value, name in enumerate("ab"):
            in_a_process(write_gigabyte, f"{folder}/{name}", value)
        rows = [
            peak_memory(folder, *job)
            for job in [
                ("show", "{}/a"),
                ("verify", "{}/a"),
                ("diff", "{}/a", "{}/b"),
                ("convert", "{}/a", "{}/c.safetensors"),
                ("convert", "{}/c.safetensors", "{}/b", "--to", "checkpoint"),
            ]
        ]
    print_table([f"1 GB in {COUNT} variables", "Peak memory"], rows)


if __name__ == "__main__":
    main()
