"""The files that a SavedModel's graph reads, such as vocabularies."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.ext._graphs.calls import node_name
from tfmsgs.io._files import locations
from tfmsgs.tensorflow import AssetFileDef, AttrValue, MetaGraphDef, NodeDef

# A root, a step upwards, a drive or a URL, as any system would read them; or a NUL.
_LEADS_OUTSIDE = re.compile(r"^[/\\]|(^|[/\\])\.\.([/\\]|$)|^[A-Za-z]:|::|://|\0")
_VOCABULARY_READERS = ("InitializeTableFromTextFile", "InitializeTableFromTextFileV2")


def listed(meta_graph: MetaGraphDef) -> list[AssetFileDef]:
    # TensorFlow 1 listed them in a collection.
    return meta_graph.asset_file_def or meta_graph.collection("saved_model_assets", AssetFileDef)


def location_of(folder: str, name: str) -> str:
    if not name or _LEADS_OUTSIDE.search(name):
        raise outside(name)
    return locations.join(folder, "assets", name)


def outside(name: str) -> DecodeError:
    return DecodeError(f"the asset {name!r} is not a file inside the model's folder")


def is_linked_outside(model_file: str, location: str) -> bool:
    """Whether links lead from a file in a model's folder to a place that is not the model's."""
    model_file, location = (path.removeprefix("file://") for path in (model_file, location))
    if locations.is_url(model_file):
        return False
    folder, real = (Path(os.path.realpath(p)) for p in (os.path.dirname(model_file), location))
    original = Path(os.path.realpath(model_file)).parent
    # Hugging Face's cache keeps the files of all a repository's snapshots in one folder.
    stores = [each.with_name("blobs") for each in folder.parents if each.name == "snapshots"]
    # Bazel, or `cp -s`, mirrors a whole folder with links.
    mirrored = original / os.path.relpath(location, os.path.dirname(model_file) or os.curdir)
    return not (real.is_relative_to(folder) or real == mirrored or real.parent in stores)


def is_only_named(meta_graph: MetaGraphDef, asset: AssetFileDef) -> bool:
    """Whether a TensorFlow 1 graph does nothing with an asset's path but keep it in a variable."""
    nodes = meta_graph.graph_def.node
    holders = {node_name(asset.tensor_info.name or "")}
    for node in nodes:  # TensorFlow 1 lists a node after those that it reads
        if not holders.isdisjoint(reads := [node_name(t) for t in node.input if t[:1] != "^"]):
            if node.op not in ("Assign", "Identity"):
                return False
            holders.update([node.name, *reads])
    return not meta_graph.object_graph_def.nodes


def vocabulary_sizes(meta_graph: MetaGraphDef) -> Iterator[tuple[str, int]]:
    """Yield each asset that fills a table, with the fewest lines that TensorFlow accepts."""
    assets = listed(meta_graph)
    fed = {node_name(asset.tensor_info.name or ""): asset.filename for asset in assets}
    yield from _vocabularies(meta_graph.graph_def.node, fed)
    objects = meta_graph.object_graph_def
    files = {
        number: assets[each.asset.asset_file_def_index].filename
        for number, each in enumerate(objects.nodes if assets else ())
        if each.asset is not None and 0 <= each.asset.asset_file_def_index < len(assets)
    }
    for function in meta_graph.graph_def.library.function if files else ():
        if trace := objects.concrete_functions.get(function.signature.name):
            # What a function captures makes up its last arguments.
            bound = zip(function.signature.input_arg[::-1], trace.bound_inputs[::-1], strict=False)
            given = {argument.name: files[number] for argument, number in bound if number in files}
            yield from _vocabularies(function.node_def if given else [], given)


def _vocabularies(nodes: list[NodeDef], files: Mapping[str, str]) -> Iterator[tuple[str, int]]:
    for node in nodes:
        is_reader = node.op in _VOCABULARY_READERS and len(node.input) > 1
        if is_reader and (file := files.get(node_name(node.input[1]))):
            yield file, max(node.attr.get("vocab_size", AttrValue()).i or 0, 1)
