"""What a person wants to know of an input, as the plain values of JSON.

The keys are those of `tfmsgs show --json`, so scripts depend on them.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any, TypeAlias

from tfmsgs._operations.inputs.content import Progress
from tfmsgs._operations.inputs.kinds import (
    CheckpointFiles,
    Input,
    LogFolder,
    MessageFile,
    RecordFiles,
)
from tfmsgs._runtime.fields import describe

Summary: TypeAlias = dict[str, Any]

# For each type, the module and the function that sum it up. The function's name is the `kind`.
_OF_MESSAGES = {
    "tensorflow.GraphDef": ("models", "graph"),
    "tensorflow.MetaGraphDef": ("models", "meta_graph"),
    "tensorflow.SavedModel": ("models", "saved_model"),
    "tensorflow.profiler.XSpace": ("profiles", "profile"),
    "xla.AutotuningLog": ("xla", "autotuning_log"),
    "xla.AutotuneResults": ("xla", "autotuning_cache"),
    **{
        f"xla.{name}": ("xla", "hlo")
        for name in ("HloModuleProto", "HloProto", "HloSnapshot", "HloUnoptimizedSnapshot")
    },
}


def summarise(source: Input, progress: Progress) -> Summary:
    """Return the `path`, `kind`, `type` and `format` of an input, then the facts of its kind."""
    cls: type[Any] | None = None
    format: str | None = None
    if isinstance(source, MessageFile):
        cls, format = type(source.message), source.format
        module, kind = _OF_MESSAGES.get(describe(cls).full_name, ("messages", "message"))
        facts = _function(module, kind)(source.message)
        if source.model:
            facts |= _function("models", "model_folder")(source.model)
    elif isinstance(source, CheckpointFiles):
        kind, facts = "checkpoint", _function("models", "checkpoint")(source.checkpoint)
    else:
        assert isinstance(source, RecordFiles | LogFolder)
        kind = "logs"
        if isinstance(source, RecordFiles):
            cls, format = source.type, source.format
            if not cls or describe(cls).full_name != "tensorflow.Event":
                kind = "records"
        facts = _function(kind, kind)(source, progress)
    name = describe(cls).full_name if cls else None
    return {"path": source.name, "kind": kind, "type": name, "format": format, **facts}


def _function(module: str, name: str) -> Any:
    return getattr(import_module(f"{__name__}.{module}"), name)
