"""numpy's npz format, read and written an array at a time."""

from __future__ import annotations

import contextlib
import math
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError, EncodeError, located
from tfmsgs.ext import dtypes
from tfmsgs.io._checkpoint import data
from tfmsgs.io._checkpoint.index import VariableInfo
from tfmsgs.io._checkpoint.variables import OBJECT_GRAPH_KEY, Variables
from tfmsgs.io._files.content import Content
from tfmsgs.io._files.progress import Progress
from tfmsgs.io._weights import arrays
from tfmsgs.tensorflow import DataType

# Unpacked, a member must not leave its folder: by a root, a drive or a step upwards.
_UNFIT_NAME = re.compile(r"[\ud800-\udfff\0]|\A[/\\]|\A[A-Za-z]:[/\\]|(\A|[/\\])\.\.[/\\]")
_LONGEST_MEMBER = 2**16 - 1 - len(".npy")
_MOST_PADDING = 2**27  # numpy pads every string to the longest


class _Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]


class NpzFile(arrays.Listed):
    """A zip archive of `.npy` files. Nothing in it is ever unpickled."""

    def __init__(self, content: Content) -> None:
        super().__init__()
        self._name = content.name
        self._open = contextlib.ExitStack()
        with self._errors(None):
            self._archive = zipfile.ZipFile(self._open.enter_context(content.open()))
        self._members = {m.filename.removesuffix(".npy"): m for m in self._archive.infolist()}
        if len(self._members) < len(self._archive.infolist()):
            raise DecodeError("has two arrays of one name", source=self._name)
        for key, member in self._members.items():
            with self._member(key) as (file, header):
                if header.dtype.hasobject:
                    raise DecodeError("holds pickled objects, which tfmsgs never loads")
                size = math.prod(header.shape) * header.dtype.itemsize
                if min(header.shape, default=0) < 0 or size != member.file_size - file.tell():
                    raise DecodeError(f"has not the bytes of {header.dtype} {list(header.shape)}")
            try:
                dtype = dtypes.data_type(header.dtype)
            except TypeError:  # as for dates
                dtype, self._foreign[key] = DataType.DT_INVALID, str(header.dtype)
            self._info[key] = VariableInfo(dtype, header.shape, size)

    def __del__(self) -> None:
        self._open.close()

    def __getitem__(self, name: str) -> NDArray[Any]:
        with self._errors(name), self._archive.open(self._members[name]) as file:
            array: NDArray[Any] = np.lib.format.read_array(file, allow_pickle=False)
            if array.dtype.kind == "U":
                array = np.asarray(np.char.encode(array, "utf-8"))
        if name == OBJECT_GRAPH_KEY and array.dtype.kind == "S" and not array.shape:
            return np.array(array.tobytes(), object)  # a message, whose last NULs are no padding
        return array.astype(object) if array.dtype.kind == "S" else array

    def stored_bytes(self, name: str) -> Iterator[NDArray[np.uint8]]:
        with self._member(name) as (file, _):
            yield from arrays.streamed(file, np.dtype(np.uint8), self._info[name].nbytes)

    def _chunks(self, name: str) -> Iterator[NDArray[np.uint8]]:
        with self._member(name) as (file, header):
            self._refuse_foreign(name)
            if header.is_fortran:
                yield from super()._chunks(name)
            else:
                yield from arrays.streamed(file, header.dtype, self._info[name].nbytes)

    @contextlib.contextmanager
    def _member(self, name: str) -> Iterator[tuple[IO[bytes], _Header]]:
        with self._errors(name), self._archive.open(self._members[name]) as file:
            is_first = np.lib.format.read_magic(file) == (1, 0)
            read = (
                np.lib.format.read_array_header_1_0
                if is_first
                else np.lib.format.read_array_header_2_0
            )
            yield file, _Header(*read(file))

    @contextlib.contextmanager
    def _errors(self, name: str | None) -> Iterator[None]:
        with located(self._name, None if name is None else f"array {name!r}"):
            try:
                yield
            except DecodeError:
                raise
            except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError) as error:
                raise DecodeError(f"is not valid npz: {error}") from None


def write_weights_as_npz(
    weights: Variables, file: IO[bytes], progress: Progress, name: str
) -> None:
    """Write all the variables, or raise `EncodeError`."""
    own = arrays.numpy_dtypes(weights)
    kept = {key: dtype for key, dtype in own.items() if _fits_npz(key, own)}
    arrays.begin(weights, kept, progress, name, "npz")
    with _Writer(file, name, arrays.DROP) as archive:
        for key, dtype in kept.items():
            if dtype.kind == "O":
                archive.add(key, weights[key])
            else:
                archive.add_numbers(key, dtype, weights.info[key].shape, weights._chunks(key))
            progress.advance(weights.info[key].nbytes)


def write_npz(named: Iterable[tuple[str, NDArray[Any]]], file: IO[bytes], *, name: str) -> None:
    """Write arrays that are in memory, or raise `EncodeError`."""
    by_name, advice = dict(named), "write JSON instead"
    if unfit := [repr(key) for key in by_name if not _fits_npz(key, by_name)]:
        raise EncodeError(f"npz cannot hold {arrays.listed(unfit)}", source=name, advice=advice)
    with _Writer(file, name, advice) as archive:
        for key, array in by_name.items():
            archive.add(key, array)


class _Writer:
    """Writes what `numpy.load` reads without pickle."""

    def __init__(self, file: IO[bytes], name: str, advice: str) -> None:
        self._archive = zipfile.ZipFile(file, "w")
        self._name, self._advice = name, advice
        self._widened: list[str] = []

    def __enter__(self) -> _Writer:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            self._archive.fp = None  # abandon it: closing could raise an error that hides this one
            return
        self._archive.close()
        arrays.warn_of_widening(self._name, "npz", self._widened)

    def add(self, key: str, array: NDArray[Any]) -> None:
        if array.dtype != object:
            self.add_numbers(key, array.dtype.newbyteorder("="), array.shape, data.chunks_of(array))
        elif _fits_fixed_width(array) or (key == OBJECT_GRAPH_KEY and not array.shape):
            with self._member(key) as member:
                np.lib.format.write_array(member, array.astype(bytes), allow_pickle=False)
        else:
            problem = (
                f"npz cannot hold {key!r}, whose strings end in NUL or differ too much in length"
            )
            raise EncodeError(problem, source=self._name, advice=self._advice)

    def add_numbers(
        self,
        key: str,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        chunks: Iterator[NDArray[np.uint8]],
    ) -> None:
        if (stored := arrays.widened_type(dtype)) != dtype:
            self._widened.append(f"{key!r} ({dtype} as {stored})")
        with self._member(key) as member:
            header = {"descr": stored.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            arrays.write_numbers(member, chunks, dtype, stored)

    def _member(self, key: str) -> IO[bytes]:
        return self._archive.open(f"{key}.npy", "w", force_zip64=True)


def _fits_npz(key: str, keys: Collection[str]) -> bool:
    """numpy looks for a member of the very name first, so `w.npy` would give the value of `w`."""
    is_hidden = key.endswith(".npy") and key.removesuffix(".npy") in keys
    return not (is_hidden or _UNFIT_NAME.search(key) or len(key.encode()) > _LONGEST_MEMBER)


def _fits_fixed_width(strings: NDArray[Any]) -> bool:
    lengths = list(map(len, strings.flat))
    padding = max(lengths, default=0) * len(lengths) - sum(lengths)
    return padding <= _MOST_PADDING and not any(item.endswith(b"\0") for item in strings.flat)
