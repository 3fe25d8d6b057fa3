"""What folders, globs and prefixes stand for."""

import json
import shutil
from pathlib import Path

import pytest

import tfmsgs
from tests.cli.files import (
    CHECKPOINTS,
    GRAPH,
    SAVED_MODEL,
    example,
    records_in,
    write,
    write_log,
    write_message,
    write_records,
)

pytestmark = pytest.mark.once

PROFILE = 'planes { name: "/host:CPU" event_metadata { key: 1 value { name: "step" } } }'
HLO = 'hlo_module { name: "m" computations { instructions { opcode: "add" } } }'
EXAMPLES = [example(x=[number]) for number in range(3)]


def write_spark_output(folder):
    write(f"{folder}/part-r-00000", b"")
    write_records(f"{folder}/part-r-00001", EXAMPLES[:2])
    write_records(f"{folder}/part-r-00002", EXAMPLES[2:])
    for name in "_SUCCESS", ".part-r-00001.crc", "part-r-00001.md5", "_temporary/0/part-r-00009":
        write(f"{folder}/{name}", b"crc\0\0\0\2\0")


@pytest.mark.parametrize("name", ["out", "out/", "out/part-*", "out/*", "o*t", "out/part-*[^x]"])
def test_every_command_finds_the_same_records(run, name):
    write_spark_output("out")
    facts = run("show", name, "--json").json
    assert (facts["type"], facts["records"], facts["files"]) == ("tensorflow.Example", 3, 3)
    copy = run("convert", name, "-", "--to", "records").data
    assert records_in(copy) == [each.SerializeToString() for each in EXAMPLES]
    assert run("diff", name, write_records("all", EXAMPLES)) == (0, b"", "")
    verdicts = map(json.loads, run("verify", name, "--json").out.splitlines())
    assert [verdict["intact"] for verdict in verdicts] == [0, 2, 1]


def test_a_remote_folder_is_read_as_a_local_one(run):
    import fsspec

    write_spark_output("out")
    fsspec.filesystem("memory").put("out", "/spark", recursive=True)
    for name in "memory://spark", "memory://spark/part-*":
        assert run("show", name, "--json").json["records"] == 3
        assert len(run("verify", name).rows) == 3


def test_a_glob_may_match_folders_and_a_name_may_count_its_shards(run):
    write_spark_output("day=1")
    write_spark_output("day=2")
    assert run("show", "day=*", "--json").json["records"] == 6
    for run_name in "ab":
        write_log(f"logs/{run_name}", [("loss", 0, 1)])
    assert [each["name"] for each in run("show", "logs/*", "--json").json["runs"]] == ["a", "b"]
    write_records("train-00000-of-00002", EXAMPLES)
    assert run("convert", "train@2", "-").error.startswith("train-00001-of-00002: is missing")
    write_records("train-00001-of-00002", EXAMPLES)
    assert run("show", "train@2", "--json").json["records"] == 6
    assert len(run("verify", "train@2").rows) == 2


def test_a_folder_of_json_lines_is_one_data_set(run):
    write("rows/a.jsonl", "")
    write("rows/b.jsonl", run("convert", write_records("a", EXAMPLES), "-").data)
    assert run("diff", "rows", "a") == (0, b"", "")


@pytest.mark.parametrize("name", ["out", "out/*"])
@pytest.mark.parametrize("command", [["show"], ["verify"], ["scalars"], ["convert", "-"]])
def test_nothing_to_read_is_an_error(run, command, name):
    write("out/_SUCCESS", b"")
    assert run(command[0], name, *command[1:]).error.startswith(f"{name}: ")


def test_a_training_folder_shows_its_checkpoint_and_its_runs(run):
    tfmsgs.io.write_checkpoint("logs/ckpt", {"kernel": 1})
    write_log("logs/train", [("loss", 0, 1)])
    write_message("logs/plugins/profile/1/h.xplane.pb", "tensorflow.profiler.XSpace", PROFILE)
    write("logs/notes.txt", "try a larger batch")
    result = run("show", "logs")
    assert result.err == ""
    assert {"kernel", "loss", "/host:CPU", "notes.txt"} <= {row[0] for row in result.rows if row}
    facts = run("show", "logs", "--json").json
    assert (facts["kind"], facts["variables"][0]["name"]) == ("checkpoint", "kernel")
    assert [each["kind"] for each in facts["contents"]] == ["logs", "profile"]
    assert facts["other_files"] == ["logs/notes.txt"]
    assert "contents" not in run("show", "logs", "--from", "logs", "--json").json
    assert run("convert", "logs", "w.npz").status == 0


def test_a_dump_of_xla_shows_every_module(run):
    for number in range(6):
        write_message(f"dump/module_{number:04}.f.hlo.pb", "xla.HloProto", HLO)
    write("dump/module_0000.f.txt", "HloModule m\n")
    facts = run("show", "dump", "--json").json
    assert facts["kind"] == "folder"
    assert [each["opcodes"] for each in facts["contents"]] == [{"add": 1}] * 6
    assert facts["other_files"] == ["dump/module_0000.f.txt"]
    assert run("show", "dump").rows.count(["add", "1"]) == 6
    screen = run("show", "dump", terminal=True).out
    assert (screen.count("xla.HloProto"), "--all" in screen, "Opcodes" in screen) == (
        6,
        True,
        False,
    )
    assert run("convert", "dump", "-").error.endswith("name a file in it")


