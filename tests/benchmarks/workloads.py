"""Whole tasks beside Google's protobuf, each written as its library's users would write it.

Our Python codec and stock betterproto follow, unless `--quick` is given.
"""

import json
import os
import statistics
import subprocess
import sys
from types import SimpleNamespace

import betterproto

import tfmsgs
from tests.benchmarks.inputs import INPUTS
from tests.benchmarks.stock import stock_classes
from tests.benchmarks.timing import best_cpu_times, print_table
from tests.oracle import google_class

NAMES = {
    "GraphDef": "tensorflow.GraphDef",
    "Example": "tensorflow.Example",
    "Features": "tensorflow.Features",
    "Feature": "tensorflow.Feature",
    "FloatList": "tensorflow.FloatList",
    "Int64List": "tensorflow.Int64List",
    "BytesList": "tensorflow.BytesList",
    "FailureResult": "xla.AutotuneResult.FailureResult",
    "ConvKey": "xla.AutotuneResult.ConvKey",
}
BY_NAME = {each.name: each for each in INPUTS}
ORIGIN = "the frozen graph and the Examples"
[GRAPH], RECORDS = BY_NAME["frozen graph"].read(), BY_NAME["Examples"].read()
FLOATS = [i / 8 for i in range(500_000)]


def library(find, **parts):
    return SimpleNamespace(**{name: find(full) for name, full in NAMES.items()}, **parts)


def our_library():
    return library(
        tfmsgs.find,
        attr_kinds=lambda node: [(key, attr.value_case) for key, attr in node.attr.items()],
        feature_lists=lambda features: {name: f.kind.value for name, f in features.items()},
        key_case=lambda failure: failure.key_case,
        as_list=lambda values: values,
    )


def google_library():
    return library(
        google_class,
        attr_kinds=lambda node: [(key, a.WhichOneof("value")) for key, a in node.attr.items()],
        feature_lists=lambda features: {
            name: getattr(f, f.WhichOneof("kind")).value[:] for name, f in features.items()
        },
        key_case=lambda failure: failure.WhichOneof("key"),
        as_list=lambda values: values[:],  # twice as fast as list(values)
    )


def stock_library():
    which = betterproto.which_one_of
    return library(
        stock_classes().__getitem__,
        attr_kinds=lambda node: [(key, which(a, "value")[0]) for key, a in node.attr.items()],
        feature_lists=lambda features: {n: which(f, "kind")[1].value for n, f in features.items()},
        key_case=lambda failure: which(failure, "key")[0],
        as_list=lambda values: values,
    )


def jobs(lib):
    """Return the workloads by name. Each starts from bytes or plain values: nothing is cached."""
    google = google_library()
    rows = [google.feature_lists(google.Example.FromString(r).features.feature) for r in RECORDS]
    packed = google.FloatList(value=FLOATS).SerializeToString()

    def parse():
        return lib.GraphDef.FromString(GRAPH)

    def set_devices():
        graph = parse()
        for node in graph.node:
            node.device = "/device:GPU:0"
        return graph.SerializeToString()

    def feature(values):
        if isinstance(values[0], float):
            return lib.Feature(float_list=lib.FloatList(value=values))
        if isinstance(values[0], int):
            return lib.Feature(int64_list=lib.Int64List(value=values))
        return lib.Feature(bytes_list=lib.BytesList(value=values))

    def example(row):
        features = lib.Features(feature={name: feature(values) for name, values in row.items()})
        return lib.Example(features=features).SerializeToString()

    def failure(i):
        key = lib.ConvKey(algorithm=i, tensor_ops_enabled=True)
        built = lib.FailureResult(kind=2, msg="mismatch", reference_conv=key, buffer_address=i)
        read = lib.FailureResult.FromString(built.SerializeToString())
        return read.kind, read.msg, lib.key_case(read), read.reference_conv.algorithm

    return {
        "parse and write": lambda: parse().SerializeToString(),
        "list every node's op": lambda: [node.op for node in parse().node],
        "walk names, inputs and attr kinds": lambda: [
            (node.name, lib.as_list(node.input), lib.attr_kinds(node)) for node in parse().node
        ],
        "set every node's device and write": set_devices,
        "Examples to dicts of lists": lambda: [
            lib.feature_lists(lib.Example.FromString(r).features.feature) for r in RECORDS
        ],
        "build Examples and write": lambda: [example(row) for row in rows],
        "build, write, parse and read a FailureResult": lambda: [failure(i) for i in range(5000)],
        "packed floats to a list": lambda: lib.as_list(lib.FloatList.FromString(packed).value),
        "packed floats from a list": lambda: lib.FloatList(value=FLOATS).SerializeToString(),
    }


def speedups(lib, rounds):
    """Return each workload's (our time, Google's time)."""
    ours, theirs = jobs(lib), jobs(google_library())
    return {name: best_cpu_times(ours[name], theirs[name], rounds=rounds) for name in ours}


def in_another_process(option, codec):
    command = [sys.executable, "-m", __spec__.name, option]
    return json.loads(subprocess.check_output(command, env={**os.environ, "TFMSGS_CODEC": codec}))


def ratio(times):
    return f"{times[1] / times[0]:.2g}x"


def main():
    if "--python" in sys.argv:
        return print(json.dumps(speedups(our_library(), rounds=1)))
    if "--stock" in sys.argv:
        return print(json.dumps(speedups(stock_library(), rounds=1)))
    times = speedups(our_library(), rounds=9)
    others = {}
    if "--quick" not in sys.argv:
        others["Python codec"] = in_another_process("--python", "python")
        others["stock betterproto"] = in_another_process("--stock", "c")
    print(f"Inputs: {ORIGIN}.\n")
    print_table(
        ["Workload", "Google, ms", "tfmsgs, ms", f"Speed of the {tfmsgs.CODEC} codec", *others],
        [
            [name, f"{t[1] * 1e3:.3g}", f"{t[0] * 1e3:.3g}", f"{t[1] / t[0]:.1f}x"]
            + [ratio(other[name]) for other in others.values()]
            for name, t in times.items()
        ],
    )
    binary = [theirs / ours for ours, theirs in times.values()]
    mean = statistics.geometric_mean(binary)
    print(f"These workloads: geometric mean {mean:.1f}x, least {min(binary):.1f}x\n")


if __name__ == "__main__":
    main()
