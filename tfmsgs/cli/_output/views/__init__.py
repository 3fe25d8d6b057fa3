"""How `show` lays out each kind of summary."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.views import folders, logs, messages, models, profiles, records, xla
from tfmsgs.cli._output.views.tfds import show_dataset

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Summary
    from tfmsgs._operations.summaries.folders import Rest


def show(summary: Summary, whole: bool) -> None:
    page = Page(whole)
    _lay_out(page, summary)
    page.end()


def _lay_out(page: Page, summary: Summary) -> None:
    if summary["kind"] != "folder":
        _VIEWS[summary["kind"]](page, summary)
    if "other_files" in summary:
        folders.show_rest(page, summary["folder"], cast("Rest", summary), _lay_out)


_VIEWS: dict[str, Callable[[Page, Any], None]] = {
    "graph": models.show_graph,
    "meta_graph": models.show_meta_graph,
    "saved_model": models.show_saved_model,
    "checkpoint": models.show_checkpoint,
    "records": records.show_records,
    "tfds": show_dataset,
    "logs": logs.show_logs,
    "autotuning_log": xla.show_autotuning_log,
    "autotuning_cache": xla.show_autotuning_cache,
    "hlo": xla.show_hlo,
    "profile": profiles.show_profile,
    "message": messages.show_message,
}
