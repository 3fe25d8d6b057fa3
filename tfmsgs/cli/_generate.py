"""`tfmsgs generate`."""

from __future__ import annotations

import importlib.util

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
@click.argument("protos", nargs=-1, required=True, type=click.Path())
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
def generate(
    protos: tuple[str, ...], out_dir: str, include: tuple[str, ...], exclude: tuple[str, ...]
) -> int:
    """Make a Python package of classes from your own .proto files.

    PROTOS are files, or folders of them. OUT_DIR becomes the package. Imports start from the
    folder, unless -I names another. Imports of TensorFlow's and Google's files need no copy: they
    resolve to the classes of tfmsgs.

    \b
    Examples:
      tfmsgs generate protos/ src/my_messages/
      tfmsgs generate protos/ my_messages --exclude '*.in.proto'
      tfmsgs generate -I . onnx/onnx-ml.proto onnx_messages
    """
    require_codegen("Generating")
    from tfmsgs._codegen import generate as generator

    try:
        warnings = generator.generate(protos, out_dir, include=include, exclude=exclude)
    except generator.GenerateError as error:
        for problem in str(error).splitlines():  # the compiler gives one for each mistake
            terminal.say(problem, "error", "red")
        return _exits.TROUBLE
    for warning in warnings:
        _exits.warn(warning)
    return 0
