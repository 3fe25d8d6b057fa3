"""Reading and writing checkpoints. numpy is imported only once values are needed."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import IO, TYPE_CHECKING, Any, Self

from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.lazy import public
from tfmsgs.ext import shapes
from tfmsgs.io._checkpoint.files import data_file, find_prefix, index_file, open_at
from tfmsgs.io._checkpoint.index import (
    Index,
    Piece,
    VariableInfo,
    check_slices_cover,
    decode_index,
    encode_index,
    located,
)
from tfmsgs.io._files import locations
from tfmsgs.io._files.atomic import replacing
from tfmsgs.tensorflow import BundleEntryProto, DataType, TensorShapeProto

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

_VALUE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"


class Checkpoint(Mapping[str, "NDArray[Any]"]):
    """A TensorFlow checkpoint, as a mapping from names to arrays that are read on demand.

    `path` is a prefix, a training folder (for its latest checkpoint), a SavedModel's folder, or
    any file of the checkpoint, and may be an fsspec URL. Opening reads only the index. Each lookup
    reads a new array and verifies its checksum; damage raises `DecodeError`. No file stays open.
    """

    __module__ = "tfmsgs.io"

    prefix: str
    """What the names of the checkpoint's files start with."""

    def __init__(self, path: locations.Location) -> None:
        self.prefix = find_prefix(os.fspath(path))
        location = index_file(self.prefix)
        with locations.open_binary(location) as file, located(location):
            self._index = decode_index(file.read())

    @classmethod
    def _empty(cls, prefix: str) -> Self:
        checkpoint = cls.__new__(cls)
        checkpoint.prefix, checkpoint._index = prefix, Index(0, "little", {}, {})
        return checkpoint

    @property
    def info(self) -> Mapping[str, VariableInfo]:
        """Each variable's `dtype`, `shape`, `nbytes` and `slices`, known without reading data."""
        return MappingProxyType(self._index.info)

    @property
    def shards(self) -> int:
        """The number of data files."""
        return self._index.shards

    def __len__(self) -> int:
        return len(self._index.info)

    def __iter__(self) -> Iterator[str]:
        return iter(self._index.info)

    def __contains__(self, name: object) -> bool:
        return name in self._index.info

    def __repr__(self) -> str:
        return f"Checkpoint({self.prefix!r})"

    def __getitem__(self, name: str) -> NDArray[Any]:
        from tfmsgs.io._checkpoint import data

        info, pieces = self._checked(name)
        with self._in_index(name):
            array = data.allocate(info.shape, info.dtype)
        views = [array[region] for region in info.slices] or [array]
        for view, piece in zip(views, pieces, strict=True):
            with self._opened(name, piece) as file:
                data.read_into(view, file, piece, info.dtype, self._index.byteorder)
        return array

    def verify(self, *names: str) -> None:
        """Check the named variables, or all, and raise `DecodeError` at the first damaged one.

        Nothing is kept, and numbers pass through a small buffer.
        """
        from tfmsgs.io._checkpoint import data

        for name in names or self:
            info, pieces = self._checked(name)
            for piece in pieces:
                with self._opened(name, piece) as file:
                    data.verify(file, piece, info.dtype, self._index.byteorder)

    def _checked(self, name: str) -> tuple[VariableInfo, list[Piece]]:
        """Look a variable up, and make sure that the files have the bytes for its shape."""
        from tfmsgs.io._checkpoint import data

        if name not in self:
            error = KeyError(name)
            if f"{name}{_VALUE_SUFFIX}" in self:
                error.add_note(f"Did you mean {name + _VALUE_SUFFIX!r}?")
            raise error
        info, pieces = self._index.info[name], self._index.pieces[name]
        with self._in_index(name):
            check_slices_cover(info)
            for piece in pieces:
                data.check_size(piece, info.dtype)
        for piece in pieces:
            location = data_file(self.prefix, piece.shard, self.shards)
            try:
                size = locations.size(location)
            except FileNotFoundError:
                raise DecodeError(f"{location}: the data file of {name!r} is missing") from None
            if piece.offset + piece.size > size:
                raise DecodeError(
                    f"{location}: variable {name!r} ends at byte {piece.offset + piece.size} "
                    f"of {size}; is the file cut short?"
                )
        return info, pieces

    def _in_index(self, name: str) -> contextlib.AbstractContextManager[None]:
        return located(f"{index_file(self.prefix)}: variable {name!r}")

    @contextlib.contextmanager
    def _opened(self, name: str, piece: Piece) -> Iterator[IO[bytes]]:
        location = data_file(self.prefix, piece.shard, self.shards)
        with (
            open_at(location, piece.offset, piece.size) as file,
            located(f"{location}: variable {name!r} at byte {piece.offset}"),
        ):
            yield file


