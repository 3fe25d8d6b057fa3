"""How `show` lays out graphs, SavedModels and checkpoints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import counted, shape, size

if TYPE_CHECKING:
    from tfmsgs._operations.summaries.models import (
        CheckpointSummary,
        ContextSummary,
        GraphSummary,
        MetaGraphSummary,
        SavedModelSummary,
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
