"""What the names of some files tell of the sets that they are in."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._files import locations

# Hugging Face puts a tag, which differs from shard to shard, before the suffix.
_SHARD = re.compile(
    r"""(?P<stem>.*?) (?<!\d)(?P<index>\d{1,9}) (?:-of-|_of_(?=0)) (?P<count>0*[1-9]\d{0,5})(?!\d)
    (?P<tag>[^.]*) (?P<suffix>.*?) (?P<packing>(?:\.(?:gz|gzip|zlib|zz|deflate|snappy))?)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


class TwoSetsError(DecodeError):
    """Files that hold one data set twice. Skipping damage is no cure for that."""


class Gap(NamedTuple):
    """What a set lacks."""

    member: str
    """One file that it has."""
    missing: list[str]
    shards: int


def _whole_name(name: str) -> str:
    """Return what a shard's data set would be called in one file. Any other name stays."""
    if shard := _SHARD.fullmatch(name):
        return shard["stem"].removesuffix("-") + "".join(shard.group("tag", "suffix", "packing"))
    return name


def faults(files: list[str]) -> Iterator[Gap | TwoSetsError]:
    sets: dict[tuple[str, str, str], dict[str, re.Match[str]]] = defaultdict(dict)
    for file in files:
        folder, name = locations.split(file)
        if (shard := _SHARD.fullmatch(name)) and int(shard["index"]) <= int(shard["count"]):
            sets[folder, shard["stem"], shard["suffix"].lower()][file] = shard
    # Workers may each have written their shards of one set into a folder of their own.
    spread = defaultdict(list)
    for (_, stem, suffix), shards in sets.items():
        for shard in shards.values():
            spread[stem, suffix, int(shard["count"])].append(int(shard["index"]))
    whole = {key for key, found in spread.items() if len(found) == len(set(found)) == key[2]}
    present = set(files)
    for (folder, stem, suffix), shards in sets.items():
        file, first = next(iter(shards.items()))
        if twins := _twins(folder, shards, present):
            problem = f"and {locations.split(twins[1])[1]} are of two sets with one name"
            advice = "delete one set, or name the files of the other"
            yield TwoSetsError(f"{twins[0]} {problem}", advice=advice)
        elif (stem, suffix, count := int(first["count"])) not in whole:
            missing = [locations.join(folder, name) for name in _absent(list(shards.values()))]
            yield Gap(file, missing, count)


def _twins(
    folder: str, shards: dict[str, re.Match[str]], files: set[str]
) -> tuple[str, str] | None:
    """Return two files that cannot be of one set: another count, a packed copy, or the whole."""
    by_tag: dict[str, str] = {}
    by_place: dict[tuple[str, int], str] = {}
    for file, shard in shards.items():
        first = by_tag.setdefault(shard["tag"], file)
        if int(shards[first]["count"]) != int(shard["count"]):
            return first, file
        if (same := by_place.setdefault((shard["tag"], int(shard["index"])), file)) != file:
            return same, file
        if file == first and (whole := locations.join(folder, _whole_name(shard[0]))) in files:
            return whole, file
    return None


def _absent(shards: list[re.Match[str]]) -> Iterator[str]:
    """Yield the names that a set lacks. Some tools count from 1."""
    model, found = shards[0], {int(shard["index"]) for shard in shards}
    count, width = int(model["count"]), min(len(shard["index"]) for shard in shards)
    start = int(count in found and 0 not in found)
    for index in range(start, start + count):
        if index not in found:
            yield f"{model['stem']}{index:0{width}}{model[0][model.end('index') :]}"