@public("tfmsgs.io")
def write_checkpoint(
    prefix: locations.Location,
    tensors: Mapping[str, object],
    *,
    dtypes: Mapping[str, DataType | DTypeLike] | None = None,
) -> str:
    """Write arrays as a local checkpoint that TensorFlow reads, and return its prefix.

    Values are taken one at a time, so copying a `Checkpoint` needs memory for one variable.
    `dtypes` converts the variables that it names, or marks them as quantized: floats may round,
    and any other change of a value is an error. If writing fails, an older checkpoint with this
    prefix stays as it was.
    """
    from tfmsgs.io._checkpoint import data

    prefix = os.fspath(prefix)
    if locations.is_url(prefix):
        raise ValueError(f"{prefix}: a checkpoint is written to a local path; upload it afterwards")
    if os.path.isdir(prefix) or not os.path.basename(prefix):
        example = os.path.join(prefix, "model")
        raise ValueError(f"{prefix!r} is a folder; give the files a prefix, such as {example!r}")
    if strangers := [name for name in dtypes or () if name not in tensors]:
        raise ValueError(f"dtypes names {strangers[0]!r}, which is not among the tensors")
    known = tensors.info if isinstance(tensors, Checkpoint) else {}
    wanted = {**{name: info.dtype for name, info in known.items()}, **(dtypes or {})}
    keys = {_key(name): name for name in tensors}

    os.makedirs(os.path.dirname(prefix) or os.curdir, exist_ok=True)
    data_path = data_file(prefix, 0, 1)
    with (
        contextlib.ExitStack() as rollback,
        replacing(index_file(prefix)) as index,
        replacing(data_path) as file,
    ):
        entries = {}
        for key, name in keys.items():
            array, dtype = data.prepare(name, tensors[name], wanted.get(name))
            offset = file.tell()
            checksum = data.write(file, array, dtype)
            entries[key] = BundleEntryProto(
                dtype=dtype,
                shape=shapes.from_tuple(TensorShapeProto, array.shape),
                offset=offset,
                size=file.tell() - offset,
                crc32c=checksum,
            )
            del array  # before the next one is read
        index.write(encode_index(entries))
        index.flush()
        # The data file is replaced first, so it has to come back if the index cannot follow.
        rollback.enter_context(_restored_on_failure(os.path.realpath(data_path)))
    return prefix


def _key(name: object) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a variable's name is a str, not {type(name).__name__}")
    if not name:
        raise ValueError("a variable's name cannot be empty")
    return name.encode(errors="surrogateescape")


@contextlib.contextmanager
def _restored_on_failure(path: str) -> Iterator[None]:
    backup = os.path.join(os.path.dirname(path), f".tfmsgs-{os.urandom(8).hex()}.old")
    try:
        os.link(path, backup)
    except OSError:  # there is no older file, or the file system has no links
        with contextlib.suppress(FileNotFoundError):
            os.rename(path, backup)
    try:
        yield
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.replace(backup, path)
            os.unlink(backup)  # renaming one link of a file to another leaves both
        raise
    with contextlib.suppress(FileNotFoundError):
        os.unlink(backup)
