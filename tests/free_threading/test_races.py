"""Threads on one message. Readers agree; writers without a lock may lose a value, but never crash.

With the GIL these only switch often. `make test-threads` runs them truly side by side.
"""

import contextlib
import copy
import gc
import os
import pickle
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tfmsgs
from tests.runtime.samples import ConvKey, GemmKey, M, google
from tests.runtime.wire import read_everything
from tfmsgs.io import read_records, write_examples
from tfmsgs.tensorflow import Example

pytestmark = pytest.mark.skipif(tfmsgs.CODEC != "c", reason="about the C codec")

HAS_GIL = getattr(sys, "_is_gil_enabled", lambda: True)()
ROUNDS = int(os.environ.get("TFMSGS_ROUNDS", 5 if HAS_GIL else 100))
THREADS = 4
UNKNOWN = b"\xf8\x07\x01"
DATA = bytes(
    M(
        kind=99,
        msg="é" * 600,
        kids=[M(i32=1000 + i, ss={"key": "value"}, reference_conv=ConvKey()) for i in range(4)],
        named={"a": M(fs=[0.5] * 20, w=1000), "b": M()},
        packed=[1000, 2000],
        reference_gemm=GemmKey(algorithm=1000),
    )
)

READS = [
    read_everything,
    bytes,
    len,
    bool,
    repr,
    copy.copy,
    copy.deepcopy,
    pickle.dumps,
    M.to_json,
    M.to_text,
    M.to_dict,
    M.to_pydict,
    M.list_fields,
    lambda m: m.SerializeToString(deterministic=True),
    lambda m: m == M.parse(DATA),
    lambda m: (m.key, m.key_case, m.has_field("key"), m.unknown_fields),
    lambda m: M().merge(m),
]
WRITES = [
    M.clear,
    M.discard_unknown,
    lambda m: m.parse(DATA),
    lambda m: m.parse(UNKNOWN + DATA),
    lambda m: m.merge(M(child=M(i32=5000))),
    lambda m: m.__init__(msg="again" * 2, packed=[5000]),
    lambda m: m.kids.clear(),
    lambda m: m.kids.append(M(msg="new" * 2)),
    lambda m: m.named.clear(),
    lambda m: m.named.update({str(random.random()): M(i32=3000)}),
    lambda m: m.packed.clear(),
    lambda m: m.packed.extend(range(1000, 1300)),
    lambda m: setattr(m.conv, "algorithm", 4000),
    lambda m: m.clear_field("child"),
    lambda m: setattr(m, "kids", [M.parse(DATA)]),
    lambda m: setattr(m, "msg", str(random.random())),
    lambda m: setattr(m, "w", 2000),
    lambda m: setattr(m, "reference_conv", ConvKey()),
    lambda m: setattr(m, "reference_gemm", GemmKey()),
    lambda m: gc.collect(0) if HAS_GIL else None,
]


@pytest.fixture
def together():
    """Runs a function of the thread's number in each thread, all starting at once."""
    interval, start = sys.getswitchinterval(), threading.Barrier(THREADS)
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(THREADS) as pool:
        yield lambda work: list(pool.map(lambda n: (start.wait(), work(n))[1], range(THREADS)))
    sys.setswitchinterval(interval)


def test_readers_of_one_message_get_the_same_objects_and_values(together):
    def read(message, jobs):
        for job in jobs:
            job(message)
        objects = message.kids, message.kids[-1].key, message.named["a"].fs, message.conv
        return objects, message.SerializeToString(deterministic=True)

    expected = google(M).FromString(DATA).SerializeToString(deterministic=True)
    for seed in range(ROUNDS):
        message, rng = M.parse(DATA), random.Random(seed)
        jobs = [rng.sample(READS, 3) for _ in range(THREADS)]
        seen = together(lambda number: read(message, jobs[number]))  # noqa: B023
        assert len({tuple(map(id, objects)) for objects, _ in seen}) == 1
        assert {data for _, data in seen} == {expected}


def test_writers_without_a_lock_leave_a_valid_message(together):
    def work(message, jobs):
        for job in jobs:
            with contextlib.suppress(RuntimeError):  # Python's own: a dict changed under a loop
                job(message)

    for seed in range(ROUNDS):
        message, rng = M.parse(DATA) if seed % 2 else M(), random.Random(seed)
        jobs = [
            rng.choices(WRITES if number % 2 else READS + WRITES, k=30) for number in range(THREADS)
        ]
        together(lambda number: work(message, jobs[number]))  # noqa: B023
        assert M.parse(google(M).FromString(bytes(message)).SerializeToString()) == message


def test_threads_that_fill_different_fields_lose_none(together):
    """They race for a message's few near slots, and for the room that takes all the others."""
    names = ["kids", "packed", "fs", "unpacked", "ss", "named", "conv", "holder"]
    for seed in range(ROUNDS):
        messages = [M.parse(DATA if number % 2 else b"") for number in range(200)]
        orders = [random.Random(seed + n).sample(names, len(names)) for n in range(THREADS)]

        def read(number, messages=messages, orders=orders):
            return [{name: getattr(each, name) for name in orders[number]} for each in messages]

        for seen in together(read):
            for message, objects in zip(messages, seen, strict=True):
                assert all(getattr(message, name) is objects[name] for name in names)


def test_a_column_that_changes_meanwhile_gives_whole_examples_or_an_error(tmp_path):
    column, stop = np.zeros((40, 2000), np.int64), threading.Event()

    def flip():
        while not stop.is_set():
            np.bitwise_xor(column, 2**40, out=column)  # which numpy does without the GIL

    thread = threading.Thread(target=flip)
    thread.start()
    try:
        for _ in range(min(4 * ROUNDS, 50)):
            try:
                write_examples(tmp_path / "a.tfrecord", {"x": column})
            except RuntimeError as error:
                assert "changed while it was being written" in str(error)  # noqa: PT017
                continue
            for record in read_records(tmp_path / "a.tfrecord"):
                values = Example.parse(record).features.feature["x"].int64_list.value
                assert (len(values), set(values) - {0, 2**40}) == (2000, set())
    finally:
        stop.set()
        thread.join()
