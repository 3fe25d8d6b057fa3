"""The table of what `show` knows. Each kind has a module, with its facts and its view.

Facts are the plain values of `show --json`, so scripts depend on their keys.
"""

import errno
import pkgutil
from typing import Any, NamedTuple, cast

from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._output.tables import Page
from tfmsgs.io._files import NothingToReadError, Progress


class Kind(NamedTuple):
    name: str
    """The `kind` of `show --json`."""
    facts: str
    """`function(source: Input, progress: Progress)`, which returns a `TypedDict`."""
    view: str
    """`function(page: Page, facts)`."""


_HLO = Kind("hlo", "hlo:hlo", "hlo:show_hlo")
_CACHE = Kind("autotuning_cache", "autotuning:cache", "autotuning:show_cache")
# By the type of a file's one message, or else by `Input.kind`.
KINDS = {
    "tensorflow.GraphDef": Kind("graph", "models:graph", "models:show_graph"),
    "tensorflow.MetaGraphDef": Kind("meta_graph", "models:meta_graph", "models:show_meta_graph"),
    "tensorflow.SavedModel": Kind("saved_model", "models:saved_model", "models:show_saved_model"),
    "tensorflow.profiler.XSpace": Kind("profile", "profiles:profile", "profiles:show_profile"),
    "xla.AutotuningLog": Kind("autotuning_log", "autotuning:log", "autotuning:show_log"),
    "xla.AutotuningLogs": Kind("autotuning_logs", "autotuning:logs", "autotuning:show_logs"),
    "xla.AutotuneResult": _CACHE,
    "xla.AutotuneResults": _CACHE,
    "xla.autotuner.AutotuneCache": _CACHE,
    "xla.autotuner.AutotuneEntry": _CACHE,
    "autotuning_caches": _CACHE,
    "xla.HloModuleProto": _HLO,
    "xla.HloProto": _HLO,
    "xla.HloSnapshot": _HLO,
    "xla.HloUnoptimizedSnapshot": _HLO,
    "message": Kind("message", "messages:message", "messages:show_message"),
    "records": Kind("records", "records:records", "records:show_records"),
    "logs": Kind("logs", "logs:logs", "logs:show_logs"),
    "tfds": Kind("tfds", "tfds:dataset", "tfds:show_dataset"),
    "checkpoint": Kind("checkpoint", "models:checkpoint", "models:show_checkpoint"),
    "weights": Kind("checkpoint", "models:weights", "models:show_checkpoint"),
}
_ROWS = Kind("rows", "records_rows:first_rows", "records_rows:show_rows")
_VIEWS = {kind.name: kind.view for kind in (*KINDS.values(), _ROWS)}


def summarise(source: Input, progress: Progress) -> dict[str, Any]:
    """Return the `path`, `kind`, `type` and `format` of an input, then the facts of its kind."""
    kind = _kind_of(source)
    summary: dict[str, Any] = {
        "path": source.name,
        "kind": kind.name if kind else "folder",
        "type": source.type_name,
        "format": source.format,
        **(_resolved(kind.facts)(source, progress) if kind else {}),
    }
    if source.folder:
        from tfmsgs.cli._show.folders import rest_of_folder

        rest = rest_of_folder(source, source.folder, lambda other: summarise(other, progress))
        if not (kind or rest["contents"]):
            problem = "Holds no file that tfmsgs recognises"
            if rest["other_files"]:
                problem += "; give one of its files, with --type if it is a message"
            raise NothingToReadError(errno.ENOENT, problem, source.name)
        if rest["contents"] or rest["other_files"]:
            summary |= rest
    return summary


def first_rows(source: Input, count: int, progress: Progress) -> dict[str, Any]:
    return dict(_resolved(_ROWS.facts)(source, count, progress))


def lay_out(page: Page, summary: dict[str, Any]) -> None:
    if summary["kind"] != "folder":
        _resolved(_VIEWS[summary["kind"]])(page, summary)
    if "other_files" in summary:
        from tfmsgs.cli._show.folders import Rest, show_rest

        show_rest(page, summary["folder"], cast(Rest, summary), lay_out)


def _kind_of(source: Input) -> Kind | None:
    if source.kind == "message" and source.type_name in KINDS:
        return KINDS[source.type_name]
    is_log = source.kind == "records" and Holds.LOGS in source.holds
    return KINDS.get("logs" if is_log else source.kind)


def _resolved(function: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{function}")
