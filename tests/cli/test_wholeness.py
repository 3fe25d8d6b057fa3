"""Status 0 means the whole job: after any loss, in any conversion, and with no false alarm."""

import itertools
import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfmsgs
from tests.cli.files import GRAPH, example, message, records_in, write, write_message, write_records
from tests.io import event_files
from tests.io.event_files import NAME, event, simple
from tests.shared import CORPUS, ROOT, WILD, manifest, needs_shared
from tfmsgs import io
from tfmsgs._runtime.registry import known_names
from tfmsgs.cli._inputs.formats import WRITTEN

pytestmark = pytest.mark.once

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
# These show or select, so nothing could bring their input back.
LOSSY_BY_NATURE = {"dot", "svg", "png", "trace", "images", "hlo", "csv"}
SUFFIXES = {
    "text": ".pbtxt",
    "json": ".json",
    "binary": ".pb",
    "jsonl": ".jsonl",
    "records": ".tfrecord",
    "parquet": ".parquet",
    "safetensors": ".safetensors",
    "npz": ".npz",
    "checkpoint": ".ckpt",
    "logs": "",
}
SEQUENCE = """context { feature { key: "c" value { int64_list { value: 1 } } } }
feature_lists { feature_list { key: "s" value { feature { float_list { value: [1, 2] } } } } }"""


def examples():
    rng = np.random.default_rng(0)
    rows = (
        example(n=rng.integers(-(2**62), 2**62, size).tolist(), x=[0.1], s=[rng.bytes(size)])
        for size in (1, 3, 2)
    )
    return write_records("in.tfrecord", [*rows, example(x=[float("nan")])])


def weights():
    arrays = {"a/b": np.float16([[1, 2]]), "c": np.int64(2**60), "d": np.zeros((0, 3), bool)}
    return io.write_checkpoint("in.ckpt", arrays)


def logs():
    for run in "a", "a/b":
        event_files.write(Path("in", run, NAME), *(event(n, simple("x", n)) for n in range(3)))
    return "in"


# Each input, with its format and the options that say what it holds.
INPUTS = {
    "graph": (lambda: write_message("in.pb", "GraphDef", GRAPH), "binary", "GraphDef"),
    "examples": (examples, "records", "Example"),
    "sequences": (
        lambda: write_records("in.tfrecord", [message("SequenceExample", SEQUENCE)] * 2),
        "records",
        "SequenceExample",
    ),
    "other records": (
        lambda: write_records(
            "in.tfrecord", [message("xla.AutotuneResult", "run_time { nanos: 1 }")] * 2
        ),
        "records",
        "xla.AutotuneResult",
    ),
    "weights": (weights, "checkpoint", None),
    "logs": (logs, "logs", None),
}


def test_every_format_is_tried_or_loses_by_nature():
    assert set(WRITTEN) - LOSSY_BY_NATURE == set(SUFFIXES)


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("packed", ["", ".gz"])
def test_a_conversion_comes_back_whole_or_is_refused(run, kind, packed):
    make, own, type = INPUTS[kind]
    source, typed, came_back = make(), ["--type", type] * bool(type), set()
    for first, second in itertools.product(SUFFIXES, repeat=2):
        # A graph's constants, and the one message of a file as a record, are asked for by name.
        if kind == "graph" and not {first, second} <= {"binary", "text", "json"}:
            continue
        path, name = source, f"{first}-{second}"
        for step, format in enumerate([first, second, own]):
            ending = SUFFIXES[format] + packed * (format not in ("checkpoint", "logs"))
            result = run("convert", path, path := f"{name}-{step}{ending}", "--to", format, *typed)
            if result.status:
                assert result.error
                assert not os.path.exists(path)
                assert step < 2, result.err
                break
            assert result.err == ""
            assert not ending.endswith(".gz") or Path(path).read_bytes().startswith(b"\x1f\x8b")
        else:
            assert run("diff", source, path, "--exact", *typed) == (0, b"", ""), name
            came_back |= {first, second}
    assert (
        came_back
        == {
            "binary": {"binary", "text", "json"},
            "records": {"records", "jsonl", "parquet"},
            "checkpoint": {"checkpoint", "safetensors", "npz"},
            "logs": {"logs"},
        }[own]
    )


@pytest.mark.parametrize("loss", ["removed", "emptied", "cut", "pointer"])
def test_a_loss_in_a_log_folder_is_named_where_any_reader_could_know(run, loss):
    shutil.copytree(logs(), "whole")
    for file in Path("in").rglob(NAME):
        data = file.read_bytes()
        file.unlink()
        if loss != "removed":
            file.write_bytes({"emptied": b"", "cut": data[:-3], "pointer": POINTER}[loss])
        # Nothing declares a run's files, and a live run's last one is empty or half written.
        assert run("verify", "in").status == (loss in ("cut", "pointer"))
        assert run("diff", "whole", "in").status == (2 if loss == "pointer" else 1)
        for command in ["show", "in"], ["scalars", "in"], ["convert", "in", "out", "--to", "logs"]:
            result = run(*command)
            assert result.status == 2 * (loss == "pointer")
            assert (str(file) in result.err) == (loss in ("cut", "pointer"))
            assert ("Git LFS" in result.err) == (loss == "pointer")
        for read in io.read_scalars, io.read_hparams, lambda logs: list(io.read_events(logs)):
            if loss == "pointer":
                with pytest.raises(tfmsgs.DecodeError, match="Git LFS"):
                    read("in")
        file.write_bytes(data)
        shutil.rmtree("out", ignore_errors=True)


