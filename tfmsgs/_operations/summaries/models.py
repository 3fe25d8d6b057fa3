"""Summaries of graphs, meta graphs, SavedModels and checkpoints."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.ext.dtypes import dtype_name

if TYPE_CHECKING:
    from tfmsgs.ext.control_flow import Context
    from tfmsgs.ext.shapes import Shape
    from tfmsgs.io import Checkpoint, SavedModelDir
    from tfmsgs.io._checkpoint.variables import Variables
    from tfmsgs.tensorflow import GraphDef, MetaGraphDef, SavedModel, TensorInfo


class InputSummary(TypedDict):
    name: str
    dtype: str
    shape: Shape | None
    has_default: bool


class OutputSummary(TypedDict):
    name: str
    op: str


class GraphSummary(TypedDict):
    nodes: int
    functions: int
    producer: int
    inputs: list[InputSummary]
    outputs: list[OutputSummary]
    ops: dict[str, int]


class TensorSummary(TypedDict):
    name: str
    dtype: str | None
    shape: Shape | None
    tensor: str | None


class SignatureSummary(TypedDict):
    method: str
    inputs: list[TensorSummary]
    outputs: list[TensorSummary]


class ContextSummary(TypedDict):
    name: str
    type: Literal["cond", "while"]
    predicate: NotRequired[str]
    branch: NotRequired[int]
    parallel_iterations: NotRequired[int]
    nested: list[ContextSummary]


class MetaGraphSummary(TypedDict):
    tags: list[str]
    tensorflow_version: str
    signatures: dict[str, SignatureSummary]
    collections: dict[str, int]
    contexts: list[ContextSummary]
    graph: GraphSummary


class VariableSummary(TypedDict):
    name: str
    """The key."""
    full_name: str | None
    """What `Checkpoint.named` calls it, if it is a variable."""
    dtype: str
    shape: tuple[int, ...]
    bytes: int


class CheckpointSummary(TypedDict):
    shards: int
    values: int
    bytes: int
    variables: list[VariableSummary]


class FolderSummary(TypedDict, total=False):
    checkpoint: CheckpointSummary | None


class SavedModelSummary(FolderSummary):
    meta_graphs: list[MetaGraphSummary]


def graph(graph: GraphDef) -> GraphSummary:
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


def meta_graph(meta_graph: MetaGraphDef) -> MetaGraphSummary:
    from tfmsgs.ext._graphs.calls import signatures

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
            for name, signature in signatures(meta_graph).items()
        },
        "collections": {
            name: len(collection.kind.value) if collection.kind is not None else 0
            for name, collection in sorted(meta_graph.collection_def.items())
        },
        "contexts": list(map(_context, contexts)),
        "graph": graph(meta_graph.graph_def),
    }


def saved_model(model: SavedModel) -> SavedModelSummary:
    return {"meta_graphs": list(map(meta_graph, model.meta_graphs))}


def model_folder(model: SavedModelDir) -> FolderSummary:
    """The signatures are worth showing even where the variables were not copied along."""
    try:
        return {"checkpoint": checkpoint(model.variables)}
    except DecodeError as error:
        warnings.warn(str(error), stacklevel=1)
        return {"checkpoint": None}


def checkpoint(checkpoint: Checkpoint) -> CheckpointSummary:
    """The index alone lists the variables, so a data file that is absent is only a warning."""
    absent = checkpoint._absent_files()
    for error in absent:
        warnings.warn(str(error), stacklevel=1)
    return weights(checkpoint, shards=checkpoint.shards, is_whole=not absent)


def weights(variables: Variables, *, shards: int, is_whole: bool = True) -> CheckpointSummary:
    from tfmsgs.io._checkpoint.names import of_keys

    names = {}
    try:
        names = of_keys(variables)
    except DecodeError as error:
        if is_whole:
            warnings.warn(str(error), stacklevel=1)
    infos = variables.info
    dtypes = {dtype: dtype_name(dtype) for dtype in {info.dtype for info in infos.values()}}
    return {
        "shards": shards,
        "values": sum(math.prod(info.shape) for info in infos.values()),
        "bytes": sum(info.nbytes for info in infos.values()),
        "variables": [
            {
                "name": key,
                "full_name": names.get(key),
                "dtype": dtypes[info.dtype],
                "shape": info.shape,
                "bytes": info.nbytes,
            }
            for key, info in infos.items()
        ],
    }


def _tensors(infos: Mapping[str, TensorInfo]) -> list[TensorSummary]:
    from tfmsgs.ext._graphs.ops import signature_type

    return [
        {
            "name": name,
            "dtype": dtype_name(dtype) if dtype else None,
            "shape": shape,
            "tensor": info.name or info.encoding_case,
        }
        for name, info in sorted(infos.items())
        for dtype, shape in [signature_type(info)]
    ]


def _context(context: Context) -> ContextSummary:
    from tfmsgs.tensorflow import CondContextDef

    name = context.context_name
    nested = [_context(each.ctxt) for each in context.nested_contexts if each.ctxt is not None]
    if isinstance(context, CondContextDef):
        return ContextSummary(
            name=name,
            type="cond",
            predicate=context.pred_name,
            branch=context.branch,
            nested=nested,
        )
    return ContextSummary(
        name=name, type="while", parallel_iterations=context.parallel_iterations, nested=nested
    )
