"""Where each file and type of a schema goes in Python."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
)

from . import names
from .names import join


def walk_messages(file: FileDescriptorProto) -> Iterator[tuple[str, DescriptorProto]]:
    """Yield every message of a file with its full name, parents first."""

    def walk(
        scope: str, messages: Iterable[DescriptorProto]
    ) -> Iterator[tuple[str, DescriptorProto]]:
        for message in messages:
            yield join(scope, message.name), message
            yield from walk(join(scope, message.name), message.nested_type)

    return walk(file.package, file.message_type)


def walk_extensions(file: FileDescriptorProto) -> Iterator[tuple[str, FieldDescriptorProto]]:
    """Yield every extension of a file with its full name."""
    yield from ((join(file.package, each.name), each) for each in file.extension)
    for scope, message in walk_messages(file):
        yield from ((join(scope, each.name), each) for each in message.extension)


def member_names(message: DescriptorProto) -> dict[str, str]:
    """Return the Python name of each field, extension and nested type of a message."""
    members = [field.name for field in (*message.field, *message.extension)]
    members += [nested.name for nested in message.nested_type]
    members += [nested.name for nested in message.enum_type]
    return names.python_names(members, names.usable_in_message)


class Layout:
    """The modules of the files to generate, and the symbols of every type that they can use.

    Files that are not among `generated` are tfmsgs's own, and are reached by their public names.
    """

    def __init__(self, files: list[FileDescriptorProto], generated: Collection[str]) -> None:
        self.symbols: dict[str, str] = {}
        self.public_paths: dict[str, str] = {}
        """The full name of each generated type, by its dotted path under the root package."""
        self.modules: dict[str, str] = {}
        self.service_modules: dict[str, str] = {}

        by_package = defaultdict(list)
        self._children: dict[str, set[str]] = defaultdict(set)
        for file in sorted(files, key=lambda file: file.name):
            by_package[file.package].append(file)
            self._children[file.package] |= {message.name for message in file.message_type}
            self._children[file.package] |= {enum.name for enum in file.enum_type}
            if file.name in generated:
                self._children[file.package] |= {extension.name for extension in file.extension}
            package = file.package
            while package:
                package, _, name = package.rpartition(".")
                self._children[package].add(name)

        for package, members in by_package.items():
            self._name_modules(package, [file for file in members if file.name in generated])
            for file in members:
                self._name_types(file)

    def names_in(self, package: str) -> dict[str, str]:
        """Return the Python name of each type and subpackage of a proto package."""
        return names.python_names(self._children[package], names.usable_in_module)

    def package(self, package: str) -> str:
        """Return the Python package of a proto package, relative to the root ("" for the root)."""
        if not package:
            return ""
        parent, _, name = package.rpartition(".")
        known = names.python_names({name, *self._children[parent]}, names.usable_in_module)
        return f"{self.package(parent)}.{known[name]}"

    def _name_modules(self, package: str, files: list[FileDescriptorProto]) -> None:
        stems = [_module_name(file.name, 1) for file in files]
        taken = set(self.names_in(package).values())
        for file, stem in zip(files, stems, strict=True):
            name = stem if stems.count(stem) == 1 else _module_name(file.name, 2)
            for modules, suffix in ((self.modules, ""), (self.service_modules, "_grpc")):
                free = names.unique(name + suffix, taken)
                taken.add(free)
                modules[file.name] = f"{self.package(package)}.{free}"

    def _name_types(self, file: FileDescriptorProto) -> None:
        module = self.modules.get(file.name) or f"tfmsgs{self.package(file.package)}"
        top = self.names_in(file.package)
        declared = [*_names(file.message_type), *_names(file.enum_type)]
        declared += _names(file.extension) if file.name in self.modules else []
        spelt = {join(file.package, name): top[name] for name in declared}
        for full_name, message in walk_messages(file):
            members = member_names(message)
            for name in _names([*message.nested_type, *message.enum_type, *message.extension]):
                spelt[f"{full_name}.{name}"] = f"{spelt[full_name]}.{members[name]}"
        for full_name, qualified in spelt.items():
            self.symbols[full_name] = f"{module}:{qualified}"
            if file.name in self.modules:
                self.public_paths[f"{self.package(file.package)}.{qualified}"] = full_name


def _names(
    parts: Iterable[DescriptorProto | EnumDescriptorProto | FieldDescriptorProto],
) -> list[str]:
    return [part.name for part in parts]


def _module_name(file_name: str, depth: int) -> str:
    """Return a private module name made of the last `depth` parts of a file's path."""
    parts = PurePosixPath(file_name).with_suffix("").parts[-depth:]
    return "_" + ("_".join(re.findall(r"[a-z0-9]+", " ".join(parts).lower())) or "proto")
