import gzip
import os
import random
import zipfile

import pytest

import tfmsgs
from tests.cli.files import (
    GRAPH,
    SAVED_MODEL,
    example,
    message,
    write,
    write_message,
    write_records,
)
from tests.oracle import google_class
from tests.shared import CORPUS, WILD, manifest, needs_shared
from tfmsgs.cli._inputs.message_types import best_verdict
from tfmsgs.io._files.content import Content
from tfmsgs.io._messages import type_checks
from tfmsgs.io._messages.guess import Samples

pytestmark = pytest.mark.once

FILES = {root / name: facts for root in (CORPUS, WILD) for name, facts in manifest(root).items()}
# Nothing in these says what they are, or they hold nothing that tfmsgs reads.
REFUSED = {"descriptors.pb", "config.pb", "foo.txt"}
UNTYPED = {"empty.tfrecord", "test_regions.bed.tfrecord.gz"}
PROJECTOR, DATA = "tensorboard.projector.ProjectorConfig", "tensorflow.data.experimental"


def true_type(facts):
    return "tensorflow.Event" if facts["kind"] == "events" else facts.get("message")


@needs_shared
def test_every_real_file_is_taken_for_what_it_is(run):
    for path, facts in FILES.items():
        result = run("show", path, "--json")
        if path.name in REFUSED or facts["kind"] in ("asset", "hlo_text"):
            assert str(path) in result.error
        elif facts["kind"].startswith(("checkpoint", "companion")):
            assert result.json["kind"] == "checkpoint", path
        else:
            assert result.json["type"] == (None if path.name in UNTYPED else true_type(facts)), path


@needs_shared
def test_without_its_name_a_real_file_is_known_or_refused_but_never_mistaken(run):
    for path, facts in FILES.items():
        result = run("show", "-", "--json", stdin=path.read_bytes())
        if not true_type(facts) or path.name in {*REFUSED, *UNTYPED, "fingerprint.pb"}:
            assert result.error if result.status else result.json["type"] is None, path
        else:
            assert result.json["type"] == true_type(facts), path


def parts_of(whole, found):
    found.setdefault(whole.DESCRIPTOR.full_name, []).append(whole)
    for field, value in whole.ListFields():
        if field.message_type:
            is_map = field.message_type.GetOptions().map_entry
            items = list(value.values() if is_map else value if field.is_repeated else [value])
            for item in items[:30]:
                if hasattr(item, "DESCRIPTOR"):
                    parts_of(item, found)


@needs_shared
def test_no_part_of_a_real_file_is_mistaken_for_another_type():
    found = {}
    for path, facts in FILES.items():
        if facts["kind"] == "binary" and path.name != "descriptors.pb":
            parts_of(google_class(facts["message"]).FromString(path.read_bytes()), found)
    assert len(found) > 100
    mistakes = set()
    for name, parts in found.items():
        for part in random.Random(0).sample(parts, min(len(parts), 8)):
            for format, data in ("binary", part.SerializeToString()), ("text", str(part).encode()):
                try:
                    taken = best_verdict(Samples("file", format, [data]), type_checks.IN_A_FILE, ())
                except tfmsgs.DecodeError:
                    continue
                if not taken.error and taken.type is not tfmsgs.find(name):
                    mistakes.add((name, format, taken.type))
    assert not mistakes


@pytest.mark.parametrize("name", ["model.pb", "model.pbtxt", "model.json", "MODEL.PB", "model"])
def test_the_content_outweighs_the_name(run, name):
    write(name, GRAPH)
    assert run("show", name).rows[0] == [f"{name}:", "tensorflow.GraphDef", "(text)"]
    write_message(name, "SavedModel", SAVED_MODEL)
    assert run("show", name).rows[0] == [f"{name}:", "tensorflow.SavedModel", "(binary)"]


def test_a_short_message_that_looks_like_text_is_read_as_binary(run):
    write_message("node", "NodeDef", f'name: "{"a" * ord("#")}"')
    assert run("convert", "node", "-", "--type", "NodeDef").out == f'name: "{"a" * 35}"\n'


def test_an_ambiguous_file_asks_for_its_type_and_names_the_candidates(run):
    write_message("a.pb", "ConfigProto", "allow_soft_placement: true")
    assert "tensorflow.ConfigProto" in run("show", "a.pb").error
    assert run("show", "a.pb").error.endswith("name it with --type")
    facts = run("show", "a.pb", "--type", "ConfigProto", "--json").json
    assert facts["fields"] == {"allow_soft_placement": "true"}


@pytest.mark.parametrize("text", ['device_filters: "/job:a"', "version {}", 'name: "a"'])
def test_a_field_that_many_types_have_tells_nothing(run, text):
    assert "--type" in run("show", write("a.pbtxt", text)).error


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '/* note\n{"node": []}', "never closed"),
        ("a.jsonl", "[{}, {}]", "expected an object"),
    ],
)
def test_json_that_is_wrong_from_its_start_says_how(run, name, text, cause):
    assert cause in run("show", write(name, text)).error


