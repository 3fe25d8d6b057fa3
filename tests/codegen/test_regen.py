"""`python -m tfmsgs._codegen`, which writes tfmsgs's own packages."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.codegen.test_generate import contents, write
from tests.shared import ROOT
from tfmsgs._codegen.errors import GenerateError
from tfmsgs._codegen.output import header
from tfmsgs._codegen.reading.reader import Additions
from tfmsgs._codegen.regen import HAND_WRITTEN, package_files

pytestmark = pytest.mark.once


def regen(checkout, *options):
    command = [sys.executable, "-B", "-m", "tfmsgs._codegen", *options]
    environment = {**os.environ, "PYTHONPATH": str(checkout)}
    return subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)


@pytest.mark.slow
def test_the_committed_output_is_fresh():
    done = regen(ROOT, "--check")
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_regen_repairs_broken_output_that_check_only_reports(tmp_path):
    for folder in ("proto", "tfmsgs"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
    package = tmp_path / "tfmsgs"
    (package / "xla" / "_notes.py").write_text("by_hand = True\n")
    sound = contents(package)
    shutil.rmtree(package / "_index")
    (package / "xla" / "_stale.py").write_bytes(header("xla/_stale.py"))
    (package / "xla" / "__init__.py").write_text("<<<<<<< HEAD\n")
    broken = contents(package)

    check = regen(tmp_path, "--check")
    assert check.returncode == 1
    assert "_stale.py" in check.stderr
    assert contents(package) == broken
    assert regen(tmp_path).returncode == 0
    assert contents(package) == sound


@pytest.mark.parametrize(
    ("body", "methods", "problem"),
    [
        ("package io.x; message M {}", {}, "io.x would land in a hand-written folder"),
        ("message M {}", {}, "M must be in a proto package"),
        ("package p; message A { B b = 1; } message B { A a = 2; }", {}, "p.B.a is in a new cycle"),
        ("package p; message M { int32 walk = 1; }", {"walk": "a.b"}, "or method named 'walk'"),
        ("package p; message N {}", {"walk": "a.b"}, "extends p.M, which is not in the schema"),
    ],
)
def test_regen_refuses_what_would_break_the_package(tmp_path, body, methods, problem):
    write(tmp_path, "file.proto", body)
    with pytest.raises(GenerateError, match=problem):
        package_files(tmp_path, Additions(methods={"p.M": methods} if methods else {}))


def test_git_is_told_which_folders_are_written_by_hand():
    lines = (ROOT / ".gitattributes").read_text().splitlines()
    assert {line.split("/")[2] for line in lines if "-linguist-generated" in line} == HAND_WRITTEN
