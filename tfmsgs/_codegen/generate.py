"""Generate a package from a user's own schema."""

import contextlib
import hashlib
import keyword
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from . import output, shipped
from .errors import GenerateError, StaleError
from .layout import Layout, walk_extensions, walk_messages
from .names import join
from .protoc import WELL_KNOWN, compile_sources
from .reading.reader import Additions, Schema
from .render import render
from .shipped import SHIPPED_SCHEMA
from .sources import Location, Sources, collect
from .user_methods import find_methods

__all__ = ["SHIPPED_SCHEMA", "GenerateError", "StaleError", "export_protos", "generate"]


class Package(NamedTuple):
    files: dict[str, bytes]
    """The content of each module, by its path in the package."""
    warnings: list[str]


def generate(
    protos: Location | Iterable[Location],
    out_dir: Location,
    *,
    include: Iterable[Location] = (),
    exclude: Iterable[str] = (),
    optional_messages: bool = False,
    check: bool = False,
) -> list[str]:
    """Make `out_dir` a package with the classes of some schema files, or of folders of them.

    Returns its warnings. Raises GenerateError, before it writes anything, if the schema does not
    compile or a file that it did not generate is in the way. With `check` it writes nothing, and
    raises StaleError if it would have.
    """
    root = Path(os.path.abspath(out_dir))
    if not root.name.isidentifier() or keyword.iskeyword(root.name):
        raise GenerateError(f"{root}: Python cannot import a package named {root.name!r}")
    if root.name == "tfmsgs":
        raise GenerateError(f"{root}: the package would hide tfmsgs itself; choose another name")
    with _file_errors(root):
        paths = [protos] if isinstance(protos, str | os.PathLike) else protos
        sources = collect(paths, include, exclude)
    package = build_package(sources, root, optional_messages=optional_messages)
    update(root, package.files, check=check)
    return package.warnings


def export_protos(out_dir: Location, *, check: bool = False) -> None:
    """Write the .proto files of tfmsgs's own classes under a folder, by the rules of `generate`."""
    update(Path(os.path.abspath(out_dir)), shipped.proto_files(), check=check)


def build_package(
    sources: Sources, root: Path | None, *, optional_messages: bool = False
) -> Package:
    """Return the package of a schema, with the methods of the folder `ext` in `root`."""
    with _file_errors(root):
        files = compile_sources(sources, fallback=SHIPPED_SCHEMA)
        own = _own_files(files, sources)
        generated = own | _google_files_used(files, own)
        types = Layout(files, generated).public_paths
        methods, class_methods = find_methods(root, types) if root else ({}, {})
        additions = Additions(methods, class_methods, optional_messages=optional_messages)
        modules = render(Schema(files, generated, additions), standalone=True)
    modules["__init__.py"] += f"\n# @@protoc_insertion_point({run_mark(modules)})\n".encode()
    return Package(modules, _fork_warnings(files, own))


def run_mark(modules: Iterable[str]) -> str:
    """Return a name that tells a run from those on other files. buf shows it when they clash."""
    digest = hashlib.sha256(" ".join(sorted(modules)).encode()).hexdigest()
    return f"buf_needs_strategy_all_{digest[:8]}"


def update(root: Path, files: Mapping[str, bytes], *, check: bool = False) -> None:
    with _file_errors(root):
        pending = output.changes(root, files)
        _check_overwrites(pending, root)
        if not check:
            output.apply(root, pending)
        elif pending:
            raise StaleError(pending)


@contextlib.contextmanager
def _file_errors(root: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = error.filename or root
        raise GenerateError(f"{place}: {error.strerror}" if place else str(error)) from error


def _own_files(files: list[FileDescriptorProto], sources: Sources) -> set[str]:
    """Return the files that the user gave, less mere imports for which tfmsgs has the classes."""
    compiled = {file.name for file in FileDescriptorSet.FromString(sources.compiled).file}
    own = set()
    for file in files:  # imports first
        # An import also reaches what the search passes over: linked and hidden folders.
        is_given = sources.path_of(file.name) or file.name in compiled
        is_googles = file.name.startswith("google/protobuf/")
        if file.name in sources.names:
            own |= {file.name} - WELL_KNOWN
        elif is_given and not is_googles:
            is_ours = own.isdisjoint(file.dependency) and shipped.covers(file)
            own |= set() if is_ours else {file.name}
    return own


def _google_files_used(files: list[FileDescriptorProto], own: set[str]) -> set[str]:
    """Return the files of Google's that tfmsgs lacks, and whose types the schema uses.

    descriptor.proto is mostly imported to declare options, and then no class of it is needed.
    """
    used: set[str] = set()
    wanted = set()
    for file in reversed(files):  # importers first
        messages = list(walk_messages(file))
        if file.name not in own:
            defined = {name for name, _ in messages}
            defined |= {join(file.package, enum.name) for enum in file.enum_type}
            defined |= {f"{name}.{enum.name}" for name, m in messages for enum in m.enum_type}
            lacking = file.name.startswith("google/protobuf/") and file.name not in WELL_KNOWN
            if not (lacking and defined & used):
                continue
            wanted.add(file.name)
        used |= {field.type_name[1:] for _, message in messages for field in message.field}
        used |= {extension.type_name[1:] for _, extension in walk_extensions(file)}
        for method in (method for service in file.service for method in service.method):
            used |= {method.input_type[1:], method.output_type[1:]}
    return wanted


def _fork_warnings(files: list[FileDescriptorProto], own: set[str]) -> list[str]:
    pairs = [
        (file.name, imported)
        for file in files
        for imported in file.dependency
        if imported in own and file.name not in own and not file.name.startswith("google/")
    ]
    if not pairs:
        return []
    (name, imported), others = pairs[0], len({name for name, _ in pairs}) - 1
    return [
        f"{name} comes from tfmsgs, so its fields hold tfmsgs's classes and not those of your "
        f"{imported}; add a copy of it to use yours"
        + (f" (and likewise {others} more of its files)" if others else "")
    ]


def _check_overwrites(paths: Iterable[Path], root: Path) -> None:
    for path in paths:
        folders = [folder for folder in path.parents if folder.is_relative_to(root)]
        in_the_way = [folder for folder in folders if folder.exists() and not folder.is_dir()]
        if os.path.lexists(path) and not output.is_generated(path, root):
            in_the_way.append(path)
        if in_the_way:
            raise GenerateError(
                f"{in_the_way[0]} was not generated by tfmsgs for this package, and would be "
                "overwritten; move it, or choose another folder"
            )
