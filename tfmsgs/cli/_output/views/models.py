"""How `show` lays out graphs, SavedModels and checkpoints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfmsgs.cli._output.tables import Page
from tfmsgs.cli._output.units import counted, shape, size

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Summary


def show_graph(page: Page, graph: Summary) -> None:
    page.facts({"Nodes": graph["nodes"], "Functions": graph["functions"]})
    _graph_tables(page, graph)


def _graph_tables(page: Page, graph: Summary) -> None:
    inputs = (
        (each["name"], each["dtype"], shape(each["shape"]), "optional" * each["has_default"])
        for each in graph["inputs"]
    )
    page.table("Inputs", ["name", "dtype", "shape", ""], inputs)
    outputs = ((each["name"], each["op"]) for each in graph["outputs"])
    page.table("Likely outputs", ["name", "op"], outputs)
    page.table("Ops, with those in functions", ["op", ">count"], graph["ops"].items())


def show_meta_graph(page: Page, meta_graph: Summary) -> None:
    _signatures(page, meta_graph)
    page.table("Collections", ["name", ">items"], meta_graph["collections"].items())
    page.table("Control flow", ["", "", ""], _tree(meta_graph["contexts"], ""), most=100)
    _graph_tables(page, meta_graph["graph"])


def _signatures(page: Page, meta_graph: Summary) -> None:
    parts = (counted(meta_graph["graph"][f"{part}s"], part) for part in ("node", "function"))
    page.facts(
        {
            "Tags": ", ".join(meta_graph["tags"]),
            "TensorFlow": meta_graph["tensorflow_version"],
            "Graph": ", ".join(parts),
        }
    )
    for name, signature in meta_graph["signatures"].items():
        method = signature["method"].rpartition("/")[2]
        page.heading(f"Signature {name}" + (f" ({method})" if method else ""))
        tensors = (
            (side, each["name"], each["dtype"], shape(each["shape"]), each["tensor"])
            for side in ("input", "output")
            for each in signature[f"{side}s"]
        )
        page.table("", ["", "name", "dtype", "shape", "tensor"], tensors, most=None)


def _tree(contexts: list[Summary], margin: str) -> Iterator[tuple[str, str, str]]:
    for context in contexts:
        if context["type"] == "cond":
            branch = {0: "false", 1: "true"}.get(context["branch"], context["branch"])
            detail = f"{context['predicate']} is {branch}"
        else:
            detail = counted(context["parallel_iterations"], "parallel iteration")
        yield margin + context["type"], context["name"], detail
        yield from _tree(context["nested"], margin + "| ")


def show_saved_model(page: Page, model: Summary) -> None:
    if checkpoint := model.get("checkpoint"):
        page.facts({"Variables": _extent(checkpoint)})
    for number, meta_graph in enumerate(model["meta_graphs"], 1):
        page.heading(f"Meta graph {number} of {len(model['meta_graphs'])}")
        _signatures(page, meta_graph)


def _extent(checkpoint: Summary) -> str:
    values = counted(checkpoint["values"], "value")
    return f"{len(checkpoint['variables']):,}, with {values} in {size(checkpoint['bytes'])}"


def show_checkpoint(page: Page, checkpoint: Summary) -> None:
    page.facts({"Variables": _extent(checkpoint), "Data files": checkpoint["shards"]})
    rows = (
        (each["name"], each["dtype"], shape(each["shape"]), size(each["bytes"]))
        for each in checkpoint["variables"]
    )
    page.table("Variables", ["name", "dtype", "shape", ">size"], rows, most=50)
