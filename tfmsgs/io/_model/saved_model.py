"""A SavedModel's folder: its graphs, signatures, variables and assets."""

from __future__ import annotations

import errno
import functools
import os
from collections import Counter
from collections.abc import Iterable

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.io._checkpoint.checkpoint import Checkpoint
from tfmsgs.io._checkpoint.files import SAVED_MODEL_FILES, index_file, is_prefix
from tfmsgs.io._checkpoint.sstable import CUT_SHORT
from tfmsgs.io._files import locations
from tfmsgs.io._files.locations import join, split
from tfmsgs.io._messages.message_files import load
from tfmsgs.tensorflow import MetaGraphDef, SavedModel, SignatureDef


class SavedModelDir:
    """A SavedModel, read without running it, so whatever custom ops it uses.

    `path` is the folder, or its `saved_model.pb` or `saved_model.pbtxt`, and may be an fsspec URL.
    `tags`, a collection or one string with commas, picks the meta graph with exactly these tags.
    The default is the one tagged `serve`, or else the only one.
    """

    __module__ = "tfmsgs.io"

    path: str
    """The model's folder."""
    message: SavedModel
    """The whole message, with all its meta graphs."""

    def __init__(self, path: locations.Location, tags: str | Iterable[str] | None = None) -> None:
        self._file = _find_file(os.fspath(path))
        folder, name = split(self._file)
        self.path = folder or os.curdir
        if name.endswith(".cpb"):
            raise DecodeError("is a chunked SavedModel, which is not supported", source=self._file)
        self.message = load(
            self._file, SavedModel, format="text" if name.endswith(".pbtxt") else "binary"
        )
        if not self.message.meta_graphs:
            raise DecodeError("holds no meta graph", source=self._file, advice=CUT_SHORT)
        if isinstance(tags, str):
            tags = filter(None, map(str.strip, tags.split(",")))
        self._chosen = None if tags is None else self._tagged(set(tags))

    def __reduce__(self) -> tuple[object, ...]:
        tags = None if self._chosen is None else list(self._chosen.meta_info_def.tags)
        return type(self), (self._file, tags)

    def __repr__(self) -> str:
        return f"SavedModelDir({self.path!r})"

    def _repr_html_(self) -> str:
        from tfmsgs.ext._graphs import calls, ops
        from tfmsgs.ext.dtypes import dtype_name
        from tfmsgs.io._display import html_table

        rows = [
            (
                *(",".join(graph.meta_info_def.tags), signature_name, side, name),
                dtype_name(kind.dtype) if kind.dtype else "?",
                "?" if kind.shape is None else list(kind.shape),
            )
            for graph in (self.message.meta_graphs if self._chosen is None else [self._chosen])
            for signature_name, signature in calls.signatures(graph).items()
            for side, tensors in (("input", signature.inputs), ("output", signature.outputs))
            for name, info in sorted(tensors.items())
            for kind in [ops.signature_type(info)]
        ]
        header = ["tags", "signature", "", "name", "dtype", "shape"]
        return html_table(f"SavedModel: {self.path}", header, rows, len(rows))

    @property
    def tag_sets(self) -> list[tuple[str, ...]]:
        """The tags of each meta graph."""
        return [tuple(graph.meta_info_def.tags) for graph in self.message.meta_graphs]

    @property
    def meta_graph(self) -> MetaGraphDef:
        """The meta graph that the tags pick, which `signatures`, `ops` and `assets` are of."""
        if self._chosen is not None:
            return self._chosen
        graphs = self.message.meta_graphs
        return graphs[0] if len(graphs) == 1 else self._tagged({"serve"})

    @property
    def signatures(self) -> dict[str, SignatureDef]:
        """Each signature by name. Its `inputs` and `outputs` have `dtype` and `tensor_shape`."""
        return dict(sorted(self.meta_graph.signature_def.items()))

    @property
    def ops(self) -> Counter[str]:
        """How many nodes use each op, in the graph and in its functions."""
        return self.meta_graph.graph_def.op_counts()

    @functools.cached_property
    def variables(self) -> Checkpoint:
        """The model's checkpoint; an empty one if it has no variables."""
        prefix = join(self.path, "variables", "variables")
        if is_prefix(prefix):
            return Checkpoint(prefix)
        if any(graph.saver_def.restore_op_name for graph in self.message.meta_graphs):
            raise DecodeError("the index of the variables is missing", source=index_file(prefix))
        return Checkpoint._empty(prefix)

    @property
    def assets(self) -> dict[str, str]:
        """The path or URL of each asset, by its name.

        A name or a symbolic link that leads outside the model raises `DecodeError`. Links into
        the store of Hugging Face's cache do not.
        """
        from tfmsgs.io._model import assets

        with located(self._file):
            names = [asset.filename for asset in assets.listed(self.meta_graph)]
            found = {name: assets.location_of(self.path, name) for name in names}
            for name, location in found.items():
                if assets.is_linked_outside(self._file, location):
                    raise assets.outside(name)
        return found

    def _tagged(self, tags: set[str]) -> MetaGraphDef:
        for graph in self.message.meta_graphs:
            if set(graph.meta_info_def.tags) == tags:
                return graph
        known = " and ".join(repr(",".join(tags)) for tags in self.tag_sets)
        wanted = ",".join(sorted(tags))
        problem = f"no meta graph has the tags {wanted!r}"
        raise DecodeError(problem, source=self._file, advice=f"it has {known}")


def _find_file(location: str) -> str:
    if split(location)[1] in SAVED_MODEL_FILES and locations.exists(location):
        return location
    for name in SAVED_MODEL_FILES:
        if locations.exists(file := join(location, name)):
            return file
    if not locations.exists(location):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), location)
    problem = "is not a folder with a saved_model.pb or saved_model.pbtxt"
    # TF Serving keeps each version of a model in a numbered folder.
    names = locations.list_folder(location) if locations.is_folder(location) else []
    versions = [name for name in names if name.isdecimal()]
    advice = f"did you mean {join(location, max(versions, key=int))}?" if versions else None
    raise DecodeError(problem, source=location, advice=advice)
