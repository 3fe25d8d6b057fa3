"""The files of a checkpoint, and the way to them from whatever a user names."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import re
from collections.abc import Iterator
from typing import IO, Any

from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.extras import require
from tfmsgs.io._checkpoint.sstable import MAGIC
from tfmsgs.io._files import locations
from tfmsgs.io._files.locations import join, split
from tfmsgs.io._messages.message_files import load
from tfmsgs.tensorflow import CheckpointState

# Left to themselves, object stores read up to 50 MB ahead, for every variable however small.
_MAX_READ_AHEAD = 2**23
_STATE = "checkpoint"
MEMBER = re.compile(r"(.*)\.(?:index|meta|data-\d{5,}-of-\d{5,})", re.DOTALL)
_V1_NAME = re.compile(r".*(?:-\d{5}-of-\d{5}|\.ckpt(?:-\d+)?)")
SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt", "saved_model.cpb")


def index_file(prefix: str) -> str:
    return locations.with_ending(prefix, ".index")


def data_file(prefix: str, shard: int, shards: int) -> str:
    return locations.with_ending(prefix, f".data-{shard:05}-of-{shards:05}")


@contextlib.contextmanager
def open_at(location: str, offset: int, size: int) -> Iterator[IO[bytes]]:
    """Open a file in order to read about `size` bytes at an offset."""
    opener: Any = open
    if locations.is_url(location):
        # `opener` keeps the file system alive: that of an archive closes it when dropped.
        fsspec = require("fsspec", extra="fs", purpose="A URL")
        filesystem, location = fsspec.core.url_to_fs(location)
        opener = functools.partial(filesystem.open, block_size=min(size + 1, _MAX_READ_AHEAD))
    with opener(location, "rb") as file:
        file.seek(offset)
        yield file


def find_prefix(location: str) -> str:
    """Return the prefix of the checkpoint that a prefix, a folder or a member file stands for."""
    folder, name = split(location)
    if _is_prefix(location):
        return location
    member = MEMBER.fullmatch(name)
    prefix = join(folder, member[1]) if member else location
    if member and _is_prefix(prefix):
        return prefix
    if found := _prefix_in(location):
        return found
    if locations.is_folder(location):
        return _only_prefix_in(location)
    exists = locations.exists(location)
    if exists and name in (_STATE, *SAVED_MODEL_FILES) and (found := _prefix_in(folder)):
        return found
    _refuse_v1_beside(prefix)
    if any(other.startswith(split(prefix)[1] + ".data-") for other in _names_in(folder)):
        raise DecodeError(f"{index_file(prefix)}: the checkpoint's index is missing")
    if exists:
        raise DecodeError(f"{location}: is not part of a checkpoint")
    raise FileNotFoundError(errno.ENOENT, "No checkpoint has this prefix or path", location)


def _is_prefix(location: str) -> bool:
    return locations.exists(index_file(location))


def _prefix_in(folder: str) -> str | None:
    """Return the checkpoint that a training folder or a SavedModel's folder calls its own."""
    state = join(folder, _STATE)
    if locations.exists(state) and not locations.is_folder(state):
        return _latest(folder, state)
    variables = join(folder, "variables", "variables")
    return variables if _is_prefix(variables) else None


def _latest(folder: str, state: str) -> str:
    latest = load(state, CheckpointState, format="text").model_checkpoint_path
    if not latest:
        raise DecodeError(f"{state}: names no checkpoint; is the file cut short?")
    # The path is often absolute, and from before the folder was moved or copied.
    candidates = [join(folder, re.split(r"[/\\]", latest)[-1])]
    if not os.path.isabs(latest):
        candidates.insert(0, join(folder, latest))
    elif not locations.is_url(folder):
        candidates.append(latest)
    for prefix in candidates:
        # A file's content never chooses another host, nor another link of a chain.
        if all(prefix.count(mark) == state.count(mark) for mark in ("://", "::")):
            if _is_prefix(prefix):
                return prefix
            _refuse_v1_beside(prefix)
    raise DecodeError(f"{state}: the latest checkpoint is {latest!r}, but its index is missing")


def _only_prefix_in(folder: str) -> str:
    names = _names_in(folder)
    stems = [name.removesuffix(".index") for name in names if name.endswith(".index")]
    if len(stems) == 1:
        return join(folder, stems[0])
    if stems:
        shown = ", ".join(map(repr, stems[:5])) + (", ..." if len(stems) > 5 else "")
        raise DecodeError(f"{folder}: holds {len(stems)} checkpoints; name one of them: {shown}")
    _refuse_v1(folder, list(filter(_V1_NAME.fullmatch, names)))
    raise DecodeError(f"{folder}: holds no checkpoint, as no file in it ends in .index")


def _names_in(folder: str) -> list[str]:
    names = locations.list_folder(folder) if not folder or locations.is_folder(folder) else []
    return [name for name in names if not name.startswith("._")]  # macOS leaves these on copying


def _refuse_v1_beside(prefix: str) -> None:
    folder, stem = split(prefix)
    shard = re.compile(re.escape(re.sub(r"-\?{5}-of-\d{5}$", "", stem)) + r"(-\d{5}-of-\d{5})?")
    _refuse_v1(folder, list(filter(shard.fullmatch, _names_in(folder))))


def _refuse_v1(folder: str, names: list[str]) -> None:
    """A V1 checkpoint is a table too, which holds the values itself."""
    for location in (join(folder, name) for name in names):
        if not locations.is_folder(location) and (size := locations.size(location)) > len(MAGIC):
            with open_at(location, size - len(MAGIC), len(MAGIC)) as file:
                if file.read() == MAGIC:
                    raise DecodeError(
                        f"{location}: is a V1 checkpoint, the single-file format from before "
                        "TensorFlow 0.12, which is not supported; load it with TensorFlow and "
                        "save it again"
                    )
