"""How `show` lays out what else a folder holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Summary
    from tfmsgs._operations.summaries.folders import Rest

_MOST_IN_FULL = 4


def show_rest(page: Page, folder: str, rest: Rest, show: Callable[[Page, Summary], None]) -> None:
    def short(path: str) -> str:
        return path if path == folder else path.removeprefix(folder.rstrip("/") + "/")

    contents = rest["contents"]
    if len(contents) > _MOST_IN_FULL:
        rows = ((short(summary["path"]), summary["title"]) for summary in contents)
        page.table("Contents", ["path", "holds"], rows, most=50)
    if len(contents) <= _MOST_IN_FULL or page.has_room():
        for summary in contents:
            page.heading(f"{short(summary['path'])}: {summary['title']}")
            show(page, summary)
    page.table("Other files", [""], ([short(file)] for file in rest["other_files"]), most=10)
