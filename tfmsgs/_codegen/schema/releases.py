"""Releases of upstream's products: the list of those merged, and their descriptors."""

import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import DecodeError
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from tfmsgs._codegen.errors import GenerateError
from tfmsgs._codegen.protoc import compile_protos
from tfmsgs._codegen.schema import descriptors as d
from tfmsgs._codegen.schema import folder
from tfmsgs._codegen.schema.model import Kind
from tfmsgs._codegen.schema.wheels import read_wheel

# By the first folder in a file's name, each after those that it imports. The libraries also hold
# gRPC's, Envoy's and XProf's files.
_PRODUCTS = {
    "tensorflow": "tensorflow",
    "xla": "tensorflow",
    "tsl": "tensorflow",
    "tensorflow_serving": "tensorflow-serving-api",
    "tensorboard": "tensorboard",
    "tensorflow_metadata": "tensorflow-metadata",
    "tensorflow_datasets": "tensorflow-datasets",
}
PRODUCTS = list(dict.fromkeys(_PRODUCTS.values()))
_GPU_WHEELS = "tensorflow", "tensorflow-gpu", "tf-nightly"
# Unless something imports them. `compat` is TensorBoard's copy of TensorFlow's own files, and
# TFDS's `proto` has another such copy, and the formats of single data sets.
_LEFT_OUT = re.compile(
    r"^tensorboard/compat/|^tensorflow_datasets/proto/|/testdata/|[/_]test\.proto$"
)
_PLAIN_PATH = re.compile(r"(\w[\w.-]*/)*\w[\w.-]*\.proto")
_INCLUDES = "", "third_party/xla", "third_party/xla/third_party/tsl"
# Every release has an x86-64 Linux wheel for one of these; the oldest need Python 3.7.
_PYTHONS = "3.13", "3.10", "3.7"
_PLATFORMS = "manylinux2010", "manylinux2014", "manylinux_2_27", "manylinux_2_28"


class Release(NamedTuple):
    product: str
    version: Version
    is_cpu_build: bool = False

    @classmethod
    def parse(cls, text: str) -> "Release":
        """Read `NAME==VERSION`, as pip does, or a version of TensorFlow."""
        name, _, version = text.rpartition("==")
        name = canonicalize_name(name.strip()) or "tensorflow"
        product = "tensorflow" if name == "tensorflow-cpu" else name
        if product not in PRODUCTS:
            raise GenerateError(f"{text}: the products are {', '.join(PRODUCTS)}")
        try:
            return cls(product, Version(version), name != product)
        except InvalidVersion:
            raise GenerateError(f"{text} is not a release number, a file or a folder") from None

    @property
    def name(self) -> str:
        return self.product + "-cpu" * self.is_cpu_build

    @property
    def kind(self) -> Kind:
        """The kind of its wheel."""
        return Kind.GPU_WHEEL if self.name in _GPU_WHEELS else Kind.WHEEL

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


def read_list(path: Path) -> set[Release]:
    lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    return {Release.parse(text) for line in lines if (text := line.partition("#")[0].strip())}


def write_list(path: Path, releases: Iterable[Release]) -> None:
    header = "# The releases merged into this folder. `make schema FROM=...` adds a line."
    lines = [header, *map(str, sorted(releases))]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def root_of(file_name: str) -> str:
    return file_name.partition("/")[0]


def by_product(files: Iterable[d.File]) -> dict[str, list[d.File]]:
    """Group files, each product after those that it builds on."""
    groups: dict[str, list[d.File]] = {product: [] for product in PRODUCTS}
    for file in files:
        if product := _PRODUCTS.get(root_of(file.name)):
            groups[product].append(file)
    return {product: group for product, group in groups.items() if group}


def product_of(files: Iterable[d.File]) -> str:
    """Return the product that the files are, as opposed to those it builds on."""
    return list(by_product(files))[-1]


