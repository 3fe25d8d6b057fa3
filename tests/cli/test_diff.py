import json
import shutil

import ml_dtypes
import numpy as np
import pytest
from google.protobuf import json_format

from tests.cli.files import (
    CHECKPOINTS,
    GRAPH,
    SAMPLES,
    SAVED_MODEL,
    example,
    message,
    write,
    write_log,
    write_message,
    write_records,
)
from tests.shared import CORPUS, needs_shared
from tfmsgs.io import write_checkpoint


@pytest.fixture
def compare(run):
    """Return the lines for two messages, one binary and one text."""

    def compare(name, a, b):
        write_message("a.pb", name, a)
        result = run("diff", "a.pb", write("b.pbtxt", b), "--type", name)
        assert (result.status, result.err) == (1 if result.out else 0, "")
        return result.out.splitlines()

    return compare


@pytest.mark.parametrize("suffix", ["pb", "pbtxt", "json"])
def test_one_message_in_two_formats_is_the_same(run, suffix):
    assert run("diff", SAMPLES / "hlo_module.pb", SAMPLES / f"hlo_module.{suffix}") == (0, b"", "")


def test_nodes_are_matched_by_name(compare):
    a = 'node { name: "a" op: "A" } node { name: "b" op: "B" } node { name: "c" }'
    assert compare("GraphDef", a, " node ".join(["", *a.split("node")[:0:-1]])) == []
    b = 'node { name: "d" } node { name: "b" op: "C" } node { name: "a" op: "A" }'
    assert compare("GraphDef", a, b) == [
        '~ node[\'b\'].op: "B" -> "C"',
        "- node['c']: {name: \"c\"}",
        "+ node['d']: {name: \"d\"}",
    ]


def test_nodes_that_share_a_name_are_matched_by_position(compare):
    a = 'node { name: "a" op: "A" } node { name: "a" op: "B" }'
    assert compare("GraphDef", a, a.replace('"A"', '"C"')) == ['~ node[0].op: "A" -> "C"']


def test_an_insertion_does_not_change_what_follows_it(compare):
    lines = compare("NodeDef", 'input: ["a", "c", "d"]', 'input: ["a", "b", "c", "d"]')
    assert lines == ['+ input[1]: "b"']


@pytest.mark.parametrize(
    ("name", "a", "b", "lines"),
    [
        ("AttrValue", "i: 0", "b: false", ["- i: 0", "+ b: false"]),
        ("VersionDef", "", "producer: 2", ["~ producer: 0 -> 2"]),
        ("ConfigProto", "", "gpu_options {}", ["+ gpu_options: {}"]),
        ("ConfigProto", "", "device_count { key: 'a' value: 0 }", ["+ device_count['a']: 0"]),
        ("FloatList", "value: [nan, 0.1]", "value: [nan, 0.2]", ["~ value[1]: 0.1 -> 0.2"]),
        ("FloatList", "value: 0", "value: -0.0", ["~ value[0]: 0.0 -> -0.0"]),
        ("TensorProto", "dtype: DT_HALF", "dtype: 99", ["~ dtype: DT_HALF -> 99"]),
        (
            "xla.AutotuneResult",
            "run_time { nanos: 1 }",
            "run_time { nanos: 2 }",
            ["~ run_time.nanos: 1 -> 2"],
        ),
        (
            "xla.AutotuningLog",
            "instr { [type.googleapis.com/xla.HloInstructionProto] { id: 1 } }",
            "instr { [type.googleapis.com/xla.HloInstructionProto] { id: 2 } }",
            ["~ instr.id: 1 -> 2"],
        ),
    ],
)
def test_each_kind_of_field_is_compared_by_its_value_and_presence(compare, name, a, b, lines):
    assert compare(name, a, b) == lines


def test_changed_weights_are_counted(compare):
    [line] = compare("GraphDef", GRAPH, GRAPH.replace("\\002", "\\200"))
    assert line.startswith("~ node['w'].attr['value'].tensor.tensor_content: ")
    assert line.endswith("(1 of 2 values differ, by at most 130)")


def test_unknown_fields_are_a_difference(run):
    data = message("GraphDef", GRAPH).SerializeToString()
    result = run("diff", write("a.pb", data), write("b.pb", data + b"\xf8\x07\x01"), "--json")
    expected = {"path": "<unknown fields>", "a": None, "b": '"\\370\\007\\001"', "note": None}
    assert (result.status, json.loads(result.out)) == (1, expected)


def test_the_type_of_one_file_serves_for_the_other(run):
    data = message("ConfigProto", "allow_soft_placement: true").SerializeToString()
    write("a.pbtxt", "allow_soft_placement: true")
    assert run("diff", "-", "a.pbtxt", stdin=data).status == 0
    assert run("diff", "a.pbtxt", "-", "--quiet", stdin=data + b"\x10\x01") == (1, b"", "")


