"""A message of any other type: each value under its path."""

from typing import TypedDict

from tfmsgs.cli._inputs.kinds import MessageFile
from tfmsgs.cli._output.field_values import leaves_of
from tfmsgs.cli._output.tables import Page
from tfmsgs.io._files import Progress


class MessageFacts(TypedDict):
    fields: dict[str, str]


def message(source: MessageFile, progress: Progress) -> MessageFacts:
    return {"fields": dict(leaves_of(source.message))}


def show_message(page: Page, message: MessageFacts) -> None:
    page.table("", ["", ""], message["fields"].items() or [("No field is set.", "")], most=50)
