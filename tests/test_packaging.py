"""Installs as users make them: from a clean copy of the project, into empty environments."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tomllib

import pytest

from tests.shared import ROOT

pytestmark = pytest.mark.slow

UNTRACKED = shutil.ignore_patterns(
    ".venv*", ".git", ".*cache", "__pycache__", "*.so", "*.egg-info", "build", "dist"
)
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("TFMSGS_", "PYTHON", "MAKE", "VENV"))
}
NO_COMPILER = {"CC": "no-such-compiler"}
QUICK_BUILD = {"CFLAGS": "-O0"}
on_the_oldest_python = pytest.mark.skipif(
    sys.version_info >= (3, 12), reason="old releases have no wheels for a newer Python"
)
# The tests that reach each dependency, less those that need a newer dtype or a newer oracle.
WITH_THE_LOWEST = (
    *(f"tests/ext/test_{name}.py" for name in ("dtypes", "tensors")),
    *(f"tests/io/test_{name}.py" for name in ("atomic", "folders", "sources", "records")),
    *(f"tests/cli/test_{name}.py" for name in ("convert", "generate", "habits", "scalars")),
    "tests/serving/test_predict.py",
    "-k=not (int2 or float4 or e8m0 or google_builds)",
)
USE = """
import importlib.resources, importlib.util, tfmsgs
from tfmsgs.io import RecordWriter, read_examples
from tfmsgs.tensorflow import Example

with RecordWriter("a.tfrecord") as writer:
    writer.write(Example.from_features({"x": 7}))
assert next(read_examples("a.tfrecord"))["x"].tolist() == [[7]]
assert importlib.resources.files("tfmsgs").joinpath("py.typed").is_file()
assert not importlib.util.find_spec("google")
print(tfmsgs.CODEC)
"""


def run(*command, cwd, **environment):
    done = subprocess.run(command, cwd=cwd, env=CLEAN | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def install(folder, *requirements, **environment):
    """Return the `bin` folder of a new environment."""
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    run("env/bin/pip", "install", "--no-cache-dir", *requirements, cwd=folder, **environment)
    return folder / "env" / "bin"


def codec_after_use(programs, folder):
    (folder / "failure.json").write_text('{"referenceGemm": {}}')
    convert = "convert failure.json failure.pb --type xla.AutotuneResult.FailureResult"
    run(programs / "tfmsgs", *convert.split(), cwd=folder)
    assert (folder / "failure.pb").read_bytes() == b"\x62\x00"
    return run(programs / "python", "-c", USE, cwd=folder).strip()


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = shutil.copytree(ROOT, tmp_path_factory.mktemp("clean") / "project", ignore=UNTRACKED)
    author = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        run("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def dist(checkout):
    run(sys.executable, "-m", "build", cwd=checkout)  # the wheel, from the source distribution
    return checkout / "dist"


def test_the_wheel_has_the_c_codec_and_needs_no_compiler(dist, tmp_path):
    programs = install(tmp_path, *dist.glob("*.whl"), **NO_COMPILER)
    assert codec_after_use(programs, tmp_path) == "c"


@pytest.mark.parametrize(
    ("environment", "codec"), [(QUICK_BUILD, "c"), (NO_COMPILER, "python")], ids=["cc", "no cc"]
)
def test_pip_installs_from_git(checkout, tmp_path, environment, codec):
    programs = install(tmp_path, f"git+{checkout.as_uri()}", **environment)
    assert codec_after_use(programs, tmp_path) == codec


def test_c_that_does_not_compile_fails_the_install(checkout, tmp_path):
    project = shutil.copytree(checkout, tmp_path / "project", ignore=UNTRACKED)
    (project / "tfmsgs/_runtime/c/broken.c").write_text("#error broken\n", encoding="utf-8")
    with pytest.raises(AssertionError, match="set TFMSGS_CODEC=python to install"):
        run(sys.executable, "-m", "build", "--wheel", cwd=project, **QUICK_BUILD)


def test_the_installed_generator_works(dist, tmp_path):
    (wheel,) = dist.glob("*.whl")
    programs = install(tmp_path, f"{wheel}[codegen]")
    (tmp_path / "protos").mkdir()
    (tmp_path / "protos" / "job.proto").write_text(
        'syntax = "proto3"; import "tensorflow/core/framework/types.proto";'
        "message Job { tensorflow.DataType dtype = 1; }"
    )
    run(programs / "tfmsgs", "generate", "protos", "jobs", cwd=tmp_path)
    use = "from jobs import Job; print(bytes(Job(dtype='DT_INT32')).hex())"
    assert run(programs / "python", "-c", use, cwd=tmp_path).strip() == "0803"

    run(programs / "tfmsgs", "generate", "--export-protos", "ours", cwd=tmp_path)
    (tmp_path / "by_protoc").mkdir()
    protoc = "-m grpc_tools.protoc -Iprotos -Iours --tfmsgs_out=by_protoc job.proto"
    path = f"{programs}{os.pathsep}{CLEAN['PATH']}"
    run(programs / "python", *protoc.split(), cwd=tmp_path, PATH=path)
    run(programs / "tfmsgs", "generate", "--check", "protos", "by_protoc", cwd=tmp_path)


def test_betterproto_s_rust_codec_changes_nothing(dist, checkout, tmp_path):
    programs = install(tmp_path, *dist.glob("*.whl"), "betterproto-rust-codec")
    use = """
