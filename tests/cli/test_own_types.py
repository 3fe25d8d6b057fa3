"""--import and --proto."""

import json
import sys

import pytest

from tests.cli.files import GRAPH, write
from tests.io.framing import frame
from tfmsgs._runtime import registry

pytestmark = pytest.mark.once
pytest.importorskip("grpc_tools")

SCHEMA = """
syntax = "proto2";
package detection;
message LabelMap { repeated Item item = 1; }
message Item { optional string name = 1; optional int32 id = 2; }
message Feature { optional string name = 1; optional float weight = 7; }
message Pipeline { optional Options options = 3; optional int32 steps = 4; }
message Options { extensions 100 to max; }
message Resize {
  extend Options { optional Resize ext = 100; }
  optional int32 width = 1;
}
"""
LABELS = "item { id: 1 name: 'cat' }"
LABEL_BYTES = b"\x0a\x07\x0a\x03cat\x10\x01"


@pytest.fixture(scope="module")
def protos(tmp_path_factory):
    """One schema for all the tests, which is forgotten after them."""
    folder = tmp_path_factory.mktemp("own")
    known = dict(registry._others)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TFMSGS_CACHE", str(folder / "cache"))
        patch.setattr(sys, "path", sys.path.copy())
        yield write(folder / "protos" / "detection.proto", SCHEMA).parent
    registry._others.clear()
    registry._others.update(known)


def test_a_file_of_no_known_type_points_to_proto(run):
    write("label_map.pbtxt", LABELS)
    write("labels.pb", LABEL_BYTES)
    write("labels.jsonl", '{"item": []}')
    write("labels.tfrecord", frame(LABEL_BYTES))
    write("near.pbtxt", "version: 1 steps: 2")
    for name in "label_map.pbtxt", "labels.pb", "labels.jsonl", "labels.tfrecord", "near.pbtxt":
        assert "--proto" in run("convert", name, "-").error


def test_the_one_given_type_that_fits_needs_no_name(run, protos):
    write("label_map.pbtxt", LABELS)
    facts = run("show", "label_map.pbtxt", "--proto", protos, "--json").json
    assert facts["type"] == "detection.LabelMap"
    assert facts["fields"] == {"item[0].name": '"cat"', "item[0].id": "1"}
    file = protos / "detection.proto"
    assert run("convert", "label_map.pbtxt", "-", "--to", "binary", "--proto", file).data == (
        LABEL_BYTES
    )
    write("other.json", '{"item": [{"id": 2, "name": "cat"}]}')
    result = run("diff", "label_map.pbtxt", "other.json", "--proto", protos)
    assert (result.status, result.out) == (1, "~ item[0].id: 1 -> 2\n")
    write("a.tfrecord", frame(b"\x20\x05"))
    assert json.loads(run("convert", "a.tfrecord", "-", "--proto", protos).out) == {"steps": 5}


def test_several_given_types_that_fit_are_named(run, protos):
    error = run("show", write("a.pbtxt", "name: 'a'"), "--proto", protos).error
    assert "detection.Item" in error
    assert "detection.Feature" in error
    assert error.endswith("; name it with --type")


def test_a_short_name_means_a_given_type_first(run, protos):
    write("a.pbtxt", "name: 'a'")
    facts = run("show", "a.pbtxt", "--type", "Feature", "--proto", protos, "--json").json
    assert facts["type"] == "detection.Feature"
    assert "has no field 'name'" in run("show", "a.pbtxt", "--type", "Feature").error


def test_a_usual_type_is_still_known(run, protos):
    facts = run("show", write("a.pbtxt", GRAPH), "--proto", protos, "--json").json
    assert facts["type"] == "tensorflow.GraphDef"


def test_a_mistake_in_a_file_of_a_given_type_is_pointed_at(run, protos):
    error = run("show", write("a.config", "steps: 1\nstpes: 2"), "--proto", protos).error
    assert error.startswith("a.config:2:1: Pipeline has no field 'stpes'; did you mean 'steps'?")


def test_extensions_are_read_shown_and_written(run, protos):
    write("a.config", "options { [detection.Resize.ext] { width: 3 } }")
    facts = run("show", "a.config", "--proto", protos, "--json").json
    assert facts["fields"] == {"options.[detection.Resize.ext].width": "3"}
    assert run("convert", "a.config", "a.pb", "--proto", protos) == (0, b"", "")
    result = run("convert", "a.pb", "-", "--proto", protos)
    assert (result.out.split(), result.err) == (
        ["options", "{", "[detection.Resize.ext]", "{", "width:", "3", "}", "}"],
        "",
    )


def test_a_schema_that_does_not_compile_gives_its_line(run, protos):
    write("bad.proto", 'syntax = "proto3";\nmessage A { int32 a = }')
    result = run("show", write("a.pbtxt", ""), "--proto", "bad.proto")
    assert (result.status, "bad.proto:2:" in result.err) == (2, True)


def test_a_generated_package_is_named_as_a_module_or_a_folder(run, protos):
    write("pets.proto", 'syntax = "proto3"; package pets; message Pet { string species = 1; }')
    assert run("generate", "pets.proto", "src/pet_messages").status == 0
    write("a.pbtxt", "species: 'cat'")
    for package in "src/pet_messages/", "pet_messages":
        assert run("show", "a.pbtxt", "--import", package, "--json").json["type"] == "pets.Pet"
    assert "no such package" in run("show", "a.pbtxt", "--import", "no.such").error
    assert "defines no message" in run("show", "a.pbtxt", "--import", "json").error
