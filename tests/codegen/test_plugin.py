"""`protoc-gen-tfmsgs` under the real protoc and buf, which must write what `generate` does."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig

import pytest
from google.protobuf.compiler.plugin_pb2 import CodeGeneratorRequest, CodeGeneratorResponse

from tests.codegen.conftest import PROTOS
from tests.codegen.test_generate import contents, write
from tests.shared import ROOT
from tfmsgs._codegen import plugin
from tfmsgs._codegen.generate import export_protos, generate
from tfmsgs._codegen.sources import find_protos

pytestmark = pytest.mark.once

PLUGIN = "import sys; from tfmsgs.cli._generate import plugin; sys.exit(plugin())"


@pytest.fixture
def run(tmp_path):
    """Runs a program in `tmp_path`, with this checkout's plugin on the PATH."""
    if os.name != "posix":
        pytest.skip("the plugin's stand-in is a shell script")
    script = tmp_path / "bin" / "protoc-gen-tfmsgs"
    script.parent.mkdir()
    script.write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, '-c', PLUGIN])}\n", "utf-8")
    script.chmod(0o755)
    environment = os.environ | {
        "PATH": f"{script.parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "BUF_CACHE_DIR": str(tmp_path / "cache"),
    }
    return lambda *command: subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
    )


@pytest.fixture
def protoc(run, tmp_path):
    (tmp_path / "out").mkdir()
    return lambda *given: run(sys.executable, "-m", "grpc_tools.protoc", "--tfmsgs_out=out", *given)


@pytest.fixture
def buf(run, tmp_path):
    if not (program := shutil.which("buf", path=sysconfig.get_path("scripts"))):
        pytest.skip("buf-bin is not installed")

    def buf(*command, modules=("protos",), **settings):
        workspace = {"version": "v2", "modules": [{"path": path} for path in modules]}
        plugins = [{"local": "protoc-gen-tfmsgs", "out": "out", **settings}]
        template = {"version": "v2", "plugins": plugins, "inputs": [{"directory": "protos"}]}
        (tmp_path / "buf.yaml").write_text(json.dumps(workspace), "utf-8")
        (tmp_path / "buf.gen.yaml").write_text(json.dumps(template), "utf-8")
        return run(program, *command)

    return buf


def modules(folder):
    return {name: text for name, text in contents(folder).items() if name.endswith(".py")}


@pytest.mark.slow
def test_protoc_writes_the_same_package(protoc, generated, tmp_path):
    export_protos(tmp_path / "tfmsgs_protos")
    done = protoc(f"-I{PROTOS}", "-Itfmsgs_protos", *find_protos(PROTOS))
    assert done.returncode == 0, done.stderr
    assert contents(tmp_path / "out") == modules(generated[0])


@pytest.mark.slow
def test_buf_writes_the_same_package_and_so_does_its_image(buf, generated, tmp_path):
    shutil.copytree(PROTOS, tmp_path / "protos")
    export_protos(tmp_path / "tfmsgs_protos")
    workspace = ["protos", "tfmsgs_protos"]
    for command in ["generate"], ["build", "protos", "-o", "image.binpb"], ["build"]:
        done = buf(*command, modules=workspace, strategy="all")
        assert (done.returncode, done.stderr) == (0, "")
    generate(tmp_path / "image.binpb", tmp_path / "from_image")
    assert contents(tmp_path / "out") == contents(tmp_path / "from_image") == modules(generated[0])


@pytest.mark.slow
def test_the_manual_s_commands_write_a_fresh_package(buf, run, tmp_path):
    page = (ROOT / "docs" / "generate.md").read_text("utf-8")
    (tmp_path / "protos" / "training").mkdir(parents=True)
    (tmp_path / "protos/training/job.proto").write_text(
        re.search("(?s)```proto\n(.*?)```", page)[1], "utf-8"
    )
    programs = {"tfmsgs": ["-m", "tfmsgs"], "protoc": ["-m", "grpc_tools.protoc"]}
    for line in re.search("(?s)```sh\n(tfmsgs generate --export.*?)```", page)[1].splitlines():
        name, *arguments = shlex.split(line, comments=True)
        if name == "mkdir":
            (tmp_path / arguments[-1]).mkdir()
        else:
            assert run(sys.executable, *programs[name], *arguments).stderr == ""
    generate(tmp_path / "protos", tmp_path / "my_messages", check=True)

    shutil.rmtree(tmp_path / "my_messages")
    (tmp_path / "manual.yaml").write_text(re.search("(?s)```yaml\n(.*?)```", page)[1], "utf-8")
    assert buf("generate", "--template=manual.yaml", modules=["protos", "third_party"]).stderr == ""
    generate(tmp_path / "protos", tmp_path / "my_messages", check=True)


@pytest.mark.slow
def test_buf_fails_where_it_would_write_half_a_package(buf, tmp_path):
    for name in "ab":
        write(tmp_path / "protos", f"{name}/{name}.proto", f"package {name}; message M {{}}")
    done = buf("generate")
    assert (done.returncode != 0, "buf_needs_strategy_all" in done.stderr) == (True, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_options_and_the_user_s_methods_reach_the_generator(protoc, tmp_path):
    write(tmp_path / "protos", "a.proto", "message A { B b = 1; } message B {}")
    for package in "out", "direct":
        (tmp_path / package / "ext").mkdir(parents=True)
        (tmp_path / package / "ext" / "m.py").write_text(
            "from .. import A\ndef f(a: A): ...", "utf-8"
        )
    assert protoc("--tfmsgs_opt=optional_messages,ext=out/ext", "-Iprotos", "a.proto").stderr == ""
    generate(tmp_path / "protos", tmp_path / "direct", optional_messages=True)
    assert contents(tmp_path / "out") == contents(tmp_path / "direct")
    module = contents(tmp_path / "out")["_a.py"]
    assert (b"b: B | None" in module, b"m.f" in module) == (True, True)


@pytest.mark.slow
def test_protoc_and_buf_show_an_error_and_write_nothing(protoc, buf, tmp_path):
    write(tmp_path / "protos", "a.proto", "message A {}")
    for done in protoc("--tfmsgs_opt=fast", "protos/a.proto", "-I."), buf("generate", opt="fast"):
        assert done.returncode != 0
        assert "unknown option 'fast'; the options are optional_messages" in done.stderr
    assert contents(tmp_path / "out") == {}


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        (b"\xff", "not a request from protoc or buf"),
        (b"", "not a request from protoc or buf"),
        ("optional_messages=maybe", "unknown option"),
        ("ext=nowhere/ext", "give the folder named ext"),
    ],
)
def test_an_error_goes_back_in_the_response(request_, problem):
    if isinstance(request_, str):
        request_ = CodeGeneratorRequest(
            file_to_generate=["a"], parameter=request_
        ).SerializeToString()
    response = CodeGeneratorResponse.FromString(plugin.respond(request_)[0])
    assert (problem in response.error, list(response.file)) == (True, [])


def test_without_the_extra_the_response_gives_the_line_that_installs_it():
    program = f"import sys; sys.modules['grpc_tools'] = None; {PLUGIN}"
    answer = subprocess.check_output([sys.executable, "-c", program], input=b"", cwd=ROOT)
    assert "pip install 'grpcio-tools" in CodeGeneratorResponse.FromString(answer).error
