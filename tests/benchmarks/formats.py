"""JSON, dicts and text on six real inputs, beside Google's protobuf, protobuf-py and msgspec.

msgspec knows no schema: it converts between the same JSON and plain dicts, and shows the limit.
Every reader gets what Google's runtime wrote, and every writer a message that was just parsed.
"""

import gc
import importlib
import json
import sys
import tempfile
import time
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean

import msgspec
from google.protobuf import json_format, text_format
from protobuf import wkt

import tfmsgs
from tests.benchmarks.inputs import INPUTS
from tests.benchmarks.timing import best_cpu_times, print_table
from tests.oracle import compile_protos, google_class, pool_of, schema_files, schema_pool
from tests.shared import ROOT
from tfmsgs._codegen.generate import generate

PEERS = "Google's", "protobuf-py", "msgspec"
DICT_JOBS = "to_pydict", "from_dict", "from_pydict"
GROUPS = 'name: "n" Limit { size: 1 Tier { label: "a" } Tier { label: "b" } } Range { low: 2 }'
EXTENSIONS = """
    name: "n" [graphs.images.offset]: -7 [graphs.images.filter]: CUBIC
    [graphs.images.tight]: [0.5, 2] [graphs.images.Resize.ext] { width: 4 }
"""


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
    pydicts = list(map(Ours.to_pydict, ours))
    assert list(map(Ours.from_dict, dicts)) == ours == list(map(Ours.from_pydict, pydicts))
    ours = list(map(Ours.parse, records))  # anew, since comparing may have read their fields
    google_to_dict = each(partial(json_format.MessageToDict, **pool), google)
    google_from_dict = each(lambda value: json_format.ParseDict(value, Google(), **pool), dicts)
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
        "to_dict": [each(Ours.to_dict, ours), google_to_dict],
        "to_pydict": [each(Ours.to_pydict, ours), google_to_dict],
        "from_dict": [each(Ours.from_dict, dicts), google_from_dict],
        "from_pydict": [each(Ours.from_pydict, pydicts), google_from_dict],
        "to text": [each(Ours.to_text, ours), each(google_text, google)],
        "from text": [
            each(Ours.from_text, texts),
            each(lambda text: text_format.Parse(text, Google(), **pool), texts),
        ],
    }


def compare_with_peers():
    registry = wkt.FileDescriptorSet.from_binary(schema_files().SerializeToString()).to_registry()
    rows, ratios, of_dicts = [], {peer: [] for peer in PEERS}, []
    for given in INPUTS:
        jobs = jobs_for(given, registry)
        gc.freeze()  # so that no job pays for searching the inputs of the others
        time_once = cache(lambda job: best_cpu_times(job, rounds=1)[0])  # Google's take seconds
        for name, (ours, google, *others) in jobs.items():
            google_time = time_once(google)
            our_time, *other_times = best_cpu_times(ours, *others, rounds=3)
            row = [theirs / our_time for theirs in (google_time, *other_times)]
            for peer, ratio in zip(PEERS, row, strict=False):
                ratios[peer].append(ratio)
            of_dicts += row[:1] * (name in DICT_JOBS)
            shown = [f"{ratio:.1f}" for ratio in row] + [""] * (len(PEERS) - len(row))
            rows.append([given.name, name, f"{our_time * 1000:.2f}", *shown])
    for name, summary in ("geometric mean", geometric_mean), ("least", min):
        rows.append([name, "", "", *(f"{summary(ratios[peer]):.1f}" for peer in PEERS)])
        rows.append([name, ", ".join(DICT_JOBS), "", f"{summary(of_dicts):.1f}", "", ""])
    print("How many times as fast tfmsgs is as each peer:\n")
    print_table(["Input", "Job", "tfmsgs, ms", *PEERS], rows)


