"""Comparing, scanning, drawing and cutting what TensorFlow exports.

The models that read files, reach the network or call Python are built and saved, and never run.
"""

import json
import re
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from tests.cli.conftest import run  # noqa: F401
from tests.interop import model_ops
from tests.interop.model_builders import export, module, network
from tfmsgs.cli._scan import effects
from tfmsgs.tensorflow import GraphDef

# ruff: noqa: F811
v1 = tf.compat.v1
both_keras = pytest.mark.parametrize("library", [keras, tf_keras], ids=["keras3", "tf_keras"])


def traced(function, *specs):
    return tf.function(function, input_signature=specs or [tf.TensorSpec([], tf.string)])


def findings(result):
    return [finding for line in result.out.splitlines() for finding in json.loads(line)["findings"]]


@both_keras
def test_two_exports_are_the_same_and_another_activation_is_a_few_lines(run, library):
    export(network(library), "a")
    export(network(library), "b")
    export(network(library, "tanh"), "tanh")
    assert run("diff", "a", "b") == (0, b"", "")
    assert run("diff", "a", "b", "--exact").status == 1
    lines = run("diff", "a", "tanh").out.splitlines()
    assert [line.split()[1] for line in lines[:2]] == ["ops['Relu']:", "ops['Tanh']:"]
    assert 1 <= len(lines[2:]) <= 3
    assert all(re.search("(?i)relu.* -> .?tanh", line) for line in lines[2:])
    assert run("scan", "a").status == 0


def test_loops_branches_and_tables_are_matched_across_exports(run):
    def save(path, step):
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0)

        def count(word):
            start = table.lookup(word)
            [total] = tf.while_loop(lambda n: n < 9, lambda n: [n + step], [start])
            return tf.cond(total > 9, lambda: total, lambda: -total)

        tf.saved_model.save(module(table=table, count=traced(count)), path)

    for path, step in ("a", 2), ("b", 2), ("c", 3):
        save(path, step)
    assert run("diff", "a", "b") == (0, b"", "")
    [line] = run("diff", "a", "c").out.splitlines()
    assert line.startswith("~ function['while_body_")
    assert line.endswith("int_val[0]: 2 -> 3")


def test_a_finding_is_traced_through_calls_branches_and_datasets(run):
    def deep(path):
        rows = tf.data.Dataset.from_tensors(path).map(tf.io.read_file)
        return tf.cond(path == "", lambda: path, rows.get_single_element)

    inner = traced(deep)
    model = module(
        reads=traced(lambda path: inner(path)),
        calls=traced(lambda text: tf.py_function(str, [text], tf.string)),
        plain=traced(tf.strings.length),
        w=tf.Variable(1.0),
    )
    signatures = {name: getattr(model, name) for name in ("reads", "calls", "plain")}
    tf.saved_model.save(model, "model", signatures)
    result = run("scan", "model", "--json")
    assert result.status == 1
    assert sorted((f["op"], f["effect"], f["reached_by"]) for f in findings(result)) == [
        ("EagerPyFunc", "calls Python", ["signature calls", "method calls"]),
        ("ReadFile", "reads files", ["signature reads", "method reads"]),
    ]


def test_a_save_op_is_a_finding_where_a_signature_reaches_it(run):
    def save(path):
        tf.raw_ops.SaveV2(prefix=path, tensor_names=["x"], shape_and_slices=[""], tensors=[1])
        return path

    model = module(save=traced(save), w=tf.Variable(1.0))
    tf.saved_model.save(model, "model", model.save)
    [finding] = findings(run("scan", "model", "--json"))
    assert (finding["op"], finding["reached_by"][0]) == ("SaveV2", "signature serving_default")


def test_a_table_that_is_filled_from_a_file_names_its_initialiser(run):
    Path("words.txt").write_text("a\n")
    initialiser = tf.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1)
    tf.saved_model.save(module(table=tf.lookup.StaticHashTable(initialiser, 0)), "model")
    [finding] = findings(run("scan", "model", "--json"))
    assert finding["op"] == "InitializeTableFromTextFileV2"
    assert "initialiser __saved_model_init_op" in finding["reached_by"]


