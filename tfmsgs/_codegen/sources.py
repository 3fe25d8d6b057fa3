"""Which .proto files a user means, and the roots that their imports start from."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .errors import GenerateError

Location = str | os.PathLike[str]

_IMPORT = re.compile(rb"""\bimport\s+(?:(?:public|weak|option)\s+)?["']([^"'\n]+)["']""")


@dataclass(frozen=True)
class Sources:
    roots: tuple[Path, ...]
    """The folders in which an import is looked for, in turn."""
    names: frozenset[str]
    """The import path of each file to compile."""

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
    was named, or the file's own.
    """
    roots, patterns = [Path(folder) for folder in include], list(exclude)
    if absent := [root for root in roots if not root.is_dir()]:
        raise GenerateError(f"{absent[0]} is not a folder; -I takes a root of .proto files")
    included, files = list(roots), dict[str, Path]()
    for path in map(Path, paths):
        for file in _files(path):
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
    if not files:
        raise GenerateError("--exclude leaves no .proto file")
    sources = Sources(tuple(dict.fromkeys(roots)), frozenset(files))
    for name, file in files.items():
        if (first := sources.path_of(name)) and not first.samefile(file):
            raise GenerateError(f"{file} is hidden by {first}, which is also imported as {name}")
    return sources


def _files(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise GenerateError(f"{path}: No such file or directory")
    yield from (path / name for name in sorted(find_protos(path))) if path.is_dir() else [path]


def _is_excluded(name: str, patterns: list[str]) -> bool:
    """A pattern may match any run of a path's parts: a file's name, a folder, or the whole."""
    cleaned = (pattern.removeprefix("./").strip("/") for pattern in patterns)
    return any(fnmatch.fnmatchcase(f"/{name}/", f"*/{pattern}/*") for pattern in cleaned)


def find_protos(folder: Path) -> set[str]:
    """Return the import path of each .proto file under a folder, leaving hidden ones out."""
    if not folder.is_dir():
        raise GenerateError(f"{folder} is not a folder; give the root of the .proto files")
    paths = [path.relative_to(folder) for path in folder.rglob("*")]
    names = {
        path.as_posix()
        for path in paths
        if path.suffix.lower() == ".proto"
        and (folder / path).is_file()
        and not any(part.startswith(".") for part in path.parts)
    }
    if not names:
        raise GenerateError(f"{folder} holds no .proto file")
    return names
