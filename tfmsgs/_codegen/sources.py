"""Which schema files a user means, and the roots that their imports start from."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .errors import GenerateError

Location = str | os.PathLike[str]

_TEXT_SUFFIXES = (".proto", ".protodevel")
_IMPORT = re.compile(rb"""\bimport\s+(?:(?:public|weak|option)\s+)?["']([^"'\n]+)["']""")


@dataclass(frozen=True)
class Sources:
    roots: tuple[Path, ...]
    """The folders in which an import is looked for, in turn."""
    names: frozenset[str]
    """The import path of each file to compile."""
    compiled: bytes = b""
    """A descriptor set of the files that came without their text, and of their imports."""

    def path_of(self, name: str) -> Path | None:
        return next((root / name for root in self.roots if (root / name).is_file()), None)

    def with_imports(self) -> dict[str, Path | None]:
        """Return these files and all that they seem to import, with None for those not found."""
        found: dict[str, Path | None] = {}
        waiting = sorted(self.names)
        for name in waiting:
            if name not in found:
                path = found[name] = self.path_of(name)
                waiting += map(os.fsdecode, _IMPORT.findall(path.read_bytes()) if path else ())
        return found

    def better_root(self) -> Path | None:
        """Return a folder above or below the roots that has an import which they lack."""
        missing = (name for name, path in self.with_imports().items() if path is None)
        for name in (name for name in missing if not name.startswith("google/protobuf/")):
            for root in self.roots:
                ending = len(PurePosixPath(name).parts) - 1
                below = ((root / own).parents[ending] for own in self.names if _ends(own, name))
                for folder in (*Path(os.path.abspath(root)).parents, *sorted(below)):
                    if (folder / name).is_file():
                        return folder if root.is_absolute() else Path(os.path.relpath(folder))
        return None


def _ends(name: str, ending: str) -> bool:
    return name.endswith(f"/{ending}")


def collect(
    paths: Iterable[Location], include: Iterable[Location] = (), exclude: Iterable[str] = ()
) -> Sources:
    """Return the files among some paths, and under those that are folders.

    A file's root is the first folder of `include` that holds it. Without one it is the folder that
    was named, or the file's own. A folder without .proto files stands for its `_pb2` modules.
    """
    roots, patterns = [Path(folder) for folder in include], list(exclude)
    if absent := [root for root in roots if not root.is_dir()]:
        raise GenerateError(f"{absent[0]} is not a folder; -I takes a root of .proto files")
    included, files = list(roots), dict[str, Path]()
    binaries: list[Path] = []
    for path in map(Path, paths):
        for file in _files(path):
            if file.suffix.lower() not in _TEXT_SUFFIXES:
                below = file.relative_to(path.parent).as_posix()
                binaries += [] if _is_excluded(below, patterns) else [file]
                continue
            own = path if path.is_dir() else path.parent
            whole = Path(os.path.abspath(file))
            root = next((r for r in included if whole.is_relative_to(os.path.abspath(r))), own)
            name = whole.relative_to(os.path.abspath(root)).as_posix()
            if any(_is_excluded(spelling, patterns) for spelling in (name, file.as_posix())):
                continue
            if not files.setdefault(name, file).samefile(file):
                raise GenerateError(
                    f"{files[name]} and {file} would both be imported as {name}; "
                    "give the folder above both with -I"
                )
            roots.append(root)
    names, compiled = set[str](), b""
    if binaries:
        from . import descriptor_sets  # Google's protobuf is slow to import

        names, compiled = descriptor_sets.read(binaries, lambda n: not _is_excluded(n, patterns))
    if not files and not names:
        raise GenerateError(f"{'--exclude leaves' if patterns else 'there is'} no .proto file")
    sources = Sources(tuple(dict.fromkeys(roots)), frozenset({*files, *names}), compiled)
    for name, file in files.items():
        if (first := sources.path_of(name)) and not first.samefile(file):
            raise GenerateError(f"{file} is hidden by {first}, which is also imported as {name}")
    return sources


def _files(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise GenerateError(f"{path}: No such file or directory")
    if not path.is_dir():
        yield path
    elif names := _named(path, ".proto") or _named(path, "_pb2.py"):
        yield from (path / name for name in sorted(names))
    else:
        raise GenerateError(f"{path} holds no .proto file, and no _pb2 module")


def _is_excluded(name: str, patterns: list[str]) -> bool:
    """A pattern may match any run of a path's parts: a file's name, a folder, or the whole."""
    cleaned = (pattern.removeprefix("./").strip("/") for pattern in patterns)
    return any(fnmatch.fnmatchcase(f"/{name}/", f"*/{pattern}/*") for pattern in cleaned)


def find_protos(folder: Path) -> set[str]:
    """Return the import path of each .proto file under a folder, leaving hidden ones out."""
    if not folder.is_dir():
        raise GenerateError(f"{folder} is not a folder; give the root of the .proto files")
    if not (names := _named(folder, ".proto")):
        raise GenerateError(f"{folder} holds no .proto file")
    return names


def _named(folder: Path, ending: str) -> set[str]:
    paths = [path.relative_to(folder) for path in folder.rglob("*")]
    return {
        path.as_posix()
        for path in paths
        if path.name.lower().endswith(ending)
        and (folder / path).is_file()
        and not any(part.startswith(".") for part in path.parts)
    }
