"""The command behind `make schema`."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from tfmsgs._codegen.errors import GenerateError
from tfmsgs._codegen.schema import age, folder, releases, upgrade
from tfmsgs._codegen.schema import descriptors as d
from tfmsgs._codegen.schema.model import Kind, Schema
from tfmsgs._codegen.schema.releases import Release

_RULES = """\
sources:
  2.23.0           that TensorFlow's Linux GPU wheel, which pip downloads
  NAME==VERSION    a wheel of tensorflow-cpu, tensorflow-serving-api, tensorboard,
                   tensorflow-metadata or tensorflow-datasets
  name.whl         a wheel on disk; TensorFlow's must be one for Linux
  set.binpb        a binary FileDescriptorSet, as from protoc --include_imports -o
  a folder         the .proto files of a source tree, which counts as the latest release
  none             every release in releases.txt (1.4 GB the first time), which changes nothing

Each release is added to releases.txt. A wheel from disk is listed as +local, and a tree or set that
moved the schema on as +newer; neither is ever downloaded. Descriptors are read out of a wheel's
_pb2 modules and libraries, with nothing run. Only the folders of the products above are taken, and
tensorflow/contrib only from sets. Extensions, and a tree's new files that do not compile, are
reported and left out.

A newer source deprecates what its own files have lost. A whole file that it lacks is deprecated
only if a source of its kind would hold it, which the file's @origin line tells:
  none             a wheel of its product
  GPU wheel        a GPU wheel
  source tree      a source tree of its product
  descriptor set   none, since a set is any choice of files

Where two sources define one name, the newer wins; an earlier release adds what only it has. A set
has no version, so each file is dated by its content: unknown members count as newer, and former,
dropped or missing ones as older. A file that does not differ goes with the rest of the set.
"""


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tfmsgs._codegen.schema",
        description="Merge releases of TensorFlow, and of the products around it, into the schema.",
        epilog=_RULES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "sources",
        metavar="SOURCE",
        nargs="*",
        help="a TensorFlow version, NAME==VERSION, a wheel, a descriptor set or a source tree "
        "(default: those in releases.txt)",
    )
    parser.add_argument("--proto", type=Path, default="proto", help="the schema's folder")
    parser.add_argument("--cache", type=Path, default=".cache/wheels", help="where downloads go")
    options = parser.parse_args(arguments)
    try:
        _merge_all(options.sources, options.proto, options.cache)
    except (GenerateError, OSError) as error:
        sys.exit(f"error: {error}")


def _merge_all(sources: Sequence[str], proto: Path, cache: Path) -> None:
    """Write nothing until every source is merged."""
    listing = proto / "releases.txt"
    listed = releases.read_list(listing)
    if not (sources := sources or _downloadable(listed)):
        raise GenerateError(f"{listing} lists no release; run this in the root of a checkout")
    schema = folder.read(proto)
    for source in sources:
        lines: list[str] = []
        for part in _read(source, schema, listed, proto, cache):
            try:
                schema, changes = _merge(schema, part, listed)
            except GenerateError as error:
                raise GenerateError(
                    f"{source} was not merged, and nothing was written: {error}"
                ) from None
            lines += changes
        print(source, *(lines or ["no change"]), sep="\n  ", flush=True)
    folder.write(schema, proto)
    releases.write_list(listing, listed)


class _Part(NamedTuple):
    """Files of a source that are of one product and one age."""

    files: list[d.File]
    kind: Kind
    release: Release | None
    """`None` for what is older than the schema, and has no version."""


def _merge(schema: Schema, part: _Part, listed: set[Release]) -> tuple[Schema, list[str]]:
    """Merge a part as the schema's future or its past, and list its release."""
    files, kind, release = part
    if release is None:
        return upgrade.add_earlier(schema, files, kind, is_covered=False)
    later = [r for r in listed if r.product == release.product and r.version > release.version]
    listed.add(release)
    if not later:
        return upgrade.add_later(schema, files, kind)
    is_covered = any(other.kind.covers(kind) for other in later)
    return upgrade.add_earlier(schema, files, kind, is_covered=is_covered)


def _downloadable(listed: set[Release]) -> list[str]:
    """Order the releases: a product after those that it imports; of each, the newest first."""
    by_age = sorted((release for release in listed if not release.version.local), reverse=True)
    return [str(r) for r in sorted(by_age, key=lambda r: releases.PRODUCTS.index(r.product))]


def _read(
    source: str, schema: Schema, listed: set[Release], proto: Path, cache: Path
) -> list[_Part]:
    path = Path(source).expanduser()
    if path.is_dir():
        files = releases.tree_files(path, proto)
        return [_Part(files, Kind.TREE, _latest(releases.product_of(files), listed))]
    if path.suffix.lower() == ".whl":
        release, files = releases.read_wheel_release(path)
        return [
            _Part(files, release.kind, release if release in listed else _local(release, "local"))
        ]
    if path.is_file():
        return list(_split_by_age(releases.descriptor_set_files(path), schema, listed))
    release = Release.parse(source)
    return [_Part(releases.wheel_files(releases.download(release, cache)), release.kind, release)]


def _split_by_age(files: list[d.File], schema: Schema, listed: set[Release]) -> Iterator[_Part]:
    for product, own in releases.by_product(files).items():
        names = age.newer_files(Schema.of(own), schema)
        if newer := [file for file in own if file.name in names]:
            yield _Part(newer, Kind.DESCRIPTOR_SET, _latest(product, listed))
        if older := [file for file in own if file.name not in names]:
            yield _Part(older, Kind.DESCRIPTOR_SET, None)


def _latest(product: str, listed: set[Release]) -> Release:
    """Return a release for a source that has no version, and is later than all those listed."""
    known = (release for release in listed if release.product == product)
    return _local(max(known, default=Release(product, Version("0"))), "newer")


def _local(release: Release, label: str) -> Release:
    """A local version sorts just after its public one, by its label, and is never downloaded."""
    return release._replace(version=Version(f"{release.version.public}+{label}"))


if __name__ == "__main__":
    main()
