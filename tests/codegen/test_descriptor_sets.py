"""Schemas that come compiled, and copies of tfmsgs's own files."""

import importlib
import json
import random
from pathlib import Path

import pytest
from google.protobuf import json_format
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import tfmsgs
from tests import oracle
from tests.codegen.conftest import PROTOS
from tests.codegen.test_generate import contents, write
from tests.codegen.test_plugin import modules
from tests.random_messages import random_message
from tests.shared import ROOT, SHARED, needs_shared
from tfmsgs._codegen import cache, shipped
from tfmsgs._codegen.generate import GenerateError, export_protos, generate
from tfmsgs._codegen.protoc import compile_protos
from tfmsgs._codegen.sources import collect, find_protos

pytestmark = pytest.mark.once


def save(path, files):
    path.write_bytes(FileDescriptorSet(file=files).SerializeToString())
    return path


@pytest.fixture
def pair(tmp_path):
    """The descriptors of `b.proto`, and of `a.proto` that imports it."""
    write(tmp_path / "protos", "a.proto", 'import "b.proto"; message A { B b = 1; }')
    write(tmp_path / "protos", "b.proto", "message B {}")
    return list(oracle.compile_protos(tmp_path / "protos").file)


@pytest.mark.slow
def test_a_set_in_any_order_gives_the_same_package_as_its_sources(generated, tmp_path):
    files = compile_protos(PROTOS, find_protos(PROTOS), shipped.SHIPPED_SCHEMA)
    generate(save(tmp_path / "all.desc", files[::-1]), tmp_path / "out")
    assert contents(tmp_path / "out") == modules(generated[0])


def test_a_set_without_its_imports_says_how_to_make_one(pair, tmp_path):
    with pytest.raises(GenerateError, match=r"(?s)b\.proto.*--include_imports"):
        generate(save(tmp_path / "a.binpb", pair[1:]), tmp_path / "out")


def test_sets_must_agree_and_may_be_filtered(pair, tmp_path):
    whole = save(tmp_path / "whole.binpb", pair)
    assert collect([whole, whole]).names == {"a.proto"}
    assert collect([whole], exclude=["a.proto"]).names == {"b.proto"}
    pair[0].message_type[0].name = "Other"
    with pytest.raises(GenerateError, match=r"different versions of b\.proto"):
        collect([whole, save(tmp_path / "other.binpb", pair)])


def test_what_is_no_whole_set_is_refused(pair, tmp_path):
    whole = save(tmp_path / "whole.binpb", pair).read_bytes()
    graph = bytes(tfmsgs.tensorflow.GraphDef.from_text('node { name: "x" op: "Const" }'))
    for content in whole[:-3], b"", graph, b'{"file": []}':
        (tmp_path / "bad.pb").write_bytes(content)
        with pytest.raises(GenerateError, match=r"bad\.pb is neither a \.proto file nor a whole"):
            generate(tmp_path / "bad.pb", tmp_path / "out")


@pytest.mark.slow
def test_the_cache_follows_the_content_of_a_set(pair, tmp_path, monkeypatch):
    monkeypatch.setenv("TFMSGS_CACHE", str(tmp_path / "cache"))
    first = cache.compiled([save(tmp_path / "a.binpb", pair)])
    pair[0].message_type.add(name="Added")
    folder, name = cache.compiled([save(tmp_path / "a.binpb", pair)])
    assert (folder, name) != first
    assert b"class Added" in (folder / name / "_b.py").read_bytes()


@pytest.mark.slow
def test_opentelemetry_s_modules_give_classes_that_agree_with_them(tmp_path, monkeypatch):
    theirs = pytest.importorskip("opentelemetry.proto.collector.trace.v1.trace_service_pb2")
    assert generate(Path(theirs.__file__).parent, tmp_path / "otel") == []
    monkeypatch.syspath_prepend(tmp_path)
    ours = importlib.import_module("otel.opentelemetry.proto.collector.trace.v1")
    assert (
        tfmsgs.describe(ours.TraceServiceStub).methods["Export"].request
        is ours.ExportTraceServiceRequest
    )
    for seed in range(10):
        message = random_message(theirs.ExportTraceServiceRequest, random.Random(seed), depth=6)
        request = ours.ExportTraceServiceRequest.from_json(json_format.MessageToJson(message))
        assert bytes(request) == message.SerializeToString()
        assert json.loads(request.to_json()).keys() == json_format.MessageToDict(message).keys()


@pytest.mark.slow
def test_the_exported_files_are_those_of_the_checkout(tmp_path):
    export_protos(tmp_path)
    exported = {name: text.split(b"\n\n", 1)[1] for name, text in contents(tmp_path).items()}
    sources = contents(ROOT / "proto").items()
    assert exported == {n: t.replace(b"\r\n", b"\n") for n, t in sources if n.endswith(".proto")}


@pytest.mark.slow
def test_an_imported_copy_gives_our_classes_unless_it_has_more(tmp_path):
    name = "tensorflow/core/framework/versions.proto"
    write(
        tmp_path / "protos",
        "a.proto",
        f'import "{name}"; message A {{ tensorflow.VersionDef v = 1; }}',
    )
    for fields, is_generated in ("int32 producer = 1;", False), ("string producer = 1;", True):
        write(tmp_path / "vendor", name, f"package tensorflow; message VersionDef {{ {fields} }}")
        generate(tmp_path / "protos", tmp_path / "out", include=[tmp_path / "vendor"])
        assert (tmp_path / "out" / "tensorflow").exists() == is_generated


@needs_shared
def test_upstream_s_own_files_count_as_ours():
    official = FileDescriptorSet.FromString((SHARED / "schema" / "official.binpb").read_bytes())
    core = [file for file in official.file if file.name.startswith("tensorflow/core/framework/")]
    assert core
    assert [file.name for file in core if not shipped.covers(file)] == []
