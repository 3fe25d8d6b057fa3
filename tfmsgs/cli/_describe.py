"""`tfmsgs describe`."""

from __future__ import annotations

from typing import Any

import click

from tfmsgs.cli import _options
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.tables import Page


@click.command()
@click.argument("cls", metavar="NAME", type=_options.TypeName())
@_options.as_json
def describe(cls: Any, as_json: bool) -> None:
    """Give the fields and the import line of a message or enum.

    NAME is a full proto name, or as much of its end as is unique.

    \b
    Examples:
      tfmsgs describe GraphDef
      tfmsgs describe xla.AutotuneResult.FailureResult
      tfmsgs describe DataType --json
    """
    from tfmsgs._operations.describe import reference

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
    if facts["fields"]:
        page.heading("Fields")
    widths = [
        max((len(str(f[key])) for f in facts["fields"]), default=0)
        for key in ("number", "attribute")
    ]
    for field in facts["fields"]:
        start = f"  {field['number']:{widths[0]}}  {field['attribute']:{widths[1]}}  "
        terminal.line(
            start + field["type"] + (f", in oneof {field['oneof']}" if field["oneof"] else "")
        )
        if field["doc"]:
            terminal.line(" " * (widths[0] + 6) + field["doc"], dim=True)
    page.table(
        "Methods, besides those of every message", [""], ([name] for name in facts["methods"])
    )
