"""The files of a checkpoint, and the way to them from whatever a user names."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._checkpoint.sstable import MAGIC
from tfmsgs.io._files import locations
from tfmsgs.io._files.locations import join, split

_STATE = "checkpoint"
MEMBER = re.compile(r"(.*)\.(?:index|meta|data-\d{5,}-of-\d{5,})", re.DOTALL)
SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt", "saved_model.cpb")
# A V1 shard, or the pattern for all of them that TensorFlow writes into the state file.
_V1_SHARD = re.compile(r"(?P<stem>.*)-(?:\d{5}|\?{5}|\*)-of-(?P<count>\d{5}|\?{5}|\*)", re.DOTALL)
_V1_NAME = re.compile(r".*\.ckpt(?:-\d+)?", re.DOTALL | re.IGNORECASE)
_MOST_FILES_PROBED = 64


class Found(NamedTuple):
    prefix: str
    tables: list[str]
    """The files of a V1 checkpoint; none for one that has an index."""


def index_file(prefix: str) -> str:
    return locations.with_ending(prefix, ".index")


def data_file(prefix: str, shard: int, shards: int) -> str:
    return locations.with_ending(prefix, f".data-{shard:05}-of-{shards:05}")


def find_prefix(location: str) -> str:
    return find(location).prefix


def find(location: str) -> Found:
    """Return the checkpoint that a prefix, a folder or a member file stands for."""
    if _has_index(location):
        return Found(location, [])
    folder, name = split(location)
    member = MEMBER.fullmatch(name)
    prefix = join(folder, member[1]) if member else location
    if member and _has_index(prefix):
        return Found(prefix, [])
    if found := _own_checkpoint(location):
        return found
    if locations.is_folder(location):
        return _only_checkpoint(location)
    exists = locations.exists(location)
    if exists and name in (_STATE, *SAVED_MODEL_FILES) and (found := _own_checkpoint(folder)):
        return found
    if found := _v1(prefix):
        return found
    if any(other.startswith(split(prefix)[1] + ".data-") for other in _names_in(folder)):
        raise DecodeError("the checkpoint's index is missing", source=index_file(prefix))
    if exists:
        raise DecodeError("is not part of a checkpoint", source=location)
    raise FileNotFoundError(errno.ENOENT, "No checkpoint has this prefix or path", location)


def v1_prefix(location: str) -> str | None:
    """Return the prefix of the V1 checkpoint that a file is part of, or None for any other file."""
    folder, name = split(location)
    if MEMBER.fullmatch(name) or not _is_table(location):
        return None
    return join(folder, shard["stem"]) if (shard := _V1_SHARD.fullmatch(name)) else location


def is_prefix(location: str) -> bool:
    return _at_prefix(location) is not None


def _at_prefix(prefix: str) -> Found | None:
    return Found(prefix, []) if _has_index(prefix) else _v1(prefix)


def _has_index(prefix: str) -> bool:
    return locations.exists(index_file(prefix))


def _own_checkpoint(folder: str) -> Found | None:
    """Return the checkpoint that a training folder or a SavedModel's folder calls its own."""
    state = join(folder, _STATE)
    if locations.exists(state) and not locations.is_folder(state):
        return _latest(folder, state)
    return _at_prefix(join(folder, "variables", "variables"))


def _latest(folder: str, state: str) -> Found:
    from tfmsgs.io._checkpoint.state import latest_paths

    readings = latest_paths(state)
    for prefix in (each for latest in readings for each in _meant_by(latest, folder)):
        # A file's content never chooses another host, nor another link of a chain.
        is_near = all(prefix.count(mark) == state.count(mark) for mark in ("://", "::"))
        if is_near and (found := _at_prefix(prefix)):
            return found
    problem = f"the latest checkpoint is {readings[0]!r}, but its index is missing"
    raise DecodeError(problem, source=state)


def _meant_by(latest: str, folder: str) -> list[str]:
    # Keras writes "." for a checkpoint whose prefix is the folder itself.
    path = (
        "" if latest == "." else MEMBER.sub(r"\1", latest) if latest.endswith(".index") else latest
    )
    # The path is often absolute, and from before the folder was moved or copied.
    candidates = [join(folder, re.split(r"[/\\]", path)[-1])]
    if not os.path.isabs(path):
        candidates.insert(0, join(folder, path))
    elif not locations.is_url(folder):
        candidates.append(path)
    return candidates


