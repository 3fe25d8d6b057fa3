"""`diff` of models, which looks past how TensorFlow numbers and names what it traces."""

import shutil

import pytest

from tests.cli.model_text import call, function, node, write_graph, write_model
from tests.io.checkpoint_files import MODELS
from tests.shared import CORPUS, WILD, needs_shared
from tfmsgs.io import Checkpoint, write_checkpoint

pytestmark = pytest.mark.once


def test_two_exports_of_one_keras_model_are_the_same(run):
    assert run("diff", MODELS / "relu", MODELS / "relu_again") == (0, b"", "")
    assert len(run("diff", MODELS / "relu", MODELS / "relu_again", "--exact").data) > 5000


def test_op_counts_and_weights_come_before_the_changed_node(run):
    arrays = dict(Checkpoint(shutil.copytree(MODELS / "tanh", "tanh")))
    arrays["variables/1/.ATTRIBUTES/VARIABLE_VALUE"] += 1
    write_checkpoint("tanh/variables/variables", arrays)
    *first, last = run("diff", MODELS / "relu", "tanh").out.splitlines()
    assert first == [
        "- ops['Relu']: 1",
        "+ ops['Tanh']: 1",
        "~ variables['net/conv/bias']: float32 [2] (2 of 2 values differ, by at most 1)",
    ]
    assert last.endswith("/Relu'].op: Relu -> Tanh")


def model(folder, *nodes, name="f_1", result="z:z:0", others=()):
    functions = [function(name, *nodes, result=result), *others]
    return write_model(folder, [call("run", name, "x")], functions, serve="run:0")


A, B = node("a", "Exp", "x"), node("b", "Neg", "x")
SUB = node("z", "Sub", "a:y:0", "b:y:0")


def test_the_names_and_order_of_functions_and_nodes_do_not_count(run):
    unused = [
        [function(name, each) for name, each in zip(names, (A, B), strict=True)]
        for names in ("pq", "sr")
    ]
    model("a", A, B, SUB, others=unused[0])
    renamed = node("n3", "Sub", "n2:y:0", "n1:y:0"), node("n1", "Neg", "x"), node("n2", "Exp", "x")
    model("b", *renamed, name="other", result="n3:z:0", others=unused[1][::-1])
    assert run("diff", "a", "b") == (0, b"", "")


@pytest.mark.parametrize(
    ("nodes", "result", "lines"),
    [
        (
            [A, B, node("z", "Sub", "b:y:0", "a:y:0")],
            "z:z:0",
            [
                "~ F.node['z'].input[0]: 'a:y:0' -> 'b:y:0'",
                "~ F.node['z'].input[1]: 'b:y:0' -> 'a:y:0'",
            ],
        ),
        ([A, B, SUB], "a:y:0", ["~ F.ret['y']: 'z:z:0' -> 'a:y:0'"]),
        ([A, node("b", "Neg", "x", k="i: 1"), SUB], "z:z:0", ["+ F.node['b'].attr['k']: {i: 1}"]),
        (
            [A, node("b", "Neg", "x", "^a"), SUB],
            "z:z:0",
            ["~ F.node['b'].control_inputs: 0 nodes -> 1 nodes"],
        ),
        (
            [node("n", "Abs", "x"), node("a", "Exp", "n:y:0"), B, SUB],
            "z:z:0",
            ["+ ops['Abs']: 1", "~ F.node['a'].input[0]: 'x' -> 'n:y:0'", "+ F.node['n']: Abs"],
        ),
    ],
)
def test_a_change_inside_a_function_is_told_once(run, nodes, result, lines):
    found = run("diff", model("a", A, B, SUB), model("b", *nodes, name="f_2", result=result))
    assert found.out.replace("function['f_1']", "F").splitlines() == lines


def test_two_functions_that_swap_places_are_a_difference(run):
    functions = [function("f_1", A, result="a:y:0"), function("f_2", B, result="b:y:0")]
    for folder, (first, second) in ("a", ("f_1", "f_2")), ("b", ("f_2", "f_1")):
        write_model(folder, [call("p", first, "x"), call("q", second, "p")], functions, serve="q")
    assert "Exp -> Neg" in run("diff", "a", "b").out


def test_signatures_lead_and_their_tensors_count(run):
    write_model("a", [A, B], serve="a:0", old="a:0")
    write_model("b", [A, B], serve="b:0", new="a:0")
    assert run("diff", "a", "b").out.splitlines() == [
        "- signatures['old']: ['in'] to ['out']",
        "+ signatures['new']: ['in'] to ['out']",
        "~ signatures['serve'].outputs['out'].name: a:0 -> b:0",
    ]


def test_a_graphs_own_names_are_its_interface(run):
    for path, name, number in ("a.pb", "y", 1), ("b.pb", "y", 2), ("c.pb", "z", 3):
        write_graph(
            path,
            [node("x", "Placeholder"), call(name, f"f_{number}", "x")],
            [function(f"f_{number}", A)],
        )
    assert run("diff", "a.pb", "b.pb").status == 0
    assert run("diff", "a.pb", "c.pb").out == "~ node['y'].name: 'y' -> 'z'\n"


def test_deep_and_recursive_calls_are_compared_to_the_end(run):
    for folder, last in ("a", A), ("b", node("a", "Neg", "x")):
        chain = [function(f"{folder}{n}", call("c", f"{folder}{n + 1}", "x")) for n in range(1200)]
        end = function(f"{folder}1200", last, call("again", f"{folder}0", "x"))
        write_model(folder, [call("run", f"{folder}0", "x")], [*chain, end], serve="run")
    assert run("diff", "a", "b").rows[2:] == [
        ["~", "function['a1200'].node['a'].op:", "Exp", "->", "Neg"]
    ]


@needs_shared
def test_every_real_model_is_itself_and_no_other(run):
    models = [file.parent for root in (CORPUS, WILD) for file in root.rglob("saved_model.pb*")]
    for first in models:
        for second in models:
            assert run("diff", first, second).status == (first != second)
