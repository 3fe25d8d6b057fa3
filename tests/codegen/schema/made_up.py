"""Small made-up releases, as source trees and as wheels."""

import zipfile

from tests.oracle import compile_protos, pool_of
from tfmsgs._codegen.schema import folder
from tfmsgs._codegen.schema.__main__ import main

FILE = "tensorflow/a.proto"


def write_tree(root, files):
    """Write files, or the one `FILE`. Unless it says otherwise, each is proto3 in package `tf`."""
    for name, body in ({FILE: files} if isinstance(files, str) else files).items():
        syntax = "" if body.startswith(("syntax", "edition")) else 'syntax = "proto3"; '
        package = "" if "package " in body else "\npackage tf;"
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(syntax + body + package, encoding="utf-8")
    return root


def write_wheel(path, members):
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in members.items():
            wheel.writestr(name, content)
    return path


def module_of(file):
    return f"DESCRIPTOR = pool.Default().AddSerializedFile({file.SerializeToString()!r})"


class Project:
    """A schema folder that releases are merged into."""

    def __init__(self, root):
        self.root = root
        self.proto = root / "proto"
        self.proto.mkdir()

    def wheel(self, version, files, name="made_up"):
        tree = write_tree(self.root / f"tree-{name}-{version}", files)
        modules = {f"{file.name}_pb2.py": module_of(file) for file in compile_protos(tree).file}
        return write_wheel(self.root / f"{name}-{version}-py3-none-any.whl", modules)

    def descriptor_set(self, name, files):
        path = self.root / f"{name}.binpb"
        path.write_bytes(compile_protos(write_tree(self.root / name, files)).SerializeToString())
        return path

    def run(self, *sources):
        main(["--proto", str(self.proto), "--cache", str(self.root / "cache"), *map(str, sources)])

    def merge(self, *releases):
        """Merge pairs of a version and its files, in the order given."""
        self.run(*(self.wheel(version, files) for version, files in releases))

    def text(self, name=FILE):
        """Return a file on one line."""
        return " ".join((self.proto / name).read_text("utf-8").split())

    def snapshot(self):
        return {path: path.read_bytes() for path in self.proto.rglob("*") if path.is_file()}

    def names(self):
        return folder.proto_names(self.proto)

    def pool(self):
        return pool_of(compile_protos(self.proto))
