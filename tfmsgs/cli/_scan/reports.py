"""The models that a path stands for, and the findings in each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.identify import Opener
from tfmsgs.cli._inputs.kinds import CheckpointFiles, Input, MessageFile
from tfmsgs.cli._scan.findings import Finding, in_keras_metadata, in_meta_graph
from tfmsgs.io import _model
from tfmsgs.io._files import STANDARD_STREAM, locations, sources
from tfmsgs.io._survey import by_folder, is_model_folder
from tfmsgs.tensorflow import GraphDef, MetaGraphDef, SavedModel


class Report(NamedTuple):
    path: str
    nodes: int
    functions: int
    findings: list[Finding]


def models_at(location: str) -> list[str]:
    """Return each SavedModel and meta graph in a folder or glob, or else the path itself."""
    if location == STANDARD_STREAM:
        return [location]
    found = []
    for place in locations.matches(location) or [location]:
        files = sources.files_in(place) if locations.is_folder(place) else []
        folders = (folder for folder, names in by_folder(files).items() if is_model_folder(names))
        own = [*folders, *(file for file in files if file.endswith(".meta"))]
        found += own or [place]
    return found


def scan(opener: Opener, location: str, cls: type[Any] | None) -> Report:
    source = _with_graph(opener, opener.open(location, cls))
    message = source.message
    meta_graphs: list[MetaGraphDef] = (
        message.meta_graphs
        if isinstance(message, SavedModel)
        else [MetaGraphDef(graph_def=message) if isinstance(message, GraphDef) else message]
    )
    with located(source.name):
        findings = [finding for each in meta_graphs for finding in in_meta_graph(each)]
    if isinstance(message, SavedModel) and location != STANDARD_STREAM:
        findings += _in_keras_file(source.name if source.model else locations.split(source.name)[0])
    graphs = [each.graph_def for each in meta_graphs]
    functions = [function for graph in graphs for function in graph.library.function]
    nodes = sum(len(graph.node) for graph in graphs) + sum(len(f.node_def) for f in functions)
    # A layer is described again in each model that holds it.
    return Report(source.name, nodes, len(functions), list({repr(f): f for f in findings}.values()))


def _with_graph(opener: Opener, source: Input) -> MessageFile:
    if isinstance(source, CheckpointFiles):
        meta = locations.with_ending(source.name, ".meta")
        source = opener.open(meta, MetaGraphDef) if locations.exists(meta) else source
    if not (isinstance(source, MessageFile) and Holds.GRAPH in source.holds):
        advice = "scan takes a SavedModel, a MetaGraphDef or a GraphDef"
        raise DecodeError(f"has no graph: it is {source.title}", source=source.name, advice=advice)
    return source


def _in_keras_file(folder: str) -> Iterator[Finding]:
    if (metadata := _model.keras_metadata(folder)) is not None:
        with located(locations.join(folder, _model.KERAS_METADATA)):
            yield from in_keras_metadata((layer.metadata for layer in metadata.nodes), [])
