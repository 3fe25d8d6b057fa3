import gzip
import json
import os
import sys
from pathlib import Path

import fsspec
import ml_dtypes
import numpy as np
import pyarrow.parquet
import pytest
import safetensors
import safetensors.numpy
from google.protobuf import json_format

from tests.cli.files import (
    CHECKPOINTS,
    GRAPH,
    SAMPLES,
    SAVED_MODEL,
    example,
    message,
    records_in,
    write,
    write_message,
    write_records,
)
from tests.ext.answers import array_sha256
from tests.oracle import google_class, schema_pool
from tests.shared import CORPUS, WILD, manifest, needs_shared
from tfmsgs.io import Checkpoint, write_checkpoint

pytestmark = pytest.mark.once

EXAMPLES = [example(id=[1], text=[b"\xff", b"b"]), example(id=[2**62], score=[0.5])]
LINES = [json.dumps(json_format.MessageToDict(each)) for each in EXAMPLES]
READERS = {
    "pb": lambda name, data: google_class(name).FromString(data),
    "pbtxt": lambda name, data: message(name, data.decode()),
    "json": lambda name, data: json_format.Parse(
        data, google_class(name)(), descriptor_pool=schema_pool()
    ),
}


def examples_in(data):
    return list(map(google_class("tensorflow.Example").FromString, records_in(data)))


@pytest.mark.parametrize("source", READERS)
@pytest.mark.parametrize("target", READERS)
def test_a_message_converts_among_bytes_text_and_json(run, source, target):
    name = "xla.HloModuleProto"
    result = run("convert", SAMPLES / f"hlo_module.{source}", f"out.{target}", "--type", name)
    assert result == (0, b"", "")
    expected = READERS["pb"](name, (SAMPLES / "hlo_module.pb").read_bytes())
    assert READERS[target](name, Path(f"out.{target}").read_bytes()) == expected


def test_standard_input_and_output_serve_as_files(run):
    data = run("convert", "-", "-", "--to", "binary", stdin=GRAPH.encode()).data
    assert READERS["pb"]("tensorflow.GraphDef", data) == message("GraphDef", GRAPH)
    assert message("GraphDef", run("convert", "-", "-", stdin=data).out) == message(
        "GraphDef", GRAPH
    )


def test_a_url_serves_as_a_file(run):
    assert run("convert", write("a.pbtxt", GRAPH), "memory://cli/a.pb").status == 0
    with fsspec.open("memory://cli/a.pb") as file:
        assert READERS["pb"]("tensorflow.GraphDef", file.read()) == message("GraphDef", GRAPH)


def test_unknown_fields_are_dropped_only_when_asked(run):
    data = message("GraphDef", GRAPH).SerializeToString() + b"\xf8\x07\x01"
    assert run("convert", write("a.pb", data), "b.pb").err == ""
    assert Path("b.pb").read_bytes() == data
    for name in "b.json", "b.pbtxt":
        assert run("convert", "a.pb", name).error.endswith("give --ignore-unknown")
        [line] = run("convert", "a.pb", name, "--ignore-unknown").err.splitlines()
        assert line.startswith(f"tfmsgs: warning: {name}: left out the unknown fields of GraphDef")


@pytest.mark.parametrize("target", ["out.jsonl", "out.tfrecord", "out.parquet"])
def test_a_failure_halfway_leaves_the_old_file(run, target):
    write("a.tfrecord", write_records("a.tfrecord", EXAMPLES * 2).read_bytes()[:-1])
    write(target, "old")
    assert "record 3" in run("convert", "a.tfrecord", target).error
    assert Path(target).read_text() == "old"
    assert sorted(os.listdir()) == ["a.tfrecord", target]


def test_a_file_converts_onto_itself(run):
    assert run("convert", write_records("a.tfrecord", EXAMPLES), "a.tfrecord").status == 0
    assert examples_in(Path("a.tfrecord").read_bytes()) == EXAMPLES


@pytest.mark.parametrize(
    ("target", "problem"),
    [
        ("a.bin", "give --to (jsonl, records, parquet)"),
        ("a.jsonl.xz", "give --to"),
        ("a.array_record", "only read"),
        ("a.json", "as json, only as jsonl, records, parquet"),
        ("a.trace.json", "as trace, only as"),
        ("nowhere/a.jsonl", "nowhere/a.jsonl: No such file or directory"),
    ],
)
def test_a_target_that_will_not_do_is_refused(run, target, problem):
    assert problem in run("convert", write_records("a", EXAMPLES), target).error
    assert os.listdir() == ["a"]


def test_records_become_json_lines(run):
    lines = run("convert", write_records("a", EXAMPLES), "-").out.splitlines()
    assert list(map(json.loads, lines)) == list(map(json.loads, LINES))


