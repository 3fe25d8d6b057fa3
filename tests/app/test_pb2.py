"""To and from Google's classes. tests/interop/test_app.py has TensorFlow's own."""

import random
import subprocess
import sys

import pytest
from google.protobuf import descriptor_pb2, duration_pb2
from google.protobuf.message import Message as GoogleMessage

import tfmsgs
from tests.oracle import compile_protos, google_class, pool_of
from tests.random_messages import random_message
from tests.shared import ROOT
from tfmsgs import tensorboard
from tfmsgs.google.protobuf import Any, Duration
from tfmsgs.io import EventWriter, parse_examples
from tfmsgs.serving._requests import example_input, tensors
from tfmsgs.tensorflow import DataType, GraphDef, NodeDef, TensorProto
from tfmsgs.xla import AutotuneResult

THEIR_NODE = google_class("tensorflow.NodeDef")


def test_a_message_crosses_both_ways_whole():
    cls = google_class("tensorflow.GraphDef")
    theirs = random_message(cls, random.Random(1))
    theirs.MergeFromString(b"\xf8\x07\x01")
    ours = GraphDef.from_pb2(theirs)
    assert (ours.unknown_fields, len(ours.node)) == (b"\xf8\x07\x01", len(theirs.node))
    back = ours.to_pb2(cls).SerializeToString(deterministic=True)
    assert back == theirs.SerializeToString(deterministic=True)


def test_called_on_a_message_it_merges():
    assert NodeDef(op="o").from_pb2(THEIR_NODE(name="n")) == NodeDef(name="n", op="o")


def test_an_imported_class_is_found():
    assert Duration(seconds=3).to_pb2() == duration_pb2.Duration(seconds=3)


def test_a_missing_required_field_is_no_error():
    theirs = descriptor_pb2.UninterpretedOption.NamePart(name_part="a")
    assert tfmsgs.find(theirs.DESCRIPTOR.full_name).from_pb2(theirs).to_pb2() == theirs


def test_tensorboard_s_copy_is_the_same_type():
    copy, original = (google_class(f"{p}.TensorProto") for p in ("tensorboard", "tensorflow"))
    assert TensorProto.from_pb2(copy(int_val=[1])).to_pb2(copy) == copy(int_val=[1])
    assert tensorboard.TensorProto.from_pb2(original(int_val=[1])).int_val == [1]


def test_a_former_name_is_the_same_type(tmp_path):
    schema = 'syntax = "proto3"; package tensorflow; message AutotuneResult { int64 n = 8; }'
    (tmp_path / "old.proto").write_text(schema)
    old = google_class("tensorflow.AutotuneResult", pool_of(compile_protos(tmp_path)))
    assert AutotuneResult.from_pb2(old(n=5)).to_pb2(old) == old(n=5)


def test_groups_and_extensions_cross(extended):
    pool = pool_of(compile_protos(ROOT / "tests" / "data" / "extensions"))
    offset = pool.FindExtensionByName("graphs.images.offset")
    ours = extended.Options(limit=extended.Options.Limit(size=2))
    ours.extensions[extended.offset] = -7
    theirs = ours.to_pb2(google_class("graphs.Options", pool))
    assert (theirs.limit.size, theirs.Extensions[offset]) == (2, -7)
    assert extended.Options.from_pb2(theirs) == ours


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda: GraphDef.from_pb2(THEIR_NODE()), "tensorflow.GraphDef, got its tensorflow.Node"),
        (lambda: GraphDef().to_pb2(THEIR_NODE), "tensorflow.GraphDef, got its tensorflow.Node"),
        (lambda: NodeDef.from_pb2(THEIR_NODE), "not the class"),
        (lambda: NodeDef().to_pb2(THEIR_NODE()), "takes a class"),
        (lambda: NodeDef.from_pb2(NodeDef()), "one of Google's messages"),
        (lambda: NodeDef().merge(THEIR_NODE()), r"Google's; .* NodeDef\.from_pb2"),
        (lambda: NodeDef.from_pb2(b""), "got builtins.bytes"),
    ],
)
def test_anything_else_is_refused(call, problem):
    with pytest.raises(TypeError, match=problem):
        call()


@pytest.mark.once
def test_nothing_of_googles_is_imported_to_find_a_class():
    program = """
import sys, tfmsgs
try:
    tfmsgs.tensorflow.NodeDef().to_pb2()
except tfmsgs.UnknownTypeError as error:
    print(error, "google.protobuf" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    assert "import its _pb2 module first" in printed
    assert printed.endswith("False\n")


@pytest.mark.parametrize(
    "name", sorted({n for n in dir(GoogleMessage) if n[0].isupper()} - {"FromString"})
)
def test_each_of_googles_methods_works_or_gives_our_spelling(name):
    if name == "SerializeToString":
        assert NodeDef(name="a").SerializeToString() == b"\x0a\x01a"
        return
    for subject in NodeDef, NodeDef():
        with pytest.raises(AttributeError, match=f"NodeDef has no attribute '{name}'.*write "):
            getattr(subject, name)


def test_the_spelling_is_ours():
    with pytest.raises(AttributeError, match=r"write m\.has_field\(name\)$"):
        NodeDef().HasField("name")
    with pytest.raises(AttributeError, match=r"write member\.name$"):
        DataType.Name(1)
    with pytest.raises(AttributeError, match=r"write DataType\[name\]$"):
        DataType.Value("DT_FLOAT")


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("GraphDef", lambda theirs, folder: tfmsgs.save(theirs, folder / "a.pb")),
        ("GraphDef", lambda theirs, folder: Any.pack(theirs)),
        ("GraphDef", lambda theirs, folder: log(folder, EventWriter.graph, theirs)),
        ("Event", lambda theirs, folder: log(folder, EventWriter.write, theirs)),
        ("Example", lambda theirs, folder: parse_examples([theirs])),
        ("Example", lambda theirs, folder: example_input([theirs], None)),
        ("TensorProto", lambda theirs, folder: tensors({"x": theirs})),
    ],
)
def test_wherever_a_message_is_taken_googles_is_refused_with_the_cure(tmp_path, name, use):
    with pytest.raises((TypeError, tfmsgs.EncodeError), match=rf"with {name}\.from_pb2\("):
        use(google_class(f"tensorflow.{name}")(), tmp_path)


def log(folder, method, message):
    with EventWriter(folder) as writer:
        method(writer, message)
