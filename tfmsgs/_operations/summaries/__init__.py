"""What a person wants to know of an input, as the plain values of JSON.

The keys are those of `tfmsgs show --json`, so scripts depend on them.
"""

from __future__ import annotations

import errno
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

from tfmsgs._runtime.fields import describe
from tfmsgs.io._files.sources import NothingToReadError

if TYPE_CHECKING:
    from tfmsgs import Message
    from tfmsgs._operations.inputs.kinds import Input
    from tfmsgs.io import SavedModelDir
    from tfmsgs.io._files.progress import Progress

Facts: TypeAlias = Mapping[str, object]
"""Any of the `TypedDict`s of this package."""
Summary: TypeAlias = dict[str, Any]

# For each type, the `kind` of its summary and the function that makes it.
_OF_MESSAGES = {
    "tensorflow.GraphDef": ("graph", "models:graph"),
    "tensorflow.MetaGraphDef": ("meta_graph", "models:meta_graph"),
    "tensorflow.SavedModel": ("saved_model", "models:saved_model"),
    "tensorflow.profiler.XSpace": ("profile", "profiles:profile"),
    "xla.AutotuningLog": ("autotuning_log", "xla:autotuning_log"),
    "xla.AutotuneResults": ("autotuning_cache", "xla:autotuning_cache"),
    "xla.HloModuleProto": ("hlo", "xla:hlo"),
    "xla.HloProto": ("hlo", "xla:hlo"),
    "xla.HloSnapshot": ("hlo", "xla:hlo"),
    "xla.HloUnoptimizedSnapshot": ("hlo", "xla:hlo"),
}


def summarise(source: Input, progress: Progress) -> Summary:
    """Return the `path`, `kind`, `type` and `format` of an input, then the facts of its kind."""
    kind, facts = source.summary(progress)
    start = {"path": source.name, "kind": kind, "type": source.type_name, "format": source.format}
    if source.folder:
        from tfmsgs._operations.summaries.folders import rest_of_folder

        rest = rest_of_folder(source, source.folder, progress)
        if kind == "folder" and not rest["contents"]:
            raise NothingToReadError(errno.ENOENT, "Holds no file that tfmsgs reads", source.name)
        if rest["contents"] or rest["other_files"]:
            facts = {**facts, **rest}
    return {**start, **facts}


def of_message(message: Message, model: SavedModelDir | None) -> tuple[str, Facts]:
    kind, place = _OF_MESSAGES.get(describe(message).full_name, ("message", "messages:message"))
    module, _, function = place.partition(":")
    facts: Facts = getattr(import_module(f"{__name__}.{module}"), function)(message)
    if model:
        from tfmsgs._operations.summaries.models import model_folder

        facts = {**facts, **model_folder(model)}
    return kind, facts
