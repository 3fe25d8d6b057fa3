"""Writing checkpoints."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import IO, TYPE_CHECKING

from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs._runtime.lazy import public
from tfmsgs.ext import shapes
from tfmsgs.io._checkpoint import object_graph, references
from tfmsgs.io._checkpoint.files import data_file, index_file
from tfmsgs.io._checkpoint.index import OBJECT_TYPES, VariableInfo, decode_index, encode_index
from tfmsgs.io._checkpoint.variables import OBJECT_GRAPH_KEY, Variables
from tfmsgs.io._files import locations
from tfmsgs.io._files.atomic import Drafts
from tfmsgs.io._files.progress import OnProgress, Progress
from tfmsgs.tensorflow import BundleEntryProto, DataType, TensorShapeProto

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from tfmsgs.tensorflow import SavedModel, TrackableObjectGraph

_ONE_OF_SEVERAL = re.compile(r"\.data-\d{5,}-of-(?!00001\Z)\d{5,}")


@public("tfmsgs.io")
def write_checkpoint(
    prefix: locations.Location,
    tensors: Mapping[str, object],
    *,
    dtypes: Mapping[str, DataType | DTypeLike] | None = None,
    progress: OnProgress | None = None,
) -> str:
    """Write arrays as a checkpoint that TensorFlow reads, to a path or URL, and return its prefix.

    Values are taken one at a time, so copying a `Checkpoint` needs memory for one at most.
    `dtypes` converts the variables that it names, or marks them as quantized: floats may round,
    and any other change of a value is an error. If writing fails, an older checkpoint with this
    prefix stays as it was. Inside a SavedModel, its fingerprint is kept true. `progress` is called
    with the bytes done and in all.

    Raises:
        EncodeError: The object graph among the tensors, or the SavedModel around the prefix, needs
            other keys, dtypes or shapes. Nothing is written.
    """
    prefix, dtypes = os.fspath(prefix), dtypes or {}
    stem = locations.split(prefix)[1]
    if (not stem or locations.is_folder(prefix)) and not locations.exists(index_file(prefix)):
        example = locations.join(prefix, "model")
        raise EncodeError(
            f"{prefix!r} is a folder", advice=f"give the files a prefix, such as {example!r}"
        )
    if unknown := [name for name in dtypes if name not in tensors]:
        raise EncodeError(f"dtypes names {unknown[0]!r}, which is not among the tensors")
    model = references.model_around(prefix)
    with Drafts() as drafts:
        index = draft_checkpoint(drafts, prefix, tensors, dtypes, model, progress)
        if (model_folder := references.model_folder(prefix)) is not None:
            from tfmsgs.io import _fingerprint

            _fingerprint.draft(drafts, model_folder, model_folder, None, index)
    return prefix


def draft_checkpoint(
    drafts: Drafts,
    prefix: str,
    tensors: Mapping[str, object],
    dtypes: Mapping[str, DataType | DTypeLike],
    model: SavedModel | None,
    progress: OnProgress | None,
) -> bytes:
    """Draft the files of a checkpoint that a model can load, and return its index."""
    keys = {_key(name): name for name in tensors}
    known = tensors.info if isinstance(tensors, Variables) else {}
    graph = _object_graph(prefix, tensors)
    _refuse_unmet(prefix, {n: None if n in dtypes else known.get(n) for n in tensors}, graph, model)
    counter = Progress(progress, sum(info.nbytes for info in known.values()))

    folder, stem = locations.split(prefix)
    locations.make_folder(folder or os.curdir)
    entries = {}
    with drafts.open(data_file(prefix, 0, 1)) as file:
        for key, name in keys.items():
            entries[key] = entry = _write(file, tensors, name, dtypes.get(name))
            counter.advance(known[name].nbytes if known else entry.size)
    index = encode_index(entries)
    if model is not None:
        _refuse_unmet(prefix, decode_index(index).info, graph, model)
    with drafts.open(index_file(prefix)) as file:
        file.write(index)
    if locations.exists(index_file(prefix)):
        for name in locations.list_folder(folder):
            if name.startswith(stem) and _ONE_OF_SEVERAL.fullmatch(name, len(stem)):
                drafts.remove(locations.join(folder, name))
    if not known:
        counter.total = counter.done
        counter.advance(0)
    return index


def _write(
    file: IO[bytes], tensors: Mapping[str, object], name: str, wanted: DataType | DTypeLike | None
) -> BundleEntryProto:
    from tfmsgs.io._checkpoint import data

    offset = file.tell()
    info = tensors.info[name] if isinstance(tensors, Variables) else None
    if (
        isinstance(tensors, Variables)
        and info
        and wanted is None
        and info.dtype not in OBJECT_TYPES
    ):
        dtype, shape = info.dtype, info.shape
        checksum = data.write_chunks(file, tensors._chunks(name))
    else:
        wanted = info.dtype if info and wanted is None else wanted
        array, dtype = data.prepare(name, tensors[name], wanted)
        shape, checksum = array.shape, data.write(file, array, dtype)
    return BundleEntryProto(
        dtype=dtype,
        shape=shapes.from_tuple(TensorShapeProto, shape),
        offset=offset,
        size=file.tell() - offset,
        crc32c=checksum,
    )


def _key(name: object) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a variable's name is a str, not {type(name).__name__}")
    if not name:
        raise EncodeError("a variable's name cannot be empty")
    return name.encode(errors="surrogateescape")


def _object_graph(prefix: str, tensors: Mapping[str, object]) -> TrackableObjectGraph | None:
    try:
        return object_graph.read(tensors)
    except DecodeError as error:
        if error.source is not None:  # the file that it comes from is damaged
            raise
        raise EncodeError(str(error), source=index_file(prefix)) from None


def _refuse_unmet(
    prefix: str,
    info: Mapping[str, VariableInfo | None],
    graph: TrackableObjectGraph | None,
    model: SavedModel | None,
) -> None:
    for error in references.unmet(prefix, info, graph, model):
        advice = f"{error.advice}, or leave out {OBJECT_GRAPH_KEY!r}"
        if model is not None:
            advice = "edit_saved_model, or `tfmsgs edit`, changes some weights and keeps the rest"
        raise EncodeError(error.problem, source=error.source, advice=advice)
