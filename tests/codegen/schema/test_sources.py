"""Wheels, source trees and release numbers as the command's input."""

import subprocess

import pytest

from tests.codegen.schema.made_up import FILE, module_of, write_tree, write_wheel
from tests.oracle import compile_protos
from tfmsgs._codegen.schema import descriptors as d
from tfmsgs._codegen.schema import releases

pytestmark = pytest.mark.once

WHEEL = "made_up-1.0-py3-none-any.whl"


def described(name, **parts):
    return d.File(name=name, package="tf", syntax="proto3", **parts)


def test_descriptors_are_found_in_modules_of_every_age_and_in_libraries(tmp_path):
    long_message = {"name": "M" * 300}  # its length takes two bytes
    new, old, oldest, first, last = (
        described(f"tensorflow/{name}.proto", message_type=[long_message]) for name in "abcde"
    )
    foreign = described("envoy/x.proto")
    library = [b"\x7fELF see tensorflow/z.proto\x12\x00"]
    library += [file.SerializeToString() for file in (first, foreign, last)]
    members = {
        "t/a_pb2.py": f"raise SystemExit\n{module_of(new)}",
        "t/b_pb2.py": f"File(serialized_pb={old.SerializeToString()!r})",
        "t/c_pb2.py": f"File(serialized_pb=_b({oldest.SerializeToString().decode('latin-1')!r}))",
        "t/contrib_pb2.py": module_of(described("tensorflow/contrib/x.proto")),
        "t/libtensorflow_cc.so.2": b"".join(library) + b"r\xff",
    }
    found = releases.wheel_files(write_wheel(tmp_path / WHEEL, members))
    assert found == [new, old, oldest, first, last]


def test_the_printer_loses_nothing_of_any_syntax(project, tmp_path):
    tree = write_tree(
        tmp_path / "tree",
        {
            "tensorflow/two.proto": r"""syntax = "proto2"; import public "tensorflow/three.proto";
                option java_package = "a\"b";
                enum E { option allow_alias = true; A = -1; B = -1; reserved 5 to max; }
                message M {
                  required string s = 1 [default = "é\n\"\\"];
                  optional bytes b = 2 [default = "\000\377'"];
                  optional double d = 3 [default = -inf, json_name = "D"];
                  repeated E e = 4 [packed = true, deprecated = true];
                  oneof o { E first = 5 [default = B]; }
                  reserved 100 to max;
                }""",
            "tensorflow/three.proto": """message N { message tf {} message P {} .tf.P outer = 1;
                  P inner = 2; optional int32 i = 3; } message P {} message Call {}
                service S { rpc Call(stream .tf.Call) returns (P); }""",
            "tensorflow/editions.proto": """edition = "2023";
                option features.field_presence = IMPLICIT;
                message Q { int32 a = 1 [features.field_presence = EXPLICIT]; reserved b; }""",
        },
    )
    project.run(tree)
    assert compile_protos(project.proto) == compile_protos(tree)


def test_a_checkout_gives_its_facts_but_not_its_comments_or_stray_files(project, tmp_path, capsys):
    files = {
        FILE: 'import "xla/b.proto";\n// Upstream says.\nmessage A { B b = 1; }',
        "third_party/xla/xla/b.proto": "message B {}",
        "tensorflow/c_test.proto": "message Test {}",
        "tensorflow/needs_more.proto": 'import "absent.proto";',
        "tensorflow/twin.proto": "message A {}",
    }
    project.run(write_tree(tmp_path / "checkout", files))
    assert project.names() == [FILE, "xla/b.proto"]
    assert "Upstream" not in project.text()
    printed = capsys.readouterr().out
    assert "left out tensorflow/needs_more.proto: absent.proto: File not found" in printed
    assert "left out tensorflow/twin.proto" in printed


def test_a_broken_file_of_a_checkout_does_not_retire_its_types(project, tmp_path):
    project.merge(("1", "message M {}"))
    with pytest.raises(SystemExit, match=r"a\.proto in .* does not compile"):
        project.run(write_tree(tmp_path / "checkout", "message M {"))


def test_an_extension_is_reported(project, capsys):
    text = 'syntax = "proto2"; message M { extensions 5; } extend M { optional bool x = 5; }'
    project.merge(("1", text))
    assert "not kept: tf.x: an extension" in capsys.readouterr().out


def test_the_listed_releases_do_not_undo_a_checkout(project, tmp_path):
    cached = tmp_path / "cache" / "tensorflow-cpu-2.0"
    cached.mkdir(parents=True)
    project.wheel("2.0", "message M { int32 a = 1; }").rename(cached / WHEEL)
    project.run(
        "tensorflow-cpu==2.0",
        write_tree(tmp_path / "checkout", "message M { int32 b = 1; M c = 2; }"),
    )
    before = project.snapshot()
    assert project.text("releases.txt").endswith("tensorflow-cpu==2.0 tensorflow-cpu==2.0+newer")
    project.run()
    assert project.snapshot() == before


def test_a_failed_download_gives_pips_reason(project, monkeypatch):
    failure = subprocess.CompletedProcess([], 1, "", "No matching distribution")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: failure)
    with pytest.raises(SystemExit, match=r"tensorflow==9\.9:\nNo matching"):
        project.run("9.9")


@pytest.mark.parametrize(
    ("name", "members", "reason"),
    [
        (WHEEL, {"a.py": ""}, "has no schema under tensorflow/"),
        (WHEEL, {"a_pb2.py": "def"}, "is damaged"),
        (WHEEL, {"a_pb2.py": module_of(described("xla/../../a.proto"))}, "a schema file named"),
        ("tensorflow-3.0-cp311-cp311-win_amd64.whl", {}, "is not for Linux"),
        ("tensorflow.whl", {}, "its version is unknown"),
    ],
)
def test_an_unusable_wheel_is_refused(project, tmp_path, name, members, reason):
    with pytest.raises(SystemExit, match=reason):
        project.run(write_wheel(tmp_path / name, members))
    assert project.snapshot() == {}


@pytest.mark.parametrize(
    ("sources", "reason"),
    [
        (["no/such/folder"], "not a release number, a file or a folder"),
        (["keras==3.0"], "the products are"),
        ([WHEEL], "No such file"),
        ([], "lists no release"),
    ],
)
def test_a_mistaken_source_is_named(project, sources, reason):
    with pytest.raises(SystemExit, match=reason):
        project.run(*sources)
