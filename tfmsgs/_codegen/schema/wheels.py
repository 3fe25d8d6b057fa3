"""Finds the file descriptors inside a wheel, without importing or running any of it."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from google.protobuf.message import DecodeError

from tfmsgs._codegen.descriptor_sets import in_source
from tfmsgs._codegen.schema import descriptors as d

# About half of TensorFlow's files have no Python module, and are only in these libraries.
_LIBRARY = re.compile(
    r"/(libtensorflow_(cc|framework)|lib_pywrap_tensorflow_common|_pywrap_tensorflow_internal)"
    r"\.so(\.\d+)?$"
)
# A descriptor starts with field 1, the file's name. The pattern is anchored at the name's
# end because a literal is what keeps the search of 800 MB fast.
_NAME_END = re.compile(rb"\.proto[\x12\x1a\x22\x2a]")
_NAME_FIELD = re.compile(rb"\n(.)([\w./-]+)\Z", re.DOTALL)
_LONGEST_NAME = 127


def read_wheel(path: Path) -> Iterator[d.File]:
    """Yield the descriptors in a wheel's `_pb2` modules, then those in its libraries."""
    with zipfile.ZipFile(path) as wheel:
        names = sorted(wheel.namelist())
        for name in names:
            if name.endswith("_pb2.py"):
                yield from (_placed(file, name) for file in in_source(wheel.read(name)))
        for name in filter(_LIBRARY.search, names):
            yield from _in_library(wheel.read(name))


def _placed(file: d.File, module: str) -> d.File:
    """TFDS compiles its files from inside their folder, so their names lack it."""
    folder = PurePosixPath(module).parent
    file.name, *file.dependency[:] = (
        name if "/" in name else str(folder / name) for name in (file.name, *file.dependency)
    )
    return file


def _in_library(data: bytes) -> Iterator[d.File]:
    for name_end in _NAME_END.finditer(data):
        end = name_end.end() - 1
        name = _NAME_FIELD.search(data, max(0, end - _LONGEST_NAME - 2), end)
        if name and ord(name[1]) == len(name[2]):
            yield _longest_descriptor(data, name.start())


def _longest_descriptor(data: bytes, position: int) -> d.File:
    """Read fields for as long as they are a descriptor's: nothing marks where one ends."""
    file = d.File()
    last_number = 0
    while position < len(data):
        number, wire_type = divmod(data[position], 8)
        field = d.File.DESCRIPTOR.fields_by_number.get(number)
        if field is None or number < last_number + (not field.is_repeated):
            break
        is_varint = field.type in (field.TYPE_INT32, field.TYPE_ENUM)
        if wire_type != (0 if is_varint else 2):
            break
        value, end = _varint(data, position + 1)
        end += 0 if is_varint else value
        try:
            file.MergeFrom(d.File.FromString(data[position:end]))
        except DecodeError:
            break
        last_number, position = number, end
    return file


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = length = 0
    for length, byte in enumerate(data[start : start + 5], 1):
        value |= (byte & 0x7F) << 7 * (length - 1)
        if byte < 0x80:
            break
    return value, start + length
