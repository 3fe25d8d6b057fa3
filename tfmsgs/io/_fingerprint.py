"""A SavedModel's `fingerprint.pb`: FarmHash fingerprints of its message and of its index."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Iterable

from tfmsgs import Message, replace
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.extras import MissingExtraError, require
from tfmsgs.io._files import locations
from tfmsgs.io._files.atomic import Drafts
from tfmsgs.io._messages.message_files import load
from tfmsgs.tensorflow import (
    AttrValue,
    DataType,
    FingerprintDef,
    FunctionDefLibrary,
    GraphDef,
    NodeDef,
    SavedModel,
    VersionDef,
)

NAME = "fingerprint.pb"
# Before 1 the checksum was of the graph alone; 2 is of a chunked model, and 3 has no hashes.
_KNOWN_PRODUCERS = (1, 4)
_TRACE_NUMBER = re.compile(r"(?<![^_])\d+\Z")
_MULTIPLIER = 0xC6A4A7935BD1E995  # that of MurmurHash2
_MASK = 2**64 - 1


def read(folder: str) -> FingerprintDef | None:
    """Return a model's fingerprint, if it has one whose rule is known."""
    if not locations.exists(location := locations.join(folder, NAME)):
        return None
    fingerprint = load(location, FingerprintDef, format="binary")
    if not bytes(fingerprint):
        raise DecodeError("is empty", source=location)
    return fingerprint if fingerprint.version.producer in _KNOWN_PRODUCERS else None


def fits_message(fingerprint: FingerprintDef, stored: bytes) -> bool:
    """The checksum is of the deterministic encoding or, from some builds, of the file's bytes."""
    checksum = fingerprint.saved_model_checksum
    return checksum in (0, _hash(stored)) or checksum == _of_message(SavedModel.parse(stored))


def fits_index(fingerprint: FingerprintDef, index: bytes) -> bool:
    return fingerprint.checkpoint_hash in (0, _hash(index))


def draft(
    drafts: Drafts, source: str, target: str, message: SavedModel | None, index: bytes | None
) -> None:
    """Give a model the fingerprint of its source, with a new message or index; or else none."""
    fingerprint = None
    with contextlib.suppress(DecodeError, MissingExtraError):
        if old := read(source):
            new = old if message is None else _with_message(old, message)
            fingerprint = new if index is None else replace(new, checkpoint_hash=_hash(index))
    location = locations.join(target, NAME)
    if fingerprint is not None:
        if fingerprint.uuid:
            fingerprint.uuid = str(int.from_bytes(os.urandom(16)))
        with drafts.open(location) as file:
            file.write(bytes(fingerprint))
    elif locations.exists(location):
        drafts.remove(location)


def _with_message(old: FingerprintDef, message: SavedModel) -> FingerprintDef:
    first = message.meta_graphs[0]
    program = GraphDef(
        node=list(map(_plain, first.graph_def.node)),
        library=FunctionDefLibrary(),
        versions=VersionDef(),
    )
    traces = first.object_graph_def.concrete_functions
    numbered = {int(found[0]): name for name in traces if (found := _TRACE_NUMBER.search(name))}
    in_order = (name for _, name in sorted(numbered.items()))
    return replace(
        old,
        saved_model_checksum=_of_message(message),
        graph_def_program_hash=_of_message(program),
        signature_def_hash=_of_named(sorted(first.signature_def.items())),
        saved_object_graph_hash=_of_named((_TRACE_NUMBER.sub("", n), traces[n]) for n in in_order),
    )


def _plain(node: NodeDef) -> NodeDef:
    """Return a node without what differs from one export, or machine, to the next."""
    attrs = dict(node.attr)
    if node.op in ("PartitionedCall", "StatefulPartitionedCall"):
        if "f" in attrs and (function := attrs["f"].func) is not None:
            attrs["f"] = AttrValue(
                func=replace(function, name=_TRACE_NUMBER.sub("", function.name))
            )
        if "config_proto" in attrs:
            attrs["config_proto"] = AttrValue(s=b"")
    elif node.op == "Const" and attrs.get("dtype") == AttrValue(type=DataType.DT_STRING):
        attrs["value"] = AttrValue()
    return replace(node, attr=attrs)


def _of_named(items: Iterable[tuple[str, Message]]) -> int:
    hashes = (each for name, item in items for each in (_hash(name.encode()), _of_message(item)))
    return functools.reduce(_combined, hashes, 0)


def _combined(first: int, second: int) -> int:
    """Return TensorFlow's fingerprint of two fingerprints."""

    def mixed(number: int) -> int:
        product = number * _MULTIPLIER & _MASK
        return product ^ product >> 47

    return mixed(mixed(first ^ _MULTIPLIER ^ mixed(second) * _MULTIPLIER))


def _of_message(message: Message) -> int:
    return _hash(message.SerializeToString(deterministic=True))


def _hash(data: bytes) -> int:
    farmhash = require(
        "farmhash", extra="fingerprint", purpose="A fingerprint", package="pyfarmhash"
    )
    # Two packages provide this module: pyfarmhash, and cityhash with a capital letter.
    return int((getattr(farmhash, "fingerprint64", None) or farmhash.Fingerprint64)(data))
