"""`tfmsgs generate`, and the same as a plugin of protoc and buf."""

from __future__ import annotations

import glob
import importlib.util
import os
import sys

import click

from tfmsgs._runtime.extras import MissingExtraError
from tfmsgs.cli import _exits
from tfmsgs.cli._output import terminal

# What the extra `codegen` installs, by a module of each.
REQUIREMENTS = {
    "jinja2": "betterproto[compiler]==2.0.0b7",
    "grpc_tools": "grpcio-tools>=1.68",
    "ruff": "ruff>=0.8",
    "platformdirs": "platformdirs>=3",
}


def require_codegen(purpose: str) -> None:
    if missing := [f"'{r}'" for m, r in REQUIREMENTS.items() if not importlib.util.find_spec(m)]:
        raise MissingExtraError(
            f"{purpose} needs the extra tfmsgs[codegen]: pip install {' '.join(missing)}"
        )


@click.command()
@click.argument("protos", nargs=-1, type=click.Path())
@click.argument("out_dir", type=click.Path(file_okay=False))
@click.option(
    "-I",
    "--include",
    metavar="DIR",
    multiple=True,
    type=click.Path(file_okay=False),
    help="A folder that imports start from. Of its other files, only imported ones are generated.",
)
@click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    help="Leave out the files and folders that match, unless they are imported.",
)
@click.option(
    "--optional-messages",
    is_flag=True,
    help="Make every message field read None while it is unset.",
)
@click.option(
    "--check", is_flag=True, help="Write nothing; list what is stale, and then exit with 1."
)
@click.option(
    "--export-protos",
    is_flag=True,
    help="Write the .proto files of tfmsgs itself to OUT_DIR, for other tools to import.",
)
def generate(
    protos: tuple[str, ...],
    out_dir: str,
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    optional_messages: bool,
    check: bool,
    export_protos: bool,
) -> int:
    """Make a Python package of classes from your own schema.

    PROTOS are .proto files, binary descriptor sets or _pb2 modules; or folders of .proto files or
    of modules. OUT_DIR becomes the package. Imports start from the folder, unless -I names
    another. Imports of TensorFlow's and Google's files need no copy: they resolve to the classes
    of tfmsgs.

    \b
    Examples:
      tfmsgs generate protos/ src/my_messages/
      tfmsgs generate protos/ my_messages --exclude '*.in.proto' --check
      tfmsgs generate -I . onnx/onnx-ml.proto onnx_messages
      tfmsgs generate api.binpb api_messages
      tfmsgs generate --export-protos third_party/tfmsgs
    """
    if export_protos and (protos or include or exclude or optional_messages):
        raise click.UsageError("--export-protos takes only OUT_DIR and --check.")
    if not (export_protos or protos):
        raise click.UsageError("Give both PROTOS and OUT_DIR.")
    if os.name == "nt":  # whose shells leave wildcards to the program
        protos = tuple(path for each in protos for path in sorted(glob.glob(each)) or [each])
    require_codegen("Generating")
    from tfmsgs._codegen import generate as generator

    try:
        if export_protos:
            generator.export_protos(out_dir, check=check)
            return 0
        warnings = generator.generate(
            protos,
            out_dir,
            include=include,
            exclude=exclude,
            optional_messages=optional_messages,
            check=check,
        )
    except generator.StaleError as error:
        for path, state in error.states.items():
            terminal.say(
                f"{os.path.join(out_dir, os.path.relpath(path, out_dir))} is {state}",
                "check",
                "yellow",
            )
        return _exits.FOUND
    except generator.GenerateError as error:
        for problem in str(error).splitlines():  # the compiler gives one for each mistake
            terminal.say(problem, "error", "red")
        return _exits.TROUBLE
    for warning in warnings:
        _exits.warn(warning)
    return 0


def plugin() -> int:
    """Run `protoc-gen-tfmsgs`: answer the request on the standard input."""
    if sys.argv[1:] or sys.stdin.isatty():
        sys.stderr.write(
            "protoc-gen-tfmsgs is run by protoc or buf: protoc --tfmsgs_out=OUT_DIR FILE...\n"
        )
        return _exits.TROUBLE
    request = sys.stdin.buffer.read()
    try:
        require_codegen("protoc-gen-tfmsgs")
    except MissingExtraError as error:
        from betterproto.lib.google.protobuf.compiler import CodeGeneratorResponse

        response = bytes(CodeGeneratorResponse(error=str(error)))
    else:
        from tfmsgs._codegen.plugin import respond

        response, warnings = respond(request)
        for warning in warnings:
            _exits.warn(warning)
    sys.stdout.buffer.write(response)
    return 0
