"""mypy and pyright, on the files beside this one, a user's generated package and the manual."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.codegen.conftest import PROTOS
from tests.shared import ROOT
from tests.test_docs import PAGES
from tests.typing import usage
from tfmsgs._codegen.generate import generate

HERE = Path(__file__).parent
OWN_SCHEMA = """
from typing import assert_type
from samples.shop import Article
from tfmsgs.tensorflow import TensorProto
assert_type(Article(name="hat").picture, TensorProto)

from datetime import timedelta
from extended.graphs import Options
from extended.graphs.images import Resize, offset, wait
extensions = Options().extensions
assert_type(extensions[Resize.ext], Resize)
assert_type(extensions[offset], int)
extensions[wait] = timedelta(seconds=1)

from datetime import UTC, datetime
import tfmsgs
from ruled.runtime_sample import Diary, Login, Route, route
from tfmsgs.google.protobuf import Timestamp
diary = Diary(times=[datetime.now(UTC), Timestamp()], waits=(timedelta(),), counts=[1])
diary.by_name = {"now": datetime.now(UTC)}
assert_type(diary.times, list[Timestamp])
options = tfmsgs.describe(Login).fields[0].options
assert_type(options[route], Route)
assert_type(options.get(route), Route | None)
"""
MYPY_INI = f"""
[mypy]
strict = true
mypy_path = {ROOT}
[mypy-pandas.*,pyarrow.*,fsspec.*]
ignore_missing_imports = true
"""


def run(folder, *command):
    done = subprocess.run([sys.executable, "-m", *command], cwd=folder, capture_output=True)
    assert done.stdout, done.stderr
    return done.stdout


def mypy(folder):
    (folder / "mypy.ini").write_text(MYPY_INI)
    output = run(folder, "mypy", "--output=json", "--follow-imports=silent", ".")
    reports = map(json.loads, output.strip().splitlines())
    return [(r["file"], r["line"], r["message"]) for r in reports if r["severity"] == "error"]


def pyright(folder):
    settings = {"extraPaths": [str(ROOT)], "strict": ["usage.py", "own_schema.py"]}
    (folder / "pyrightconfig.json").write_text(json.dumps(settings))
    output = run(folder, "pyright", "--outputjson", "--pythonpath", sys.executable)
    reports = json.loads(output)["generalDiagnostics"]
    return [(r["file"], r["range"]["start"]["line"] + 1, r["message"]) for r in reports]


@pytest.fixture(scope="module", params=[mypy, pyright])
def reports(request, tmp_path_factory):
    """What a checker says of a project that uses tfmsgs: the file, line and text of each fault."""
    folder = tmp_path_factory.mktemp("project")
    for name in ("usage.py", "mistakes.py"):
        shutil.copy(HERE / name, folder)
    shutil.copy(ROOT / "docs" / "examples" / "autotuning_service.py", folder)
    generate(PROTOS, folder / "samples")
    generate(ROOT / "tests" / "data" / "extensions", folder / "extended")
    generate(ROOT / "tests" / "data" / "runtime" / "rules.proto", folder / "ruled")
    for page, blocks in PAGES.items():
        if code := [code for test_file, code in blocks if not test_file]:
            name = page.removesuffix(".md").lower()
            (folder / f"manual_{name}.py").write_text("\n".join(code), encoding="utf-8")
    (folder / "own_schema.py").write_text(OWN_SCHEMA)
    return [(Path(file).name, line, text) for file, line, text in request.param(folder)]


@pytest.mark.slow
def test_ordinary_use_generated_code_and_the_manual_are_accepted(reports):
    faults = [f"{file}:{line}: {text}" for file, line, text in reports if file != "mistakes.py"]
    assert not faults, "\n".join(faults)


@pytest.mark.slow
def test_each_mistake_is_flagged(reports):
    lines = (HERE / "mistakes.py").read_text().splitlines()
    flagged = sorted({line for file, line, _ in reports if file == "mistakes.py"})
    assert [lines[number - 1] for number in flagged] == [line for line in lines if "  # " in line]


def test_what_the_checkers_accept_also_runs(tmp_path):
    usage.messages(tmp_path)
    usage.oneofs()
    usage.enums_and_times()
    usage.methods()
    usage.applications()
    usage.files(tmp_path)
    assert {"config.pbtxt", "ckpt.index"} <= {path.name for path in tmp_path.iterdir()}
