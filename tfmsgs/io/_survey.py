"""What a folder holds: models, TFDS data sets, checkpoints, logs, records and single files.

The readers of one kind ask the same questions of each file, so all agree.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tfmsgs.io import _events, _records
from tfmsgs.io._checkpoint.files import MEMBER, SAVED_MODEL_FILES, is_another_index, is_prefix
from tfmsgs.io._files import gzipped, locations, sources

_TABLES = {"jsonl": "jsonl", "ndjson": "jsonl", "parquet": "parquet"}


class Item(NamedTuple):
    """Files that are read as one input."""

    name: str
    files: list[str]
    format: str | None = None
    """None where the name, as an argument of the command, would find them."""


def survey(folder: str) -> Iterator[Item]:
    """Yield each item once. Logs, and the records of one format, each span all subfolders."""
    rest = sources.files_in(folder)
    for sort_out in (_whole_folders, _logs, _checkpoints, _data_sets):
        items = list(sort_out(folder, rest))
        yield from items
        taken = {file for item in items for file in item.files}
        rest = [file for file in rest if file not in taken]
    yield from (Item(file, [file]) for file in rest)


def by_folder(files: list[str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for folder, name in map(locations.split, files):
        names[folder].append(name)
    return names


def is_model_folder(names: list[str]) -> bool:
    return not set(SAVED_MODEL_FILES).isdisjoint(names)


def _whole_folders(_: str, files: list[str]) -> Iterator[Item]:
    for folder, names in by_folder(files).items():
        if _records.is_tfds_folder(names) or is_model_folder(names):
            yield Item(folder, sources.files_in(folder))


def _logs(folder: str, files: list[str]) -> Iterator[Item]:
    if logs := list(filter(_events.is_event_file, files)):
        yield Item(folder, logs, "logs")


def _checkpoints(_: str, files: list[str]) -> Iterator[Item]:
    """A training folder gives its latest checkpoint, as `Checkpoint` does; any other gives each."""
    for folder, names in by_folder(files).items():
        members = defaultdict(list)
        for member in filter(None, map(MEMBER.fullmatch, names)):
            members[member[1]].append(locations.join(folder, member[0]))
        indexes = {stem: locations.join(folder, f"{stem}.index") for stem in members}
        stems = [s for s, i in indexes.items() if i in members[s] and not is_another_index(i)]
        if stems and "checkpoint" in names:
            own = [file for stem in stems for file in members[stem]]
            yield Item(folder, [locations.join(folder, "checkpoint"), *own], "checkpoint")
        else:
            yield from (Item(locations.join(folder, s), members[s], "checkpoint") for s in stems)


def _data_sets(folder: str, files: list[str]) -> Iterator[Item]:
    by_format = defaultdict(list)
    records = set(_records.data_files(files))
    for file in files:
        if file in records:
            by_format["records"].append(file)
        elif format := _TABLES.get(
            gzipped.plain_name(locations.split(file)[1]).lower().rpartition(".")[2]
        ):
            by_format[format].append(file)
    for format in sorted(by_format, key=lambda format: format != "records"):
        yield Item(folder, by_format[format], format)


def has_a_checkpoint(folder: str, names: list[str]) -> bool:
    """Several with no state file have no latest. Other tools write an `.index` beside records."""
    if "checkpoint" in names and not locations.is_folder(locations.join(folder, "checkpoint")):
        return True
    members = [m for m in map(MEMBER.fullmatch, names) if m and not m[0].startswith("._")]
    with_data = {member[1] for member in members if ".data-" in member[0]}
    return len(with_data) == 1 or is_prefix(locations.join(folder, "variables", "variables"))
