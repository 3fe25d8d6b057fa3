import math
import shutil

import pytest

from tests.cli.files import (
    CHECKPOINTS,
    GRAPH,
    SAVED_MODEL,
    example,
    message,
    write,
    write_log,
    write_message,
    write_records,
)
from tests.shared import CORPUS, WILD, manifest, needs_shared

pytestmark = pytest.mark.once


def test_a_graph_shows_its_inputs_outputs_and_ops(run):
    rows = run("show", write_message("a.pb", "GraphDef", GRAPH)).rows
    assert ["x", "float32", "[?,", "3]"] in rows
    assert ["z", "Mul"] in rows
    assert rows[-3:] == [["Mul", "2"], ["Placeholder", "1"], ["Const", "1"]]


def test_a_saved_model_shows_its_signatures_and_variables(run):
    write_message("m/saved_model.pb", "SavedModel", SAVED_MODEL)
    for ending in ".index", ".data-00000-of-00001":
        write(f"m/variables/variables{ending}", (CHECKPOINTS / f"plain{ending}").read_bytes())
    rows = run("show", "m").rows
    assert ["Variables", "5,", "with", "18", "values"] in [row[:5] for row in rows]
    assert rows[rows.index(["Signature", "score"]) + 2 :][:2] == [
        ["input", "in", "float32", "[?,", "3]", "x:0"],
        ["output", "out", "float16", "any", "shape", "z:0"],
    ]


def test_signatures_show_even_if_the_variables_are_missing(run):
    text = SAVED_MODEL.replace("graph_def", 'saver_def { restore_op_name: "r" } graph_def')
    write_message("m/saved_model.pb", "SavedModel", text)
    result = run("show", "m")
    assert ["Signature", "score"] in result.rows
    assert "the index of the variables is missing" in result.out


def test_control_flow_contexts_show_as_a_tree(run):
    meta_graph = message("MetaGraphDef")
    context = message(
        "CondContextDef",
        """context_name: "outer" pred_name: "p:0" branch: 1
        nested_contexts { while_ctxt { context_name: "loop" parallel_iterations: 4
          nested_contexts { cond_ctxt { context_name: "inner" pred_name: "q:0" } } } }""",
    )
    meta_graph.collection_def["cond_context"].bytes_list.value.append(context.SerializeToString())
    assert run("show", write("a.meta", meta_graph.SerializeToString())).out.splitlines()[-3:] == [
        "  cond      outer  p:0 is true",
        "  | while   loop   4 parallel iterations",
        "  | | cond  inner  q:0 is false",
    ]


@pytest.mark.parametrize("name", ["plain", "plain.index", "plain.data-00000-of-00001"])
def test_a_checkpoint_shows_its_variables(run, name):
    rows = run("show", CHECKPOINTS / name).rows
    assert ["grid", "float32", "[3,", "4]", "48", "B"] in rows
    assert ["step", "int64", "[]", "8", "B"] in rows


def test_record_files_show_their_features(run):
    write_records("a-0.tfrecord", [example(id=[1], words=[b"a", b"b", b"c"])])
    write_records("a-1.tfrecord", [example(id=[2]), example(id=[3], words=[b"d"])])
    rows = run("show", "a-*.tfrecord").rows
    assert rows[1] == ["Records", "3"]
    assert rows[6:8] == [["id", "int64", "3", "1"], ["words", "bytes", "2", "1", "to", "3"]]


def test_logs_show_last_values_and_sparklines(run):
    write_log("logs/up", [("loss", step, step) for step in range(8)])
    write_log("logs/broken", [("loss", 0, 1), ("loss", 5, math.nan)])
    rows = run("show", "logs").rows
    assert ["loss", "8", "7", "7", "▁▂▃▄▅▆▇█"] in rows
    assert ["loss", "2", "5", "nan", "▄!"] in rows
    assert run("show", "logs", "--json").json["runs"][0]["scalars"][0]["last_value"] == "NaN"


