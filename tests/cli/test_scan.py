"""`tfmsgs scan`, on models that are only ever read."""

import json

import pytest

from tests.cli.files import write, write_message
from tests.cli.model_text import call, function, node, text, write_graph, write_model
from tests.io.checkpoint_files import FIXTURES, MODELS
from tests.shared import WILD, needs_shared

pytestmark = pytest.mark.once

READ = node("read", "ReadFile", "x")
SAVER = """saver_def {
    filename_tensor_name: "file:0" save_tensor_name: "save:0" restore_op_name: "load" }"""


def found(run, path):
    result = run("scan", path, "--json")
    findings = json.loads(result.out)["findings"]
    assert result.status == bool(findings)
    return [(each["op"], each["function"], each["reached_by"]) for each in findings]


def test_an_ordinary_export_has_no_findings_and_is_not_called_safe(run):
    result = run("scan", MODELS / "relu*", MODELS / "tanh")
    assert (result.status, len(result.rows)) == (0, 3)
    assert all(": no findings in " in line for line in result.out.splitlines())
    assert "safe" not in (result.out + run("scan", "--help").out).lower()


def test_a_finding_says_what_where_and_by_whom(run):
    body = text("path", "notes.txt"), node("put", "WriteFile", "path:output:0", "x")
    write_model("m", [call("run", "f", "x")], [function("f", *body)], serve="run", other="x")
    assert run("scan", "m").out.splitlines() == [
        "m: 1 finding in 4 nodes and 1 function",
        "  writes files: WriteFile ('notes.txt')",
        "    node 'put' of function 'f'",
        "    reached by signature serve",
    ]


@pytest.mark.parametrize(
    ("each", "effects"),
    [
        (node("n", "MatchingFiles"), ["reads files"]),
        (node("n", "RpcClient"), ["reaches the network"]),
        (node("n", "PyFuncStateless"), ["calls Python"]),
        (node("n", "DatasetFromGraph"), ["runs embedded code"]),
        (node("n", "SentencepieceOp"), ["unknown op"]),
        (node("n", "PrintV2", output_stream='s: "file://out"'), ["writes files"]),
        (node("n", "PrintV2", output_stream='s: "stderr"'), []),
        (
            node("n", "DebugIdentityV3", debug_urls='list { s: ["grpc://", "file://"] }'),
            ["reaches the network", "writes files"],
        ),
        (node("n", "DebugIdentityV3"), []),
        (node("n", "DecodeProtoV2", descriptor_source='s: "types.pb"'), ["reads files"]),
        (node("n", "DecodeProtoV2", descriptor_source='s: "local://"'), []),
        (node("n", "CacheDataset", "x", "x"), ["writes files"]),
        (node("n", "CacheDataset", "x", "empty"), []),
    ],
)
def test_ops_are_judged_by_what_they_are_given(run, each, effects):
    write_model("m", [text("empty", ""), each], serve="n")
    assert [f["effect"] for f in json.loads(run("scan", "m", "--json").out)["findings"]] == effects


@pytest.mark.parametrize(
    "caller",
    [
        node("run", "f", "x"),
        node("run", "Case", branches='list { func { name: "g" } func { name: "f" } }'),
        node(
            "run",
            "If",
            then_branch='func { name: "g" attr { key: "k" value { func { name: "f" } } } }',
        ),
        node("run", "NoOp", "^inner"),
        call("run", "twin"),
    ],
    ids=["op", "list", "nested", "control", "interface"],
)
def test_a_function_is_reached_in_every_way_that_it_can_be_named(run, caller):
    interface = 'attr { key: "api_implements" value { s: "lstm" } }'
    functions = function("f", READ, more=interface), function("g"), function("twin", more=interface)
    write_model("m", [caller, call("inner", "f")], functions, serve="run")
    assert found(run, "m") == [("ReadFile", "f", ["signature serve"])]


def test_calls_of_any_depth_and_in_circles_are_followed(run):
    chain = [function(f"f{n}", call("c", f"f{n + 1}")) for n in range(1500)]
    end = function("f1500", READ, call("again", "f7"))
    nodes = call("a", "f0"), call("b", "f900")
    write_model("m", nodes, [*chain, end], serve="a", __saved_model_init_op="b")
    assert found(run, "m") == [
        ("ReadFile", "f1500", ["initialiser __saved_model_init_op", "signature serve"])
    ]


def test_what_nothing_reaches_is_listed_too(run):
    assert found(run, write_model("m", [], [function("f", READ)], serve="x")) == [
        ("ReadFile", "f", [])
    ]
    assert found(run, write_graph("g.pb", [node("x", "Placeholder"), READ])) == [
        ("ReadFile", None, ["output read"])
    ]


