"""Both checkers must flag each line that has a comment, and no other."""

import tfmsgs
from tfmsgs import io, serving, xla
from tfmsgs.tensorflow import (
    AutotuneResult,
    ConfigProto,
    DataType,
    GraphDef,
    NodeDef,
    TensorProto,
)


def wrong_arguments(graph: GraphDef, client: serving.BlockingClient) -> None:
    NodeDef(name=1)  # not a str
    NodeDef("x")  # not by keyword
    NodeDef(nmae="x")  # no such field
    GraphDef(node=[ConfigProto()])  # another message
    TensorProto(dtype=AutotuneResult.FailureKind.UNKNOWN)  # another enum
    graph.version = "1"  # not an int
    graph.merge(NodeDef())  # another message
    GraphDef.parse("text")  # not bytes
    graph.subgraph(1)  # in a method of ours
    tfmsgs.load("graph.pb", GraphDef, format="yaml")  # no such format
    io.read_records("train.tfrecord", int)  # not a message
    client.predict("model", {}, version="1")  # not an int


def misspelt_attributes(config: ConfigProto) -> None:
    print(config.allow_soft_placment)  # read
    config.allow_soft_placment = True  # assigned
    config.gpu_options.allow_grwth = True  # nested
    print(DataType.DT_FLAOT)  # of an enum
    config.to_numpy()  # another class's method
    print(xla.HloPorto)  # of a generated package
    print(tfmsgs.lode)  # of a lazy package


def unchecked_members(failure: AutotuneResult.FailureResult, result: AutotuneResult) -> None:
    print(failure.reference_conv.algorithm)  # may be None
    print(failure.key.tensor_ops_enabled)  # may be another member
    print(result.run_time.total_seconds())  # may be None
    print(result.failure.kind)  # may be None
    AutotuneResult.FailureResult(key=1)  # of no member's type
    ConfigProto().gpu_options = NodeDef()  # another message
    ConfigProto(gpu_options=NodeDef())  # nor in the constructor
    failure.key = AutotuneResult()  # of no member's type
    failure.key_case = "reference_conv"  # read-only
    result.run_time = 1.5  # not a timedelta
    AutotuneResult(run_time=1.5)  # nor in the constructor