def test_an_autotuning_log_shows_its_ranking_and_each_failure(run):
    text = """
    results { gemm { algorithm: 1 } run_time { nanos: 2500 } }
    results { gemm { algorithm: 2 } run_time { nanos: 1 }
              failure { kind: WRONG_RESULT msg: "off" reference_conv { algorithm: 7 } } }
    results { gemm { algorithm: 3 } run_time { nanos: 999 } }"""
    rows = run("show", write_message("log", "xla.AutotuningLog", text)).rows
    assert [row[:3] for row in rows[5:7]] == [["2", "999", "ns"], ["0", "2.5", "us"]]
    assert rows[-4] == ["Result", "1:", "WRONG_RESULT"]
    assert rows[-2:] == [
        ["reference", "conv(algorithm=7,", "tensor_ops_enabled=False)"],
        ["message", "off"],
    ]


def test_an_autotuning_cache_shows_the_instruction_of_a_failure(run):
    text = """version: 3
    results { device: "gpu" hlo: "dot(a)" result { gemm {} failure { kind: DISQUALIFIED } } }
    results { device: "gpu" hlo: "dot(b)" result { gemm {} run_time { seconds: 2 } } }"""
    rows = run("show", write("cache.txtpb", text)).rows
    assert ["Results", "2,", "of", "which", "1", "failed"] in rows
    assert [(row[:4], row[-1]) for row in rows if "dot(b)" in row] == [
        (["1", "0", "2", "s"], "dot(b)")
    ]
    assert rows[-1] == ["hlo", "dot(a)"]


def test_an_hlo_module_shows_its_shapes_and_opcodes(run):
    text = """name: "m"
    computations { instructions { opcode: "add" } instructions { opcode: "add" } }
    host_program_shape {
      parameters { element_type: BF16 dimensions: [8, 2] is_dynamic_dimension: [true, false] }
      result { element_type: TUPLE tuple_shapes { element_type: PRED } } }"""
    rows = run("show", write_message("a.pb", "xla.HloModuleProto", text)).rows
    assert rows[2:4] == [["Parameters", "bf16[<=8,2]"], ["Result", "(pred[])"]]
    assert rows[-1] == ["add", "2"]


def test_a_profile_without_ops_shows_its_events_by_self_time(run):
    text = """planes { name: "/host:CPU"
      lines { events { metadata_id: 1 duration_ps: 1000 } events { metadata_id: 2 duration_ps: 900 }
              events { metadata_id: 2 duration_ps: 600 num_occurrences: 3 } }
      event_metadata { key: 1 value { name: "once" } }
      event_metadata { key: 2 value { name: "often" } } }"""
    rows = run("show", write_message("a.pb", "tensorflow.profiler.XSpace", text)).rows
    assert rows[4:6] == [["1.5", "ns", "93.8%", "4", "often"], ["0.1", "ns", "6.2%", "1", "once"]]


def test_any_other_message_shows_each_value_under_its_path(run):
    write("models.config", 'model_config_list { config { name: "a" logging_config {} } }')
    assert run("show", "models.config").rows[1:] == [
        ["model_config_list.config[0].name", '"a"'],
        ["model_config_list.config[0].logging_config", "{}"],
    ]


def specs(tensors):
    return {each["name"]: (each["dtype"], each["shape"]) for each in tensors}


def their_specs(tensors):
    return {name: (each["dtype"], each["shape"]) for name, each in tensors.items()}


def tree(contexts):
    return [(each["name"], each["type"], tree(each["nested"])) for each in contexts]


def check_graph(ours, theirs):
    assert (ours["nodes"], ours["functions"]) == (theirs["nodes"], len(theirs["functions"]))
    assert sum(ours["ops"].values()) == theirs["nodes"] + sum(theirs["functions"].values())
    assert theirs["functions"] or ours["ops"] == theirs["ops"]
    for name, (dtype, shape) in their_specs(theirs["placeholders"]).items():
        # The manifest has [] where the attr is absent, and the op's default is any shape.
        assert specs(ours["inputs"])[name] in [(dtype, shape), (dtype, shape or None)]


def check_meta_graph(ours, theirs):
    check_graph(ours["graph"], theirs["graph"])
    assert (ours["tags"], list(ours["collections"])) == (theirs["tags"], theirs["collections"])
    contexts = theirs.get("cond_context", []) + theirs.get("while_context", [])
    assert tree(ours["contexts"]) == tree(contexts)
    assert set(ours["signatures"]) == set(theirs["signatures"]) - {"__saved_model_init_op"}
    for name, signature in ours["signatures"].items():
        for side in "inputs", "outputs":
            assert specs(signature[side]) == their_specs(theirs["signatures"][name][side])