def download(release: Release, cache: Path) -> Path:
    """Return the release's wheel, which pip fetches unless the cache has it."""
    target = cache / f"{release.name}-{release.version}"
    for python in _PYTHONS:
        if any(target.glob("*.whl")):
            break
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
        command += [f"--platform={platform}_x86_64" for platform in _PLATFORMS]
        command += [f"--python-version={python}", f"--dest={target}", str(release)]
        pip = subprocess.run(command, capture_output=True, text=True)
    for wheel in sorted(target.glob("*.whl")):
        return wheel
    raise GenerateError(f"pip could not download {release}:\n{pip.stderr.strip()}")


def read_wheel_release(path: Path) -> tuple[Release, list[d.File]]:
    """Return the release that a wheel on disk is, and its files."""
    try:
        name, version, _, tags = parse_wheel_filename(path.name)
    except InvalidWheelFilename:
        raise GenerateError(f"{path} is not named as a wheel, so its version is unknown") from None
    if not any(tag.platform == "any" or "linux" in tag.platform for tag in tags):
        raise GenerateError(f"{path} is not for Linux, whose libraries hold half of the schema")
    files = wheel_files(path)
    product = product_of(files)
    return Release(product, version, product == "tensorflow" and name not in _GPU_WHEELS), files


def wheel_files(path: Path) -> list[d.File]:
    try:
        # The first copy wins: those in the modules have a known end.
        found = {file.name: file for file in reversed(list(read_wheel(path)))}
    except (zipfile.BadZipFile, zlib.error, SyntaxError, DecodeError) as error:
        raise GenerateError(f"{path} is damaged: {error}") from None
    return _with_imports(_wanted(_without_contrib(found), path), found, path)


def descriptor_set_files(path: Path) -> list[d.File]:
    try:
        found = {file.name: file for file in FileDescriptorSet.FromString(path.read_bytes()).file}
    except DecodeError:
        raise GenerateError(f"{path} is neither a wheel nor a binary FileDescriptorSet") from None
    return _with_imports(_wanted(found, path), found, path)


def _with_imports(names: list[str], found: Mapping[str, d.File], path: Path) -> list[d.File]:
    for name in names:  # grows as it goes
        if not _PLAIN_PATH.fullmatch(name):
            raise GenerateError(f"{path} is damaged: it has a schema file named {name!r}")
        names += [n for n in found[name].dependency if n in found and n not in names]
    return [found[name] for name in names]


def tree_files(tree: Path, schema_folder: Path) -> list[d.File]:
    """Compile a checkout's files; the schema supplies what they import from another product."""
    ours = {name: schema_folder / name for name in folder.proto_names(schema_folder)}
    theirs = {
        name: tree / include / name
        for include in _INCLUDES
        for name in folder.proto_names(tree / include)
    }
    names = sorted(_wanted(_without_contrib(theirs), tree), key=lambda name: name not in ours)
    files: dict[str, d.File] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, path in (ours | theirs).items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, Path(scratch, name))
        batches = [names]
        while batches:
            # A checkout has files that do not compile, or not together: halving finds them.
            batch = batches.pop()
            try:
                compiled = compile_protos(Path(scratch), {*files, *batch})
                files = {file.name: file for file in compiled if file.name in theirs}
            except GenerateError as error:
                reason = str(error).splitlines()[1]
                if half := len(batch) // 2:
                    batches += batch[half:], batch[:half]
                elif batch[0] in ours:  # leaving it out would retire all that it defines
                    raise GenerateError(
                        f"{batch[0]} in {tree} does not compile: {reason}"
                    ) from None
                else:
                    print(f"left out {batch[0]}: {reason}")
    if not files:
        raise GenerateError(f"none of the .proto files in {tree} compiles")
    return list(files.values())


def _without_contrib(names: Iterable[str]) -> list[str]:
    """Only a descriptor set, whose maker chose its files, brings TensorFlow 1's `contrib`."""
    return [name for name in names if not name.startswith("tensorflow/contrib/")]


def _wanted(names: Iterable[str], source: Path) -> list[str]:
    wanted = sorted(n for n in names if root_of(n) in _PRODUCTS and not _LEFT_OUT.search(n))
    if not wanted:
        raise GenerateError(f"{source} has no schema under {'/, '.join(_PRODUCTS)}/")
    return wanted