def rare_jobs(Ours, Google, data, pool):
    """Return our job and Google's, for each method on one message."""
    ours, google, pool = Ours.parse(data), Google.FromString(data), {"descriptor_pool": pool}
    as_json, as_text = (
        json_format.MessageToJson(google, **pool),
        text_format.MessageToString(google, **pool),
    )
    as_dict, as_pydict = json.loads(as_json), Ours.parse(data).to_pydict()
    assert Ours.from_json(as_json) == Ours.from_text(as_text) == Ours.from_pydict(as_pydict)
    return {
        "to JSON": (ours.to_json, partial(json_format.MessageToJson, google, indent=None, **pool)),
        "to_dict": (ours.to_dict, partial(json_format.MessageToDict, google, **pool)),
        "to_pydict": (ours.to_pydict, partial(json_format.MessageToDict, google, **pool)),
        "to text": (ours.to_text, partial(text_format.MessageToString, google, **pool)),
        **rare_readers(lambda: Ours, Google, as_json, as_text, pool),
        "from_pydict": (
            partial(Ours.from_pydict, as_pydict),
            lambda: json_format.ParseDict(as_dict, Google(), **pool),
        ),
    }


def rare_readers(ours, google, as_json, as_text, pool, skip=False):
    """`ours` and `google` return what is read into."""
    as_dict = json.loads(as_json)
    return {
        "from JSON": (
            lambda: ours().from_json(as_json, ignore_unknown=skip),
            lambda: json_format.Parse(as_json, google(), skip, **pool),
        ),
        "from_dict": (
            lambda: ours().from_dict(as_dict, ignore_unknown=skip),
            lambda: json_format.ParseDict(as_dict, google(), skip, **pool),
        ),
        "from text": (
            lambda: ours().from_text(as_text, ignore_unknown=skip),
            lambda: text_format.Merge(as_text, google(), allow_unknown_field=skip, **pool),
        ),
    }


def rare_cases(folder):
    """Yield the jobs that the usual inputs do not reach."""
    protos = ROOT / "tests" / "data" / "extensions"
    generate(protos, Path(folder, "extended"))
    sys.path.append(folder)
    Node, pool = importlib.import_module("extended.graphs").Node, pool_of(compile_protos(protos))
    for name, options in ("groups", GROUPS), ("extensions", EXTENSIONS):
        data = bytes(Node.from_text(f"children {{ options {{ {options} }} }}" * 300))
        yield name, rare_jobs(Node, google_class("graphs.Node", pool), data, pool)

    [given] = [each for each in INPUTS if each.name == "HLO"]
    Ours, Google = tfmsgs.find(given.full_name), google_class(given.full_name)
    module, pool = Ours.parse(given.read()[0]), {"descriptor_pool": schema_pool()}
    del module.computations[100:]
    as_json, as_text = module.to_json(), module.to_text()
    targets = partial(Ours, name="m"), partial(Google, name="m")
    yield "merging into a message", rare_readers(*targets, as_json, as_text, pool)
    newer = f'{as_json[:-1]}, "newer": 1}}', f"{as_text} newer: 1"
    yield "an unknown name", rare_readers(lambda: Ours, Google, *newer, pool, skip=True)
    google = Google.FromString(bytes(module))
    defaults = {"always_print_fields_with_no_presence": True, **pool}
    yield (
        "with default values",
        {
            name: (
                partial(method, include_default_values=True),
                partial(theirs, google, **defaults),
            )
            for name, method, theirs in [
                ("to JSON", module.to_json, partial(json_format.MessageToJson, indent=None)),
                ("to_dict", module.to_dict, json_format.MessageToDict),
                ("to_pydict", module.to_pydict, json_format.MessageToDict),
            ]
        },
    )


def compare_rare_cases():
    rows = []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for case, jobs in rare_cases(folder):
            gc.freeze()
            for name, pair in jobs.items():
                ours, google = best_cpu_times(*pair, rounds=3)
                rows.append([case, name, f"{ours * 1000:.2f}", f"{google / ours:.1f}"])
    print_table(["Case", "Job", "tfmsgs, ms", "Times as fast as Google's"], rows)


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
    compare_rare_cases()
    measure_threads_and_memory()