def check_saved_model(ours, theirs):
    for pair in zip(ours["meta_graphs"], theirs["meta_graphs"], strict=True):
        check_meta_graph(*pair)


def check_checkpoint(ours, theirs):
    assert specs(ours["variables"]) == their_specs(theirs["variables"])


def check_records(ours, theirs):
    assert ours["records"] == theirs["records"]
    features = theirs.get("features") or theirs.get("context", {})
    assert {
        each["name"]: (each["total_length"], each["records"]) for each in ours.get("features", ())
    } == {name: (each["count"], each["nonempty_records"]) for name, each in features.items()}


def check_logs(ours, theirs):
    [found] = ours["runs"]
    counts = {each["tag"]: each["count"] for each in found["scalars"] + found["others"]}
    assert counts == {tag: each["count"] for tag, each in theirs["tags"].items()}
    for each in found["scalars"]:
        last = theirs["tags"][each["tag"]]["last"]
        assert (each["last_step"], each["last_value"]) == (last["step"], last["value"])


def check_autotuning_log(ours, theirs):
    assert ours["ranking"][0]["index"] == theirs["best"]
    kinds = [each["failure"] for each in ours["failures"]]
    assert {kind: kinds.count(kind) for kind in kinds} == theirs["failures"]
    for each in ours["ranking"]:
        assert each["run_time_ns"] == theirs["results"][each["index"]]["run_time_ns"]


def check_hlo(ours, theirs):
    assert all(ours[key] == theirs[key] for key in ("name", "computations", "opcodes"))


def check_profile(ours, theirs):
    for plane, expected in zip(ours["planes"], theirs["planes"], strict=True):
        assert {each["name"]: each["count"] for each in plane["events"]} == expected["events"]
        assert sum(each["duration_ps"] for each in plane["events"]) == expected["duration_ps"]


@needs_shared
def test_summaries_agree_with_tensorflows_answers(run):
    checked = set()
    for name, theirs in manifest(CORPUS).items():
        result = run("show", CORPUS / name, "--json")
        if result.status or theirs["kind"] == "checkpoint_data":
            continue
        if check := globals().get(f"check_{result.json['kind']}"):
            check(result.json, theirs)
            checked.add(check)
    assert len(checked) == 9


@needs_shared
def test_every_real_file_fits_a_narrow_screen_or_is_refused(run, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    for path in sorted(WILD.rglob("*")):
        result = run("show", path, terminal=True)
        lines = result.out.splitlines()
        assert result.error if result.status else max(map(len, lines[1:])) <= 80, path


def test_a_damaged_index_is_one_line(run):
    shutil.copy(CHECKPOINTS / "plain.data-00000-of-00001", ".")
    write("plain.index", (CHECKPOINTS / "plain.index").read_bytes()[:-1])
    assert run("show", "plain").error.startswith("plain.index: ")


def test_many_parameters_and_results_of_hlo_are_tables(run):
    shapes = [f"{{ element_type: F32 dimensions: {size} }}" for size in range(300)]
    text = f"""computations {{ instructions {{ opcode: "add" }} }} host_program_shape {{
      parameters: [{", ".join(shapes)}] parameter_names: ["first"]
      result {{ element_type: TUPLE tuple_shapes: [{", ".join(shapes)}] }} }}"""
    result = run("show", write_message("a.pb", "xla.HloModuleProto", text))
    assert ["0", "first", "f32[0]"] in result.rows
    assert result.rows.count(["299", "f32[299]"]) == 2
    assert max(map(len, result.out.splitlines())) < 80


def test_an_autotuning_log_tells_the_fastest_from_what_xla_picks(run):
    text = """results { conv { algorithm: 1 } run_time { nanos: 10000 } scratch_bytes: 1000000 }
    results { conv { algorithm: 2 } run_time { nanos: 11000 } }"""
    facts = run("show", write("log.pbtxt", text), "--json").json
    assert (facts["ranking"][0]["index"], facts["xla_choice"]) == (0, 1)
    assert ["XLA", "picks", "result", "1"] in run("show", "log.pbtxt").rows
