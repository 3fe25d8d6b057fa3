"""The `tfmsgs` command. Each subcommand is a module, which imports what it needs when it runs."""

from __future__ import annotations

import gc
import pkgutil
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

import tfmsgs
from tfmsgs.cli import _exits

__all__ = ["main"]

_COMMANDS = (
    "show",
    "convert",
    "edit",
    "diff",
    "scalars",
    "verify",
    "scan",
    "describe",
    "predict",
    "generate",
)
# A large message is read into a million objects that all stay. Searching them for cycles as often
# as Python does by default takes a third of the time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = pkgutil.resolve_name(f"{__name__}._{cmd_name}:{cmd_name}")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from tfmsgs._runtime.errors import did_you_mean

            ctx.fail(f"no command is named {args[0]!r}{did_you_mean(args[0], _COMMANDS)}")
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exits.quiet_ending():  # --help and --version write here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _exits.quiet_ending():  # before click can turn these into its own
            return super().invoke(ctx)


def _version(ctx: click.Context, _: click.Parameter, is_wanted: bool) -> None:
    if is_wanted and not ctx.resilient_parsing:
        click.echo(f"tfmsgs {tfmsgs.__version__} ({tfmsgs.CODEC.title()} codec)")
        ctx.exit()


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_version,
    help="Show the version and the codec, and exit.",
)
def _tfmsgs() -> None:
    """Look into, convert, compare and check TensorFlow's files, without TensorFlow.

    \b
    Examples:
      tfmsgs show my_model/
      tfmsgs convert graph.pb graph.pbtxt
      tfmsgs scalars logs/ --plot curves.png

    \b
    For completion in bash (zsh and fish alike):
      eval "$(_TFMSGS_COMPLETE=bash_source tfmsgs)"
    """


def _run(arguments: Sequence[str] | None) -> int | None:
    # On Windows click would expand every wildcard, even a quoted one or a tag's. We match our own.
    status: int | None = _tfmsgs.main(
        arguments, "tfmsgs", standalone_mode=False, windows_expand_args=False
    )
    return status


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command, on `sys.argv` by default, and exit with its status."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        sys.exit(_exits.run(lambda: _run(arguments)))
    finally:
        gc.set_threshold(*usual)
