"""The readers of what lies in several files: SavedModels, checkpoints and logs."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs import autotuning, formats
from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.kinds import (
    IN_A_MESSAGE,
    CheckpointFiles,
    Input,
    LogFolder,
    MessageFile,
    read_as,
)
from tfmsgs.cli._inputs.request import Request
from tfmsgs.io._checkpoint import SAVED_MODEL_FILES
from tfmsgs.io._files import locations, sources
from tfmsgs.io._messages import file_names, message_files
from tfmsgs.io._records import audit, audited_files, data_files, is_tfds_folder
from tfmsgs.io._survey import Item, has_a_checkpoint, survey

# One of these is a whole. One message or record file would be only a part of its folder.
_ONE_OF_A_FOLDER = Holds.WEIGHTS | Holds.GRAPH | Holds.PROFILE


@dataclass
class Folder(Input):
    """One with no model, checkpoint, logs or records of its own. `show` lists what is in it."""

    kind = "folder"
    title = "folder"

    advice: str

    @property
    def holds(self) -> Holds:
        problem = "is a folder with no SavedModel, checkpoint, logs or records"
        raise DecodeError(problem, source=self.name, advice=self.advice)

    def files(self) -> Iterator[str]:
        return iter(())


def read_checkpoint(request: Request) -> CheckpointFiles:
    from tfmsgs.io._checkpoint import Checkpoint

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
    if is_tfds_folder(names):
        return read_as("tfds", request)
    if found := [name for name in SAVED_MODEL_FILES if name in names]:
        from tfmsgs.io._model import SavedModelDir

        model = SavedModelDir(location)
        format = message_files.format_of_name(found[0]) or "binary"
        return MessageFile(location, model.message, model, format=format)
    source = read_checkpoint(request) if has_a_checkpoint(location, names) else _surveyed(request)
    source.folder = request
    return source


def _surveyed(request: Request) -> Input:
    items = []
    for item in survey(request.name):
        if item.format and item.name == request.name:
            return read_as(item.format, request._replace(locations=item.files))
        items.append(item)
    with contextlib.suppress(DecodeError):
        return read_checkpoint(request)  # which finds a V1 checkpoint, or an index with no data
    if caches := autotuning.read_folder(request, [i.name for i in items if i.files == [i.name]]):
        return caches
    return Folder(request.name, _latest(items) or "name a file in it")


def _latest(items: list[Item]) -> str | None:
    """TF Serving keeps each version of a model in a folder of its own."""
    wholes = [item.name for item in items if not item.format and item.files != [item.name]]
    wholes = wholes or [item.name for item in items if item.format == "checkpoint"]
    latest = max(wholes, key=lambda name: (len(name), name), default=None)
    return latest and f"did you mean {latest}?"


def holding(source: Input, wanted: Holds) -> Input:
    """Return what else in a folder holds what its main thing lacks, as `show` lists it."""
    if not source.folder or (source.kind != "folder" and source.holds & wanted):
        return source
    request, singles = source.folder, []
    for item in survey(request.name):
        if item.format and item.name == request.name:
            other = read_as(item.format, request._replace(locations=item.files))
            if other.holds & wanted:
                return other
        elif (
            wanted & _ONE_OF_A_FOLDER
            and (single := _single(item, request))
            and single.holds & wanted & _ONE_OF_A_FOLDER
        ):
            singles.append(single)
        if len(singles) > 1:
            advice = _latest(list(survey(request.name))) or f"name one, such as {singles[0].name}"
            raise DecodeError("holds several things to convert", source=request.name, advice=advice)
    return singles[0] if singles else source


def _single(item: Item, request: Request) -> Input | None:
    """Open a model or a checkpoint, or a file whose name tells what it is."""
    request = request._replace(name=item.name, locations=item.files)
    if item.format:
        return read_as(item.format, request)
    if item.files != [item.name]:
        return read_folder(request)
    if (format := formats.of_name(item.name)) in ("safetensors", "npz"):
        for problem in audit(request.given, item.files).problems:
            raise problem
        return read_as(format, request)
    types = file_names.types_of(locations.split(item.name)[1])
    if types != ["tensorflow.CheckpointState"] and any(IN_A_MESSAGE.get(name) for name in types):
        return read_as("binary", request)
    return None


def read_folders(request: Request) -> Input:
    """Return the logs or the records of the folders that a glob matches."""
    from tfmsgs.io._events import is_event_file

    format = request.choices.format or "records"
    if not request.choices.format:
        logs = sources.find(request.name, is_event_file, "logs", may_be_empty=True)
        if logs and all(is_event_file(str(file)) for file in logs):
            return read_logs(request)
        every = sources.files_of(request.name)
        if not data_files(every):
            format = next(
                (f for f in ("jsonl", "parquet") if f in map(formats.of_name, every)), format
            )
    if format == "records":
        files: Sequence[object] = audited_files(request.name).files
    else:
        suffixes = (format, "json") if format == "jsonl" else (format,)
        files = sources.find(
            request.name, lambda f: formats.of_name(f) in suffixes, f"{format} files"
        )
    return read_as(format, request._replace(locations=list(map(str, files))))