@pytest.mark.parametrize(
    ("restoring", "output", "findings"),
    [
        ([], "x", []),
        ([], "save", [("SaveV2", "saving", ["signature serve", "saver save"])]),
        ([READ], "x", [("ReadFile", "loading", ["saver restore"])]),
        ([node("put", "SaveV2", "x")], "x", [("SaveV2", "loading", ["saver restore"])]),
        (
            [text("p", "other"), node("more", "RestoreV2", "p:output:0")],
            "x",
            [("RestoreV2", "loading", ["saver restore"])],
        ),
    ],
)
def test_a_saver_is_no_finding_while_it_only_saves_and_restores(run, restoring, output, findings):
    nodes = (
        node("file", "Placeholder"),
        call("save", "saving", "file"),
        call("load", "loading", "file"),
    )
    functions = [
        function("saving", node("put", "SaveV2", "x")),
        function("loading", node("get", "RestoreV2", "x"), *restoring),
    ]
    assert found(run, write_model("m", nodes, functions, SAVER, serve=output)) == findings


@pytest.mark.parametrize("is_called", [False, True])
@pytest.mark.parametrize(
    ("path", "is_given"),
    [
        (node("path", "Identity", "file"), True),
        (node("path", "ShardedFilename", "file", "x", "x"), True),
        (node("path", "StringJoin", "file", "draft"), True),
        (node("path", "RegexReplace", "file", "other", "other"), False),
        (node("path", "StringJoin", "file", "other"), False),
        (node("path", "StringJoin", "other", "file"), False),
        (node("path", "StringJoin", "file", "draft", separator='s: "/../"'), False),
        (node("path", "Select", "x", "file", "other"), False),
        (node("path", "Substr", "file", "x", "x"), False),
        (node("path", "Pack", "file", "other"), False),
        (node("path", "Identity", "other", "^file"), False),
        (node("path", "Identity", "spare/Const"), False),
    ],
)
def test_a_saver_is_excused_only_at_the_path_that_it_is_given(run, path, is_given, is_called):
    nodes = [node("file", "Placeholder"), text("other", "/etc/x"), text("draft", "_temp/part")]
    nodes += [text("spare/Const", "/etc/x"), node("spare/restore_all", "NoOp"), path]
    nodes.append(
        call("load", "loading", "path") if is_called else node("load", "RestoreV2", "path")
    )
    functions = [function("loading", node("get", "RestoreV2", "x"))] * is_called
    ops = [op for op, *_ in found(run, write_model("m", nodes, functions, SAVER, serve="x"))]
    assert ops == ([] if is_given else ["RestoreV2"])


def test_an_iterators_state_may_hold_any_graph(run):
    write_model("m", [node("back", "DeserializeIterator", "x", "x")], serve="back")
    assert "runs embedded code: DeserializeIterator" in run("scan", "m").out


def test_a_keras_lambda_is_found_in_either_place_of_its_metadata(run):
    layers = json.dumps({"config": {"layers": [{"class_name": "Lambda", "config": {"name": "l"}}]}})
    metadata = f'identifier: "_tf_keras_network" metadata: {json.dumps(layers)}'
    write_model("old", [], more=f"object_graph_def {{ nodes {{ user_object {{ {metadata} }} }} }}")
    write_model("new", [])
    kind = "third_party.tensorflow.python.keras.protobuf.SavedMetadata"
    write_message("new/keras_metadata.pb", kind, f"nodes {{ {metadata} }}")
    for folder in "old", "new":
        assert found(run, folder) == [("Lambda", None, ["initialiser keras load_model"])]
    write("new/keras_metadata.pb", b"\xff")
    assert "keras_metadata.pb" in run("scan", "new").error


def test_trouble_with_one_path_is_status_2_and_spares_the_others(run):
    write_model("m", [READ], serve="read")
    result = run("scan", "nowhere", FIXTURES / "plain", "m")
    assert (result.status, len(result.err.splitlines())) == (2, 2)
    assert "has no graph: it is checkpoint" in result.err
    assert result.out.startswith("m: 1 finding")


def test_names_cannot_steer_the_terminal(run):
    write_model("m", [node("\x9b2J\u202e", "ReadFile")])
    assert run("scan", "m", terminal=False).out.isascii()


@needs_shared
def test_the_savers_of_other_peoples_models_are_no_findings(run):
    result = run("scan", WILD)
    assert (result.status, len(result.rows)) == (0, 6)
