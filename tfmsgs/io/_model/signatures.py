"""Renaming and dropping signatures, in each place where a SavedModel names them."""

from __future__ import annotations

from collections.abc import Mapping

from tfmsgs._runtime.errors import EncodeError, suggestion
from tfmsgs.ext._graphs import calls
from tfmsgs.tensorflow import SavedModel, SavedObjectGraph, TrackableObjectGraph

_Reference = TrackableObjectGraph.TrackableObject.ObjectReference


def rename(model: SavedModel, old_names: Mapping[str, str]) -> None:
    """Keep only some signatures, by new names. A meta graph with none of them stays as it is."""
    known = sorted({name for each in model.meta_graphs for name in calls.signatures(each)})
    for new, old in old_names.items():
        if old not in known:
            has = f"it has {', '.join(map(repr, known)) or 'none'}"
            close = suggestion(old, known)
            advice = f"{has}; {close}" if close else has
            raise EncodeError(f"the model has no signature {old!r}", advice=advice)
        if not new or new in (calls.INIT_OP, calls.TRAIN_OP):
            raise EncodeError(f"a signature cannot be named {new!r}")
    for meta_graph in model.meta_graphs:
        own = calls.signatures(meta_graph)
        kept = {new: own[old] for new, old in old_names.items() if old in own}
        if kept or not old_names:
            rest = {
                name: each for name, each in meta_graph.signature_def.items() if name not in own
            }
            meta_graph.signature_def = kept | rest
            rename_children(meta_graph.object_graph_def, old_names)


def rename_children(
    graph: SavedObjectGraph | TrackableObjectGraph, old_names: Mapping[str, str]
) -> None:
    """`tf.saved_model.load` takes the signatures from the root's child of that name."""
    for child in graph.nodes[0].children if graph.nodes else ():
        if child.local_name == "signatures" and 0 < child.node_id < len(graph.nodes):
            holder = graph.nodes[child.node_id]
            numbers = {each.local_name: each.node_id for each in holder.children}
            holder.children = [
                _Reference(node_id=numbers[old], local_name=new)
                for new, old in old_names.items()
                if old in numbers
            ]
