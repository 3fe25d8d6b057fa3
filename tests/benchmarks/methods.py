"""Every public method of a message beside Google's counterpart; then extensions and groups.

Each job takes the thousand nodes of the frozen graph one by one. Where a method changes its
message or keeps what it read, the job parses first. formats.py times JSON, text and dicts.
"""

import copy
import gc
import io
import pickle

import betterproto
from google.protobuf import proto
from google.protobuf.unknown_fields import UnknownFieldSet

import tfmsgs
from tests.benchmarks.inputs import INPUTS
from tests.benchmarks.timing import best_cpu_times, print_table
from tests.oracle import google_class
from tests.runtime.samples import Grouped, google, rules
from tfmsgs.tensorflow import NodeDef

Node = google_class("tensorflow.NodeDef")
Order = rules.Order
ORDER = (
    'name: "first" main { id: 1 } [runtime_sample.rank]: 3 [runtime_sample.sizes]: [1, 2]'
    ' [runtime_sample.gift] { id: 2 note: "wrapped" }'
)
DELIMITED = betterproto.SIZE_DELIMITED
IN_FORMATS = {
    f"{way}_{form}" for way in ("to", "from") for form in ("json", "text", "dict", "pydict")
}


def copy_of(message):
    twin = Node()
    twin.CopyFrom(message)
    return twin


def framed(data):
    return io.BytesIO(betterproto.encode_varint(len(data)) + data)


# Each side gets its own message, and the bytes of that.
METHODS = {
    "parse": (lambda m, b: NodeDef.parse(b), lambda m, b: Node().ParseFromString(b)),
    "FromString": (lambda m, b: NodeDef.FromString(b), lambda m, b: Node.FromString(b)),
    "SerializeToString": (lambda m, b: m.SerializeToString(),) * 2,
    "SerializeToString, deterministic": (lambda m, b: m.SerializeToString(deterministic=True),) * 2,
    "dump": (
        lambda m, b: m.dump(io.BytesIO(), DELIMITED),
        lambda m, b: proto.serialize_length_prefixed(m, io.BytesIO()),
    ),
    "load": (
        lambda m, b: NodeDef.load(framed(b), DELIMITED),
        lambda m, b: proto.parse_length_prefixed(Node, framed(b)),
    ),
    "merge": (lambda m, b: NodeDef.parse(b).merge(m), lambda m, b: Node.FromString(b).MergeFrom(m)),
    "from_pb2": (
        lambda m, b: NodeDef.from_pb2(Node.FromString(b)),
        lambda m, b: copy_of(Node.FromString(b)),
    ),
    "to_pb2": (lambda m, b: m.to_pb2(Node), lambda m, b: copy_of(m)),
    "has_field": (
        lambda m, b: m.has_field("experimental_type"),
        lambda m, b: m.HasField("experimental_type"),
    ),
    "is_set": (
        lambda m, b: m.is_set("experimental_type"),
        lambda m, b: m.HasField("experimental_type"),
    ),
    "clear_field": (
        lambda m, b: NodeDef.parse(b).clear_field("attr"),
        lambda m, b: Node.FromString(b).ClearField("attr"),
    ),
    "clear": (lambda m, b: NodeDef.parse(b).clear(), lambda m, b: Node.FromString(b).Clear()),
    "discard_unknown": (
        lambda m, b: NodeDef.parse(b).discard_unknown(),
        lambda m, b: Node.FromString(b).DiscardUnknownFields(),
    ),
    "list_fields": (
        lambda m, b: NodeDef.parse(b).list_fields(),
        lambda m, b: Node.FromString(b).ListFields(),
    ),
    "unknown_fields": (lambda m, b: m.unknown_fields, lambda m, b: UnknownFieldSet(m)),
    "`len`": (lambda m, b: len(m), lambda m, b: m.ByteSize()),
    "`repr`": (lambda m, b: repr(m),) * 2,
    "`copy.copy`": (lambda m, b: copy.copy(m),) * 2,
    "`pickle`, both ways": (
        lambda m, b: pickle.loads(pickle.dumps(m)),
        # Google's classes of a private pool cannot be pickled; this is all that theirs does.
        lambda m, b: Node.FromString(pickle.loads(pickle.dumps((dict, m.SerializeToString())))[1]),
    ),
}


def each(job, cls, records):
    pairs = [(cls.FromString(data), data) for data in records]

    def run():
        for message, data in pairs:
            job(message, data)

    return run


def method_jobs():
    public = {name for name in vars(tfmsgs.Message) if not name.startswith("_")}
    assert public - IN_FORMATS - set(METHODS) == {"extensions"}
    [graph] = next(given for given in INPUTS if given.name == "frozen graph").read()
    records = [bytes(node) for node in tfmsgs.find("tensorflow.GraphDef").parse(graph).node]
    for name, (ours, theirs) in METHODS.items():
        yield name, each(ours, NodeDef, records), each(theirs, Node, records)


def extension_jobs():
    order = Order.from_text(ORDER)
    records, Theirs = [bytes(order)] * 1000, google(Order)
    rank = Theirs.DESCRIPTOR.file.extensions_by_name["rank"]
    jobs = {
        "parse": (lambda m, b: Order.parse(b), lambda m, b: Theirs.FromString(b)),
        "parse and read one": (
            lambda m, b: Order.parse(b).extensions[rules.rank],
            lambda m, b: Theirs.FromString(b).Extensions[rank],
        ),
        "read one again": (lambda m, b: m.extensions[rules.rank], lambda m, b: m.Extensions[rank]),
        "set one and write": (
            lambda m, b: (m.extensions.__setitem__(rules.rank, 9), m.SerializeToString()),
            lambda m, b: (m.Extensions.__setitem__(rank, 9), m.SerializeToString()),
        ),
    }
    for name, (ours, theirs) in jobs.items():
        yield f"extensions: {name}", each(ours, Order, records), each(theirs, Theirs, records)


def group_jobs():
    many = [Grouped.Many(text=f"item {number}", weight=0.5) for number in range(20)]
    records, Theirs = [bytes(Grouped(many=many))] * 1000, google(Grouped)
    jobs = {
        "parse": lambda m, b: m.FromString(b),
        "parse and read": lambda m, b: [(i.text, i.weight) for i in m.FromString(b).many],
        "write": lambda m, b: m.SerializeToString(),
    }
    for name, job in jobs.items():
        yield f"groups: {name}", each(job, Grouped, records), each(job, Theirs, records)


def main():
    rows = []
    for jobs in (method_jobs, extension_jobs, group_jobs):
        for name, *pair in jobs():
            gc.freeze()
            ours, theirs = best_cpu_times(*pair, rounds=5)
            rows.append([name, f"{ours * 1e3:.3g}", f"{theirs / ours:.2f}x"])
    print_table(["Method", "tfmsgs, ms", "Speed against upb"], rows)


if __name__ == "__main__":
    main()
