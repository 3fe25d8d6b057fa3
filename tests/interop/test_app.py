"""Messages handed to and taken from real TensorFlow, TensorBoard and XLA."""

import importlib
import pkgutil
import re

import numpy as np
import pytest
import tensorboard.compat.proto
import tensorflow as tf
from tensorboard.compat.proto import graph_pb2 as board_graph_pb2
from tensorflow.core.framework import graph_pb2

import tfmsgs
from tests.shared import ROOT
from tfmsgs.tensorflow import ConfigProto, GraphDef, NodeDef
from tfmsgs.xla import HloModuleProto, LiteralProto


def test_the_manual_s_example_runs():
    page = (ROOT / "docs" / "application.md").read_text(encoding="utf-8")
    namespace = {}
    exec(re.search(r"test_app.py -->\n```python\n(.*?)```", page, re.DOTALL)[1], namespace)
    assert namespace["graph"].outputs()[0].startswith("sum")


def test_a_session_obeys_our_config():
    config = ConfigProto(device_count={"CPU": 3})
    with tf.compat.v1.Session(graph=tf.Graph(), config=config.to_pb2()) as session:
        assert sum(device.device_type == "CPU" for device in session.list_devices()) == 3


def test_tensorflow_s_class_goes_before_tensorboard_s_copy():
    graph = GraphDef(node=[NodeDef(name="x")])
    assert type(graph.to_pb2()) is graph_pb2.GraphDef
    assert graph.to_pb2(board_graph_pb2.GraphDef).node[0].name == "x"
    assert type(GraphDef.from_pb2(graph.to_pb2()).node[0].experimental_debug_info.to_pb2()) is (
        type(graph_pb2.GraphDef().node.add().experimental_debug_info)
    )


def test_every_copy_in_tensorboard_has_a_class_of_ours():
    package, crossed = tensorboard.compat.proto, 0
    for found in pkgutil.iter_modules(package.__path__):
        module = importlib.import_module(f"{package.__name__}.{found.name}")
        for name in module.DESCRIPTOR.message_types_by_name:
            theirs = getattr(module, name)
            ours = getattr(tfmsgs.tensorflow, name, None) or next(
                tfmsgs.find(known)
                for known in tfmsgs._index.TYPES
                if re.fullmatch(rf"tensorflow\.\w+\.{name}", known)
            )
            assert ours.from_pb2(theirs()).to_pb2(theirs) == theirs()
            crossed += 1
    assert crossed > 100


@pytest.mark.parametrize(
    "dtype",
    [
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
    ],
)
def test_a_literal_is_what_xla_makes_of_the_same_constant(dtype):
    array = np.array([[0, -1, 2], [3, 4, 5]]).astype(tf.as_dtype(dtype).as_numpy_dtype)

    @tf.function(jit_compile=True)
    def choose(flag, other):
        return tf.where(flag, tf.constant(array), other)

    compiled = choose.experimental_get_compiler_ir(tf.constant(True), tf.constant(array))
    module = HloModuleProto.parse(compiled(stage="hlo_serialized"))
    [literal] = [
        instruction.literal
        for computation in module.computations
        for instruction in computation.instructions
        if instruction.literal.shape.dimensions == [2, 3]
    ]
    np.testing.assert_array_equal(literal.to_numpy(), array, strict=True)
    ours = LiteralProto.from_numpy(array)
    ours.shape.layout.tail_padding_alignment_in_elements = 1  # XLA writes out its default
    assert tfmsgs.diff(ours, literal) == []
