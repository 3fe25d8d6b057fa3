"""Weights outside checkpoints: safetensors, npz, and the constants of a frozen graph."""

from __future__ import annotations

import contextlib
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfmsgs._operations.convert.arrays import SAFETENSORS_TYPES
from tfmsgs._operations.formats import Holds
from tfmsgs._operations.inputs.kinds import Input
from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.ext import dtypes
from tfmsgs.io._checkpoint import data
from tfmsgs.io._checkpoint.index import VariableInfo, known_shape
from tfmsgs.io._checkpoint.sstable import CUT_SHORT
from tfmsgs.io._checkpoint.variables import Variables
from tfmsgs.tensorflow import DataType

if TYPE_CHECKING:
    from tfmsgs._operations.inputs.content import Content
    from tfmsgs._operations.inputs.request import Request
    from tfmsgs._operations.summaries import Facts
    from tfmsgs.io._files.progress import Progress
    from tfmsgs.tensorflow import GraphDef

_LONGEST_HEADER = 100_000_000  # the format's own limit
_NUMPY_NAMES = {kind: name for name, kind in SAFETENSORS_TYPES.items()}


@dataclass
class ArrayFile(Input):
    variables: Variables

    @property
    def title(self) -> str:
        return str(self.format)

    @property
    def holds(self) -> Holds:
        return Holds.WEIGHTS

    def files(self) -> Iterator[str]:
        yield self.name

    def summary(self, progress: Progress) -> tuple[str, Facts]:
        from tfmsgs._operations.summaries.models import weights

        return "checkpoint", weights(self.variables, shards=1)

    def weights(self) -> Variables:
        return self.variables


def read_safetensors(request: Request) -> ArrayFile:
    return ArrayFile(request.name, _Safetensors(_only_file(request)), format="safetensors")


def read_npz(request: Request) -> ArrayFile:
    return ArrayFile(request.name, _Npz(_only_file(request)), format="npz")


def _only_file(request: Request) -> Content:
    if len(request.locations) > 1:
        problem = f"matches {len(request.locations)} files"
        raise DecodeError(problem, source=request.name, advice="only records may be many")
    return request.content(request.locations[0])


class _Listed(Variables):
    """Variables that are listed once, when their file is opened."""

    def __init__(self) -> None:
        self._info: dict[str, VariableInfo] = {}

    @property
    def info(self) -> Mapping[str, VariableInfo]:
        return self._info


class Constants(_Listed):
    """The tensors of a graph's `Const` nodes."""

    def __init__(self, graph: GraphDef, name: str) -> None:
        super().__init__()
        self._name = name
        with located(name):
            self._tensors = graph.constants()
        for key, tensor in self._tensors.items():
            with located(name, f"constant {key!r}"):
                shape = known_shape(tensor.tensor_shape)
            size = 0
            with contextlib.suppress(DecodeError):  # a resource or a variant
                size = math.prod(shape) * dtypes.numpy_dtype(tensor.dtype).itemsize
            self._info[key] = VariableInfo(tensor.dtype, shape, size)

    def __getitem__(self, name: str) -> NDArray[Any]:
        with located(self._name, f"constant {name!r}"):
            return self._tensors[name].to_numpy(copy=False)


