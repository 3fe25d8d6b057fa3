"""How `show` lays out a message of any other type."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page

if TYPE_CHECKING:
    from tfmsgs._operations.summaries.messages import MessageFacts


def show_message(page: Page, message: MessageFacts) -> None:
    page.table("", ["", ""], message["fields"].items() or [("No field is set.", "")], most=50)