@pytest.mark.parametrize("name", ["a.jsonl", "A.NDJSON", "a.json", "a"])
@pytest.mark.parametrize(
    "text",
    ["{}\n{}\n", "{}\r{}", "\ufeff{}\r\n{}\r\n", "\n{}\n \n\t{}  \n\n", "\ufeff\n{}\n{}"],
    ids=range(5),
)
def test_json_lines_become_records_however_they_were_saved(run, name, text):
    assert run("convert", write(name, text.format(*LINES)), "b.tfrecord.gz").err == ""
    assert examples_in(gzip.decompress(Path("b.tfrecord.gz").read_bytes())) == EXAMPLES


@pytest.mark.parametrize("blank_lines", [0, 3])
@pytest.mark.parametrize("good_lines", [0, 1, 60])
def test_a_bad_line_is_named_by_its_number(run, blank_lines, good_lines):
    write("a.jsonl", "\n" * blank_lines + f"{LINES[0]}\n" * good_lines + '{"features": 3}\n')
    place = f"a.jsonl:{blank_lines + good_lines + 1}:14: Example.features: "
    assert run("convert", "a.jsonl", "b.tfrecord").error.startswith(place)


def test_records_of_no_known_type_can_only_be_copied(run):
    data = write_records("a", [message("VersionDef", "producer: 1")]).read_bytes()
    assert run("convert", "a", "b.gz").status == 0
    assert gzip.decompress(Path("b.gz").read_bytes()) == data
    for target in "b.jsonl", "b.parquet":
        assert run("convert", "a", target).error.endswith("name it with --type")
    assert json.loads(run("convert", "a", "-", "--type", "VersionDef").out) == {"producer": 1}


def test_no_records_convert_to_no_records(run):
    assert run("convert", write("a.tfrecord", ""), "b.jsonl").status == 0
    assert run("convert", "b.jsonl", "c.tfrecord").status == 0
    assert run("convert", "c.tfrecord", "d.parquet").status == 0
    assert Path("c.tfrecord").read_bytes() == b""
    assert pyarrow.parquet.read_table("d.parquet").num_rows == 0


def test_examples_become_parquet_with_plain_columns_for_single_values(run):
    write("a.jsonl", "\n".join(LINES))
    run("convert", "a.jsonl", "a.parquet")
    table = pyarrow.parquet.read_table("a.parquet")
    assert table.to_pydict() == {
        "id": [1, 2**62],
        "score": [None, 0.5],
        "text": [[b"\xff", b"b"], []],
    }
    assert table["score"].type == pyarrow.float32()
    run("convert", "a.jsonl", "a.parquet", "--lists")
    assert pyarrow.parquet.read_table("a.parquet")["score"].to_pylist() == [[], [0.5]]


def test_a_feature_that_first_comes_after_many_batches_gets_its_column(run):
    early = write_records("a", [example(id=[1])]).read_bytes() * 5000
    write("a", early + write_records("a", [example(id=[2, 3], late=[b"x"])]).read_bytes())
    data = run("convert", "a", "-", "--to", "parquet").data
    assert pyarrow.parquet.read_table(pyarrow.BufferReader(data)).to_pydict() == {
        "id": [[1]] * 5000 + [[2, 3]],
        "late": [None] * 5000 + [b"x"],
    }


def test_parquet_without_pyarrow_gives_the_line_that_installs_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    error = run("convert", write_records("a", EXAMPLES), "a.parquet").error
    assert "tfmsgs[arrow]" in error
    assert "pip install" in error


def test_a_checkpoint_becomes_safetensors(run):
    assert run("convert", CHECKPOINTS / "plain", "a.safetensors", "--drop", "words").err == ""
    arrays = safetensors.numpy.load_file("a.safetensors")
    assert {name: (a.dtype.name, a.shape, a.ravel().tolist()) for name, a in arrays.items()} == {
        "grid": ("float32", (3, 4), list(range(12))),
        "half": ("bfloat16", (2,), [1.5, -2]),
        "none": ("int32", (2, 0), []),
        "step": ("int64", (), [7]),
    }


def test_each_dtype_is_stored_as_the_safetensors_package_stores_it(run):
    names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
    names += " complex64 bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz"
    arrays = {name: np.arange(3).astype(name) for name in names.split()}
    assert run("convert", write_checkpoint("a", arrays), "a.safetensors").err == ""
    ours = safetensors.deserialize(Path("a.safetensors").read_bytes())
    assert dict(ours) == dict(safetensors.deserialize(safetensors.numpy.save(arrays)))


def test_only_names_that_a_format_cannot_hold_are_refused(run):
    write_checkpoint("a", dict.fromkeys(["__metadata__", "a\0", "b\udcff", "c\té"], 1))
    assert "'__metadata__'" in run("convert", "a", "a.safetensors").error
    run("convert", "a", "a.safetensors", "--drop", "_*", "--drop", "b?")
    assert set(safetensors.numpy.load_file("a.safetensors")) == {"a\0", "c\té"}
    assert "'b\\udcff'" in run("convert", "a", "a.npz").error
    run("convert", "a", "a.npz", "--drop", "[ab]?")
    with np.load("a.npz") as arrays:
        assert set(arrays) == {"__metadata__", "c\té"}


