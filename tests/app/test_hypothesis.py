"""`from_type` on messages, whose values Google's protobuf must take in every format."""

import importlib
import os
import re
import subprocess
import sys
import tomllib
from datetime import timedelta

import pytest
from google.protobuf import descriptor_pool, json_format, text_format
from hypothesis import HealthCheck, Phase, find, given, settings
from hypothesis import strategies as st

import tfmsgs
import tfmsgs._index
from tests.oracle import google_class
from tests.runtime.samples import Grouped, M, Old, google, rules
from tests.shared import ROOT
from tfmsgs import _hypothesis
from tfmsgs.google.protobuf import Any, FieldMask, Value
from tfmsgs.tensorflow import GraphDef
from tfmsgs.xla import AutotuneResult

ROUNDS = int(os.environ.get("TFMSGS_ROUNDS", "1"))
pytestmark = pytest.mark.slow  # Hypothesis first reads every imported module for its constants

SEEDED = settings(
    database=None,
    derandomize=True,
    phases=[Phase.generate, Phase.shrink],
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)

for name in "any", "duration", "empty", "field_mask", "struct", "timestamp", "wrappers":
    importlib.import_module(f"google.protobuf.{name}_pb2")
_hypothesis.register()  # a checkout that is not installed has no entry point


def googles(cls):
    """Google's own pool has the well-known types, and so what an Any may hold."""
    name = tfmsgs.describe(cls).full_name
    if not name.startswith("google.protobuf."):
        return google(cls)
    return google_class(name, descriptor_pool.Default())


def check_valid(cls, count):
    @settings(SEEDED, max_examples=count)
    @given(st.from_type(cls))
    def check(message):
        data = bytes(message)
        assert (type(message), cls.parse(data)) == (cls, message)
        assert len(data) < 10_000
        theirs = text_format.Parse(message.to_text(), googles(cls)())
        assert theirs.IsInitialized()
        assert cls.from_pb2(theirs) == cls.from_json(json_format.MessageToJson(theirs)) == message

    check()


@pytest.mark.parametrize("cls", [M, rules.Order, Any, FieldMask, Value])
def test_its_messages_are_valid_and_small(cls):
    check_valid(cls, 15)


def test_types_from_all_over_the_schema_have_valid_messages():
    classes = dict.fromkeys(map(tfmsgs.find, tfmsgs._index.TYPES))
    messages = [cls for cls in classes if issubclass(cls, tfmsgs.Message)]
    for cls in messages[:: max(1, 10 // ROUNDS)]:
        check_valid(cls, 3)
    for cls in M, Old, Grouped, GraphDef, rules.Shelf, rules.Diary:
        check_valid(cls, 40)


def test_the_manual_s_example_passes():
    page, namespace = (ROOT / "docs" / "application.md").read_text("utf-8"), {}
    exec(re.search(r"test_hypothesis.py -->\n```python\n(.*?)```", page, re.DOTALL)[1], namespace)
    settings(SEEDED, max_examples=10)(namespace["test_json_loses_nothing"])()


def test_a_message_shrinks_to_the_least_that_fails():
    def least(condition):
        return find(
            st.from_type(AutotuneResult), condition, settings=settings(SEEDED, max_examples=2000)
        )

    assert least(lambda _: True) == AutotuneResult()
    assert least(lambda result: result.scratch_bytes > 99) == AutotuneResult(scratch_bytes=100)
    slow = least(lambda result: result.run_time and result.run_time >= timedelta(seconds=3))
    assert slow == AutotuneResult(run_time=timedelta(seconds=3))


def test_the_least_message_of_a_subclass_has_just_its_required_fields():
    class Urgent(rules.Order):
        pass

    least = find(st.from_type(Urgent), lambda _: True, settings=SEEDED)
    assert (type(least), least.to_dict()) == (Urgent, {"name": "", "main": {"id": 0}})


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
