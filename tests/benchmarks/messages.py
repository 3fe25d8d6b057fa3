"""The binary jobs on all six inputs, beside Google's upb and other peers; then whole tasks.

A "read" message has had every field read at every level, whether it is set or not. The options
`--jobs` and `--quick` leave out the tasks, or the slow codecs among them; `--upb`, the other peers.
"""

import copy
import gc
import itertools
import sys
from collections import defaultdict
from statistics import geometric_mean

from tests.benchmarks import methods, peers, plans, threads, trees, workloads
from tests.benchmarks.inputs import INPUTS
from tests.benchmarks.timing import best_cpu_times, print_table
from tests.oracle import google_class
from tfmsgs.tensorflow import Example, GraphDef, NodeDef

# What a program might want of each input. All the libraries spell these alike, but for oneofs.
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


def jobs_on_bytes(given, library):
    """Return a library's jobs on one input, which are checked once."""
    cls = library.find(given.full_name)
    parse, write = getattr(cls, library.parse), getattr(cls, library.write)
    records, some, member = given.read(), SOME_FIELDS[given.name], library.member or getattr
    seen = [library.read(parse(data)) for data in records]
    fresh = [parse(data) for data in given.read()]
    assert seen == fresh == [parse(write(copy.deepcopy(message))) for message in seen]
    return {
        "parse": lambda: [parse(data) for data in records],
        "parse and read some fields": lambda: [some(parse(data), member) for data in records],
        "write a read message": lambda: [write(message) for message in seen],
        "`==`, read against fresh": lambda: seen == fresh,
        "`deepcopy` of a read message": lambda: [copy.deepcopy(message) for message in seen],
    }


def jobs_on_objects(given, library):
    if library.member:  # its oneofs are spelt in another way
        return {}
    cls, Google = library.find(given.full_name), google_class(given.full_name)
    parse, write = getattr(cls, library.parse), getattr(cls, library.write)
    records, fresh = given.read(), [parse(data) for data in given.read()]
    ours = peers.OURS.find(given.full_name)
    known = {}
    forest = [trees.tree_of(Google.FromString(data), library.find, known) for data in records]
    built = [trees.build(*tree) for tree in forest]
    assert [Google.FromString(write(each)) for each in built] == [*map(Google.FromString, records)]
    found = {
        "parse and read every set field": plans.reading(parse, ours, records),
        "write a built message": lambda: [write(message) for message in built],
        "build with constructors, and write": lambda: [write(trees.build(*t)) for t in forest],
    }
    if library.merge:
        merge = getattr(cls, library.merge)

        def merge_all():
            for data, other in zip(records, fresh, strict=True):
                merge(parse(data), other)

        found["parse, and merge another into it"] = merge_all
    return found


def compare_jobs():
    others = [] if "--upb" in sys.argv else peers.other_peers([each.full_name for each in INPUTS])
    speeds = defaultdict(lambda: defaultdict(list))  # by peer and job
    # The second kind comes last, since its trees leave the heap in pieces.
    for jobs, given in itertools.product([jobs_on_bytes, jobs_on_objects], INPUTS):
        gc.disable()  # it would only slow the preparation
        ours, upb, *rest = [jobs(given, library) for library in (peers.OURS, peers.UPB, *others)]
        gc.collect()
        gc.freeze()  # so that no job pays for searching the messages of the others
        gc.enable()
        for name in ours:
            our_time, upb_time = best_cpu_times(ours[name], upb[name], rounds=9)
            speeds["upb"][name].append(upb_time / our_time)
            for library, theirs in zip(others, rest, strict=True):
                if name in theirs:
                    [time] = best_cpu_times(theirs[name], rounds=2)
                    speeds[library.name][name].append(time / our_time)
        del ours, upb, rest
        gc.unfreeze()
    for peer, by_job in speeds.items():
        rows = [
            [name, *(f"{speed:.2f}" for speed in [*each, geometric_mean(each)])]
            for name, each in by_job.items()
        ]
        print_table([f"Speed against {peer}", *(each.name for each in INPUTS), "Mean"], rows)
        every = [speed for each in by_job.values() for speed in each]
        print(f"Against {peer}: mean {geometric_mean(every):.2f}x, least {min(every):.2f}x\n")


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


def main():
    compare_jobs()
    compare_single_jobs()
    methods.main()
    threads.main()
    if "--jobs" not in sys.argv:
        workloads.main()


if __name__ == "__main__":
    main()
