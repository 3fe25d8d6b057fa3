"""The collections of a MetaGraphDef, most of which it stores as raw bytes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar, overload

from tfmsgs import Message, tensorflow
from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs._runtime.fields import describe
from tfmsgs.ext import anys

if TYPE_CHECKING:
    from tfmsgs.tensorflow import CondContextDef, MetaGraphDef, VariableDef, WhileContextDef

M = TypeVar("M", bound=Message)

# The collections for which TensorFlow registers a message type.
_ITEM_TYPES = {
    "cond_context": "CondContextDef",
    "while_context": "WhileContextDef",
    "queue_runners": "QueueRunnerDef",
    "savers": "SaverDef",
    "global_step": "VariableDef",
    "variables": "VariableDef",
    **{
        f"{kind}_variables": "VariableDef"
        for kind in ("local", "metric", "model", "moving_average", "trainable")
    },
}


@overload
def collection(meta_graph: MetaGraphDef, name: str, type: None = None) -> list[Any]: ...
@overload
def collection(meta_graph: MetaGraphDef, name: str, type: type[M]) -> list[M]: ...
def collection(meta_graph: MetaGraphDef, name: str, type: type[Message] | None = None) -> list[Any]:
    """Return the items of a collection, decoded; an absent collection is empty.

    TensorFlow's own collections give their messages, and an Any of a known type gives the message
    inside. Other items come as stored, unless `type` says which message they are.
    """
    stored = meta_graph.collection_def.get(name)
    if stored is None or stored.kind is None:
        return []
    if type is None and stored.bytes_list is not None and name in _ITEM_TYPES:
        type = getattr(tensorflow, _ITEM_TYPES[name])
    items = []
    for index, item in enumerate(stored.kind.value):
        with located(path=f"collection {name!r}, item {index}"):
            items.append(_decoded(item, type))
    return items


def cond_contexts(meta_graph: MetaGraphDef) -> list[CondContextDef]:
    """Return the outermost contexts of `cond`, one for each branch."""
    return collection(meta_graph, "cond_context", tensorflow.CondContextDef)


def while_contexts(meta_graph: MetaGraphDef) -> list[WhileContextDef]:
    """Return the outermost contexts of `while_loop`."""
    return collection(meta_graph, "while_context", tensorflow.WhileContextDef)


def variables(meta_graph: MetaGraphDef, name: str = "variables") -> list[VariableDef]:
    """Return the variables of a collection: the global ones, or such as `"trainable_variables"`."""
    stored = meta_graph.collection_def.get(name)
    if stored is not None and stored.node_list is not None:  # early TensorFlow kept only names
        return [tensorflow.VariableDef(variable_name=node) for node in stored.node_list.value]
    return collection(meta_graph, name, tensorflow.VariableDef)


def _decoded(item: object, type: type[Message] | None) -> object:
    if isinstance(item, Message):
        packed: Any = item
        return anys.unpack(packed, type) if type or anys.held_type(packed) else item
    if type is None:
        return item
    if not isinstance(item, bytes):
        raise DecodeError(f"{item!r} is not an encoded {describe(type).full_name}")
    return type.FromString(item)
