"""The CPU time of `scan`, `diff` and pictures: on EfficientNet, and as a model grows."""

import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tfmsgs
from tests.benchmarks.inputs import INPUTS
from tests.benchmarks.timing import print_table
from tfmsgs.tensorflow import (
    AttrValue,
    DataType,
    FunctionDef,
    FunctionDefLibrary,
    GraphDef,
    MetaGraphDef,
    NameAttrList,
    NodeDef,
    OpDef,
    SavedModel,
    SignatureDef,
    TensorInfo,
)

LAYERS = (0, 1500, 15000)
OPS_PER_LAYER = 10


def cpu_time(*arguments):
    """Return the least time of the whole command, with its start and with Graphviz."""
    times = []
    for _ in range(5):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "tfmsgs", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, check=False)
        assert done.returncode < 2, done.stderr
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(times)


def times_of(model, other):
    jobs = ("scan", model), ("diff", model, other), ("convert", model, other / "picture.svg")
    return [cpu_time(*job) for job in jobs]


def renumbered(model, copy):
    """Copy an export, with its functions named as a second export would name them."""
    file = shutil.copytree(model, copy) / "saved_model.pb"
    file.write_bytes(file.read_bytes().replace(b"__inference_", b"__Inference_"))
    return copy


def write_chain(folder, layers, tag):
    """Write a function for each layer, with names that depend on `tag`. The last reads a file."""
    nodes, functions = [NodeDef(name="x", op="Placeholder")], []
    attr = {"T": AttrValue(type=DataType.DT_FLOAT)}
    for layer in range(layers):
        names = [f"block{layer // 50}_{layer}/{tag}{n}" for n in range(OPS_PER_LAYER)]
        reads = ["x", *(f"{name}:y:0" for name in names)]
        body = [
            NodeDef(name=n, op="Tanh", input=[r], attr=attr)
            for n, r in zip(names, reads, strict=False)
        ]
        body += [NodeDef(name="read", op="ReadFile")] * (layer == layers - 1)
        ends = {"input_arg": [OpDef.ArgDef(name="x")], "output_arg": [OpDef.ArgDef(name="y")]}
        signature = OpDef(name=f"{tag}_{layer}", **ends)
        functions.append(FunctionDef(signature=signature, node_def=body, ret={"y": reads[-1]}))
        called = {"f": AttrValue(func=NameAttrList(name=signature.name))}
        name = f"PartitionedCall_{layer}"
        nodes.append(NodeDef(name=name, op="PartitionedCall", input=[nodes[-1].name], attr=called))
    signature = SignatureDef(outputs={"y": TensorInfo(name=nodes[-1].name)})
    graph = GraphDef(node=nodes, library=FunctionDefLibrary(function=functions))
    meta_graph = MetaGraphDef(graph_def=graph, signature_def={"serve": signature})
    folder.mkdir()
    tfmsgs.save(SavedModel(meta_graphs=[meta_graph]), folder / "saved_model.pb")
    return folder


def main():
    export = INPUTS[0].path.parent
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        real = times_of(export, renumbered(export, folder / "copy"))
        empty, *grown = (
            times_of(*(write_chain(folder / f"{tag}{layers}", layers, tag) for tag in "ab"))
            for layers in LAYERS
        )
    rows = [("EfficientNetB0, exported by Keras 3", *(f"{time:.2f} s" for time in real))]
    for layers, times in zip(LAYERS[1:], grown, strict=True):
        ops = layers * OPS_PER_LAYER
        each = (
            f"{(time - start) / ops * 1e6:.0f} us" for time, start in zip(times, empty, strict=True)
        )
        rows.append((f"{ops:,} ops, for each, without the start", *each))
    print_table(["CPU time of the command", "`scan`", "`diff`", "`convert` to SVG"], rows)


if __name__ == "__main__":
    main()
