import io

import pytest
from google.protobuf import proto

from tests.io.framing import until_error
from tests.oracle import google_class
from tfmsgs.io import RecordError, read_delimited
from tfmsgs.tensorflow import NodeDef

NAMES = ["a", "", "b" * 300]


def test_reads_what_google_writes(tmp_path):
    file = io.BytesIO()
    for name in NAMES:
        proto.serialize_length_prefixed(google_class("tensorflow.NodeDef")(name=name), file)
    (tmp_path / "nodes").write_bytes(file.getvalue())
    assert [node.name for node in read_delimited(tmp_path / "nodes", NodeDef)] == NAMES
    steps = []
    list(read_delimited(tmp_path / "nodes", progress=lambda *step: steps.append(step)))
    assert steps == [(4, 310), (5, 310), (310, 310)]


def test_never_reads_past_the_message_that_it_yields():
    file = io.BytesIO(b"\x02ab\x01c")
    assert next(read_delimited(file)) == b"ab"
    assert file.tell() == 3


@pytest.mark.parametrize(
    ("tail", "problem"),
    [
        (b"\x80", "cut short"),
        (b"\x05\x0a", "cut short"),
        (b"\xff\xff\xff\xff\x07", "cut short"),
        (b"\xff\xff\xff\xff\x7f", "2 GiB"),
        (b"\xff" * 11, "10 bytes"),
        (b"\x01\x0a", "NodeDef"),
    ],
)
def test_damage_raises_after_the_good_messages(tail, problem):
    padded_size = b"\x83\x00"
    messages = read_delimited(io.BytesIO(padded_size + b"\x0a\x01a" + tail), NodeDef)
    good, error = until_error(messages, RecordError)
    assert (good, error.record, error.offset) == ([NodeDef(name="a")], 1, 5)
    assert problem in str(error)
