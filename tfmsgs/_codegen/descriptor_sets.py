"""Schemas that come compiled: as a descriptor set, or inside Google's `_pb2` modules."""

import ast
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError

from .errors import GenerateError


def read(paths: Iterable[Path], wanted: Callable[[str], bool]) -> tuple[set[str], bytes]:
    """Return the names of the files that sets and modules stand for, and one set of them all.

    A set stands for those of its wanted files that none of the others imports.
    """
    names: set[str] = set()
    files: dict[str, tuple[Path, FileDescriptorProto]] = {}
    modules = []
    for path in paths:
        found = _in_module(path) if path.suffix == ".py" else _in_set(path)
        chosen = [file for file in found if wanted(file.name)]
        names |= {file.name for file in chosen} - {n for file in chosen for n in file.dependency}
        for file in found:
            other, first = files.setdefault(file.name, (path, file))
            if first is not file and not _agree(first, file):
                raise GenerateError(f"{other} and {path} hold different versions of {file.name}")
            modules += [(path, file)] * (path.suffix == ".py")

    for module, file in modules:  # their imports are installed beside them
        site = Path(*module.absolute().parts[: -len(PurePosixPath(file.name).parts)])
        for name in (name for name in file.dependency if name not in files):
            path = site / f"{name.removesuffix('.proto').replace('-', '_')}_pb2.py"
            for imported in _in_module(path) if path.is_file() else ():
                if imported.name == name:
                    files[name] = path, imported
                    modules.append(files[name])
    return names, FileDescriptorSet(file=[file for _, file in files.values()]).SerializeToString()


def _agree(a: FileDescriptorProto, b: FileDescriptorProto) -> bool:
    """Comments do not count, and nor do Google's own files, which protoc has itself."""
    both = FileDescriptorSet(file=[a, b]).file
    for file in both:
        file.ClearField("source_code_info")
    return a.name.startswith("google/protobuf/") or both[0] == both[1]


def _in_set(path: Path) -> list[FileDescriptorProto]:
    try:
        files = list(FileDescriptorSet.FromString(path.read_bytes()).file)
    except DecodeError:
        files = []
    # protobuf hands over as bytes what is not UTF-8.
    if not files or not all(isinstance(f.name, str) and "." in f.name for f in files):
        raise GenerateError(
            f"{path} is neither a .proto file nor a whole binary descriptor set, "
            "such as `protoc -o` and `buf build -o` write"
        )
    return files


def _in_module(path: Path) -> list[FileDescriptorProto]:
    try:
        files = list(in_source(path.read_bytes()))
    except (SyntaxError, ValueError, DecodeError) as error:
        raise GenerateError(f"{path} is damaged: {error}") from None
    if not files and not path.stem.endswith("_pb2"):  # some only pass another's names on
        raise GenerateError(f"{path} holds no descriptor; is it a _pb2 module?")
    return files


def in_source(source: bytes) -> Iterator[FileDescriptorProto]:
    """Yield the descriptors of a `_pb2` module. It is read, and not run."""
    for call in ast.walk(ast.parse(source)):
        match call:
            case ast.Call(ast.Attribute(attr="AddSerializedFile"), [ast.Constant(bytes(data))]):
                yield FileDescriptorProto.FromString(data)
            case ast.keyword("serialized_pb", ast.Constant(bytes(data))):
                yield FileDescriptorProto.FromString(data)
            case ast.keyword("serialized_pb", ast.Call(args=[ast.Constant(str(text))])):
                yield FileDescriptorProto.FromString(text.encode("latin-1"))  # Python 2's `_b()`
