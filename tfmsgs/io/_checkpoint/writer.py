"""Writing checkpoints."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import IO, TYPE_CHECKING

from tfmsgs._runtime.errors import DecodeError, EncodeError, warn_caller
from tfmsgs._runtime.lazy import public
from tfmsgs.ext import shapes
from tfmsgs.io._checkpoint import object_graph, references
from tfmsgs.io._checkpoint.files import data_file, index_file
from tfmsgs.io._checkpoint.index import OBJECT_TYPES, encode_index
from tfmsgs.io._checkpoint.variables import OBJECT_GRAPH_KEY, Variables
from tfmsgs.io._files import locations
from tfmsgs.io._files.atomic import Drafts
from tfmsgs.io._files.progress import OnProgress, Progress
from tfmsgs.tensorflow import BundleEntryProto, DataType, TensorShapeProto

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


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
    prefix stays as it was. A warning tells of keys that the object graph, or the SavedModel around
    the prefix, needs and does not get. `progress` is called with the bytes done and in all.
    """
    prefix, dtypes = os.fspath(prefix), dtypes or {}
    folder, stem = locations.split(prefix)
    if (not stem or locations.is_folder(prefix)) and not locations.exists(index_file(prefix)):
        example = locations.join(prefix, "model")
        raise EncodeError(
            f"{prefix!r} is a folder", advice=f"give the files a prefix, such as {example!r}"
        )
    if unknown := [name for name in dtypes if name not in tensors]:
        raise EncodeError(f"dtypes names {unknown[0]!r}, which is not among the tensors")
    keys = {_key(name): name for name in tensors}
    _warn_of_missing_keys(prefix, tensors)  # first, so that a warning made an error loses nothing
    known = tensors.info if isinstance(tensors, Variables) else {}
    counter = Progress(progress, sum(info.nbytes for info in known.values()))

    locations.make_folder(folder or os.curdir)
    entries = {}
    with Drafts() as drafts:
        with drafts.open(data_file(prefix, 0, 1)) as file:
            for key, name in keys.items():
                entries[key] = entry = _write(file, tensors, name, dtypes.get(name))
                counter.advance(known[name].nbytes if known else entry.size)
        with drafts.open(index_file(prefix)) as file:
            file.write(encode_index(entries))
    if not known:
        counter.total = counter.done
        counter.advance(0)
    return prefix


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


def _warn_of_missing_keys(prefix: str, tensors: Mapping[str, object]) -> None:
    graph = None
    if OBJECT_GRAPH_KEY in tensors:
        try:
            graph = object_graph.read(tensors)
        except DecodeError as error:
            warn_caller(f"{index_file(prefix)}: {error}")
    for problem in references.missing_keys(prefix, tensors, graph):
        warn_caller(str(problem))