def test_a_lambda_layer_is_found_in_kerass_metadata(run):
    twice = tf_keras.layers.Lambda(lambda x: x * 2, name="twice")
    x = tf_keras.Input((3,))
    export(tf_keras.Model(x, tf_keras.Sequential([twice])(x) + 1), "model")
    for path in "model", "model/saved_model.pb":
        assert [(f["op"], f["node"]) for f in findings(run("scan", path, "--json"))] == [
            ("Lambda", "twice")
        ]


def test_the_table_of_ops_is_tensorflows():
    """Only the public ops: other tests may load libraries that register more."""
    ours = dict(line.partition(" ")[::2] for line in model_ops.TABLE.read_text().splitlines())
    lines = model_ops.table(model_ops.registered_ops()).splitlines()
    theirs = dict(line.partition(" ")[::2] for line in lines)
    public = [name for name in dir(tf.raw_ops) if name in theirs]
    assert {name: ours.get(name) for name in public} == {name: theirs[name] for name in public}
    assert set(effects.BY_OP) <= set(ours)


def test_every_op_that_takes_a_path_or_an_address_is_judged():
    words = ("file", "path", "dir", "address", "uri", "url")
    takers = {
        op.name
        for op in model_ops.registered_ops()
        for name in (
            *(each.name for each in op.input_arg if each.type == tf.string.as_datatype_enum),
            *(each.name for each in op.attr if "string" in each.type),
        )
        if any(word in name.replace("direction", "") for word in words)
    }
    conditional = {*effects._BY_ATTR, *effects._DEBUG_OPS, *effects._CACHES}
    assert takers - set(effects.BY_OP) - conditional == set()


def test_a_ragged_output_shows_its_dtype_and_shape(run):
    split = traced(lambda text: {"words": tf.strings.split(text)}, tf.TensorSpec([None], tf.string))
    with tf.Graph().as_default(), v1.Session() as session:
        text = v1.placeholder(tf.string, [None])
        v1.saved_model.simple_save(session, "model", {"text": text}, split(text))
    assert ["output", "words", "string", "[?,", "?]", "composite_tensor"] in run(
        "show", "model"
    ).rows


@both_keras
def test_a_model_is_drawn_layer_by_layer(run, library):
    text = run("convert", export(network(library), "net"), "-", "--to", "dot").out
    assert {label.partition("\\n")[0] for label in text.split('[label="')[1:]} == {
        *("image", "fc2" if library is tf_keras else "output_0"),
        *("conv", "norm", "flatten", "fc1", "fc2"),
    }
    assert "Conv2D, BiasAdd, Relu" in text


def as_graph(build):
    with tf.Graph().as_default() as graph:
        build()
    return GraphDef.parse(graph.as_graph_def(add_shapes=True).SerializeToString())


@pytest.mark.parametrize("use_resource", [True, False])
def test_outputs_are_not_hidden_by_a_group_nor_joined_by_a_saver(use_resource):
    def build():
        x = v1.placeholder(tf.float32, name="x")
        w = v1.get_variable("w", [], use_resource=use_resource)
        tf.group(tf.identity(x * 2, name="y"), w.assign_add(1.0, read_value=False))
        v1.global_variables_initializer()
        v1.train.Saver()
        v1.train.Saver(sharded=True)

    assert as_graph(build).outputs() == ["y"]


def test_tensorflow_runs_a_graph_that_was_cut_at_inner_tensors():
    def build():
        x = v1.placeholder(tf.float32, [4], name="x")
        left, right = tf.split(x, 2, name="halves")
        mask = tf.greater(tf.exp(left), 0, name="mask")
        tf.where(mask, left, right, name="y")

    part = as_graph(build).subgraph("y", inputs=["mask", "halves:1"])
    assert "Exp" not in part.op_counts()
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(v1.GraphDef.FromString(bytes(part)), name="")
        feeds = {"x:0": np.arange(4), "mask:0": [True, False], "halves_1:0": [8, 9]}
        assert session.run("y:0", feeds).tolist() == [0, 9]
