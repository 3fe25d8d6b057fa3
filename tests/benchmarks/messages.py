"""The binary jobs on all six inputs, beside Google's upb and protobuf-py; then whole tasks.

A "read" message has had every field read at every level, whether it is set or not. The options
`--jobs` and `--quick` leave out the tasks, or the slow codecs among them.
"""

import copy
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import geometric_mean

from protobuf import wkt

import tfmsgs
from tests.benchmarks import workloads
from tests.benchmarks.inputs import INPUTS
from tests.benchmarks.timing import best_cpu_times, print_table
from tests.oracle import google_class, schema_files
from tests.runtime.wire import read_everything
from tfmsgs.tensorflow import Example, GraphDef, NodeDef

# What a program might want of each input. All three libraries spell these alike, but for oneofs.
SOME_FIELDS = {
    "SavedModel": lambda model, member: [
        node.op
        for function in model.meta_graphs[0].graph_def.library.function
        for node in function.node_def
    ],
    "HLO": lambda module, member: [
        (each.name, each.opcode) for part in module.computations for each in part.instructions
    ],
    "profile": lambda space, member: [
        event.duration_ps for plane in space.planes for line in plane.lines for event in line.events
    ],
    "frozen graph": lambda graph, member: [(node.name, node.op) for node in graph.node],
    "Examples": lambda example, member: member(example.features.feature["label"], "int64_list"),
    "Events": lambda event, member: (event.step, event.wall_time),
}


def read_google(message):
    """Google's runtime keeps nothing of what is read, but gets the same treatment."""
    for field, value in message.ListFields():
        if field.message_type:
            is_map = field.message_type.GetOptions().map_entry
            for item in value.values() if is_map else value if field.is_repeated else [value]:
                if hasattr(item, "ListFields"):
                    read_google(item)
    return message


def jobs(given, parse, write, read, member):
    records, some = given.read(), SOME_FIELDS[given.name]
    seen, fresh = [read(parse(data)) for data in records], [parse(data) for data in given.read()]
    assert seen == fresh == [parse(write(copy.deepcopy(message))) for message in seen]
    return {
        "parse": lambda: [parse(data) for data in records],
        "parse and read some fields": lambda: [some(parse(data), member) for data in records],
        "write a read message": lambda: [write(message) for message in seen],
        "`==`, read against fresh": lambda: seen == fresh,
        "`deepcopy` of a read message": lambda: [copy.deepcopy(message) for message in seen],
    }


def compare_jobs():
    registry = wkt.FileDescriptorSet.from_binary(schema_files().SerializeToString()).to_registry()
    rows, against_upb, against_buf = [], [], []
    for given in INPUTS:
        Ours, Google = tfmsgs.find(given.full_name), google_class(given.full_name)
        Buf = registry.message(given.full_name).type
        ours = jobs(given, Ours.FromString, Ours.SerializeToString, read_everything, getattr)
        upb = jobs(given, Google.FromString, Google.SerializeToString, read_google, getattr)
        # protobuf-py builds every object as it parses.
        buf = jobs(given, Buf.from_binary, Buf.to_binary, lambda m: m, lambda m, _: m.kind.value)
        gc.freeze()  # so that no job pays for searching the messages of the others
        for name in ours:
            our_time, upb_time = best_cpu_times(ours[name], upb[name], rounds=9)
            [buf_time] = best_cpu_times(buf[name], rounds=2)
            against_upb.append(upb_time / our_time)
            against_buf.append(buf_time / our_time)
            speeds = [f"{against[-1]:.2f}x" for against in (against_upb, against_buf)]
            rows.append([given.name, name, f"{our_time * 1e3:.3g}", *speeds])
        gc.unfreeze()
    print_table(["Input", "Job", "tfmsgs, ms", "Speed against upb", "Against protobuf-py"], rows)
    for peer, ratios in (("upb", against_upb), ("protobuf-py", against_buf)):
        mean = geometric_mean(ratios)
        print(f"Against {peer}: geometric mean {mean:.2f}x, least {min(ratios):.2f}x\n")


def index_jobs(Graph, Node):
    """Find the last of 50 nodes of 2 MB each."""
    nodes = [Node(name=f"weights_{number:02}") for number in range(50)]
    data = Graph(node=nodes)
    for node in data.node:
        node.device = "x" * 2_000_000
    nodes = Graph.FromString(data.SerializeToString()).node[:]
    return lambda: [nodes.index(nodes[-1]) for _ in range(5000)]


def example_jobs(finish):
    floats = {f"measure_{number}": number / 3 for number in range(8)}
    ints = {f"category_{number}": 1000 * number for number in range(6)}
    strings = {"name": b"row", "country": b"nl"}
    row, Google = floats | ints | strings, google_class("tensorflow.Example")

    def by_append():
        example = Google()
        feature = example.features.feature
        for name, value in floats.items():
            feature[name].float_list.value.append(value)
        for name, value in ints.items():
            feature[name].int64_list.value.append(value)
        for name, value in strings.items():
            feature[name].bytes_list.value.append(value)
        return example

    assert Example.from_features(row) == Example.parse(by_append().SerializeToString())

    def repeat(build):
        for _ in range(2000):
            finish(build())

    return lambda: repeat(lambda: Example.from_features(row)), lambda: repeat(by_append)


def compare_single_jobs():
    google_graph = google_class("tensorflow.GraphDef"), google_class("tensorflow.NodeDef")
    pairs = {
        "`index` among 50 nodes of 2 MB": (
            index_jobs(GraphDef, NodeDef),
            index_jobs(*google_graph),
        ),
        "`Example.from_features`, 16 scalars": example_jobs(lambda example: None),
        "the same, and write it": example_jobs(lambda example: example.SerializeToString()),
    }
    times = {name: best_cpu_times(*pair) for name, pair in pairs.items()}
    rows = [[name, f"{theirs / ours:.2f}x"] for name, (ours, theirs) in times.items()]
    print_table(["Job", "Speed against upb"], rows)


def compare_threads():
    def wall_time(threads, cls, data):
        with ThreadPoolExecutor(threads) as pool:
            start = time.perf_counter()
            list(pool.map(lambda _: [cls.parse(data) for _ in range(50)], range(2)))
            return time.perf_counter() - start

    rows = []
    for given in INPUTS:
        if len(records := given.read()) == 1:
            job = tfmsgs.find(given.full_name), records[0]
            times = [(wall_time(1, *job), wall_time(2, *job)) for _ in range(9)]
            one, two = map(min, zip(*times, strict=True))
            rows.append([given.name, f"{one / two:.2f}x"])
    print_table(["Parsing", "Two threads against one"], rows)


def main():
    compare_jobs()
    compare_single_jobs()
    compare_threads()
    if "--jobs" not in sys.argv:
        workloads.main()


if __name__ == "__main__":
    main()
