"""Graphs, meta graphs, SavedModels and checkpoints."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.kinds import CheckpointFiles, Input, MessageFile
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import counted, shape, size
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.io._files import Progress

if TYPE_CHECKING:
    from tfmsgs.ext.control_flow import Context
    from tfmsgs.ext.shapes import Shape
    from tfmsgs.io import Checkpoint
    from tfmsgs.io._checkpoint import Variables
    from tfmsgs.tensorflow import GraphDef, MetaGraphDef, TensorInfo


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


class SavedModelSummary(TypedDict):
    meta_graphs: list[MetaGraphSummary]
    checkpoint: NotRequired[CheckpointSummary | None]


def graph(source: MessageFile, progress: Progress) -> GraphSummary:
    return _graph(source.message)


def meta_graph(source: MessageFile, progress: Progress) -> MetaGraphSummary:
    return _meta_graph(source.message)


def saved_model(source: MessageFile, progress: Progress) -> SavedModelSummary:
    """The signatures are worth showing even where the variables were not copied along."""
    facts = SavedModelSummary(meta_graphs=list(map(_meta_graph, source.message.meta_graphs)))
    if source.model:
        try:
            facts["checkpoint"] = _checkpoint(source.model.variables)
        except DecodeError as error:
            warnings.warn(str(error), stacklevel=1)
            facts["checkpoint"] = None
    return facts


def checkpoint(source: CheckpointFiles, progress: Progress) -> CheckpointSummary:
    return _checkpoint(source.checkpoint)


def weights(source: Input, progress: Progress) -> CheckpointSummary:
    return _weights(source.weights(), shards=1)


def _graph(graph: GraphDef) -> GraphSummary:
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


def _meta_graph(meta_graph: MetaGraphDef) -> MetaGraphSummary:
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
        "graph": _graph(meta_graph.graph_def),
    }


def _checkpoint(checkpoint: Checkpoint) -> CheckpointSummary:
    """The index alone lists the variables, so a data file that is absent is only a warning."""
    from tfmsgs.io._checkpoint import absent_files

    absent = absent_files(checkpoint)
    for error in absent:
        warnings.warn(str(error), stacklevel=1)
    return _weights(checkpoint, shards=checkpoint.shards, is_whole=not absent)


def _weights(variables: Variables, *, shards: int, is_whole: bool = True) -> CheckpointSummary:
    from tfmsgs.io._checkpoint import of_keys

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


def show_graph(page: Page, graph: GraphSummary) -> None:
    page.facts({"Nodes": graph["nodes"], "Functions": graph["functions"]})
    _graph_tables(page, graph)


def _graph_tables(page: Page, graph: GraphSummary) -> None:
    inputs = (
        (each["name"], each["dtype"], shape(each["shape"]), "optional" * each["has_default"])
        for each in graph["inputs"]
    )
    page.table("Inputs", ["name", "dtype", "shape", ""], inputs)
    outputs = ((each["name"], each["op"]) for each in graph["outputs"])
    page.table("Likely outputs", ["name", "op"], outputs)
    _ops(page, graph)


def _ops(page: Page, graph: GraphSummary) -> None:
    page.table("Ops, with those in functions", ["op", ">count"], graph["ops"].items())


def show_meta_graph(page: Page, meta_graph: MetaGraphSummary) -> None:
    _facts(page, meta_graph)
    _signatures(page, meta_graph)
    page.table("Collections", ["name", ">items"], meta_graph["collections"].items())
    page.table("Control flow", ["", "", ""], _tree(meta_graph["contexts"], ""), most=100)
    _graph_tables(page, meta_graph["graph"])


def _facts(page: Page, meta_graph: MetaGraphSummary) -> None:
    graph = meta_graph["graph"]
    parts = counted(graph["nodes"], "node"), counted(graph["functions"], "function")
    page.facts(
        {
            "Tags": ", ".join(meta_graph["tags"]),
            "TensorFlow": meta_graph["tensorflow_version"],
            "Graph": ", ".join(parts),
        }
    )


def _signatures(page: Page, meta_graph: MetaGraphSummary) -> None:
    for name, signature in meta_graph["signatures"].items():
        method = signature["method"].rpartition("/")[2]
        page.heading(f"Signature {name}" + (f" ({method})" if method else ""))
        tensors = (
            (side, each["name"], each["dtype"], shape(each["shape"]), each["tensor"])
            for side, own in (("input", signature["inputs"]), ("output", signature["outputs"]))
            for each in own
        )
        page.table("", ["", "name", "dtype", "shape", "tensor"], tensors, most=None)


def _tree(contexts: list[ContextSummary], margin: str) -> Iterator[tuple[str, str, str]]:
    for context in contexts:
        if context["type"] == "cond":
            branch = {0: "false", 1: "true"}.get(context["branch"], context["branch"])
            detail = f"{context['predicate']} is {branch}"
        else:
            detail = counted(context["parallel_iterations"], "parallel iteration")
        yield margin + context["type"], context["name"], detail
        yield from _tree(context["nested"], margin + "| ")


def show_saved_model(page: Page, model: SavedModelSummary) -> None:
    if checkpoint := model.get("checkpoint"):
        page.facts({"Variables": _extent(checkpoint)})
        _variables(page, checkpoint, most=10)
    for number, meta_graph in enumerate(model["meta_graphs"], 1):
        page.heading(f"Meta graph {number} of {len(model['meta_graphs'])}")
        _facts(page, meta_graph)
        _ops(page, meta_graph["graph"])
        _signatures(page, meta_graph)


def _extent(checkpoint: CheckpointSummary) -> str:
    values = counted(checkpoint["values"], "value")
    return f"{len(checkpoint['variables']):,}, with {values} in {size(checkpoint['bytes'])}"


def show_checkpoint(page: Page, checkpoint: CheckpointSummary) -> None:
    page.facts({"Variables": _extent(checkpoint), "Data files": checkpoint["shards"]})
    _variables(page, checkpoint, most=50)


def _variables(page: Page, checkpoint: CheckpointSummary, most: int) -> None:
    """Variables go by their own names. Keys follow, where those are something else."""
    variables = sorted(checkpoint["variables"], key=lambda v: (not v["full_name"], v["full_name"]))
    has_keys = any(each["full_name"] not in (None, each["name"]) for each in variables)
    rows = (
        (
            *(each["full_name"] or each["name"], each["dtype"]),
            *(shape(each["shape"]), size(each["bytes"])),
            *[each["name"] if each["full_name"] else ""] * has_keys,
        )
        for each in variables
    )
    page.table("Variables", ["name", "dtype", "shape", ">size", *["key"] * has_keys], rows, most)
