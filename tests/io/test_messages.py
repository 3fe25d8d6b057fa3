import bz2
import gzip
import io
import lzma
import warnings
import zlib

import pytest
from google.protobuf import json_format, text_format

import tfmsgs
from tests.faults import disk_full_at, drafts_in, each_fault
from tests.oracle import google_class, schema_pool
from tests.shared import CORPUS, WILD, manifest, needs_shared
from tfmsgs import DecodeError, EncodeError
from tfmsgs._runtime.registry import known_names
from tfmsgs.google.protobuf import Any
from tfmsgs.io import RecordWriter
from tfmsgs.io._messages.message_files import FORMATS, format_of_name
from tfmsgs.tensorflow import ConfigProto, Example, GraphDef, MetaGraphDef, NodeDef, SavedModel
from tfmsgs.xla import AutotuningLog

GRAPH = GraphDef(node=[NodeDef(name=f"node{n}", op="NoOp") for n in range(8)])
META_GRAPH = MetaGraphDef(meta_info_def=MetaGraphDef.MetaInfoDef(tags=["serve"]), graph_def=GRAPH)
NEW_FIELD = b"\xf8\x07\x01"


def google_reads(data, name, format):
    message = google_class(name)()
    if format == "binary":
        return message.FromString(data)
    parse = text_format.Parse if format == "text" else json_format.Parse
    return parse(data.decode(), message, descriptor_pool=schema_pool())


def refusal(path, data, cls=GraphDef, **options):
    path.write_bytes(data)
    with pytest.raises(DecodeError) as caught:
        tfmsgs.load(path, cls, **options)
    assert str(caught.value).startswith(f"{path}:")
    return str(caught.value).removeprefix(f"{path}:").strip()


@pytest.mark.parametrize(
    ("name", "format"),
    [
        *((name, "binary") for name in ("a.pb", "a.binpb", "a.ckpt.meta", "A.PB")),
        *((name, "text") for name in ("a.pbtxt", "a.txtpb", "a.textproto", "a.pb.txt")),
        *((name, "text") for name in ("a.config", "checkpoint", "a.PbTxt")),
        ("a.JSON", "json"),
    ],
)
def test_the_name_gives_the_format(tmp_path, name, format):
    tfmsgs.save(GRAPH, tmp_path / name)
    written = google_reads((tmp_path / name).read_bytes(), "tensorflow.GraphDef", format)
    assert written.SerializeToString() == bytes(GRAPH)
    assert tfmsgs.load(str(tmp_path / name), GraphDef) == GRAPH


@pytest.mark.parametrize("comment", ['// a "note"\r\n', "# a note /*\n", '/* a\n" note */'])
def test_a_json_file_may_have_comments(tmp_path, comment):
    pieces = ["{", '"name":', r'"a//b\"/*#*/\\"', ",", '"input": [', '"#"', "]}"]
    path = tmp_path / "node.json"
    path.write_text(comment + comment.join(pieces) + comment.strip())
    assert tfmsgs.load(path, NodeDef) == NodeDef(name='a//b"/*#*/\\', input=["#"])
    assert refusal(path, f'{comment}\n  {{"nme": 1}}'.encode(), NodeDef).startswith("3:4: ")
    assert "give format='json'" in refusal(tmp_path / "node.pbtxt", path.read_bytes(), NodeDef)


def test_any_other_name_needs_a_format(tmp_path):
    path = tmp_path / "graph.bin"
    with pytest.raises(EncodeError, match=r"graph\.bin: the name does not tell the format"):
        tfmsgs.save(GRAPH, path)
    assert not path.exists()
    assert "give format=" in refusal(path, bytes(GRAPH))
    assert tfmsgs.load(path, GraphDef, format="binary") == GRAPH
    with pytest.raises(ValueError, match="format must be 'binary', 'text' or 'json', not 'pb'"):
        tfmsgs.load(path, GraphDef, format="pb")


def test_mixed_up_arguments_are_named(tmp_path):
    with pytest.raises(TypeError, match="a message and then a path"):
        tfmsgs.save(tmp_path / "a.pb", GRAPH)
    with pytest.raises(TypeError, match="a message class"):
        tfmsgs.load(tmp_path / "a.pb", GRAPH)


def test_a_url_is_saved_and_loaded():
    tfmsgs.save(GRAPH, "memory://messages/graph.pbtxt")
    assert tfmsgs.load("memory://messages/graph.pbtxt", GraphDef) == GRAPH


