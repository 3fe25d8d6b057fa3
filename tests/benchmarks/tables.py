"""Messages to an Arrow table and back, beside protarrow and ptars, on three unlike types.

Each library starts from its own parsed messages and its own table. ptars also has a way that makes
no messages, between a table and serialized bytes; tfmsgs is held against both.
"""

import gc
import random
from functools import partial

import protarrow
import ptars
import pyarrow

import tfmsgs
from tests.benchmarks.inputs import INPUTS
from tests.benchmarks.timing import best_cpu_times, print_table
from tests.oracle import google_class

BY_NAME = {each.name: each for each in INPUTS}
KEPT = []


def autotuning_results():
    """Small messages with times and oneofs, of which a tenth have failed."""
    rng = random.Random(0)
    for index in range(50_000):
        result = google_class("xla.AutotuneResult")(scratch_bytes=rng.choice([0, 2**20]))
        result.run_time.FromNanoseconds(rng.randrange(10**7))
        (result.conv if index % 2 else result.gemm).algorithm = index % 24
        if index % 10 == 0:
            result.failure.kind, result.failure.msg = 2, "the results differ"
        yield result.SerializeToString()


def trace_events():
    """Lists of small messages, in a few long rows."""
    space = google_class("tensorflow.profiler.XSpace").FromString(BY_NAME["profile"].read()[0])
    return [line.SerializeToString() for plane in space.planes for line in plane.lines]


CASES = [
    ("autotuning results", "xla.AutotuneResult", autotuning_results),
    ("Examples, with maps", "tensorflow.Example", BY_NAME["Examples"].read),
    ("a profile's lines", "tensorflow.profiler.XLine", trace_events),
]


def make_classes(descriptor):
    """protarrow needs the classes of all that a message holds to exist, and to be kept."""
    for field in descriptor.fields:
        if field.message_type:
            KEPT.append(google_class(field.message_type.full_name))
            make_classes(field.message_type)


def jobs_for(full_name, records):
    Ours, Google = tfmsgs.find(full_name), google_class(full_name)
    ours, google = list(map(Ours.parse, records)), list(map(Google.FromString, records))
    pool, descriptor = ptars.HandlerPool([Google.DESCRIPTOR.file]), Google.DESCRIPTOR
    make_classes(descriptor)
    handler = pool.get_for_message(descriptor)
    writers = [
        partial(tfmsgs.to_arrow, ours),
        partial(protarrow.messages_to_table, google, Google),
        partial(pool.messages_to_record_batch, google, descriptor),
        partial(handler.list_to_record_batch, records),
    ]
    tables = [write() for write in writers]
    readers = [
        partial(tfmsgs.from_arrow, tables[0], Ours),
        partial(protarrow.table_to_messages, tables[1], Google),
        partial(pool.record_batch_to_messages, tables[2], descriptor),
        partial(handler.record_batch_to_array, tables[3]),
    ]
    assert readers[0]() == list(map(Ours.parse, records))
    return {"to a table": writers, "from a table": readers}


def main():
    pyarrow.set_cpu_count(1)
    rows = []
    for name, full_name, read in CASES:
        records = list(read())
        jobs = jobs_for(full_name, records)
        gc.freeze()
        for job, (ours, slow, *others) in jobs.items():
            [slow_time] = best_cpu_times(slow, rounds=1)  # it takes seconds
            our_time, *other_times = best_cpu_times(ours, *others, rounds=5)
            ratios = [f"{theirs / our_time:.1f}" for theirs in (slow_time, *other_times)]
            rows.append([name, f"{len(records):,}", job, f"{our_time * 1000:.1f}", *ratios])
    print("How many times as fast tfmsgs is as each peer:\n")
    print_table(["Input", "Rows", "Job", "tfmsgs, ms", "protarrow", "ptars", "ptars, bytes"], rows)


if __name__ == "__main__":
    main()
