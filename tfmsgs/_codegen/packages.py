"""What each generated package exports, and the index of types by full name."""

from dataclasses import dataclass, field

from betterproto.compile.naming import pythonize_class_name

from . import names
from .reading.reader import Schema


@dataclass
class Package:
    name: str
    """The name of the proto package."""
    module: str
    exports: dict[str, str] = field(default_factory=dict)
    """Symbols by the name that they are exported under."""
    subpackages: set[str] = field(default_factory=set)


def type_index(schema: Schema) -> dict[str, str]:
    """Return the symbol of every message and enum by its full name, and by its former ones."""
    types = [each for file in schema.files for each in file.walk()]
    former = {old: each.symbol for each in types for old in each.formerly}
    return dict(sorted((former | {each.full_name: each.symbol for each in types}).items()))


def packages(schema: Schema) -> list[Package]:
    """Return the packages that hold something, with their parents and the root."""
    found = {"": Package("", "")}

    def package(name: str) -> Package:
        if name not in found:
            found[name] = Package(name, schema.layout.package(name))
            package(name.rpartition(".")[0]).subpackages.add(found[name].module.rpartition(".")[2])
        return found[name]

    for file in schema.files:
        for top in file.types:
            package(file.package).exports[top.name] = top.symbol
        for extension in file.extensions:
            package(file.package).exports[extension.field.attribute] = extension.symbol
        for service in file.services:
            for name in (service.stub, service.base):
                package(file.package).exports[name] = f"{file.service_module}:{name}"

    for home, name, symbol in _aliases(schema):
        usable = name.isidentifier() and names.usable_in_module(name)
        if usable and name not in package(home).subpackages:
            package(home).exports.setdefault(name, symbol)
    return list(found.values())


def _aliases(schema: Schema) -> list[tuple[str, str, str]]:
    """Return (package, name, symbol) for former names, then for betterproto's flat spellings."""
    known = {file.package for file in schema.files}
    former, flat, former_flat = [], [], []
    for file in schema.files:
        for each in file.walk():
            path = each.full_name.removeprefix(file.package).lstrip(".")
            flat.append((file.package, pythonize_class_name(path), each.symbol))
            for old in each.formerly:
                home, path = _split(old, known)
                former.append((home, path, each.symbol))
                former_flat.append((home, pythonize_class_name(path), each.symbol))
    return former + flat + former_flat


def _split(full_name: str, known_packages: set[str]) -> tuple[str, str]:
    """Split a former name after its package, which is known or else spelt in lower case."""
    parts = full_name.split(".")
    for end in range(len(parts) - 1, 0, -1):
        package = ".".join(parts[:end])
        if package in known_packages or package.islower():
            return package, ".".join(parts[end:])
    return "", full_name