def test_a_damaged_part_of_a_folder_is_a_warning(run):
    write("mixed/graph.pbtxt", GRAPH)
    write("mixed/h.xplane.pb", b"\n\x7f")
    result = run("show", "mixed", "--json")
    assert [each["kind"] for each in result.json["contents"]] == ["graph"]
    assert result.err.startswith("tfmsgs: warning: mixed/h.xplane.pb: ")


def test_a_folder_of_versions_shows_each_and_suggests_the_latest(run):
    for version in 9, 10:
        write_message(f"model/{version}/saved_model.pb", "SavedModel", SAVED_MODEL)
    write_records("model/10/assets.extra/tf_serving_warmup_requests", EXAMPLES)
    contents = run("show", "model", "--json").json["contents"]
    assert {each["path"] for each in contents} == {"model/9", "model/10"}
    assert run("convert", "model", "w.npz").error.endswith("did you mean model/10?")


def test_a_prefix_goes_before_an_empty_folder_of_its_name(run):
    tfmsgs.io.write_checkpoint("run/best", {"kernel": 1})
    Path("run/best").mkdir()
    assert run("show", "run/best", "--json").json["kind"] == "checkpoint"
    assert run("verify", "run/best").rows == [["ok", "run/best:", "1", "variable"]]
    write_log("run/best", [("loss", 0, 1)])
    result = run("show", "run/best", "--json")
    assert (result.json["kind"], "run/best.index names that" in result.err) == ("logs", True)
    assert len(run("verify", "run/best").rows) == 2


def test_a_checkpoint_with_no_name_is_verified(run):
    tfmsgs.io.write_checkpoint("runs/good", {"kernel": 1})
    data = Path("runs/good.data-00000-of-00001").read_bytes()
    write("runs/k/.index", Path("runs/good.index").read_bytes())
    write("runs/k/.data-00000-of-00001", data)
    assert run("verify", "runs").status == 0
    write("runs/k/.data-00000-of-00001", b"\7" + data[1:])
    result = run("verify", "runs")
    assert (result.status, result.rows[1][:2]) == (1, ["DAMAGED", "runs/k/:"])


def test_a_missing_data_file_is_one_line(run):
    tfmsgs.io.write_checkpoint("a", {f"v{number}": 1 for number in range(50)})
    Path("a.data-00000-of-00001").unlink()
    for command in "show", "verify":
        result = run(command, "a")
        assert (result.out + result.err).count("missing") == 1


def test_a_v1_checkpoint_is_found_by_its_content(run):
    Path("old").mkdir()
    shutil.copy(CHECKPOINTS / "v1.ckpt", "old/weights")
    for name in "old", "old/weights":
        assert run("show", name, "--json").json["kind"] == "checkpoint"
        assert run("verify", name).rows[0][:2] == ["ok", "old/weights:"]


def test_an_index_of_records_is_no_checkpoint(run):
    write_records("data/train.tfrecord", EXAMPLES)
    write("data/train.index", "0 30\n30 30\n60 30\n")
    result = run("show", "data", "--json")
    assert (result.json["other_files"], result.err) == (["data/train.index"], "")
    assert run("verify", "data").rows == [["ok", "data/train.tfrecord:", "3", "records"]]


@pytest.mark.parametrize("name", ["run", "run/checkpoint"])
def test_a_state_file_that_names_two_checkpoints_means_the_last(run, name):
    for stem in "ab":
        tfmsgs.io.write_checkpoint(f"run/{stem}", {"kernel": 1})
    write("run/checkpoint", 'model_checkpoint_path: "a"\nmodel_checkpoint_path: "b"\n')
    assert run("show", name, "--json").json["path"] == "run/b"


def test_convert_takes_what_the_format_needs_from_a_folder(run):
    tfmsgs.io.write_checkpoint("job/ckpt", {"kernel": 1})
    write_log("job/train", [("loss", 0, 1)])
    write_records("job/data/a", EXAMPLES)
    assert run("convert", "job", "all.tfrecord@2") == (0, b"", "")
    assert run("diff", "all.tfrecord@2", "job/data/a") == (0, b"", "")
    assert "no image" in run("convert", "job", "pictures", "--to", "images").error.lower()


def test_convert_takes_the_one_profile_of_a_log_folder(run):
    write_log("logs/train", [("loss", 0, 1)])
    space = "tensorflow.profiler.XSpace", 'planes { name: "/host:CPU" }'
    profile = write_message("logs/plugins/profile/1/a.xplane.pb", *space)
    for source, target in ("logs", "a.trace.json"), (profile, "b.trace.json"):
        assert run("convert", source, target) == (0, b"", "")
    assert Path("a.trace.json").read_bytes() == Path("b.trace.json").read_bytes()
    write_message("logs/plugins/profile/2/a.xplane.pb", *space)
    assert "holds several things" in run("convert", "logs", "c.trace.json").error


def test_a_folder_whose_only_message_is_too_small_to_guess_says_what_to_do(run):
    write("small/graph.pb", b"\x0a\x03\x0a\x01a")
    assert "give one of its files, with --type" in run("show", "small").error
    assert run("show", "small/graph.pb", "--type", "GraphDef").status == 0