@pytest.mark.parametrize("name", ["a.pb", "a.pbtxt", "a.json"])
def test_a_failed_save_leaves_the_old_file(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(b"old")
    with pytest.raises(EncodeError, match=rf"{name}: GraphDef\.node\[0\]"):
        tfmsgs.save(GraphDef(node=[1]), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_errors_start_with_the_file_and_the_place(tmp_path):
    assert refusal(tmp_path / "config.pbtxt", b"\n\nallow_soft_placment: true", ConfigProto) == (
        "3:1: ConfigProto has no field 'allow_soft_placment'; did you mean 'allow_soft_placement'?"
    )
    assert refusal(tmp_path / "a.json", b'{"node": [\n1]}').startswith("2:1: GraphDef.node[0]: ")
    assert refusal(tmp_path / "a.pb", bytes(GRAPH)[:-1]).endswith("is the file cut short?")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pb", GRAPH.to_text().encode(), "in the text format, not binary; give format='text'"),
        ("a.pb", b"\xef\xbb\xbf# why\r\nnode {}", "in the text format, not binary"),
        ("a.pb", GRAPH.to_json().encode(), "JSON, not binary; give format='json'"),
        ("a.pbtxt", bytes(GRAPH), "binary, not in the text format; give format='binary'"),
        ("a.pbtxt", GRAPH.to_json().encode(), "JSON, not in the text format"),
        ("a.json", bytes(GRAPH), "binary, not JSON"),
        ("a.json", GRAPH.to_text().encode(), "in the text format, not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_named(tmp_path, name, data, cause):
    assert refusal(tmp_path / name, data).startswith(f"the file is {cause}")


def test_text_that_happens_to_be_valid_binary_is_named(tmp_path):
    data = b'input:"x"'
    assert NodeDef.parse(data).unknown_fields == data
    assert "in the text format" in refusal(tmp_path / "a.pb", data, NodeDef)


OTHER_FILES = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "UTF-16 text": GRAPH.to_text().encode("utf-16"),
    "UTF-16": GRAPH.to_text().encode("utf-16-le"),
    "gzip": gzip.compress(bytes(GRAPH))[:-9],
    "zlib": zlib.compress(bytes(GRAPH)),
    "bzip2": bz2.compress(bytes(GRAPH)),
    "xz": lzma.compress(bytes(GRAPH)),
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(20),
    "web page": b"\n\n<!DOCTYPE html>\n<html lang='en'></html>",
}


@pytest.mark.parametrize("name", ["a.pb", "a.pbtxt", "a.json"])
@pytest.mark.parametrize("cause", OTHER_FILES)
def test_another_kind_of_file_is_named(tmp_path, name, cause):
    assert cause in refusal(tmp_path / name, OTHER_FILES[cause])


def test_a_record_file_is_named(tmp_path):
    path = tmp_path / "a.pb"
    with RecordWriter(path) as writer:
        writer.write(bytes(GRAPH))
    assert "read_records" in refusal(path, path.read_bytes())


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "a.pb", "wb") as sparse:
        sparse.truncate(2**31)
    with pytest.raises(DecodeError, match="limit of 2 GiB"):
        tfmsgs.load(tmp_path / "a.pb", GraphDef)


@pytest.mark.parametrize(
    ("message", "given"),
    [
        (SavedModel(saved_model_schema_version=1, meta_graphs=[META_GRAPH]), GraphDef),
        (GRAPH, SavedModel),
        (GRAPH, MetaGraphDef),
        (META_GRAPH, GraphDef),
        (META_GRAPH, Example),
        # The nodes would all merge into the log's one instruction.
        (
            GraphDef.from_text("node { name: 'a' input: 'b' attr {} }" * 9 + "versions {}"),
            AutotuningLog,
        ),
    ],
)
def test_another_message_type_is_named(tmp_path, message, given):
    actual, given_name = tfmsgs.describe(message).full_name, tfmsgs.describe(given).full_name
    assert refusal(tmp_path / "a.pb", bytes(message), given) == (
        f"the file seems to hold {actual}, not {given_name}"
    )


def test_ignore_unknown_reads_what_seems_to_be_another_type(tmp_path):
    assert "another type of message" in refusal(tmp_path / "a.pb", b"\x08\x01")
    assert bytes(tfmsgs.load(tmp_path / "a.pb", GraphDef, ignore_unknown=True)) == b"\x08\x01"


@pytest.mark.parametrize(
    "data", [b"", NEW_FIELD, bytes(GraphDef(node=[NodeDef.parse(NEW_FIELD)] * 9)) + NEW_FIELD]
)
def test_a_newer_schema_loads_and_saves_unchanged(tmp_path, data):
    (tmp_path / "a.pb").write_bytes(data)
    with warnings.catch_warnings(action="error"):
        tfmsgs.save(tfmsgs.load(tmp_path / "a.pb", GraphDef), tmp_path / "b.pb")
    assert (tmp_path / "b.pb").read_bytes() == data


def test_newer_text_loads_with_a_warning_that_names_the_file(tmp_path):
    (tmp_path / "a.pbtxt").write_text("new: 1 version: 2")
    with pytest.warns(UserWarning, match=r"a\.pbtxt: skipped the field 'new' of GraphDef"):
        assert tfmsgs.load(tmp_path / "a.pbtxt", GraphDef, ignore_unknown=True).version == 2


@pytest.mark.parametrize("name", ["a.pbtxt", "a.json"])
def test_saving_loses_unknown_fields_only_when_asked(tmp_path, name):
    newer, path = NodeDef.parse(NEW_FIELD), tmp_path / name
    graph = GraphDef(node=[NodeDef(), newer, newer])
    packed = Any(type_url="type.googleapis.com/tensorflow.NodeDef", value=NEW_FIELD)
    with pytest.raises(tfmsgs.EncodeError, match=r"fields of GraphDef\.node\[1\] and 1 more; to"):
        tfmsgs.save(graph, path)
    with pytest.raises(tfmsgs.EncodeError, match=r"fields of AutotuningLog\.instr; to lose"):
        tfmsgs.save(AutotuningLog(instr=packed), path)
    assert not path.exists()
    with pytest.warns(UserWarning, match="left out the unknown fields") as caught:
        tfmsgs.save(graph, path, ignore_unknown=True)
    assert caught[0].filename == __file__
    graph.discard_unknown()
    tfmsgs.save(graph, path)
    assert tfmsgs.load(path, GraphDef) == GraphDef(node=[NodeDef()] * 3)


@pytest.mark.parametrize("name", ["a.hlo.pb.gz", "a.prototxt.GZ", "a.json.gzip"])
def test_a_name_with_gz_is_written_and_read_through_gzip(tmp_path, name):
    tfmsgs.save(GRAPH, packed := tmp_path / name)
    tfmsgs.save(GRAPH, plain := packed.with_suffix(""))
    assert gzip.decompress(packed.read_bytes()) == plain.read_bytes()
    with gzip.open(packed) as file:
        assert tfmsgs.load(packed, GraphDef) == tfmsgs.load(file, GraphDef) == GRAPH
    with pytest.raises(tfmsgs.EncodeError, match=r"compressed as \.xz"):
        tfmsgs.save(GRAPH, tmp_path / "a.pb.xz", format="binary")
    with packed.open("wb") as file, pytest.raises(tfmsgs.EncodeError, match="as it is"):
        tfmsgs.save(GRAPH, file)


@pytest.mark.parametrize("name", ["a.pbtxt", "a.json", "a.pb.gz"])
def test_a_file_past_the_limit_is_refused_in_any_format(tmp_path, monkeypatch, name):
    tfmsgs.save(GraphDef(node=[NodeDef(name="x" * 2000)]), path := tmp_path / name)
    monkeypatch.setattr("tfmsgs._runtime.limits.MAX_SIZE", 1000)
    with path.open("rb") as file:
        for source in path, file:
            with pytest.raises(DecodeError, match="2 GiB"):
                tfmsgs.load(source, GraphDef)


def real_files():
    for folder in CORPUS, WILD:
        for name, facts in manifest(folder).items():
            if facts["kind"] in FORMATS and facts["message"] in known_names():
                yield pytest.param(folder / name, facts["message"], facts["kind"], id=name)


@needs_shared
def test_no_real_file_has_a_type_outside_the_schema():
    files = [*manifest(CORPUS).values(), *manifest(WILD).values()]
    types = {facts["message"] for facts in files if facts["kind"] in FORMATS}
    assert types <= set(known_names())


@needs_shared
@pytest.mark.parametrize(("path", "name", "format"), list(real_files()))
def test_a_real_file_loads_as_google_reads_it(path, name, format):
    given = None if format_of_name(path) == format else format
    loaded = tfmsgs.load(path, tfmsgs.find(name), format=given)
    expected = google_reads(path.read_bytes(), name, format)
    assert type(expected).FromString(bytes(loaded)) == expected


@needs_shared
@pytest.mark.parametrize("name", ["graphs/small", "autotune/log", "serving/config"])
def test_a_real_file_converts_to_the_text_that_tensorflow_wrote(tmp_path, name):
    cls = tfmsgs.find(manifest(CORPUS)[f"{name}.pb"]["message"])
    tfmsgs.save(tfmsgs.load(CORPUS / f"{name}.pb", cls), tmp_path / "a.pbtxt")
    assert (tmp_path / "a.pbtxt").read_bytes() == (CORPUS / f"{name}.pbtxt").read_bytes()


@needs_shared
def test_real_mistakes_are_named():
    with pytest.raises(DecodeError, match="in the text format, not binary"):
        tfmsgs.load(WILD / "meta-metrics" / "metrics_export_meta_graph.pb", MetaGraphDef)
    with pytest.raises(DecodeError, match=r"seems to hold tensorflow\.SavedModel"):
        tfmsgs.load(CORPUS / "saved_model" / "tf2" / "saved_model.pb", GraphDef)


@pytest.mark.parametrize("format", FORMATS)
def test_an_open_file_is_used_from_its_position_and_stays_open(format):
    file = io.BytesIO()
    file.write(b"head")
    tfmsgs.save(GRAPH, file, format=format)
    written = google_reads(file.getvalue()[4:], "tensorflow.GraphDef", format)
    assert written.SerializeToString() == bytes(GRAPH)
    file.seek(4)
    assert tfmsgs.load(file, GraphDef, format=format) == GRAPH
    assert not file.closed


@pytest.mark.parametrize("mode", ["", "b"])
def test_the_name_of_an_open_file_gives_the_format_and_starts_errors(tmp_path, mode):
    path, node = tmp_path / "a.pbtxt", NodeDef(name="é")
    options = {} if mode else {"encoding": "utf-8"}
    with open(path, f"w{mode}", **options) as file:
        tfmsgs.save(node, file)
    with open(path, f"r{mode}", **options) as file:
        assert tfmsgs.load(file, NodeDef) == node
        file.seek(0)
        with pytest.raises(DecodeError) as caught:
            tfmsgs.load(file, GraphDef)
    assert (caught.value.source, caught.value.line, caught.value.column) == (str(path), 1, 1)


def test_a_file_that_cannot_serve_is_named():
    with pytest.raises(DecodeError, match="<stream>: the name does not tell the format; give"):
        tfmsgs.load(io.BytesIO(bytes(GRAPH)), GraphDef)
    with pytest.raises(TypeError, match="is open as text"):
        tfmsgs.save(GRAPH, io.StringIO(), format="binary")
    with pytest.raises(TypeError, match=r"io\.BytesIO holds bytes"):
        tfmsgs.load(bytes(GRAPH), GraphDef, format="binary")


def test_a_short_write_to_an_unbuffered_file_is_an_error(tmp_path):
    with (
        open(tmp_path / "a.pb", "wb", buffering=0) as file,
        disk_full_at(20),
        pytest.raises(OSError, match="File too large") as caught,
    ):
        tfmsgs.save(GRAPH, file)
    assert caught.value.filename == str(tmp_path / "a.pb")


@pytest.mark.parametrize("folder", [None, "memory://faults"])
def test_a_fault_at_any_step_of_saving_leaves_the_old_message_or_the_new(tmp_path, folder):
    path, old = f"{folder or tmp_path}/a.pb", GraphDef(version=1)
    for fault in each_fault():
        tfmsgs.save(old, path)
        with fault:
            tfmsgs.save(GRAPH, path)
        assert tfmsgs.load(path, GraphDef) in ((old, GRAPH) if fault.fired else (GRAPH,))
        assert drafts_in(tmp_path) == []


def test_the_cause_of_a_wrong_file_is_in_its_attributes(tmp_path):
    (tmp_path / "a.pb").write_text(GRAPH.to_text())
    with pytest.raises(DecodeError) as caught:
        tfmsgs.load(tmp_path / "a.pb", GraphDef)
    assert (caught.value.source, caught.value.problem, caught.value.advice) == (
        str(tmp_path / "a.pb"),
        "the file is in the text format, not binary",
        "give format='text'",
    )