def test_a_file_from_a_newer_schema_is_still_known(run):
    write("a.pb", message("GraphDef", GRAPH).SerializeToString() + b"\xf8\x07\x01")
    assert run("show", "a.pb", "--json").json["type"] == "tensorflow.GraphDef"
    write("a.pbtxt", GRAPH + "novelty: 1")
    assert run("show", "a.pbtxt").error.startswith("a.pbtxt:10:1: GraphDef has no field 'novelty'")
    result = run("show", "a.pbtxt", "--ignore-unknown", "--json")
    assert result.json["nodes"] == 4
    assert result.err == "tfmsgs: warning: a.pbtxt: skipped the field 'novelty' of GraphDef\n"


def test_the_wrong_type_is_refused_in_the_words_of_the_command(run):
    write_message("a.pb", "SavedModel", SAVED_MODEL)
    error = run("show", "a.pb", "--type", "GraphDef").error
    assert error.endswith("give --ignore-unknown") or "seems to hold" in error
    assert run("show", "a.pb", "--from", "text", "--type", "SavedModel").error.endswith(
        "give --from binary"
    )
    assert "is an enum" in run("show", "a.pb", "--type", "DataType").error


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (GRAPH.encode("utf-16"), "UTF-16"),
        (gzip.compress(GRAPH.encode())[:-9], "gzip"),
        (b"HloModule m\n", "--xla_dump_hlo_as_proto"),
    ],
    ids=range(5),
)
def test_a_file_of_another_kind_is_named(run, data, cause):
    assert cause in run("show", write("model.pb", data)).error


def test_text_of_another_schema_is_not_blamed_on_one_of_ours(run):
    for text in 'name: "net" op { type: "Relu" }', '{"name": "net", "layers": []}':
        assert "cannot be sure of the message type" in run("show", write("a.pbtxt", text)).error
    assert "did you mean 'node'" in run("show", write("a.pbtxt", f"{GRAPH} nod {{}}")).error


@pytest.mark.parametrize("control", ["\x1b", "\0"])
def test_a_control_in_text_is_named_with_its_line(run, control):
    error = run("show", write("a.pbtxt", f"{GRAPH}{control} node {{}}")).error
    assert error.startswith(f"a.pbtxt:{GRAPH.count(chr(10)) + 1}:1: ")
    assert repr(control)[1:-1] in error


@pytest.mark.parametrize(("start", "cause"), [(b"PAR1", "Parquet"), (b"\n", "2 GiB")])
def test_a_huge_file_is_refused_by_its_start(run, monkeypatch, start, cause):
    os.truncate(write("a", start), 2**31)
    read = Content.read
    monkeypatch.setattr(Content, "read", lambda self, size: read(self, size))  # never all of it
    assert cause in run("show", "a").error


def test_compressed_records_are_known_under_any_name(run):
    write("part-0", gzip.compress(write_records("a", [example(x=[1])]).read_bytes()))
    assert run("show", "part-0", "--json").json["type"] == "tensorflow.Example"


def test_a_model_is_read_from_an_archive_by_its_url(run, tmp_path):
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("m/saved_model.pb", message("SavedModel", SAVED_MODEL).SerializeToString())
    facts = run("show", f"zip://m::{tmp_path.as_uri()}/all.zip", "--json").json
    assert list(facts["meta_graphs"][0]["signatures"]) == ["score"]


@pytest.mark.parametrize(
    ("name", "type", "text"),
    [
        ("projector_config.pbtxt", PROJECTOR, 'embeddings { tensor_name: "e" }'),
        ("projector_config.pbtxt", PROJECTOR, ""),
        ("renamed.pbtxt", PROJECTOR, 'embeddings { tensor_name: "e" }'),
        ("saved_model_debug_info.pb", "tensorflow.GraphDebugInfo", 'files: "a.py"'),
        ("dataset_spec.pb", "tensorflow.StructuredValue", "tensor_spec_value { dtype: DT_INT64 }"),
        ("snapshot.metadata", f"{DATA}.SnapshotMetadataRecord", 'run_id: "1" version: 2'),
        ("module_0000.f.debug_options", "xla.DebugOptions", 'xla_dump_to: "dump"'),
        ("tensor_tracer_report.report_pb.a", "tensorflow.TensorTracerReport", 'fingerprint: "1"'),
        ("ops.pbtxt", "tensorflow.OpList", 'op { name: "Abs" }'),
    ],
)
def test_a_file_is_known_by_the_name_that_its_tool_gives_it(run, name, type, text):
    if name.endswith((".pb", ".metadata")) or ".report_pb" in name:
        write_message(name, type, text)
    else:
        write(name, text)
    assert run("show", name, "--json").json["type"] == type


def test_a_model_that_is_empty_is_not_taken_for_one(run):
    assert "is empty" in run("show", write("saved_model.pb", b"")).error
