"""`tfmsgs.diff`, and the pytest plug-in that shows it."""

import dataclasses
import math
import random
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest

import tfmsgs
from tests.random_messages import random_message
from tests.runtime.samples import ConvKey, GemmKey, Kind, M, google, rules
from tests.shared import ROOT
from tfmsgs import Difference, _pytest, diff
from tfmsgs.google.protobuf import Any
from tfmsgs.tensorflow import GraphDef, NodeDef

Login = rules.Login
X, Y = NodeDef(name="x"), NodeDef(name="y")


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (M(msg="a"), M(), [("msg", "a", "")]),
        (M(opt=0), M(), [("opt", 0, None)]),
        (M(), M(conv=ConvKey()), [("conv", None, ConvKey())]),
        (M(child=M(kind=Kind.OFF)), M(child=M()), [("child.kind", Kind.OFF, Kind.KIND_UNKNOWN)]),
        (M(packed=[1, 3]), M(packed=[1, 2, 3]), [("packed[1]", None, 2)]),
        (M(si={"a": 0, "b": 1}), M(si={"b": 2}), [("si['a']", 0, None), ("si['b']", 1, 2)]),
        (M(im={0: ConvKey()}), M(im={0: ConvKey(algorithm=1)}), [("im[0].algorithm", 0, 1)]),
        (M(dur=timedelta(1)), M(), [("dur", timedelta(1), None)]),
        (M(w=1), M(w=2), [("w.value", 1, 2)]),
        (M(d=-0.0), M(), [("d", -0.0, 0.0)]),
        (M(fs=[math.nan, 0.1], i32=1), M.from_text("fs: [nan, 0.1]"), [("i32", 1, 0)]),
        (M.parse(b"\xf8\x07\x01"), M(), [("<unknown fields>", b"\xf8\x07\x01", None)]),
        (
            M(reference_conv=ConvKey()),
            M(reference_gemm=GemmKey()),
            [("reference_conv", ConvKey(), None), ("reference_gemm", None, GemmKey())],
        ),
        (GraphDef(node=[X, Y]), GraphDef(node=[Y, X]), []),
        (GraphDef(node=[X, Y]), GraphDef(node=[Y]), [("node['x']", X, None)]),
        (Any.pack(X), Any.pack(Y), [("name", "x", "y")]),
        (Any(type_url="a/b", value=b"1"), Any(type_url="a/b"), [("value", b"1", b"")]),
    ],
)
def test_each_difference_has_its_path_and_values(a, b, expected):
    assert diff(a, b) == [Difference(*each) for each in expected]
    assert sorted(diff(b, a)) == sorted((path, right, left) for path, left, right in expected)


def test_messages_differ_exactly_where_they_are_unequal():
    for seed in range(30):
        a, b = (M.from_pb2(random_message(google(M), random.Random(seed))) for _ in "ab")
        assert diff(a, b) == []
        for field, _ in a.list_fields():
            b.clear_field(field.name)
            assert any(each.path.startswith(field.name) for each in diff(a, b))


def test_groups_and_extensions_are_compared_by_field(extended):
    a, b = (extended.Options(limit=extended.Options.Limit(size=size)) for size in (1, 2))
    a.extensions[extended.Resize.ext].width = 3
    b.extensions[extended.Resize.ext].width = 4
    b.extensions[extended.offset] = 0
    assert diff(a, b) == [
        ("limit.size", 1, 2),
        ("[graphs.images.offset]", None, 0),
        ("[graphs.images.Resize.ext].width", 3, 4),
    ]


@pytest.mark.parametrize("other", [GraphDef(), None, NodeDef])
def test_it_takes_two_messages_of_one_type(other):
    with pytest.raises(TypeError, match="two messages of one type"):
        diff(X, other)


def test_a_difference_prints_briefly():
    [difference] = diff(M(named={"k" * 10**5: M(raw=bytes(10**6))}), M(named={"k" * 10**5: M()}))
    assert max(len(repr(difference)), len(str(difference))) < 1000
    assert "1,000,000 bytes" in str(difference)
    assert tfmsgs.Difference.__module__ == "tfmsgs"


def explained(left, right):
    return _pytest.pytest_assertrepr_compare("==", left, right)[2:]


def test_the_plug_in_tells_when_only_the_order_differs():
    note, *lines = explained(GraphDef(node=[X, Y]), GraphDef(node=[Y, X]))
    assert "order" in note
    assert lines == ["~ node[0].name: 'x' -> 'y'", "~ node[1].name: 'y' -> 'x'"]


@dataclasses.dataclass
class Box:
    item: object


@pytest.mark.parametrize(
    ("wrap", "path"),
    [
        (lambda m: m, "name"),
        (lambda m: [X, m], "[1].name"),
        (lambda m: {"k": (1, [m])}, "['k'][1][0].name"),
        (lambda m: Box([m, np.zeros(2)]), "item[0].name"),
    ],
)
def test_the_plug_in_finds_the_end_of_a_long_string_in_any_container(wrap, path):
    [line] = explained(*(wrap(NodeDef(name="a" * 999 + end)) for end in "xy"))
    assert line.startswith(f"~ {path}: ")
    assert line.endswith(f"; from 979: '{'a' * 20}x' -> '{'a' * 20}y'")


def test_the_plug_in_also_lists_what_differs_beside_the_messages():
    assert explained({1: X, 2: 0, 3: X, 4: X}, {1: GraphDef(), 2: 1, 3: None, 5: None}) == [
        "~ [1]: tfmsgs.tensorflow.NodeDef -> tfmsgs.tensorflow.GraphDef",
        "~ [2]: 0 -> 1",
        "~ [3]: NodeDef(name='x') -> None",
        "- [4]: NodeDef(name='x')",
        "+ [5]: None",
    ]


def test_the_plug_in_shows_no_redacted_value():
    for wrap in lambda m: m, lambda m: [m], Box:
        for length in 1, 100:
            ours = wrap(Login(token="hunter2" * length))
            for other in wrap(Login(token="hunter3" * length)), wrap(Login()), wrap(None):
                text = "".join(_pytest.pytest_assertrepr_compare("==", ours, other))
                assert ("token" in text, "hunter" in text) == (True, False)


def test_the_plug_in_leaves_other_comparisons_alone():
    circle = []
    circle.append(circle)
    for comparison in (
        ("==", 1, 2),
        ("==", [X, 1], [X, 2]),
        ("!=", X, X),
        ("==", circle, [[circle, 1]]),
    ):
        assert _pytest.pytest_assertrepr_compare(*comparison) is None


@pytest.mark.once
def test_pytest_shows_the_differences_and_loads_nothing_before(tmp_path):
    (tmp_path / "test_it.py").write_text("""
import sys, pytest

def test_other():
    with pytest.raises(AssertionError):
        assert [1] == [2]
    assert {name for name in sys.modules if name[:6] == "tfmsgs"} == {"tfmsgs", "tfmsgs._pytest"}

def test_messages():
    from tfmsgs.tensorflow import GraphDef, NodeDef
    assert GraphDef(node=[NodeDef(name="y", op="Neg")]) == GraphDef(node=[NodeDef(name="y")])
""")
    options = ["--disable-plugin-autoload", "-p", "tfmsgs._pytest"]
    program = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); import pytest; pytest.main({options})"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert "~ node['y'].op: 'Neg' -> ''" in printed
    assert "1 failed, 1 passed" in printed
