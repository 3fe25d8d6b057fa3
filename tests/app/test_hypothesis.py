"""`from_type` on messages, whose values Google's protobuf must take in every format."""

import subprocess
import sys
import tomllib
from datetime import timedelta

import betterproto
import pytest
from google.protobuf import json_format, text_format
from hypothesis import HealthCheck, find, given, settings
from hypothesis import strategies as st

import tfmsgs
import tfmsgs._index
from tests.runtime.samples import Grouped, M, Old, google
from tests.shared import ROOT
from tfmsgs import _hypothesis
from tfmsgs.google.protobuf import Any, FieldMask, Value
from tfmsgs.tensorflow import GraphDef
from tfmsgs.xla import AutotuneResult

pytestmark = pytest.mark.once

SEEDED = settings(
    database=None, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)

_hypothesis.register()  # a checkout that is not installed has no entry point


def check_valid(cls, count):
    @settings(SEEDED, max_examples=count)
    @given(st.from_type(cls))
    def check(message):
        data, theirs = bytes(message), google(cls)
        assert (type(message), cls.parse(data)) == (cls, message)
        assert len(data) < 10_000
        assert theirs.FromString(data).IsInitialized()
        assert cls.from_json(message.to_json()) == cls.from_text(message.to_text()) == message
        pool = theirs.DESCRIPTOR.file.pool
        from_text = text_format.Parse(message.to_text(), theirs(), descriptor_pool=pool)
        assert cls.from_pb2(from_text) == message
        if "Any" not in cls.__name__ and b"type.googleapis.com" not in data:
            json_format.MessageToJson(from_text)  # which checks times, masks and numbers

    check()


@pytest.mark.parametrize("cls", [M, Old, Grouped, GraphDef, Any, FieldMask, Value])
def test_its_messages_are_valid_and_small(cls):
    check_valid(cls, 15)


@pytest.mark.slow
def test_every_type_has_valid_messages():
    for cls in dict.fromkeys(map(tfmsgs.find, tfmsgs._index.TYPES)):
        if issubclass(cls, tfmsgs.Message):
            check_valid(cls, 2)


def test_a_message_shrinks_to_the_least_that_fails():
    def least(condition):
        return find(
            st.from_type(AutotuneResult), condition, settings=settings(SEEDED, max_examples=2000)
        )

    assert least(lambda _: True) == AutotuneResult()
    assert least(lambda result: result.scratch_bytes > 99) == AutotuneResult(scratch_bytes=100)
    slow = least(lambda result: result.run_time and result.run_time >= timedelta(seconds=3))
    assert slow == AutotuneResult(run_time=timedelta(seconds=3))


def test_a_subclass_and_a_class_with_required_fields_are_filled():
    @tfmsgs.message("drawn.Ticket")
    class Ticket(tfmsgs.Message):
        seat: int = tfmsgs.field(betterproto.int32_field(1), presence=True, required=True)

    class Stamped(Ticket):
        pass

    least = find(st.from_type(Stamped), lambda _: True, settings=SEEDED)
    assert (type(least), bytes(least)) == (Stamped, b"\x08\x00")


@pytest.mark.slow
def test_the_entry_point_loads_no_message_and_no_message_loads_it(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    (tmp_path / "stand_in-1.dist-info").mkdir()
    (tmp_path / "stand_in-1.dist-info" / "METADATA").write_text("Name: stand-in\n", "utf-8")
    entry = f"[hypothesis]\ntfmsgs = {project['entry-points']['hypothesis']['tfmsgs']}\n"
    (tmp_path / "stand_in-1.dist-info" / "entry_points.txt").write_text(entry, "utf-8")
    ours, theirs = "from tfmsgs.tensorflow import NodeDef", "import hypothesis"
    for first, unloaded, second in (ours, "hypothesis", theirs), (theirs, "betterproto", ours):
        program = f"""if True:
            import sys; sys.path += [{str(tmp_path)!r}, {str(ROOT)!r}]
            {first}
            assert {unloaded!r} not in sys.modules
            {second}
            node = hypothesis.find(hypothesis.strategies.from_type(NodeDef), lambda node: node.attr)
            assert node == NodeDef.from_text('attr {{ key: "" value {{}} }}')
        """
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
