"""Logs as tables, beside TensorBoard's two loaders and tbparse, on files that TensorFlow writes."""

import contextlib
import resource
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import grpc
import numpy as np
import tensorboard_data_server
import tensorflow as tf
from tbparse import SummaryReader
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.data.proto import data_provider_pb2, data_provider_pb2_grpc
from tensorboard.plugins.hparams import api as hp
from tensorboardX import SummaryWriter

from tests.benchmarks.timing import best_cpu_times, print_table
from tfmsgs import io

SCALARS = 50_000
STEPS = 2_000
IMAGES = 1_000
TRIALS = 100


def write(folder, steps, log):
    writer = tf.summary.create_file_writer(folder, max_queue=1000)

    @tf.function
    def log_all():
        with writer.as_default():
            for step in tf.range(steps, dtype=tf.int64):
                log(step)

    log_all()
    writer.close()
    return folder


def log_scalar(step):
    tf.summary.scalar("loss", tf.random.uniform(()), step)


def log_image(step):
    tf.summary.image("sample", tf.random.uniform((1, 128, 128, 3)), step)
    log_scalar(step)


def log_histogram(step):
    tf.summary.histogram("weights", tf.random.normal([100]), step)


def log_text(step):
    tf.summary.text("notes", tf.strings.format("The sample of step {}", step), step)


def write_as_pytorch(folder):
    """tensorboardX writes what PyTorch does, and is quicker to import."""
    rng, folders = np.random.default_rng(0), (f"{folder}/old_histograms", f"{folder}/old_images")
    with SummaryWriter(folders[0]) as histograms, SummaryWriter(folders[1]) as images:
        for step in range(STEPS):
            histograms.add_histogram("weights", rng.normal(size=100), step, bins=30)
        for step in range(IMAGES):
            images.add_image("sample", rng.random((3, 64, 64)), step)
    return folders


def write_sweep(folder):
    for trial in range(TRIALS):
        writer = tf.summary.create_file_writer(f"{folder}/{trial}")
        with writer.as_default():
            hp.hparams({f"option{number}": trial / (number + 1) for number in range(10)})
            for step in range(20):
                tf.summary.scalar("loss", 1 / (step + 1), step)
        writer.close()
    return folder


def accumulated(logdir):
    """Only load: its tensors are not turned into numbers, as ours are."""
    accumulator = EventAccumulator(logdir, size_guidance={"tensors": 0}).Reload()
    return accumulator.Tensors(*accumulator.Tags()["tensors"])


def checksummed(logdir):
    return sum(1 for _ in io.read_records(logdir))


def parsed(logdir, table):
    """tbparse decodes PyTorch's images, and leaves TensorFlow's histograms and images raw."""
    kinds = {table, "tensors"} if table == "text" else {table}  # or it keeps only one text
    reader = SummaryReader(logdir, event_types=kinds, extra_columns={"dir_name", "wall_time"})
    return getattr(reader, table)


@contextlib.contextmanager
def rust_server(logdir):
    with tempfile.TemporaryDirectory() as scratch:
        port = Path(scratch, "port")
        everything = "scalars=all,images=all,histograms=all,text=all"
        options = ["--host=127.0.0.1", "--port=0", f"--port-file={port}", "--die-after-stdin"]
        options += ["--checksum", "--reload=once", f"--samples-per-plugin={everything}"]
        command = [tensorboard_data_server.server_binary(), f"--logdir={logdir}", *options]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as server:
            while not (port.exists() and port.read_text().endswith("\n")):
                assert server.poll() is None, "the Rust loader did not start"
                time.sleep(0.002)
            limits = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
            with grpc.insecure_channel(f"127.0.0.1:{port.read_text().strip()}", limits) as channel:
                yield data_provider_pb2_grpc.TensorBoardDataProviderStub(channel)


def rust_seconds(logdir, plugin, last_step):
    """Return the CPU time of the server alone, from its start until it lists the last step."""
    kind = {"scalars": "Scalars", "images": "BlobSequences"}.get(plugin, "Tensors")
    request = getattr(data_provider_pb2, f"List{kind}Request")(
        plugin_filter={"plugin_name": plugin}
    )
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with rust_server(logdir) as stub:
        ask, deadline = getattr(stub, f"List{kind}"), time.monotonic() + 60
        while not any(
            tag.metadata.max_step == last_step for run in ask(request).runs for tag in run.tags
        ):
            assert time.monotonic() < deadline, "the Rust loader did not finish"
            time.sleep(0.05)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def jobs(folder):
    """Yield a job, its peer's name, the peer, ours, and what to ask of the Rust loader."""
    logs = write(f"{folder}/scalars", SCALARS, log_scalar)
    expected = [tf.make_ndarray(event.tensor_proto).item() for event in accumulated(logs)]
    assert io.read_scalars(logs)["value"].tolist() == expected
    ours, rust = partial(io.read_scalars, logs), (logs, "scalars", SCALARS - 1)
    yield f"{SCALARS:,} scalars", "`EventAccumulator`", partial(accumulated, logs), ours, rust

    images = write(f"{folder}/images", IMAGES, log_image)
    assert len(io.read_scalars(images)["value"]) == IMAGES
    ours, rust = partial(io.read_scalars, images), (images, "scalars", IMAGES - 1)
    job = f"Scalars among {IMAGES:,} images"
    yield job, "`read_records`, which checksums", partial(checksummed, images), ours, rust

    histograms = write(f"{folder}/histograms", STEPS, log_histogram)
    texts = write(f"{folder}/texts", STEPS, log_text)
    old_histograms, old_images = write_as_pytorch(folder)
    for name, plugin, table, logs, read, count in (
        ("TensorFlow histograms", "histograms", "tensors", histograms, io.read_histograms, STEPS),
        (
            "PyTorch histograms",
            "histograms",
            "histograms",
            old_histograms,
            io.read_histograms,
            STEPS,
        ),
        ("TensorFlow images", "images", "tensors", images, io.read_images, IMAGES),
        ("PyTorch images", "images", "images", old_images, io.read_images, IMAGES),
        ("texts", "text", "text", texts, io.read_texts, STEPS),
    ):
        np.testing.assert_array_equal(read(logs)["step"], range(count))
        theirs = partial(parsed, logs, table)
        assert len(theirs()) >= count, name
        yield f"{count:,} {name}", "tbparse", theirs, partial(read, logs), (logs, plugin, count - 1)

    sweep = write_sweep(f"{folder}/sweep")
    theirs, ours = partial(parsed, sweep, "hparams"), partial(io.read_hparams, sweep)
    assert sorted(theirs()["value"]) == sorted(v for run in ours().values() for v in run.values())
    yield f"Hyperparameters of {TRIALS} runs", "tbparse", theirs, ours, None


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for job, peer, theirs, ours, rust in jobs(folder):
            their_time, our_time = best_cpu_times(theirs, ours, rounds=5)
            times = [f"{1000 * seconds:.1f} ms" for seconds in (their_time, our_time)]
            loader = f"{1000 * min(rust_seconds(*rust) for _ in range(3)):.1f} ms" if rust else ""
            rows.append([job, peer, *times, f"{their_time / our_time:.1f}x", loader])
    header = ["Job", "Peer", "Peer's CPU time", "tfmsgs", "Speed-up", "TensorBoard's Rust loader"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