import betterproto
from tfmsgs.tensorflow import VersionDef
assert "betterproto_rust_codec" in vars(betterproto)
print(bytes(VersionDef().parse(bytes.fromhex("fb07 0805 fc07 1801 1a0102"))).hex())
"""
    for codec in ("c", "python"):
        written = run(programs / "python", "-c", use, cwd=tmp_path, TFMSGS_CODEC=codec)
        assert written.strip() == "1a020102fb070805fc07"


def test_a_pyinstaller_build_keeps_the_c_codec_and_find(dist, tmp_path):
    programs = install(tmp_path, *dist.glob("*.whl"), "pyinstaller")
    (tmp_path / "app.py").write_text(
        "import tfmsgs\n"
        "shape = tfmsgs.find('tensorflow.TensorShapeProto').from_text('dim { size: 2 }')\n"
        "print(tfmsgs.CODEC, shape.to_tuple(), shape.to_json())\n"
    )
    run(programs / "pyinstaller", "app.py", cwd=tmp_path)
    assert run("dist/app/app", cwd=tmp_path) == 'c (2,) {"dim": [{"size": "2"}]}\n'


@on_the_oldest_python
def test_the_lowest_versions_that_we_allow_work(dist, checkout, tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = ("codegen", "fs", "arrow", "plot", "grpcio", "rest", "snappy", "images")
    ranges = project["dependencies"] + [
        r for e in extras for r in project["optional-dependencies"][e]
    ]
    # The extra `codegen` needs a newer grpcio than the transport does.
    lowest = [
        r.partition(",")[0].replace(">=", "==") for r in ranges if not r.startswith("grpcio>")
    ]
    tools = ("pytest", "aiohttp", "safetensors", "trustme")
    programs = install(tmp_path, *dist.glob("*.whl"), *lowest, *tools)
    shutil.copytree(checkout / "tests", tmp_path / "tests")
    for name in ("proto", "docs", "pyproject.toml"):
        (tmp_path / name).symlink_to(checkout / name)
    run(programs / "python", "-m", "pytest", "-q", *WITH_THE_LOWEST, cwd=tmp_path)
    use = "from tfmsgs.xla import PrimitiveType; PrimitiveType.F8E3M4.to_numpy()"
    with pytest.raises(AssertionError, match=r"ml-dtypes 0\.2\.0 lacks; pip install --upgrade"):
        run(programs / "python", "-c", use, cwd=tmp_path)


@on_the_oldest_python
@pytest.mark.parametrize(
    ("extra", "others"),
    [("", ["tensorflow-cpu==2.15.0"]), ("[codegen]", ["tensorflow-cpu==2.19.0", "ruff==0.11.0"])],
)
def test_it_installs_beside_an_older_tensorflow(dist, tmp_path, extra, others):
    (wheel,) = dist.glob("*.whl")
    pip = (sys.executable, "-m", "pip", "install", "--dry-run", "--ignore-installed", "--quiet")
    report = json.loads(run(*pip, "--report=-", f"{wheel}{extra}", *others, cwd=tmp_path))
    chosen = [each["metadata"] for each in report["install"]]
    assert set(others) <= {f"{m['name'].replace('_', '-')}=={m['version']}" for m in chosen}


def test_the_source_distribution_has_its_tests_and_runs_without_shared_data(dist, tmp_path):
    with tarfile.open(*dist.glob("*.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    (project,) = tmp_path.iterdir()
    for folder in "tests", "proto", "docs":
        listed = run("git", "ls-files", "-z", folder, cwd=dist.parent).split("\0")
        assert [name for name in listed if not (project / name).exists()] == []
    make = "make", "test", f"PYTHON={sys.executable}", "TESTS=tests/ext tests/cli/test_wholeness.py"
    assert "Codec: c" in run(*make, cwd=project, **QUICK_BUILD)