@pytest.mark.parametrize("format", ["binary", "text", "jsonl", "parquet", "safetensors", "npz"])
def test_verify_finds_a_broken_file_of_any_format(run, format):
    kind = {"binary": "graph", "text": "graph", "jsonl": "examples", "parquet": "examples"}
    os.mkdir("data")
    path = Path("data", f"a{SUFFIXES[format]}")
    assert run("convert", INPUTS[kind.get(format, "weights")][0](), path).status == 0
    write("data/notes.txt", "some words")
    data = path.read_bytes()
    for content, status in (data, 0), (data[:-3], 1), (POINTER, 1):
        path.write_bytes(content)
        assert [run("verify", place).status for place in (path, "data")] == [status] * 2


def real_files():
    for folder in CORPUS, WILD:
        for name, facts in manifest(folder).items():
            yield pytest.param(folder / name, facts, id=name)


@needs_shared
@pytest.mark.parametrize(("path", "facts"), list(real_files()))
def test_nothing_whole_raises_an_alarm(run, path, facts):
    if path.suffix == ".hlo" or path.parent.name == "assets":  # plain text, with nothing to check
        assert run("verify", path).error
        return
    typed = ["--type", facts["message"]] if facts.get("message") in known_names() else []
    assert run("verify", path).status == 0
    assert run("diff", path, path, *typed) == (0, b"", "")
    if typed and path.is_file():
        copy = "copy.pbtxt" if facts["kind"] in ("binary", "text", "json") else "copy.jsonl"
        result = run("convert", path, copy, *typed)
        if "unknown fields" not in result.err:
            assert result.status == 0
            assert run("diff", path, copy, *typed) == (0, b"", "")


def test_warm_up_requests_follow_their_signature(run):
    shutil.copytree(ROOT / "tests/data/models/relu", "m")
    [name, *others] = (each for each in io.SavedModelDir("m").signatures if each[0] != "_")
    log = message(
        "tensorflow.serving.PredictionLog",
        f"predict_log {{ request {{ model_spec {{ signature_name: '{name}' }} }} }}",
    )
    file = "assets.extra/tf_serving_warmup_requests"
    write_records(f"m/{file}", [log])
    assert run("edit", "m", "new", "--signature", f"other={name}").status == 0
    log.predict_log.request.model_spec.signature_name = "other"
    assert records_in(Path("new", file).read_bytes()) == [log.SerializeToString()]
    assert "would be dropped" in run("edit", "m", "no", "--signature", f"a={others[0]}").error
    shutil.copy(f"m/{file}", f"new/{file}")
    assert [run("verify", model).status for model in ("m", "new")] == [0, 1]


def test_a_missing_shard_of_weights_is_damage(run):
    os.mkdir("w")
    assert run("convert", weights(), "w/model-00001-of-00002.safetensors").status == 0
    assert run("verify", "w").status == 1
    assert "is missing" in run("convert", "w", "a.npz").error


def test_verify_follows_the_ids_of_a_module(run):
    text = 'computations { name: "c" instructions { name: "a" opcode: "abs" operand_ids: 7 } }'
    assert run("verify", write_message("m.pb", "xla.HloModuleProto", text)).status == 1


def test_ordinary_habits_raise_no_alarm(run):
    write_records("a.tfrecord", [example(x=[1])] * 200 + [example(x=[1], rare=[2])])
    for name in "rare.tfrecord", "rare.jsonl":
        assert run("convert", "a.tfrecord", name, "--only", "rare").status == 0
        assert run("show", name, "--json").json["type"] == "tensorflow.Example"
    table = pa.table({"time": [1700000001.5, 2.5], "label": [0, 1]})
    pq.write_to_dataset(table, "table", partition_cols=["label"])
    assert run("show", "table/label=*", "--json").json["records"] == 2
    assert "1700000001.5" in run("show", "table", "--rows", "1").out
    np.savez("table/notes.npz", a=np.array([{}], object))
    assert run("verify", "table").status == 0


def test_damage_names_the_way_to_go_on(run):
    write("a.tfrecord", examples().read_bytes()[:-1])
    assert run("convert", "a.tfrecord", "a.jsonl").error.endswith("(--skip-damage passes over it)")
    with pytest.raises(io.RecordError, match="on_damage="):
        list(io.read_records("a.tfrecord"))


def test_two_folders_of_profiles_are_compared_by_their_ops(run):
    for folder, time in ("a/1", 5), ("b/2", 9):
        events = f"lines {{ events {{ metadata_id: 1 duration_ps: {time}000 }} }}"
        text = (
            f'planes {{ name: "/p" {events} event_metadata {{ key: 1 value {{ name: "op" }} }} }}'
        )
        write_message(f"{folder}/h.xplane.pb", "tensorflow.profiler.XSpace", text)
    named = run("diff", "a/1/h.xplane.pb", "b/2/h.xplane.pb")
    assert (named.status, run("diff", "a", "b")) == (1, named)
