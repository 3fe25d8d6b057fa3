"""Reading the usual checkpoint, TensorFlow's "tensor bundle": an index and its data files."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.io._checkpoint.files import data_file, index_file
from tfmsgs.io._checkpoint.index import OBJECT_TYPES, Index, Piece, VariableInfo, check_slices_cover
from tfmsgs.io._checkpoint.sstable import CUT_SHORT, Cursor
from tfmsgs.io._files import lfs, locations
from tfmsgs.io._files.crc32c import crc32c, masked
from tfmsgs.tensorflow import DataType

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_ONE_REQUEST = 2**23  # a remote variable up to this size is fetched unasked, as a whole
_LONGEST_POINTER = 1024  # as Git LFS specifies


class Bundle:
    """Reads the values that an index describes. numpy is imported only once they are needed."""

    def __init__(self, prefix: str, index: Index) -> None:
        self.prefix = prefix
        self.index = index
        self.info = index.info
        self.shards = index.shards
        self._is_remote = locations.is_url(prefix)
        self._index_file = index_file(prefix)
        self._data_files: dict[int, str] = {}

    def read(self, name: str) -> NDArray[Any]:
        from tfmsgs.io._checkpoint import data

        if (plain := self._read_plain(name)) is not None:
            return plain
        info, pieces = self._checked(name)
        with self._in_index(name):
            array = data.allocate(info.shape, info.dtype)
        views = [array[region] for region in info.slices] or [array]
        for view, piece in zip(views, pieces, strict=True):
            with self._opened(name, piece) as file:
                data.read_into(view, file, piece, info.dtype, self.index.byteorder)
        return array

    def _read_plain(self, name: str) -> NDArray[Any] | None:
        """Read a whole, sound, local variable in few steps, or leave it and its error to `read`."""
        from tfmsgs.io._checkpoint import data

        info, piece = self.info[name], self.index.pieces[name][0]
        if (
            self._is_remote
            or info.slices
            or info.dtype in OBJECT_TYPES
            or piece.size > _ONE_REQUEST
        ):
            return None
        try:
            data.check_size(piece, info.dtype)
            array = data.allocate(info.shape, info.dtype)
            with open(self._data_file(piece.shard), "rb", buffering=0) as file:
                file.seek(piece.offset)
                data.read_into(array, file, piece, info.dtype, self.index.byteorder)
        except (ValueError, OSError, OverflowError):
            return None
        return array

    def verify(self, name: str) -> None:
        from tfmsgs.io._checkpoint import data

        info, pieces = self._checked(name)
        for piece in pieces:
            with self._opened(name, piece) as file:
                data.verify(file, piece, info.dtype, self.index.byteorder)

    def stream(self, name: str) -> Iterator[NDArray[np.uint8]]:
        """Yield the bytes of an unsliced variable of numbers as they are stored."""
        from tfmsgs.io._checkpoint import data

        [piece] = self._checked(name)[1]
        with self._opened(name, piece) as file:
            yield from data.stream(file, piece)

    def string(self, name: str) -> bytes | None:
        """Return one intact string without numpy, or None, which leaves the rest to `read`."""
        info, (piece, *_) = self.info[name], self.index.pieces[name]
        if info.dtype != DataType.DT_STRING or info.shape or piece.size > _ONE_REQUEST:
            return None
        with contextlib.suppress(DecodeError, OSError, ValueError, OverflowError):
            with self._opened(name, piece) as file:
                cursor = Cursor(file.read(piece.size))
            length = cursor.varint()
            rest = cursor.take(4 + length)  # the checksum of the length, then the bytes
            crc = crc32c(rest, crc32c(length.to_bytes(4, self.index.byteorder)))
            if masked(crc) == piece.checksum and not cursor.has_more():
                return rest[4:]
        return None

    def absent(self) -> Iterator[tuple[DecodeError, set[str]]]:
        """Yield an error for each data file that is missing or cut short, and what it costs."""
        ends: dict[int, list[tuple[int, str]]] = {}
        for name, pieces in self.index.pieces.items():
            for piece in pieces:
                ends.setdefault(piece.shard, []).append((piece.offset + piece.size, name))
        for shard, own in sorted(ends.items()):
            location = self._data_file(shard)
            try:
                size = locations.size(location)
            except FileNotFoundError:
                yield _missing(location), {name for _, name in own}
                continue
            if size < _LONGEST_POINTER and (pointer := _as_pointer(location)):
                yield pointer, {name for _, name in own}
            elif lost := {name for end, name in own if end > size}:
                problem = f"has {size} of its {max(own)[0]} bytes"
                yield DecodeError(problem, source=location, offset=size, advice=CUT_SHORT), lost

    def _data_file(self, shard: int) -> str:
        if shard not in self._data_files:
            self._data_files[shard] = data_file(self.prefix, shard, self.shards)
        return self._data_files[shard]

    def _checked(self, name: str) -> tuple[VariableInfo, list[Piece]]:
        """Look a variable up, and make sure that the files have the bytes for its shape."""
        from tfmsgs.io._checkpoint import data

        info, pieces = self.info[name], self.index.pieces[name]
        with self._in_index(name):
            check_slices_cover(info)
            for piece in pieces:
                data.check_size(piece, info.dtype)
        if not self._is_remote or info.nbytes > _ONE_REQUEST:
            for piece in pieces:
                self._check_end(name, piece)
        return info, pieces

    def _check_end(self, name: str, piece: Piece) -> None:
        location = self._data_file(piece.shard)
        try:
            size = locations.size(location)
        except FileNotFoundError:
            raise _missing(location) from None
        if (end := piece.offset + piece.size) > size:
            raise _as_pointer(location) or DecodeError(
                f"variable {name!r} ends at byte {end} of {size}",
                source=location,
                offset=size,
                advice=CUT_SHORT,
            )

    def _in_index(self, name: str) -> contextlib.AbstractContextManager[None]:
        return located(self._index_file, f"variable {name!r}")

    @contextlib.contextmanager
    def _opened(self, name: str, piece: Piece) -> Iterator[IO[bytes]]:
        location = self._data_file(piece.shard)
        try:
            if self._is_remote and piece.size <= _ONE_REQUEST:
                yield io.BytesIO(self._fetched(name, piece, location))
            else:
                with locations.open_at(location, piece.offset, piece.size) as file:
                    yield file
        except DecodeError as error:
            if error.source is None:
                lfs.refuse_pointer(location)
                path = f"variable {name!r} at byte {piece.offset}"
                error._with(source=location, path=path, offset=piece.offset)
            raise

    def _fetched(self, name: str, piece: Piece, location: str) -> bytes:
        try:
            return locations.read_range(location, piece.offset, piece.size)
        except (OSError, OverflowError):
            self._check_end(name, piece)  # stores have many ways to refuse a range past the end
            raise


def _missing(location: str) -> DecodeError:
    return DecodeError("the data file is missing", source=location)


def _as_pointer(location: str) -> DecodeError | None:
    try:
        lfs.refuse_pointer(location)
    except DecodeError as error:
        return error
    return None
