"""`tfmsgs describe`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tfmsgs.cli import _options
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.tables import Page

if TYPE_CHECKING:
    from tfmsgs import Enum, Message
    from tfmsgs.cli._describe.facts import FieldFacts


@click.command()
@click.argument("cls", metavar="NAME", type=_options.TypeName())
@_options.own_types
@_options.as_json
def describe(cls: type[Message] | type[Enum], as_json: bool) -> None:
    """Give the fields and the import line of a message or enum.

    NAME is a full proto name, or as much of its end as is unique.

    \b
    Examples:
      tfmsgs describe GraphDef
      tfmsgs describe xla.AutotuneResult.FailureResult
      tfmsgs describe DataType --json
      tfmsgs describe Order --proto shop.proto
    """
    from tfmsgs.cli._describe.facts import reference

    facts = reference(cls)
    if as_json:
        return terminal.print_json(facts)
    terminal.line(facts["name"], bold=True)
    if facts["doc"]:
        terminal.line(facts["doc"])
    terminal.line()
    terminal.line(facts["import"] + (f"  # {facts['class']}" if "." in facts["class"] else ""))
    page = Page(whole=True)
    if "members" in facts:
        members = ((str(each["number"]), each["name"], each["doc"]) for each in facts["members"])
        return page.table("Members", [">", "", ""], members)
    _print_fields(page, "Fields", facts["fields"])
    _print_fields(page, "Extensions", facts.get("extensions", []))
    page.table(
        "Methods, besides those of every message", [""], ([name] for name in facts["methods"])
    )


def _print_fields(page: Page, heading: str, fields: list[FieldFacts]) -> None:
    if not fields:
        return
    page.heading(heading)
    digits = max(len(str(field["number"])) for field in fields)
    width = max(len(field["attribute"]) for field in fields)
    for field in fields:
        oneof = f", in oneof {field['oneof']}" if field["oneof"] else ""
        start = f"  {field['number']:{digits}}  {field['attribute']:{width}}  "
        terminal.line(start + field["type"] + oneof)
        if field["doc"]:
            terminal.line(" " * (digits + 6) + field["doc"], dim=True)
