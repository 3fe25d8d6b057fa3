"""JSON, dicts and text on six real inputs, beside Google's protobuf, protobuf-py and msgspec.

msgspec knows no schema: it converts between the same JSON and plain dicts, and shows the limit.
Every reader gets what Google's runtime wrote, and every writer a message that was just parsed.
"""

import gc
import json
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import geometric_mean

import msgspec
from google.protobuf import json_format, text_format
from protobuf import wkt

import tfmsgs
from tests.benchmarks.inputs import INPUTS
from tests.benchmarks.timing import best_cpu_times, print_table
from tests.oracle import google_class, schema_files, schema_pool

PEERS = "Google's", "protobuf-py", "msgspec"


def each(function, items):
    def job():
        for item in items:
            function(item)

    return job


def jobs_for(given, registry):
    """Return each job for tfmsgs and then for each peer, or None where a peer lacks it."""
    records, pool = given.read(), {"descriptor_pool": schema_pool()}
    Ours, Google = tfmsgs.find(given.full_name), google_class(given.full_name)
    Buf = registry.message(given.full_name).type
    ours, google, buf = (
        list(map(parse, records)) for parse in (Ours.parse, Google.FromString, Buf.from_binary)
    )
    google_json = partial(json_format.MessageToJson, indent=None, **pool)
    google_text = partial(text_format.MessageToString, **pool)
    jsons, texts = list(map(google_json, google)), list(map(google_text, google))
    dicts = list(map(json.loads, jsons))

    assert list(map(Ours.to_dict, ours)) == dicts
    assert [json.loads(message.to_json()) for message in ours] == dicts
    assert list(map(Ours.from_json, jsons)) == ours == list(map(Ours.from_text, texts))
    assert [Ours.from_text(message.to_text()) for message in ours] == ours
    ours = list(map(Ours.parse, records))  # anew, since comparing may have read their fields
    return {
        "to JSON": [
            each(Ours.to_json, ours),
            each(google_json, google),
            each(Buf.to_json, buf),
            each(msgspec.json.encode, dicts),
        ],
        "from JSON": [
            each(Ours.from_json, jsons),
            each(lambda text: json_format.Parse(text, Google(), **pool), jsons),
            each(Buf.from_json, jsons),
            each(msgspec.json.decode, jsons),
        ],
        "to_dict": [
            each(Ours.to_dict, ours),
            each(partial(json_format.MessageToDict, **pool), google),
        ],
        "to text": [each(Ours.to_text, ours), each(google_text, google)],
        "from text": [
            each(Ours.from_text, texts),
            each(lambda text: text_format.Parse(text, Google(), **pool), texts),
        ],
    }


def compare_with_peers():
    registry = wkt.FileDescriptorSet.from_binary(schema_files().SerializeToString()).to_registry()
    rows, ratios = [], {peer: [] for peer in PEERS}
    for given in INPUTS:
        jobs = jobs_for(given, registry)
        gc.freeze()  # so that no job pays for searching the inputs of the others
        for name, (ours, google, *others) in jobs.items():
            [google_time] = best_cpu_times(google, rounds=1)  # it takes seconds
            our_time, *other_times = best_cpu_times(ours, *others, rounds=3)
            row = [theirs / our_time for theirs in (google_time, *other_times)]
            for peer, ratio in zip(PEERS, row, strict=False):
                ratios[peer].append(ratio)
            shown = [f"{ratio:.1f}" for ratio in row] + [""] * (len(PEERS) - len(row))
            rows.append([given.name, name, f"{our_time * 1000:.2f}", *shown])
    for name, summary in ("geometric mean", geometric_mean), ("least", min):
        rows.append([name, "", "", *(f"{summary(ratios[peer]):.1f}" for peer in PEERS)])
    print("How many times as fast tfmsgs is as each peer:\n")
    print_table(["Input", "Job", "tfmsgs, ms", *PEERS], rows)


def speedup_of_two_threads(job, calls=24):
    def wall_time(threads):
        with ThreadPoolExecutor(threads) as executor:
            start = time.perf_counter()
            list(executor.map(lambda _: job() is None, range(calls)))
            return time.perf_counter() - start

    times = [(wall_time(1), wall_time(2)) for _ in range(9)]
    return min(one for one, _ in times) / min(two for _, two in times)


def peak_memory(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def threads_and_memory(given):
    [data] = given.read()
    model = tfmsgs.find(given.full_name).parse(data)
    as_json, as_text = model.to_json(), model.to_text()
    for name, job, text in (
        ("to JSON", model.to_json, as_json),
        ("from JSON", partial(type(model).from_json, as_json), as_json),
        ("to text", model.to_text, as_text),
        ("from text", partial(type(model).from_text, as_text), as_text),
    ):
        memory = peak_memory(job) / (len(data) + len(text))
        yield [given.name, name, f"{speedup_of_two_threads(job):.2f}", f"{memory:.2f}"]


def measure_threads_and_memory():
    large = [given for given in INPUTS if len(given.read()) == 1]
    print_table(
        ["Input", "Job", "Two threads against one", "Peak allocation against input plus output"],
        [row for given in large for row in threads_and_memory(given)],
    )


if __name__ == "__main__":
    compare_with_peers()
    measure_threads_and_memory()
