"""Summaries of graphs, meta graphs, SavedModels and checkpoints."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.ext import shapes
from tfmsgs.ext.dtypes import dtype_name

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Summary
    from tfmsgs.ext.control_flow import Context
    from tfmsgs.io import Checkpoint, SavedModelDir
    from tfmsgs.tensorflow import GraphDef, MetaGraphDef, SavedModel, TensorInfo

_INIT_OP = "__saved_model_init_op"  # stored as a signature, though nobody can call it
_TRAIN_OP = "__saved_model_train_op"


def graph(graph: GraphDef) -> Summary:
    ops = {node.name: node.op for node in graph.node}
    return {
        "nodes": len(graph.node),
        "functions": len(graph.library.function),
        "producer": graph.versions.producer,
        "inputs": [
            {
                "name": name,
                "dtype": dtype_name(each.dtype),
                "shape": each.shape,
                "has_default": each.has_default,
            }
            for name, each in graph.inputs().items()
        ],
        "outputs": [{"name": name, "op": ops[name]} for name in graph.outputs()],
        "ops": dict(graph.op_counts().most_common()),
    }


def meta_graph(meta_graph: MetaGraphDef) -> Summary:
    contexts: list[Context] = [*meta_graph.cond_contexts(), *meta_graph.while_contexts()]
    return {
        "tags": meta_graph.meta_info_def.tags,
        "tensorflow_version": meta_graph.meta_info_def.tensorflow_version,
        "signatures": {
            name: {
                "method": signature.method_name,
                "inputs": _tensors(signature.inputs),
                "outputs": _tensors(signature.outputs),
            }
            for name, signature in sorted(meta_graph.signature_def.items())
            if name not in (_INIT_OP, _TRAIN_OP)
        },
        "collections": {
            name: len(collection.kind.value) if collection.kind is not None else 0
            for name, collection in sorted(meta_graph.collection_def.items())
        },
        "contexts": list(map(_context, contexts)),
        "graph": graph(meta_graph.graph_def),
    }


def saved_model(model: SavedModel) -> Summary:
    return {"meta_graphs": list(map(meta_graph, model.meta_graphs))}


def model_folder(model: SavedModelDir) -> Summary:
    """The signatures are worth showing even where the variables were not copied along."""
    try:
        return {"checkpoint": checkpoint(model.variables)}
    except DecodeError as error:
        warnings.warn(str(error), stacklevel=1)
        return {"checkpoint": None}


def checkpoint(checkpoint: Checkpoint) -> Summary:
    infos = checkpoint.info
    names = {dtype: dtype_name(dtype) for dtype in {info.dtype for info in infos.values()}}
    return {
        "shards": checkpoint.shards,
        "values": sum(math.prod(info.shape) for info in infos.values()),
        "bytes": sum(info.nbytes for info in infos.values()),
        "variables": [
            {"name": name, "dtype": names[info.dtype], "shape": info.shape, "bytes": info.nbytes}
            for name, info in infos.items()
        ],
    }


def _tensors(infos: Mapping[str, TensorInfo]) -> list[Summary]:
    return [
        {
            "name": name,
            "dtype": dtype_name(info.dtype) if info.dtype else None,
            "shape": shapes.to_tuple(info.tensor_shape) if info.has_field("tensor_shape") else None,
            "tensor": info.name or info.encoding_case,
        }
        for name, info in sorted(infos.items())
    ]


def _context(context: Context) -> Summary:
    from tfmsgs.tensorflow import CondContextDef

    if isinstance(context, CondContextDef):
        facts = {"type": "cond", "predicate": context.pred_name, "branch": context.branch}
    else:
        facts = {"type": "while", "parallel_iterations": context.parallel_iterations}
    nested = [_context(each.ctxt) for each in context.nested_contexts if each.ctxt is not None]
    return {"name": context.context_name, **facts, "nested": nested}
