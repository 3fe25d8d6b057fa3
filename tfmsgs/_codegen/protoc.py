"""Turn a tree of .proto files into descriptors, with the protoc of grpcio-tools."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from .errors import GenerateError
from .sources import Sources

# The well-known files whose classes are in tfmsgs.google.protobuf.
WELL_KNOWN = frozenset(
    f"google/protobuf/{name}.proto"
    for name in ("any", "duration", "empty", "field_mask", "struct", "timestamp", "wrappers")
)

_MOST_LINES = 20
_NOISE = re.compile(r": warning: |^WARNING: All log messages|^W\d{4} ")
_UTF16_BOM = re.compile(r"(?m)^(.+):1:1: Interpreting non ascii codepoint 25[45]")


def compile_protos(
    folder: Path, names: Iterable[str], fallback: Path | None = None
) -> list[FileDescriptorProto]:
    """`compile_sources` for files with one root."""
    return compile_sources(Sources((folder,), frozenset(names)), fallback)


def compile_sources(sources: Sources, fallback: Path | None = None) -> list[FileDescriptorProto]:
    """Return the named files and all that they import, imports first.

    An import is looked for under the roots, then among Google's files, then among the files that
    came compiled, then in the descriptor set `fallback`.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder, *others = sources.roots or [Path(scratch)]
        out, listing = Path(scratch, "schema.binpb"), Path(scratch, "files.txt")
        # A large tree would not fit on a command line.
        lines = [f"./{name}" if name.startswith("-") else name for name in sorted(sources.names)]
        listing.write_bytes("\n".join(lines).encode(errors="surrogateescape"))
        options = ["-I.", *(f"-I{os.path.abspath(root)}" for root in others)]
        options += ["--include_imports", "--include_source_info", f"-o{out}"]
        Path(scratch, "given.binpb").write_bytes(sources.compiled)
        sets = [Path(scratch, "given.binpb"), *filter(None, [fallback])]
        options.append(f"--descriptor_set_in={os.pathsep.join(map(str, sets))}")
        protoc = subprocess.run(
            [sys.executable, "-P", "-m", "grpc_tools.protoc", *options, f"@{listing}"],
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if protoc.returncode:
            raise GenerateError(_explain(protoc.stderr, sources))
        return list(FileDescriptorSet.FromString(out.read_bytes()).file)


def _explain(output: str, sources: Sources) -> str:
    folder = ", ".join(map(str, sources.roots))
    lines = [line for line in output.splitlines() if not _NOISE.search(line)]
    if utf16 := _UTF16_BOM.search(output):
        lines = [f"{utf16[1]} is in UTF-16; save it as UTF-8"]
    elif "File not found" in output and (root := sources.better_root()):
        lines[_MOST_LINES // 4 :] = [f"Imports start from {root}; give -I {root}"]
    else:
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more"]
        if "not found" in output and sources.compiled:
            lines.append("A descriptor set needs its imports: make it with --include_imports.")
        elif "File not found" in output:
            lines.append(
                f"Imports are looked for under {folder}; is that the root that they expect?"
            )
        elif "is already defined in file" in output or ".in.proto:" in output:
            lines.append("To leave out templates or variants of a file, give --exclude GLOB.")
    printable = ("".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in lines)
    subject = f"the .proto files in {folder}" if folder else "the descriptors"
    return "\n".join([f"{subject} do not compile:", *printable])
