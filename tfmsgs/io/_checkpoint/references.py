"""The values that a checkpoint must have, because its object graph or its SavedModel names them."""

from __future__ import annotations

import bisect
import contextlib
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._checkpoint.files import SAVED_MODEL_FILES, index_file
from tfmsgs.io._checkpoint.index import VariableInfo
from tfmsgs.io._checkpoint.object_graph import VARIABLE_VALUE
from tfmsgs.io._files import locations

if TYPE_CHECKING:
    from tfmsgs.tensorflow import SavedModel, TrackableObjectGraph

_MOST_LISTED = 3


def model_folder(prefix: str) -> str | None:
    """Return the folder of the SavedModel whose variables would have this prefix."""
    if locations.absolute_parts(prefix)[-2:] != ["variables", "variables"]:
        return None
    folder, name = locations.split(locations.split(prefix)[0])
    return folder if name == "variables" else locations.join(folder, name, "..")


def model_around(prefix: str) -> SavedModel | None:
    if (folder := model_folder(prefix)) is None:
        return None
    from tfmsgs.io._messages.message_files import load
    from tfmsgs.tensorflow import SavedModel

    files = (locations.join(folder, file) for file in SAVED_MODEL_FILES)
    if file := next(filter(locations.exists, files), None):
        with contextlib.suppress(DecodeError):  # that is no fault of the checkpoint
            return load(file, SavedModel)
    return None


def unmet(
    prefix: str,
    info: Mapping[str, VariableInfo | None],
    graph: TrackableObjectGraph | None,
    model: SavedModel | None,
) -> Iterator[DecodeError]:
    """Yield why TensorFlow cannot restore a checkpoint. `None` is a value that is not known yet."""
    source = index_file(prefix)
    if graph is not None and (missing := list(_missing_from_graph(graph, info))):
        advice = "edit_checkpoint renames and drops keys together with the graph"
        yield DecodeError(_lacking("the object graph", missing), source=source, advice=advice)
    for problem in dict.fromkeys(() if model is None else _misfits(model, info, graph)):
        yield DecodeError(problem, source=source, advice="it will not load")


def _misfits(
    model: SavedModel, info: Mapping[str, VariableInfo | None], graph: TrackableObjectGraph | None
) -> Iterator[str]:
    from tfmsgs.io._checkpoint import needs

    for meta_graph in model.meta_graphs:
        wanted = list(needs.of_saver(meta_graph))
        if missing := list(dict.fromkeys(need.key for need in wanted if need.key not in info)):
            yield _lacking("the SavedModel", missing)
        if graph is not None:
            of_objects, unpaired = needs.of_objects(meta_graph, graph)
            wanted += of_objects
            if unpaired and not missing:
                yield f"the object graph has no value for the SavedModel's {_listed(unpaired)}"
        for need in wanted:
            if (own := info.get(need.key)) and not need.is_met_by(own):
                takes = needs.spelt(need)
                yield f"{need.key!r} is {needs.spelt(own)}, but the SavedModel takes {takes}"


def _lacking(subject: str, missing: list[str]) -> str:
    what = "a key that is" if len(missing) == 1 else "keys that are"
    return f"{subject} names {what} missing: {_listed(missing)}"


def _listed(names: list[str]) -> str:
    rest = len(names) - _MOST_LISTED
    return ", ".join(map(repr, names[:_MOST_LISTED])) + f" and {rest:,} more" * (rest > 0)


def _missing_from_graph(graph: TrackableObjectGraph, keys: Collection[str]) -> Iterator[str]:
    ordered = sorted(keys)
    for node in graph.nodes:
        for attribute in node.attributes:
            if (key := attribute.checkpoint_key) in keys or attribute.optional_restore:
                continue
            # A table or an iterator may add endings, such as "-keys" and "-values".
            at = bisect.bisect(ordered, key)
            has_parts = at < len(ordered) and ordered[at].startswith(key)
            if attribute.name == VARIABLE_VALUE or not has_parts:
                yield key
