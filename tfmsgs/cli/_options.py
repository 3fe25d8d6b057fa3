"""The options that several commands share."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

import click

from tfmsgs.cli import _exits
from tfmsgs.cli._inputs import formats
from tfmsgs.cli._output import terminal

if TYPE_CHECKING:
    from tfmsgs import Message

F = TypeVar("F", bound=Callable[..., Any])


class TypeName(click.ParamType):  # type: ignore[type-arg]
    """The name of a message or enum, which becomes its class."""

    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from tfmsgs.cli._inputs.type_names import resolve

        if ctx and ctx.resilient_parsing:
            return None
        return resolve(value, given_types(ctx) if ctx else ())

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> Any:
        from click.shell_completion import CompletionItem

        from tfmsgs.cli._inputs.type_names import completions

        return list(map(CompletionItem, completions(incomplete)))


class _GroupedOption(click.Option):
    def __init__(self, *args: Any, heading: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.heading = heading
        if self.multiple:
            self.help = f"{self.help} Repeatable."


def group(heading: str) -> Callable[..., Callable[[F], F]]:
    """Return `click.option` for the options that a `GroupedCommand` lists under one heading."""
    return functools.partial(click.option, cls=_GroupedOption, heading=heading)


class GroupedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                groups.setdefault(getattr(parameter, "heading", "Options"), []).append(record)
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records)


LOCATION = click.Path(readable=False, allow_dash=True)
"""Completes as a path, but may also be a URL, a glob or a checkpoint's prefix."""


def given_types(ctx: click.Context) -> tuple[type[Message], ...]:
    """Return the messages of --import and --proto. The first call loads them."""
    packages, protos = ctx.meta.get("tfmsgs.packages", ()), ctx.meta.get("tfmsgs.protos", ())
    if "tfmsgs.types" not in ctx.meta and (packages or protos):
        from tfmsgs.cli._inputs import user_types

        found = [cls for package in packages for cls in user_types.of_package(package)]
        if protos:
            found += user_types.imported(*_compiled(protos, ctx), f"--proto {protos[0]}")
        ctx.meta["tfmsgs.types"] = tuple(dict.fromkeys(found))
    types: tuple[type[Message], ...] = ctx.meta.get("tfmsgs.types", ())
    return types


def _compiled(protos: tuple[str, ...], ctx: click.Context) -> tuple[str, str]:
    """Return the folder and the name of the package for some .proto files."""
    from tfmsgs.cli._generate import require_codegen

    require_codegen("--proto")
    from tfmsgs._codegen.cache import compiled
    from tfmsgs._codegen.errors import GenerateError

    try:
        folder, name = compiled(protos)
    except GenerateError as error:
        for problem in str(error).splitlines():  # the compiler gives one for each mistake
            terminal.say(problem, "error", "red")
        ctx.exit(_exits.TROUBLE)
    return str(folder), name


def _remember(ctx: click.Context, param: click.Parameter, value: tuple[str, ...]) -> None:
    ctx.meta[f"tfmsgs.{param.name}"] = value


def own_types(command: F) -> F:
    """Add --import and --proto. They are eager, so that any `TypeName` sees them."""
    option = functools.partial(
        click.option, multiple=True, is_eager=True, expose_value=False, callback=_remember
    )
    command = option(
        "--proto",
        "protos",
        type=click.Path(),
        metavar="FILE_OR_DIR",
        help="Your own types, as .proto files or a descriptor set; repeatable.",
    )(command)
    return option(
        "--import",
        "packages",
        metavar="PACKAGE",
        help="Your own types, as a package from `tfmsgs generate`; repeatable.",
    )(command)


message_type = click.option(
    "--type",
    "cls",
    type=TypeName(),
    help="The message type, such as GraphDef or xla.AutotuningLog, where it is not clear.",
)
input_format = click.option(
    "--from",
    "format",
    type=click.Choice(formats.READ),
    metavar="FORMAT",
    help=f"The input's format, where it is not clear: {', '.join(formats.READ)}.",
)
skip_damage = click.option(
    "--skip-damage", is_flag=True, help="Pass over what is damaged or missing, with a warning."
)
ignore_unknown = click.option(
    "--ignore-unknown",
    is_flag=True,
    help="Leave out, with a warning, fields that the schema lacks.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Write JSON, for scripts.")
whole = click.option(
    "--all", "whole", is_flag=True, help="Shorten nothing for the screen, as when piped."
)


def skipping(skip_damage: bool) -> AbstractContextManager[object]:
    """Say what the searches of a command do with a subfolder that they cannot open."""
    from tfmsgs.io._files import unreadable

    return (
        unreadable.handled_by(lambda error: warnings.warn(UserWarning(error), stacklevel=1))
        if skip_damage
        else nullcontext()
    )


def reading(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that say how to read an input. The command gets `opener` and `cls`."""

    @message_type
    @own_types
    @input_format
    @ignore_unknown
    @skip_damage
    @functools.wraps(command)
    def run(format: str | None, ignore_unknown: bool, skip_damage: bool, **others: Any) -> Any:
        from tfmsgs.cli._inputs.identify import Opener
        from tfmsgs.cli._inputs.request import Choices

        types = given_types(click.get_current_context())
        choices = Choices(format, ignore_unknown, "warn" if skip_damage else "raise", types)
        with skipping(skip_damage):
            return command(opener=Opener(choices), **others)

    return run
