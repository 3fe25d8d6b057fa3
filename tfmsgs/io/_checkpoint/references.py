"""The keys that a checkpoint must have, because its object graph or its SavedModel names them."""

from __future__ import annotations

import bisect
import contextlib
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._checkpoint.files import SAVED_MODEL_FILES, index_file
from tfmsgs.io._checkpoint.object_graph import VARIABLE_VALUE
from tfmsgs.io._files import locations

if TYPE_CHECKING:
    from tfmsgs.tensorflow import MetaGraphDef, TrackableObjectGraph

_MOST_LISTED = 3


def missing_keys(
    prefix: str, keys: Collection[str], graph: TrackableObjectGraph | None
) -> list[DecodeError]:
    """Return an error for the object graph, and one for the SavedModel, if it names other keys."""
    errors = []
    if graph is not None and (missing := list(_missing_from_graph(graph, keys))):
        advice = "edit_checkpoint renames and drops keys together with the graph"
        errors.append(_error(prefix, "the object graph", missing, advice))
    if missing := [key for key in dict.fromkeys(_restored_keys(prefix)) if key not in keys]:
        errors.append(_error(prefix, "the SavedModel", missing, "it will not load"))
    return errors


def _error(prefix: str, subject: str, missing: list[str], advice: str) -> DecodeError:
    listed = ", ".join(map(repr, missing[:_MOST_LISTED]))
    if len(missing) > _MOST_LISTED:
        listed += f" and {len(missing) - _MOST_LISTED:,} more"
    what = "a key that is" if len(missing) == 1 else "keys that are"
    problem = f"{subject} names {what} missing: {listed}"
    return DecodeError(problem, source=index_file(prefix), advice=advice)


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


def _restored_keys(prefix: str) -> Iterator[str]:
    """Yield the keys that the SavedModel restores, if these are the variables of one."""
    if locations.absolute_parts(prefix)[-2:] != ["variables", "variables"]:
        return
    from tfmsgs.io._messages.message_files import load
    from tfmsgs.tensorflow import SavedModel

    folder, name = locations.split(locations.split(prefix)[0])
    folder = folder if name == "variables" else locations.join(folder, name, "..")
    files = (locations.join(folder, file) for file in SAVED_MODEL_FILES)
    if file := next(filter(locations.exists, files), None):
        with contextlib.suppress(DecodeError):  # that is no fault of the checkpoint
            for meta_graph in load(file, SavedModel).meta_graphs:
                yield from _restored_by(meta_graph)


def _restored_by(meta_graph: MetaGraphDef) -> Iterator[str]:
    from tfmsgs.ext._graphs import calls

    graph = meta_graph.graph_def
    by_name = {node.name: node for node in graph.node}
    nodes = calls.needed_nodes(by_name, [meta_graph.saver_def.restore_op_name])
    functions = calls.Library(graph.library).reached_from(nodes)
    for body in (nodes, *(function.node_def for function in functions)):
        own = {node.name: node for node in body}
        for node in body:
            if node.op in calls.CHECKPOINT_READERS and len(node.input) > 1:
                names = own.get(calls.node_name(node.input[1]))
                yield from calls.constant_strings(names) if names else ()
