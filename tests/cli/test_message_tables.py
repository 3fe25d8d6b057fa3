"""Records of any type to Parquet, and back."""

import os
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfmsgs
from tests.io.framing import frame
from tests.oracle import google_class
from tests.random_messages import random_message
from tfmsgs.io import _tables, read_records
from tfmsgs.io._records import blocks_of
from tfmsgs.tensorflow import Event, Example, GraphDef, NodeDef, SequenceExample
from tfmsgs.xla import AutotuneResult

RESULTS = [
    AutotuneResult(run_time=tfmsgs.NanoTimedelta.from_nanoseconds(900)),
    AutotuneResult.from_text("scratch_bytes: 100 failure { kind: WRONG_RESULT }"),
]
OF_RESULTS = "--type", "xla.AutotuneResult"


def write(path, messages):
    Path(path).write_bytes(b"".join(frame(bytes(message)) for message in messages))


@pytest.mark.parametrize(
    "name", ["xla.AutotuneResult", "tensorflow.Event", "xla.HloProto", "tensorflow.SavedModel"]
)
def test_records_come_back_as_they_were(run, name):
    rng, Google = random.Random(name), google_class(name)
    theirs = [random_message(Google, rng, depth=4) for _ in range(5)] + [Google()]
    theirs[3].MergeFromString(b"\xc0\x3e\x05")
    write("a.tfrecord", [message.SerializeToString() for message in theirs])
    assert run("convert", "a.tfrecord", "a.parquet", "--type", name).status == 0
    assert run("convert", "a.parquet", "b.tfrecord").status == 0
    back = [Google.FromString(record) for record in read_records("b.tfrecord")]
    assert [m.SerializeToString(deterministic=True) for m in back] == [
        m.SerializeToString(deterministic=True) for m in theirs
    ]
    assert run("verify", "a.parquet").status == 0
    assert run("show", "a.parquet", "--json").json["records"] == 6
    assert run("show", "a.parquet", "--rows", 2).status == 0


def test_the_file_has_the_table_that_the_library_gives(run):
    write("a.tfrecord", RESULTS)
    run("convert", "a.tfrecord", "a.parquet", *OF_RESULTS)
    assert pq.read_table("a.parquet").equals(tfmsgs.to_arrow(RESULTS))
    assert run("diff", "a.tfrecord", "a.parquet", *OF_RESULTS).status == 0


def test_one_message_is_one_row_and_a_wide_type_keeps_only_the_messages_that_occur(run):
    tfmsgs.save(graph := GraphDef(node=[NodeDef(name="a", op="NoOp")]), "graph.pb")
    assert run("convert", "graph.pb", "a.parquet", "--type", "tensorflow.GraphDef").status == 0
    table = pq.read_table("a.parquet")
    assert (table["node"][0][0]["op"].as_py(), table["library"].type) == ("NoOp", pa.null())
    assert tfmsgs.from_arrow(table, GraphDef) == [graph]


@pytest.mark.parametrize(
    "message",
    [RESULTS[1], Example.from_features({"a": 1}), SequenceExample.from_text("context {}")],
)
def test_a_table_from_the_library_names_its_type(run, message):
    pq.write_table(tfmsgs.to_arrow([message]), "a.parquet")
    assert run("convert", "a.parquet", "a.tfrecord").status == 0
    assert list(read_records("a.tfrecord")) == [bytes(message)]


def test_any_other_table_needs_the_type_and_its_fields(run):
    pq.write_table(pa.table({"step": [1, 2, 3], "file_version": ["a", None, None]}), "a.parquet")
    assert run("convert", "a.parquet", "a.tfrecord", "--type", "Event", "--limit", 2).status == 0
    assert list(read_records("a.tfrecord")) == [b"\x10\x01\x1a\x01a", b"\x10\x02"]
    pq.write_table(pa.table({"step": [1, 1.5]}), "b.parquet")
    error = run("convert", "b.parquet", "b.tfrecord", "--type", "Event").error
    assert "b.parquet: row 1: Event.step: 1.5 is no int64" in error
    assert not os.path.exists("b.tfrecord")


def test_a_row_that_lacks_a_required_field_is_refused(run):
    pq.write_table(pa.table({"name_part": ["a", None], "is_extension": [True, True]}), "a.parquet")
    error = run(
        "convert", "a.parquet", "a.tfrecord", "--type", "UninterpretedOption.NamePart"
    ).error
    assert "a.parquet: row 1: UninterpretedOption.NamePart.name_part: the field is req" in error


def test_files_whose_columns_differ_make_one_table(run):
    os.mkdir("parts")
    newer = AutotuneResult.parse(b"\x3a\x03\xc0\x3e\x05")
    pq.write_table(tfmsgs.to_arrow(RESULTS), "parts/a.parquet")
    pq.write_table(tfmsgs.to_arrow([newer]), "parts/b.parquet")
    assert run("convert", "parts", "all.parquet").status == 0
    assert tfmsgs.from_arrow(pq.read_table("all.parquet"), AutotuneResult) == [*RESULTS, newer]
    pq.write_table(tfmsgs.to_arrow([Event()]), "parts/c.parquet")
    assert "tables of both" in run("convert", "parts", "all.jsonl").error


def test_an_unknown_type_and_options_for_features_are_refused(run):
    table = tfmsgs.to_arrow(RESULTS)
    pq.write_table(table, "a.parquet")
    assert "--lists does not apply" in run("convert", "a.parquet", "b.parquet", "--lists").error
    assert (
        "--cast does not apply" in run("convert", "a.parquet", "b.jsonl", "--cast", "a=int64").error
    )
    pq.write_table(table.replace_schema_metadata({"tfmsgs.message": "my.Row"}), "c.parquet")
    assert "unknown type 'my.Row'; give --proto" in run("convert", "c.parquet", "c.jsonl").error


def test_a_bad_record_is_an_error_unless_it_is_skipped(run):
    write("a.tfrecord", [RESULTS[0], b"\x3a\x05", RESULTS[1]])
    command = "convert", "a.tfrecord", "a.parquet", *OF_RESULTS
    assert "record 1" in run(*command).error
    assert not os.path.exists("a.parquet")
    run(*command, "--skip-damage")
    assert tfmsgs.from_arrow(pq.read_table("a.parquet"), AutotuneResult) == RESULTS


@pytest.mark.parametrize("later", [b"\xc0\x3e\x05", b"\x12\x00"])
def test_a_file_that_needs_other_columns_the_second_time_is_an_error(tmp_path, later):
    passes = (blocks_of([record], "a") for record in (b"", later))
    with pytest.raises(tfmsgs.EncodeError, match="a: changed while it was read"):
        _tables.write_message_table(
            "a", passes.__next__, GraphDef, None, lambda: (tmp_path / "a").open("wb")
        )
