"""`tfmsgs describe`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import click

from tfmsgs.cli import _options
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.tables import Page

if TYPE_CHECKING:
    from tfmsgs import Enum, Message, ServiceStub
    from tfmsgs.cli._describe.facts import CallFacts, FieldFacts


class _TypeOrService(_options.TypeName):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from tfmsgs import UnknownTypeError

        given = _options.given_types(ctx) if ctx and not ctx.resilient_parsing else ()
        try:
            return super().convert(value, param, ctx)
        except UnknownTypeError:
            from tfmsgs.cli._describe.services import find_stub

            if stub := find_stub(value, given):
                return stub
            raise


@click.command()
@click.argument("cls", metavar="NAME", type=_TypeOrService())
@_options.own_types
@_options.as_json
def describe(cls: type[Message] | type[Enum] | type[ServiceStub], as_json: bool) -> None:
    """Give the fields and import line of a message, enum or service.

    NAME is a full proto name, or as much of its end as is unique.

    \b
    Examples:
      tfmsgs describe GraphDef
      tfmsgs describe xla.AutotuneResult.FailureResult
      tfmsgs describe DataType --json
      tfmsgs describe PredictionService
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
    _print_options(facts["options"], 0)
    page = Page(whole=True)
    if "calls" in facts:
        return _print_calls(page, facts["calls"])
    if "members" in facts:
        members = (
            (str(each["number"]), each["name"], _with_options(each["doc"], each["options"]))
            for each in facts["members"]
        )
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
        _print_options(field["options"], digits + 6)


def _print_calls(page: Page, calls: list[CallFacts]) -> None:
    page.heading("Methods")
    for call in calls:
        terminal.line(f"  {call['attribute']}({call['request']}) -> {call['response']}")
        if call["doc"]:
            terminal.line(f"      {call['doc']}", dim=True)
        _print_options(call["options"], 6)


def _print_options(options: dict[str, Any], indent: int) -> None:
    for line in _spelt(options):
        terminal.line(" " * indent + line)


def _with_options(doc: str | None, options: dict[str, Any]) -> str:
    return " ".join(filter(None, [doc, *_spelt(options)]))


def _spelt(options: dict[str, Any]) -> list[str]:
    return [
        f"[{name} = {json.dumps(value, ensure_ascii=False)}]" for name, value in options.items()
    ]
