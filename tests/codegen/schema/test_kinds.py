"""Sources of different kinds: CPU and GPU wheels, source trees and descriptor sets."""

import pytest

from tests.codegen.schema.made_up import FILE, module_of, write_tree, write_wheel
from tests.oracle import compile_protos

pytestmark = pytest.mark.once

OTHER = "tensorflow/other.proto"
BASE = {FILE: "message M { int32 a = 1; }"}
MORE = BASE | {OTHER: "message Other {}"}


def is_deprecated(project, name):
    return project.pool().FindMessageTypeByName(name).GetOptions().deprecated


def source(project, kind, version, files):
    if kind == "tree":
        return write_tree(project.root / f"checkout-{version}", files)
    if kind == "set":
        return project.descriptor_set(f"set-{version}", files)
    return project.wheel(version, files, {"cpu": "tensorflow_cpu", "gpu": "tensorflow"}[kind])


@pytest.mark.parametrize(
    ("has", "lacks", "is_dropped"),
    [
        ("gpu", "cpu", False),
        ("set", "gpu", False),
        ("tree", "gpu", False),
        ("cpu", "tree", False),
        ("set", "set", False),
        ("cpu", "gpu", True),
        ("tree", "tree", True),
    ],
)
def test_a_file_is_dropped_only_by_a_source_that_would_hold_it(project, has, lacks, is_dropped):
    later = {FILE: "message M { int32 a = 1; int32 b = 2; }"}
    project.run(source(project, has, "1", MORE), source(project, lacks, "2", later))
    assert "int32 b = 2;" in project.text()
    assert is_deprecated(project, "tf.Other") == is_dropped


def test_an_earlier_gpu_wheel_is_not_measured_against_a_cpu_wheel(project):
    project.run(source(project, "cpu", "2", BASE), source(project, "gpu", "1", MORE))
    assert not is_deprecated(project, "tf.Other")


def test_an_older_set_adds_its_files_and_retires_its_fields(project):
    old = {
        FILE: "message M { int32 first = 1; string gone = 3; }",
        "tensorflow/contrib/c.proto": 'import "tensorflow/a.proto"; message C { M m = 1; }',
    }
    wheel = project.wheel("2", "message M { int32 a = 1; int32 b = 2; reserved 3; }")
    project.run(wheel, project.descriptor_set("old", old))
    assert "// @formerly first int32 a = 1; int32 b = 2;" in project.text()
    assert "// @retired string gone = 3 [deprecated = true];" in project.text()
    assert not is_deprecated(project, "tf.C")
    assert project.text("releases.txt").count("==") == 1


def test_each_file_of_a_set_is_newer_or_older_by_itself(project):
    wheel = project.wheel("2", BASE | {OTHER: "message Other { int32 x = 1; }"})
    mixed = MORE | {FILE: "message M { int32 a = 1; int32 b = 2; int32 c = 3; }"}
    sources = wheel, project.descriptor_set("mixed", mixed)
    project.run(*sources)
    assert "{ int32 a = 1; int32 b = 2; int32 c = 3; }" in project.text()
    assert "{ int32 x = 1; }" in project.text(OTHER)
    before = project.snapshot()
    project.run(*sources)
    assert project.snapshot() == before


def test_a_type_that_a_later_source_has_in_another_file_moves_there(project):
    both = project.descriptor_set("both", {OTHER: "message M { int32 a = 1; } message Stays {}"})
    project.run(both, project.wheel("2", BASE))
    assert project.pool().FindMessageTypeByName("tf.M").file.name == FILE
    assert not is_deprecated(project, "tf.Stays")


def test_files_that_were_compiled_without_their_folder_get_it(project, tmp_path):
    files = {"a.proto": 'import "b.proto"; message A { B b = 1; }', "b.proto": "message B {}"}
    modules = {
        f"tensorflow_datasets/core/{file.name}_pb2.py": module_of(file)
        for file in compile_protos(write_tree(tmp_path / "tree", files)).file
    }
    project.run(write_wheel(tmp_path / "tensorflow_datasets-4-py3-none-any.whl", modules))
    assert project.names() == [f"tensorflow_datasets/core/{name}" for name in files]
    assert project.text("releases.txt").endswith("tensorflow-datasets==4+local")


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"file { name: 'a.proto' }", "nor a binary FileDescriptorSet"), (b"", "has no schema under")],
)
def test_a_file_that_is_no_descriptor_set_is_refused(project, tmp_path, content, reason):
    (tmp_path / "set.binpb").write_bytes(content)
    with pytest.raises(SystemExit, match=reason):
        project.run(tmp_path / "set.binpb")
    assert project.snapshot() == {}
