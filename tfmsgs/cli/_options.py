"""The options that several commands share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

from tfmsgs._operations import formats


class TypeName(click.ParamType):  # type: ignore[type-arg]
    """The name of a message or enum, which becomes its class."""

    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from tfmsgs._operations.type_names import resolve

        return None if ctx and ctx.resilient_parsing else resolve(value)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> Any:
        from click.shell_completion import CompletionItem

        from tfmsgs._operations.type_names import completions

        return list(map(CompletionItem, completions(incomplete)))


LOCATION = click.Path(readable=False, allow_dash=True)
"""Completes as a path, but may also be a URL, a glob or a checkpoint's prefix."""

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
    "--skip-damage", is_flag=True, help="Pass over damaged records, with a warning."
)
ignore_unknown = click.option(
    "--ignore-unknown", is_flag=True, help="Skip, with a warning, names that the schema lacks."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Write JSON, for scripts.")
whole = click.option(
    "--all", "whole", is_flag=True, help="Shorten nothing for the screen, as when piped."
)


def reading(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that say how to read an input. The command gets `opener` and `cls`."""

    @message_type
    @input_format
    @ignore_unknown
    @skip_damage
    @functools.wraps(command)
    def run(format: str | None, ignore_unknown: bool, skip_damage: bool, **others: Any) -> Any:
        from tfmsgs._operations.inputs.identify import Opener
        from tfmsgs._operations.inputs.request import Choices

        choices = Choices(format, ignore_unknown, "warn" if skip_damage else "raise")
        return command(opener=Opener(choices), **others)

    return run
