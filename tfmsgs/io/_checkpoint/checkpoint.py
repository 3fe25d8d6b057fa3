"""A checkpoint of either version, as a mapping. numpy is imported only once values are needed."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.io._checkpoint.bundle import Bundle
from tfmsgs.io._checkpoint.files import find, index_file
from tfmsgs.io._checkpoint.index import Index, VariableInfo, decode_index
from tfmsgs.io._checkpoint.variables import Selection, Variables
from tfmsgs.io._files import lfs, locations
from tfmsgs.io._files.progress import OnProgress, Progress
from tfmsgs.tensorflow import DataType

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from tfmsgs.io._checkpoint.v1 import Tables
    from tfmsgs.tensorflow import SavedModel

_VALUE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"
_NO_INDEX = Index(0, "little", {}, {})


class Checkpoint(Variables):
    """A TensorFlow checkpoint, as a mapping from keys to arrays that are read on demand.

    `path` is a prefix, a training folder (for its latest checkpoint), a SavedModel's folder, or
    any file of the checkpoint, and may be an fsspec URL. Opening reads only the index. Each lookup
    reads a new array and verifies its checksum; damage raises `DecodeError`. No file stays open,
    so threads and forks may share one. After a write to its prefix, open it again.
    """

    __module__ = "tfmsgs.io"

    prefix: str
    """What the names of the checkpoint's files start with."""

    def __init__(self, path: locations.Location) -> None:
        self.prefix, tables = find(os.fspath(path))
        self._path = tables[0] if tables else self.prefix
        self._reader: Bundle | Tables
        if tables:
            from tfmsgs.io._checkpoint.v1 import Tables

            self._reader = Tables(tables)
        else:
            location = index_file(self.prefix)
            with locations.open_binary(location) as file, located(location):
                if lfs.is_pointer(data := file.read()):
                    raise DecodeError(lfs.PROBLEM, advice=lfs.ADVICE)
                self._reader = Bundle(self.prefix, decode_index(data))

    @classmethod
    def _empty(cls, prefix: str) -> Self:
        checkpoint = cls.__new__(cls)
        checkpoint.__setstate__({"prefix": prefix})
        return checkpoint

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self._path} if self.shards else {"prefix": self.prefix}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Releases before 0.3.0 pickled the index, or its reader, beside the prefix."""
        if "path" in state:
            return Checkpoint.__init__(self, state["path"])
        self._path = self.prefix = state["prefix"]
        self._reader = state.get("_reader") or Bundle(self.prefix, state.get("_index", _NO_INDEX))

    @property
    def info(self) -> Mapping[str, VariableInfo]:
        """Each variable's `dtype`, `shape`, `nbytes` and `slices`, known without reading data."""
        return MappingProxyType(self._reader.info)

    @property
    def shards(self) -> int:
        """The number of data files."""
        return self._reader.shards

    def __repr__(self) -> str:
        return f"Checkpoint({self.prefix!r})"

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._reader.read(self._known(name))

    def named(self, optimizer: bool = True) -> Mapping[str, NDArray[Any]]:
        """Return the variables under their own names, such as `"net/fc1/kernel"`, read on demand.

        A variable whose name is missing or repeats goes by its path among the saved objects.
        `optimizer=False` leaves out the state of optimizers, and never a weight of the model.
        In TensorFlow 1's checkpoints that is each slot with its variable's shape and a standard
        optimizer's name, such as `w/Adam_1`, and numbers such as `beta1_power`. Tables, iterators
        and the object graph are no variables.
        """
        from tfmsgs.io._checkpoint import names

        left_out = set() if optimizer else names.optimizer_keys(self)
        keys = {name: key for key, name in names.of_keys(self).items() if key not in left_out}
        return Selection(self, keys)

    def verify(self, *names: str, progress: OnProgress | None = None) -> None:
        """Check the named variables, or all, and raise `DecodeError` at the first damaged one.

        With no names, what the object graph or the SavedModel needs must be there too, and fit.
        Nothing is kept. `progress` is called with the bytes done and the bytes in all.
        """
        sizes = {name: self.info[self._known(name)].nbytes for name in names or self}
        counter = Progress(progress, sum(sizes.values()))
        for name, size in sizes.items():
            self._reader.verify(name)
            counter.advance(size)
        if not names and (errors := unmet_needs(self)):
            raise errors[0]

    def _known(self, name: str) -> str:
        if name not in self:
            error = KeyError(name)
            if f"{name}{_VALUE_SUFFIX}" in self:
                error.add_note(f"Did you mean {name + _VALUE_SUFFIX!r}?")
            raise error
        return name

    def _title(self) -> str:
        return f"Checkpoint of {self._extent()}: {self.prefix}"

    def _string(self, name: str) -> bytes | None:
        return self._reader.string(name) if isinstance(self._reader, Bundle) else None

    def _chunks(self, name: str) -> Iterator[NDArray[np.uint8]]:
        from tfmsgs.io._checkpoint import data

        reader, info = self._reader, self.info[name]
        if not isinstance(reader, Bundle):
            return data.chunks_of(reader.read(name, copy=False))
        is_plain = not info.slices and info.dtype != DataType.DT_BOOL
        if is_plain and reader.index.byteorder == sys.byteorder:
            return reader.stream(name)
        return super()._chunks(name)


def problems(checkpoint: Checkpoint, progress: Progress) -> tuple[int, list[DecodeError]]:
    """Read all variables. Return how many are intact, and each cause of damage once."""
    progress.total += sum(info.nbytes for info in checkpoint.info.values())
    errors, lost = [], set()
    for error, names in checkpoint._reader.absent():
        errors.append(error)
        lost |= names
    for name, info in checkpoint.info.items():
        try:
            if name not in lost:
                checkpoint._reader.verify(name)
        except DecodeError as error:
            errors.append(error.with_traceback(None))  # whose frames hold the data
            lost.add(name)
        progress.advance(info.nbytes)
    return len(checkpoint) - len(lost), errors


def absent_files(checkpoint: Checkpoint) -> list[DecodeError]:
    """Return an error for each data file that is missing or cut short, and read no data."""
    return [error for error, _ in checkpoint._reader.absent()]


def unmet_needs(checkpoint: Checkpoint, model: SavedModel | None = None) -> list[DecodeError]:
    """Return why the object graph, or a SavedModel, cannot be restored: by default, that around."""
    from tfmsgs.io._checkpoint import object_graph, references

    try:
        graph = object_graph.read(checkpoint)
    except DecodeError as error:
        return [error]
    model = references.model_around(checkpoint.prefix) if model is None else model
    return list(references.unmet(checkpoint.prefix, checkpoint.info, graph, model))
