"""Packages for the command's `--proto`, each generated once and kept under its content's hash."""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from .errors import GenerateError
from .sources import Location, Sources, collect


def compiled(paths: Iterable[Location]) -> tuple[Path, str]:
    """Return a folder for `sys.path`, and the name of the package in it for some schema files."""
    try:
        sources = _with_roots(list(paths))
        name = f"protos_{_digest(sources)}"
    except OSError as error:
        raise GenerateError(f"{error.filename}: {error.strerror}") from None
    folder = Path(os.environ.get("TFMSGS_CACHE") or platformdirs.user_cache_path("tfmsgs"))
    if not (folder / name).is_dir():
        from .generate import build_package, update  # slow to import, and not needed again

        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(prefix=".tfmsgs-", dir=folder) as scratch:
            update(Path(scratch, name), build_package(sources, None).files)
            try:
                os.rename(Path(scratch, name), folder / name)
            except OSError:
                if not (folder / name).is_dir():  # else another process was quicker
                    raise
    return folder, name


def _with_roots(paths: list[Location]) -> Sources:
    """There is no `-I` beside `--proto`, so the roots that the imports expect are looked for."""
    include: list[Path] = []
    while True:
        sources = collect(paths, include)
        root = sources.better_root()
        if root is None or root in include:
            return sources
        include.append(root)


def _digest(sources: Sources) -> str:
    """Another version of tfmsgs may generate other code, so its own files count too."""
    here = Path(__file__).parent
    ours = [*sorted(here.glob("**/*.py")), *sorted(here.glob("templates/*.j2"))]
    ours.append(here.parent / "_index" / "schema.binpb")
    digest = hashlib.sha256(sources.compiled)
    for name, path in [*((p.name, p) for p in ours), *sources.with_imports().items()]:
        content = path.read_bytes() if path else b""
        digest.update(os.fsencode(f"{name}\0{len(content)}\0") + content)
    return digest.hexdigest()[:32]
