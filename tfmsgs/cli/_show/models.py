"""Graphs, meta graphs, SavedModels and checkpoints."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs.kinds import CheckpointFiles, Input, MessageFile
from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.terminal import line
from tfmsgs.cli._output.units import counted, shape, size
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.io import _checkpoint, _model
from tfmsgs.io._files import Progress

if TYPE_CHECKING:
    from tfmsgs.ext.control_flow import Context
    from tfmsgs.ext.shapes import Shape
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
    optimizer: bool
    """Whether it is the state of an optimizer, and no weight of the model."""


class CheckpointSummary(TypedDict):
    shards: int
    values: int
    bytes: int
    variables: list[VariableSummary]
    damage: NotRequired[list[str]]


class SavedModelSummary(TypedDict):
    meta_graphs: list[MetaGraphSummary]
    checkpoint: NotRequired[CheckpointSummary | None]
    damage: NotRequired[list[str]]
    """What is missing or does not fit, as far as that shows without reading the weights."""


def graph(source: MessageFile, progress: Progress) -> GraphSummary:
    return _graph(source.message)


def meta_graph(source: MessageFile, progress: Progress) -> MetaGraphSummary:
    return _meta_graph(source.message)


def saved_model(source: MessageFile, progress: Progress) -> SavedModelSummary:
    """The signatures are worth showing even where the variables were not copied along."""
    facts = SavedModelSummary(meta_graphs=list(map(_meta_graph, source.message.meta_graphs)))
    if source.model:
        facts["checkpoint"] = None
        with contextlib.suppress(DecodeError):  # which is among the damage
            variables = source.model.variables
            facts["checkpoint"] = _weights(variables, shards=variables.shards)
        if damage := _model.damage(source.model):
            facts["damage"] = list(map(str, damage))
    return facts


def checkpoint(source: CheckpointFiles, progress: Progress) -> CheckpointSummary:
    """The index alone lists the variables, so they are shown even if their data is missing."""
    own = source.checkpoint
    facts = _weights(own, shards=own.shards)
    damage = _checkpoint.absent_files(own) or _checkpoint.unmet_needs(own)
    is_whole_folder = source.folder and _checkpoint.model_folder(
        own.prefix
    ) == source.folder.name.rstrip("/" + os.sep)
    if is_whole_folder and (missing := _model.missing_message(own.prefix)):
        damage.append(missing)
    if damage:
        facts["damage"] = list(map(str, damage))
    return facts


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


def _weights(variables: Variables, *, shards: int) -> CheckpointSummary:
    names: dict[str, str] = {}
    of_optimizer: set[str] = set()
    with contextlib.suppress(DecodeError):  # and then the keys must do
        names = _checkpoint.of_keys(variables)
        of_optimizer = _checkpoint.names.optimizer_keys(variables)
    infos = variables.info
    dtypes = {
        dtype: dtype_name(dtype) for dtype in {info.dtype for info in infos.values()} if dtype
    }
    return {
        "shards": shards,
        "values": sum(math.prod(info.shape) for info in infos.values()),
        "bytes": sum(info.nbytes for info in infos.values()),
        "variables": [
            {
                "name": key,
                "full_name": names.get(key),
                "dtype": dtypes.get(info.dtype) or _checkpoint.type_name(variables, key),
                "shape": info.shape,
                "bytes": info.nbytes,
                "optimizer": key in of_optimizer,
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


def _ops(page: Page, graph: GraphSummary, whose: str = "") -> None:
    page.table(f"Ops{whose}, with those in functions", ["op", ">count"], graph["ops"].items())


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
    """What a client needs comes first."""
    meta_graphs = model["meta_graphs"]
    _damage(page, model.get("damage", []))
    for number, meta_graph in enumerate(meta_graphs, 1):
        if meta_graphs[1:]:
            page.heading(f"Meta graph {number} of {len(meta_graphs)}")
        _facts(page, meta_graph)
        _signatures(page, meta_graph)
    if (checkpoint := model.get("checkpoint")) and checkpoint["variables"]:
        page.heading("Weights")
        page.facts(_extents(checkpoint))
        _variables(page, checkpoint, most=10)
    for number, meta_graph in enumerate(meta_graphs, 1):
        _ops(page, meta_graph["graph"], f" of meta graph {number}" if meta_graphs[1:] else "")


def _damage(page: Page, damage: list[str]) -> None:
    for problem in damage:
        line(f"  DAMAGED  {problem}", fg="red")


def _extents(checkpoint: CheckpointSummary) -> dict[str, object]:
    facts: dict[str, object] = {}
    for label, is_optimizer in ("Variables", False), ("Optimizer", True):
        own = [each for each in checkpoint["variables"] if each["optimizer"] == is_optimizer]
        values = counted(sum(math.prod(each["shape"]) for each in own), "value")
        count = counted(len(own), "more variable") if is_optimizer else f"{len(own):,}"
        if own or not is_optimizer:
            facts[label] = f"{count}, with {values} in {size(sum(each['bytes'] for each in own))}"
    return facts


def show_checkpoint(page: Page, checkpoint: CheckpointSummary) -> None:
    _damage(page, checkpoint.get("damage", []))
    page.facts({**_extents(checkpoint), "Data files": checkpoint["shards"]})
    _variables(page, checkpoint, most=50, title="Variables")


def _variables(page: Page, checkpoint: CheckpointSummary, most: int, title: str = "") -> None:
    """Variables go by their own names. Keys follow, where those are something else."""
    shown = (each for each in checkpoint["variables"] if not each["optimizer"])
    variables = sorted(shown, key=lambda v: (not v["full_name"], v["full_name"]))
    has_keys = any(each["full_name"] not in (None, each["name"]) for each in variables)
    rows = (
        (
            *(each["full_name"] or each["name"], each["dtype"]),
            *(shape(each["shape"]), size(each["bytes"])),
            *[each["name"] if each["full_name"] else ""] * has_keys,
        )
        for each in variables
    )
    page.table(title, ["name", "dtype", "shape", ">size", *["key"] * has_keys], rows, most)
