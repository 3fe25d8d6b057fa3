"""The readers of what lies in several files: SavedModels, checkpoints and logs."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfmsgs._operations import formats
from tfmsgs._operations.formats import FORMATS, Holds
from tfmsgs._operations.inputs.kinds import CheckpointFiles, Input, LogFolder, MessageFile
from tfmsgs._operations.inputs.request import Request
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._checkpoint.files import MEMBER, SAVED_MODEL_FILES, find_prefix, is_prefix
from tfmsgs.io._files import locations, sources
from tfmsgs.io._messages import message_files

if TYPE_CHECKING:
    from tfmsgs._operations.summaries import Facts
    from tfmsgs.io._files.progress import Progress


@dataclass
class Folder(Input):
    """One with no model, checkpoint, logs or records of its own. `show` lists what is in it."""

    advice: str

    @property
    def title(self) -> str:
        return "folder"

    @property
    def holds(self) -> Holds:
        problem = "is a folder with no SavedModel, checkpoint, logs or records"
        raise DecodeError(problem, source=self.name, advice=self.advice)

    def files(self) -> Iterator[str]:
        return iter(())

    def summary(self, progress: Progress) -> tuple[str, Facts]:
        return "folder", {}


def read_checkpoint(request: Request) -> CheckpointFiles:
    from tfmsgs.io._checkpoint.checkpoint import Checkpoint

    checkpoint = Checkpoint(request.name)
    return CheckpointFiles(checkpoint.prefix, checkpoint)


def read_logs(request: Request) -> LogFolder:
    return LogFolder(request.name, request.choices.on_damage)


def read_folder(request: Request) -> Input:
    """Return the main thing in a folder."""
    location = request.name
    if request.choices.format in ("records", "jsonl", "parquet"):
        return read_folders(request)
    names = locations.list_folder(location)
    if marked := formats.of_folder(names):
        return marked.read(request)
    if found := [name for name in SAVED_MODEL_FILES if name in names]:
        from tfmsgs.io._saved_model import SavedModelDir

        model = SavedModelDir(location)
        format = message_files.format_of_name(found[0]) or "binary"
        return MessageFile(location, model.message, model, format=format)
    source = read_checkpoint(request) if _has_a_checkpoint(location, names) else _surveyed(request)
    source.folder = request
    return source


def _has_a_checkpoint(folder: str, names: list[str]) -> bool:
    """Several with no state file have no latest. Other tools write an `.index` beside records."""
    if "checkpoint" in names and not locations.is_folder(locations.join(folder, "checkpoint")):
        return True
    members = [m for m in map(MEMBER.fullmatch, names) if m and not m[0].startswith("._")]
    with_data = {member[1] for member in members if ".data-" in member[0]}
    return len(with_data) == 1 or is_prefix(locations.join(folder, "variables", "variables"))


def _surveyed(request: Request) -> Input:
    from tfmsgs._operations.inputs.survey import survey

    items = []
    for item in survey(request.name):
        if item.format and item.name == request.name:
            return FORMATS[item.format].read(request._replace(locations=item.files))
        items.append(item)
    with contextlib.suppress(DecodeError):
        return read_checkpoint(request)  # which finds a V1 checkpoint, or an index with no data
    # TF Serving keeps each version of a model in a folder of its own.
    wholes = [item.name for item in items if item.files != [item.name]]
    latest = max(wholes, key=lambda name: (len(name), name), default=None)
    return Folder(request.name, f"did you mean {latest}?" if latest else "name a file in it")


def holding(source: Input, wanted: Holds) -> Input:
    """Return the logs or records of a folder, if they hold what its main thing lacks."""
    if source.folder and not source.holds & wanted:
        from tfmsgs._operations.inputs.survey import survey

        for item in survey(source.folder.name):
            if item.format and item.name == source.folder.name:
                other = FORMATS[item.format].read(source.folder._replace(locations=item.files))
                if other.holds & wanted:
                    return other
    return source


def read_folders(request: Request) -> Input:
    """Return the logs or the records of the folders that a glob matches."""
    from tfmsgs.io._events.runs import is_event_file
    from tfmsgs.io._records.files import record_files

    format = request.choices.format or "records"
    if not request.choices.format:
        logs = sources.find(request.name, is_event_file, "logs", may_be_empty=True)
        if logs and all(is_event_file(str(file)) for file in logs):
            return read_logs(request)
    if format == "records":
        files = record_files(request.name)
    else:
        suffixes = (format, "json") if format == "jsonl" else (format,)
        files = sources.find(
            request.name, lambda f: formats.of_name(f) in suffixes, f"{format} files"
        )
    return FORMATS[format].read(request._replace(locations=list(map(str, files))))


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


def saved_model_file(folder: str) -> str:
    return next(filter(locations.exists, (locations.join(folder, n) for n in SAVED_MODEL_FILES)))


def checkpoint_files(prefix: str) -> Iterator[str]:
    """Yield the index, the data and the meta graph of a prefix, and the state file beside them."""
    folder, stem = locations.split(prefix)
    for name in locations.list_folder(folder):
        member = MEMBER.fullmatch(name)
        is_v1_shard = re.fullmatch(r"-\d{5}-of-\d{5}", name.removeprefix(stem))
        if name in (stem, "checkpoint") or is_v1_shard or (member and member[1] == stem):
            yield locations.join(folder, name)


def model_files(location: str) -> Iterator[str]:
    """Yield the files that go with a SavedModel's folder, or with a message beside a checkpoint."""
    if locations.is_folder(location):
        yield saved_model_file(location)
        yield locations.join(location, "fingerprint.pb")
        if locations.is_folder(assets := locations.join(location, "assets")):
            yield from locations.files_under(assets)
    with contextlib.suppress(DecodeError, FileNotFoundError):  # the variables were not copied
        yield from checkpoint_files(find_prefix(location))


def log_files(location: str) -> Iterator[str]:
    from tfmsgs.io._events.runs import find_files

    return (str(each.file) for each in find_files(location))