def test_a_checkpoint_becomes_npz_that_needs_no_pickle(run):
    arrays = {
        "a/b": np.eye(2),
        "half": np.array([1.5], ml_dtypes.bfloat16),
        "tiny": np.array([-8], ml_dtypes.int4),
        "words": np.array([b"a", b"bc"], object),
        "padded": np.array([b"a\0"], object),
    }
    assert "cannot hold 'padded'" in run("convert", write_checkpoint("a", arrays), "a.npz").error
    [widened] = run("convert", "a", "a.npz", "--drop", "padded").err.splitlines()
    assert widened.endswith("'half' (bfloat16 as float32), 'tiny' (int4 as int8)")
    with np.load("a.npz", allow_pickle=False) as found:
        assert {name: array.tolist() for name, array in found.items()} == {
            "a/b": [[1, 0], [0, 1]],
            "half": [1.5],
            "tiny": [-8],
            "words": [b"a", b"bc"],
        }
    assert "(variant)" in run("convert", CHECKPOINTS / "variant", "b.npz").err


@pytest.mark.parametrize("source", ["m", "m/saved_model.pb"])
def test_a_saved_model_stands_for_its_variables(run, source):
    write_message("m/saved_model.pb", "SavedModel", SAVED_MODEL)
    write_checkpoint("m/variables/variables", {"w": np.float32([1, 2])})
    data = run("convert", source, "-", "--to", "safetensors").data
    assert safetensors.numpy.load(data)["w"].tolist() == [1, 2]


def test_a_profile_becomes_a_chrome_trace(run):
    text = """planes { name: "/host:CPU" event_metadata { key: 1 value { name: "step" } }
                       lines { events { metadata_id: 1 offset_ps: 0 duration_ps: 2000000 } } }"""
    write_message("a.xplane.pb", "tensorflow.profiler.XSpace", text)
    run("convert", "a.xplane.pb", "a.trace.json")
    event = json.loads(Path("a.trace.json").read_bytes())["traceEvents"][-1]
    assert (event["name"], event["ph"], event["dur"]) == ("step", "X", 2)
    run("convert", "a.xplane.pb", "a.json")
    assert list(json.loads(Path("a.json").read_bytes())) == ["planes"]


def real(*kinds, largest=120_000):
    return [
        (root / name, facts)
        for root in (CORPUS, WILD)
        for name, facts in manifest(root).items()
        if facts["kind"] in kinds and (root / name).stat().st_size < largest
    ]


@needs_shared
def test_real_records_survive_json_lines(run):
    for path, facts in real("tfrecord", "events", largest=100_000):
        name = "tensorflow.Event" if facts["kind"] == "events" else facts["message"]
        if name:
            assert run("convert", path, "a.jsonl").status == 0
            assert run("convert", "a.jsonl", "b.tfrecord").status == 0, path
            assert run("convert", path, "a.tfrecord").status == 0
            before, after = (
                [
                    google_class(name).FromString(record).SerializeToString(deterministic=True)
                    for record in records_in(Path(file).read_bytes())
                ]
                for file in ("a.tfrecord", "b.tfrecord")
            )
            assert before == after, path


@needs_shared
def test_real_examples_in_parquet_have_tensorflows_values(run):
    for path, facts in real("tfrecord", largest=2e6):
        if facts.get("features"):
            run("convert", path, "a.parquet", "--lists")
            table = pyarrow.parquet.read_table("a.parquet")
            assert (table.num_rows, table.column_names) == (
                facts["records"],
                sorted(facts["features"]),
            )
            for name, feature in facts["features"].items():
                values = table[name].combine_chunks().flatten().to_numpy(zero_copy_only=False)
                assert array_sha256(values) == feature["sha256"], (path, name)


@needs_shared
def test_real_checkpoints_in_safetensors_have_tensorflows_values(run):
    for path, facts in real("checkpoint_index", "checkpoint"):
        if path.suffix == ".index":
            variables = facts["variables"]
            unfit = [name for name, array in Checkpoint(path).items() if array.dtype.char in "OD"]
            run("convert", path, "a.safetensors", *(f"--drop={name}" for name in unfit))
            arrays = safetensors.numpy.load_file("a.safetensors")
            assert {name: array_sha256(array) for name, array in arrays.items()} == {
                name: each["sha256"] for name, each in variables.items() if name not in unfit
            }


@pytest.mark.parametrize("name", ["in.jsonl", "in.json"])
def test_json_lines_may_have_comments(run, name):
    line = '{"features": {"feature": {"#": {"int64List": {"value": ["1"]}}}}}'
    Path(name).write_text(f"// two rows\n{line} # first\n/* then */\n{line}\n")
    assert run("convert", name, "-").out == f"{line}\n{line}\n"
