"""`convert` to DOT, SVG and PNG."""

import itertools
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.cli.model_text import call, function, node, write_graph, write_model
from tests.io.checkpoint_files import MODELS
from tests.shared import CORPUS, needs_shared

pytestmark = pytest.mark.once
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def drawn(run, path, *options):
    """Return the lines of each box by its name, and the arrows between those names."""
    result = run("convert", path, "-", "--to", "dot", *options)
    assert (result.status, result.err) == (0, "")
    labels = {n: text.split("\\n") for n, text in re.findall(r'(n\d+) \[label="(.*)",', result.out)}
    arrows = {(labels[a][0], labels[b][0]) for a, b in re.findall(r"(n\d+) -> (n\d+)", result.out)}
    return {lines[0]: lines[1:] for lines in labels.values()}, arrows


def test_a_signature_is_drawn_through_its_calls_layer_by_layer(run):
    boxes, arrows = drawn(run, MODELS / "relu")
    chain = ["image", "conv", "norm", "flatten", "fc1", "fc2", "output_0"]
    assert arrows == set(itertools.pairwise(chain))
    assert boxes["image"] == ["float32 [?, 6, 6, 3]"]
    assert boxes["fc1"] == ["MatMul, BiasAdd, Sigmoid", "float32 [?, 3]"]


def test_depth_opens_and_closes_scopes(run):
    assert set(drawn(run, MODELS / "relu", "--depth", "1")[0]) == {"image", "net", "output_0"}
    assert ("MatMul", "BiasAdd") in drawn(run, MODELS / "relu", "--depth", "3")[1]


def test_a_signature_is_chosen_by_name(run):
    write_model("m", [node("a", "Exp", "x"), node("b", "Neg", "x")], first="a", second="b")
    assert drawn(run, "m", "--signature", "second")[1] == {("in", "b"), ("b", "out")}
    assert "did you mean 'first'" in run("convert", "m", "m.dot", "--signature", "frist").error


def test_both_branches_of_a_condition_are_drawn(run):
    branches = {f"{side}_branch": f'func {{ name: "{side}" }}' for side in ("then", "else")}
    functions = [
        function(f, node(op, op, "x"), result=f"{op}:y:0")
        for f, op in (("then", "Exp"), ("else", "Neg"))
    ]
    write_model("m", [node("choice", "If", "x", "x", **branches)], functions, serve="choice")
    assert drawn(run, "m")[1] == {
        *[("in", "Exp"), ("in", "Neg"), ("in", "If")],
        *[("Exp", "If"), ("Neg", "If"), ("If", "out")],
    }


def chain(names):
    pairs = zip(["x", *names], names, strict=False)
    return write_graph("g.pb", [node("x", "Placeholder"), *(node(b, "Exp", a) for a, b in pairs)])


def test_many_layers_fit_a_page_by_the_starts_of_their_names(run):
    names = [f"net/block{b}_layer{n}/Exp" for b in range(5) for n in range(40)]
    boxes, _ = drawn(run, chain(names))
    assert boxes == {"x": [], **{f"block{b}_*": ["40 Exp"] for b in range(5)}}


def test_a_long_graph_without_scopes_fits_a_page_too(run):
    boxes, arrows = drawn(run, chain([f"n{number}" for number in range(1000)]))
    assert (len(boxes), len(arrows), boxes["n0 ... n39"]) == (26, 25, ["40 Exp"])


def test_calls_that_multiply_or_recur_stay_within_bounds(run):
    def twice(number):
        calls = call("a", f"f{number + 1}", "x"), call("b", f"f{number + 1}", "a:output:0")
        return function(f"f{number}", *calls, result="b:output:0")

    functions = [*map(twice, range(40)), function("f40", call("again", "f0", "x"))]
    boxes, _ = drawn(run, write_model("m", [call("run", "f0", "x")], functions, serve="run"))
    assert 2 < len(boxes) <= 50


@needs_graphviz
def test_names_stay_text(run):
    names = ['a"];evil[URL="x', "<script>&amp;\\N\\l", "é{|}\\", "bell\x07"]
    write_graph("g.pb", [*(node(name, "NoOp") for name in names), node(f"{names[1]}/in", "NoOp")])
    assert run("convert", "g.pb", "g.svg", "--type", "GraphDef").status == 0
    elements = list(ElementTree.parse("g.svg").iter())
    texts = [each.text for each in elements if each.tag.endswith("text") and each.text != "NoOp"]
    assert sorted(texts) == sorted([*names[:3], "bell\\x07", names[1], "in"])
    assert {each.tag.rpartition("}")[2] for each in elements}.isdisjoint({"a", "script", "image"})


@needs_graphviz
@needs_shared
def test_a_densenet_fits_a_page(run):
    assert run("convert", CORPUS / "graphs/densenet.pb", "net.png").status == 0
    data = Path("net.png").read_bytes()
    assert data.startswith(b"\x89PNG")
    assert max(int.from_bytes(data[16:20]), int.from_bytes(data[20:24])) < 1600


def test_without_graphviz_the_error_says_how_to_get_it(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "apt install graphviz" in run("convert", MODELS / "relu", "net.svg").error
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("name", ["frozen_lstm.pb", "frozen_signature.pb"])
def test_a_frozen_model_is_drawn_as_its_layers(run, name):
    boxes, arrows = drawn(run, MODELS / name)
    layers = (
        ["embed", "lstm", "out"] if "lstm" in name else ["conv", "norm", "flatten", "fc1", "fc2"]
    )
    assert arrows == set(
        itertools.pairwise(["x" if "lstm" in name else "image", *layers, "Identity"])
    )
    assert len(boxes) == len(layers) + 2
    assert len(run("show", MODELS / name, "--json").json["inputs"]) == 1


def test_a_cond_within_a_branch_belongs_to_that_branch(run):
    nodes = [node("x", "Placeholder"), node("c/Switch", "Switch", "x", "x")]
    nodes += [node("c/in/Switch", "Switch", "c/Switch:1", "c/Switch:1")]
    nodes += [node("c/in/a", "Exp", "c/in/Switch:1"), node("c/in/b", "Neg", "c/in/Switch")]
    nodes += [node("c/in/Merge", "Merge", "c/in/a", "c/in/b"), node("c/d", "Abs", "c/in/Merge")]
    nodes += [node("c/e", "Sin", "c/Switch"), node("c/Merge", "Merge", "c/d", "c/e")]
    write_graph("g.pb", nodes)
    assert drawn(run, "g.pb", "--depth", "1")[0]["c"] == ["if true: Exp, Neg, Abs", "if false: Sin"]
    assert drawn(run, "g.pb", "--depth", "2")[0]["in"] == ["if true: Exp", "if false: Neg"]


def test_a_loop_shows_its_weights_and_its_branches(run):
    boxes, arrows = drawn(run, MODELS / "loop.pb")
    assert ("w", "cond") in arrows
    assert boxes["w"] == ["VariableV2", "float32 [2, 2]"]
    assert boxes["cond"][:2] == ["if true: MatMul", "if false: Mul"]
    text = run("convert", MODELS / "loop.pb", "-", "--to", "dot").out
    names = dict(re.findall(r'(n\d+) \[label="(\w+)', text))
    marks = {names[box]: mark for box, mark in re.findall(r'-> (n\d+) \[label=" (\w+)', text)}
    assert marks == {"Identity": "true", "Identity_1": "true", "Exit": "false", "Exit_1": "false"}
    assert run("show", MODELS / "loop.pb", "--json").json["outputs"] == [
        {"name": "out", "op": "Identity"}
    ]
