"""Everything that a folder holds: models, checkpoints, logs, records and single files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tfmsgs._operations import formats
from tfmsgs._operations.formats import FORMATS, Holds
from tfmsgs._operations.inputs.folders import is_another_index
from tfmsgs.io._checkpoint.files import MEMBER, SAVED_MODEL_FILES
from tfmsgs.io._events.runs import is_event_file
from tfmsgs.io._files import locations, sources
from tfmsgs.io._records.files import is_data_file

_ROWS = Holds.RECORDS | Holds.EXAMPLES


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


def _whole_folders(_: str, files: list[str]) -> Iterator[Item]:
    for folder, names in by_folder(files).items():
        if formats.of_folder(names) or set(SAVED_MODEL_FILES) & set(names):
            yield Item(folder, sources.files_in(folder))


def _logs(folder: str, files: list[str]) -> Iterator[Item]:
    if logs := list(filter(is_event_file, files)):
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
    for file in files:
        if is_data_file(file):
            by_format["records"].append(file)
        elif (
            (row := FORMATS.get(formats.of_name(file) or "")) and row.reader and row.inputs & _ROWS
        ):
            by_format[row.name].append(file)
    for format in sorted(by_format, key=lambda format: format != "records"):
        yield Item(folder, by_format[format], format)