class _Safetensors(_Listed):
    """The length of a JSON header, the header, then the arrays, little-endian and end to end."""

    def __init__(self, content: Content) -> None:
        super().__init__()
        self._content = content
        with content.open() as file, located(content.name):
            length = int.from_bytes(file.read(8), "little")
            if length > min(content.size - 8, _LONGEST_HEADER):
                raise DecodeError(f"declares a header of {length} bytes", advice=CUT_SHORT)
            header = _parse_header(file.read(length))
        self._offsets: dict[str, int] = {}
        for key, entry in header.items():
            with located(content.name, f"array {key!r}"):
                self._offsets[key], self._info[key] = _described(entry)
            self._offsets[key] += 8 + length
        end = 8 + length
        for start, size, key in sorted(
            (self._offsets[k], i.nbytes, k) for k, i in self._info.items()
        ):
            if start != end:
                problem = f"array {key!r} does not start where the one before it ends"
                raise DecodeError(problem, source=content.name, offset=start)
            end += size
        if end != content.size:
            advice = CUT_SHORT if end > content.size else None
            problem = f"has {content.size} bytes, but its header describes {end}"
            raise DecodeError(problem, source=content.name, advice=advice)

    def __getitem__(self, name: str) -> NDArray[Any]:
        info = self._info[name]
        with self._content.open() as file:
            file.seek(self._offsets[name])
            dtype = dtypes.numpy_dtype(info.dtype).newbyteorder("<")
            return np.frombuffer(file.read(info.nbytes), dtype).reshape(info.shape)

    def _chunks(self, name: str) -> Iterator[NDArray[np.uint8]]:
        info = self._info[name]
        with self._content.open() as file, located(self._content.name, f"array {name!r}"):
            file.seek(self._offsets[name])
            dtype = dtypes.numpy_dtype(info.dtype)
            yield from _streamed(
                file, dtype if np.little_endian else dtype.newbyteorder(), info.nbytes
            )


def _parse_header(text: bytes) -> dict[str, object]:
    try:
        header = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DecodeError(f"the header is not JSON: {error}") from None
    if not isinstance(header, dict):
        raise DecodeError("the header is not a JSON object")
    header.pop("__metadata__", None)
    return header


def _described(entry: object) -> tuple[int, VariableInfo]:
    match entry:
        case {"dtype": str(kind), "shape": [*shape], "data_offsets": [int(start), int(end)]} if all(
            type(size) is int and 0 <= size < 2**63 for size in shape
        ):
            if kind not in _NUMPY_NAMES:
                raise DecodeError(f"has the dtype {kind}, which TensorFlow lacks")
            dtype = dtypes.data_type(_NUMPY_NAMES[kind])
            if math.prod(shape) * dtypes.numpy_dtype(dtype).itemsize != end - start:
                raise DecodeError(f"{end - start} bytes are not {kind} of shape {shape}")
            return start, VariableInfo(dtype, tuple(shape), end - start)
    raise DecodeError("has no valid dtype, shape and data_offsets")


def _streamed(file: IO[bytes], dtype: np.dtype[Any], size: int) -> Iterator[NDArray[np.uint8]]:
    for left in range(size, 0, -data.CHUNK_SIZE):
        wanted = min(left, data.CHUNK_SIZE)
        if len(chunk := file.read(wanted)) < wanted:
            raise DecodeError("runs past the end", advice=CUT_SHORT)
        yield from data.chunks_of(np.frombuffer(chunk, dtype))


class _Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]


class _Npz(_Listed):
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
            dtype = DataType.DT_INVALID  # as for dates, which `--drop` can leave out
            with contextlib.suppress(TypeError):
                dtype = dtypes.data_type(header.dtype)
            self._info[key] = VariableInfo(dtype, header.shape, size)

    def __del__(self) -> None:
        self._open.close()

    def __getitem__(self, name: str) -> NDArray[Any]:
        with self._errors(name), self._archive.open(self._members[name]) as file:
            array: NDArray[Any] = np.lib.format.read_array(file, allow_pickle=False)
            if array.dtype.kind == "U":
                array = np.asarray(np.char.encode(array, "utf-8"))
        return array.astype(object) if array.dtype.kind == "S" else array

    def _chunks(self, name: str) -> Iterator[NDArray[np.uint8]]:
        with self._member(name) as (file, header):
            if not self._info[name].dtype:
                raise DecodeError(f"has the dtype {header.dtype}, which TensorFlow lacks")
            if header.is_fortran:
                yield from super()._chunks(name)
            else:
                yield from _streamed(file, header.dtype, self._info[name].nbytes)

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
