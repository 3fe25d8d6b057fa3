"""The libraries whose binary jobs are timed, behind one interface."""

import functools
import importlib
import importlib.util
import operator
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import tfmsgs
from tests.oracle import google_class, schema_files, schema_pool
from tests.runtime.wire import read_everything
from tests.shared import ROOT


class Library(NamedTuple):
    name: str
    find: Callable
    """Gives the class of a full name."""
    parse: str
    write: str
    merge: str | None = None
    read: Callable = lambda message: message
    """Reads every field, in a library that does not build every object as it parses."""
    member: Callable | None = None
    """Gives a oneof's member, in a library where that is no attribute."""


def _read_google(message):
    """Google's runtime keeps nothing of what is read, but gets the same treatment."""
    for field, value in message.ListFields():
        if field.message_type:
            is_map = field.message_type.GetOptions().map_entry
            for item in value.values() if is_map else value if field.is_repeated else [value]:
                if hasattr(item, "ListFields"):
                    _read_google(item)
    return message


_METHODS = "FromString", "SerializeToString"
OURS = Library("tfmsgs", functools.cache(tfmsgs.find), *_METHODS, "merge", read_everything)
UPB = Library("upb", functools.cache(google_class), *_METHODS, "MergeFrom", _read_google)


def _protobuf_py():
    from protobuf import wkt

    registry = wkt.FileDescriptorSet.from_binary(schema_files().SerializeToString()).to_registry()
    return Library(
        "protobuf-py",
        lambda name: registry.message(name).type,
        "from_binary",
        "to_binary",
        member=lambda message, _: message.kind.value,
    )


def _fastproto(full_names):
    def with_imports(file):
        ours = [each for each in file.dependencies if not each.name.startswith("google/")]
        return {file.name}.union(*map(with_imports, ours))

    @functools.cache
    def find(full_name):
        file = schema_pool().FindMessageTypeByName(full_name).file
        module = file.name.removesuffix(".proto").replace("/", ".")
        path = full_name.removeprefix(f"{file.package}.")
        return operator.attrgetter(path)(importlib.import_module(f"fast.{module}_pb"))

    find.folder = tempfile.TemporaryDirectory()
    out = Path(find.folder.name, "fast")
    out.mkdir()
    files = [schema_pool().FindMessageTypeByName(name).file for name in full_names]
    names, sources = set().union(*map(with_imports, files)), Path(find.folder.name, "proto")
    for name in names:  # it takes only proto3, where the one other file means the same
        (sources / name).parent.mkdir(parents=True, exist_ok=True)
        text = (ROOT / "proto" / name).read_bytes()
        (sources / name).write_bytes(text.replace(b'syntax = "proto2"', b'syntax = "proto3"'))
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{sources}"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(
        [*protoc, f"--fastproto_out={out}", *names],
        env={**os.environ, "PATH": path},
        check=True,
    )
    sys.path.append(find.folder.name)
    return Library("fastproto", find, "from_bytes", "to_bytes")


def other_peers(full_names):
    """Return the peers besides upb. fastproto needs Python 3.12."""
    has_fastproto = importlib.util.find_spec("fastproto")
    return [_protobuf_py(), *([_fastproto(full_names)] if has_fastproto else [])]
