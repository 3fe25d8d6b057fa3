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
    "grpc_tools": "grpcio-tools>=1.86",
    "ruff": "ruff==0.17.8",
}


@click.command()
@click.argument("proto_dir", type=click.Path(file_okay=False))
@click.argument("out_dir", type=click.Path(file_okay=False))
def generate(proto_dir: str, out_dir: str) -> int:
    """Make a Python package of classes from your own .proto files.

    PROTO_DIR is the root that their imports start from. OUT_DIR becomes the package. Imports of
    TensorFlow's and Google's files need no copy: they resolve to the classes of tfmsgs.

    \b
    Examples:
      tfmsgs generate protos/ src/my_messages/
    """
    if missing := [f"'{r}'" for m, r in REQUIREMENTS.items() if not importlib.util.find_spec(m)]:
        raise MissingExtraError(
            f"Generating needs the extra tfmsgs[codegen]: pip install {' '.join(missing)}"
        )
    from tfmsgs._codegen import generate as generator

    try:
        warnings = generator.generate(proto_dir, out_dir)
    except generator.GenerateError as error:
        for problem in str(error).splitlines():  # the compiler gives one for each mistake
            terminal.say(problem, "error", "red")
        return _exits.TROUBLE
    for warning in warnings:
        _exits.warn(warning)
    return 0