def _only_checkpoint(folder: str) -> Found:
    names = _names_in(folder)
    stems = [name.removesuffix(".index") for name in names if name.endswith(".index")]
    if not stems:
        if len(names) > _MOST_FILES_PROBED:
            names = [n for n in names if _V1_NAME.fullmatch(n) or f"{_stem(n)}.meta" in names]
        stems = list(dict.fromkeys(_stem(name) for name in names if v1_prefix(join(folder, name))))
    if len(stems) == 1:
        return find(join(folder, stems[0]))
    if stems:
        shown = ", ".join(map(repr, stems[:5])) + (", ..." if len(stems) > 5 else "")
        problem, advice = f"holds {len(stems)} checkpoints", f"name one of them: {shown}"
        raise DecodeError(problem, source=folder, advice=advice)
    for name in names:
        if (member := MEMBER.fullmatch(name)) and ".data-" in name:
            missing = index_file(join(folder, member[1]))
            raise DecodeError("the checkpoint's index is missing", source=missing)
    raise DecodeError("holds no checkpoint, as no file in it ends in .index", source=folder)


def _stem(name: str) -> str:
    return shard["stem"] if (shard := _V1_SHARD.fullmatch(name)) else name


def _names_in(folder: str) -> list[str]:
    names = locations.list_folder(folder) if not folder or locations.is_folder(folder) else []
    return [name for name in names if not name.startswith("._")]  # macOS leaves these on copying


def _v1(location: str) -> Found | None:
    """Return the V1 checkpoint of a file, a shard, a pattern for its shards, or their stem."""
    folder, name = split(location)
    named = _V1_SHARD.fullmatch(name)
    if not named and locations.exists(location) and not locations.is_folder(location):
        return (
            Found(location, [location]) if _is_table(location) or _V1_NAME.fullmatch(name) else None
        )
    stem, names = _stem(name), set(_names_in(folder))
    shards = [s for s in map(_V1_SHARD.fullmatch, names) if s and s["stem"] == stem]
    counts = {shard["count"] for shard in shards if shard["count"].isdigit()}
    if named and named["count"].isdigit():
        counts &= {named["count"]}
    # Record files have such names too.
    tables = (_is_table(join(folder, shard[0])) for shard in shards[:_MOST_FILES_PROBED])
    if not counts or not (f"{stem}.meta" in names or any(tables)):
        return None
    if len(counts) > 1:
        advice = f"name one of them, such as {stem}-?????-of-{max(counts)}"
        raise DecodeError(f"has {len(counts)} sets of shards", source=location, advice=advice)
    [count] = counts
    files = [f"{stem}-{number:05}-of-{count}" for number in range(max(int(count), 1))]
    for file in files:
        if file not in names:
            raise DecodeError("the data file is missing", source=join(folder, file))
    return Found(join(folder, stem), [join(folder, file) for file in files])


def _is_table(location: str) -> bool:
    if locations.is_folder(location) or (size := locations.size(location)) <= len(MAGIC):
        return False
    return locations.read_range(location, size - len(MAGIC), len(MAGIC)) == MAGIC


def is_part_of_checkpoint(location: str) -> bool:
    """Whether a file is an index or a data file. A `.meta` file stands for itself."""
    name = locations.split(location)[1]
    return MEMBER.fullmatch(name) is not None and not name.endswith(".meta")


def is_another_index(location: str) -> bool:
    """Other readers of records keep their offsets as text, in an `.index` beside the records."""
    if not locations.split(location)[1].endswith(".index"):
        return False
    head = locations.read_range(location, 0, 64)
    return re.fullmatch(rb"[\d\s]+", head) is not None


def checkpoint_files(prefix: str) -> Iterator[str]:
    """Yield the index, the data and the meta graph of a prefix, and the state file beside them."""
    folder, stem = locations.split(prefix)
    for name in locations.list_folder(folder):
        member = MEMBER.fullmatch(name)
        is_v1_shard = re.fullmatch(r"-\d{5}-of-\d{5}", name.removeprefix(stem))
        if name in (stem, _STATE) or is_v1_shard or (member and member[1] == stem):
            yield locations.join(folder, name)


def is_state_file(location: str) -> bool:
    """Other programs name files so too, and then no part of a checkpoint lies beside them."""
    folder, name = split(location)
    if name != _STATE:
        return False
    is_state = b"model_checkpoint_path" in locations.read_range(location, 0, 256)
    return is_state or any(".data-" in n and MEMBER.fullmatch(n) for n in _names_in(folder))