def test_what_cannot_be_compared_is_trouble(run):
    write("a.pbtxt", GRAPH)
    assert "cannot compare" in run("diff", "a.pbtxt", write("b.pbtxt", SAVED_MODEL)).error
    assert "cannot compare" in run("diff", "a.pbtxt", CHECKPOINTS / "plain").error
    assert run("diff", "a.pbtxt", "c.pb").error == "c.pb: No such file or directory"
    assert "only one" in run("diff", "-", "-").error
    write_log("logs", [("loss", 0, 1)])
    assert "cannot compare" in run("diff", "logs", write_message("g.pb", "GraphDef", GRAPH)).error


def test_records_are_compared_in_order_across_formats(run):
    write_records("a", [example(x=[1]), example(x=[2]), message("Example")])
    lines = (json.dumps(json_format.MessageToDict(example(x=[x]))) for x in (1, 3))
    assert run("diff", "a", write("b.jsonl", "\n".join(lines))).out.splitlines() == [
        "~ record[1].features.feature['x'].int64_list.value[0]: 2 -> 3",
        "- record[2]: {}",
    ]


def test_records_of_no_known_type_are_compared_as_bytes(run):
    for name, number in ("a", 1), ("b", 2):
        write_records(name, [message("VersionDef", f"producer: {number}")])
    assert run("diff", "a", "b").out == '~ record[0]: "\\010\\001" -> "\\010\\002"\n'


def test_checkpoints_are_compared_by_their_values(run):
    same = {"nan": np.float32([np.nan]), "wide": np.complex128([1j])}
    half = np.array([1, 2, 3], ml_dtypes.bfloat16)
    write_checkpoint("a", {**same, "gone": 1, "grown": [1], "half": half, "text": [b"a", b"b"]})
    changed = np.array([1, 2.5, 1], half.dtype)
    write_checkpoint("b", {**same, "grown": [1, 2], "half": changed, "text": [b"a", b"c"]})
    assert run("diff", "a", "b").out.splitlines() == [
        "- variables['gone']: int64 []",
        "~ variables['grown']: int64 [1] -> int64 [2]",
        "~ variables['half']: bfloat16 [3] (2 of 3 values differ, by at most 2)",
        "~ variables['text']: string [2] (1 of 2 values differ)",
    ]
    assert run("diff", CHECKPOINTS / "variant", CHECKPOINTS / "variant.index") == (0, b"", "")


def test_saved_models_differ_by_their_variables_and_assets_too(run):
    write_message("a/saved_model.pb", "SavedModel", SAVED_MODEL)
    write_checkpoint("a/variables/variables", {"w": 1.0})
    write("a/assets/words.txt", "one")
    shutil.copytree("a", "b")
    assert run("diff", "a", "b").status == 0
    write_checkpoint("b/variables/variables", {"w": 1.5})
    write("b/assets/words.txt", "two")
    paths = [row[1] for row in run("diff", "a", "b").rows]
    assert paths == ["variables['w']:", "assets['words.txt']:"]


def test_only_the_screen_gets_a_shortened_list(run):
    write("a.pbtxt", "feature {} " * 300)
    arguments = "diff", "a.pbtxt", write("b.pbtxt", ""), "--type", "FeatureList"
    assert len(run(*arguments).rows) == len(run(*arguments, "--all", terminal=True).rows) == 300
    assert "--all shows everything" in run(*arguments, terminal=True).out


@needs_shared
@pytest.mark.parametrize("stem", ["graphs/small", "serving/config", "autotune/log"])
def test_what_tensorflow_wrote_in_three_formats_is_the_same(run, stem):
    for suffix in "json", "pbtxt":
        assert run("diff", CORPUS / f"{stem}.pb", CORPUS / f"{stem}.{suffix}") == (0, b"", "")


def test_folders_are_compared_whole(run):
    for folder in "a", "b":
        write_log(f"{folder}/train", [("loss", 0, 1)])
        write(f"{folder}/notes.txt", "same")
    assert run("diff", "a", "b") == (0, b"", "")
    write_log("b/train", [("loss", 0, 2)])
    write_log("b/test", [])
    write("b/notes.txt", "other")
    lines = run("diff", "a", "b").out.splitlines()
    assert lines[:2] == [
        "+ runs['test']: a run",
        "~ runs['train'].record[0].summary.value[0].simple_value: 1.0 -> 2.0",
    ]
    assert [line.split()[1] for line in lines[2:]] == ["files['notes.txt']:"]
