import importlib
import sys
import tomllib

import pytest

from tests.cli.files import write
from tests.shared import ROOT

pytestmark = pytest.mark.once


def test_a_schema_becomes_a_package(run, monkeypatch, tmp_path):
    schema = """syntax = "proto2"; package cli_sample;
    import "tensorflow/core/framework/types.proto";
    message Job {
      optional tensorflow.DataType dtype = 1;
    }"""
    write("protos/job.proto", schema)
    result = run("generate", "protos", "cli_generated")
    assert (result.status, result.err) == (0, "")
    monkeypatch.syspath_prepend(tmp_path)
    assert (
        bytes(importlib.import_module("cli_generated.cli_sample").Job(dtype="DT_FLOAT")) == b"\b\1"
    )


def test_a_schema_that_does_not_compile_is_reported_by_line(run, tmp_path):
    write("protos/a.proto", 'syntax = "proto3";\nmessage A { Missing b = 1; }')
    result = run("generate", "protos", "out")
    assert (result.status, "tfmsgs: error: a.proto:2:" in result.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_without_the_extra_it_gives_the_line_that_installs_it(run, monkeypatch):
    for module in "jinja2", "grpc_tools", "ruff", "platformdirs":
        monkeypatch.setitem(sys.modules, module, None)
    start, _, requirements = run("generate", "protos", "out").error.partition(": pip install ")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert "tfmsgs[codegen]" in start
    assert len(requirements.split()) == 4
    assert set(requirements.replace("'", "").split()) <= set(
        project["optional-dependencies"]["codegen"]
    )


def test_files_roots_and_exclusions_choose_what_is_generated(run, tmp_path):
    for name, body in {
        "a": 'import "net/b.proto"; import "far.proto"; message A { B b = 1; Far far = 2; }',
        "b": "message B {}",
        "b.in": "message B { @PLACEHOLDER@ }",
        "old/b": "message B {}",
    }.items():
        write(f"src/net/{name}.proto", f'syntax = "proto3"; {body}')
    write("vendor/far.proto", 'syntax = "proto3"; message Far {}')
    write("vendor/unused.proto", "not a schema")

    def modules(*arguments):
        assert run("generate", *arguments, "out").status == 0
        return sorted(path.stem for path in (tmp_path / "out").glob("_[a-z]*.py"))

    assert "give --exclude" in run("generate", "src/net/b.in.proto", "out").err
    assert "Imports start from src; give -I src" in run("generate", "src/net", "out").err
    assert "give -I src" in run("generate", "src/net/a.proto", "out").err
    assert modules("src/net/b.proto") == ["_b"]
    roots, exclusions = ("-I", "src", "-Ivendor"), ("--exclude=*.in.proto", "--exclude=old")
    assert modules("src/net/a.proto", *roots) == ["_a", "_b", "_far"]
    assert modules("src/net", *roots, *exclusions) == ["_a", "_b", "_far"]
