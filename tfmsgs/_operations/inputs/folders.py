"""The readers of what lies in several files: SavedModels, checkpoints and logs."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator

from tfmsgs._operations import formats
from tfmsgs._operations.inputs.kinds import CheckpointFiles, Input, LogFolder, MessageFile
from tfmsgs._operations.inputs.request import Request
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._checkpoint.files import MEMBER, SAVED_MODEL_FILES, find_prefix, index_file
from tfmsgs.io._files import locations, sources
from tfmsgs.io._messages import message_files


def read_checkpoint(request: Request) -> CheckpointFiles:
    from tfmsgs.io._checkpoint.checkpoint import Checkpoint

    checkpoint = Checkpoint(request.name)
    return CheckpointFiles(checkpoint.prefix, checkpoint)


def read_logs(request: Request) -> LogFolder:
    return LogFolder(request.name, request.choices.on_damage)


def read_folder(request: Request) -> Input:
    from tfmsgs.io._events.reader import is_event_file
    from tfmsgs.io._saved_model import SavedModelDir

    location = request.name
    names = locations.list_folder(location)
    if marked := formats.of_folder(names):
        return marked.read(request)
    if found := [name for name in SAVED_MODEL_FILES if name in names]:
        model = SavedModelDir(location)
        format = message_files.format_of_name(found[0]) or "binary"
        return MessageFile(location, model.message, model, format=format)
    state = locations.join(location, "checkpoint")
    if (
        ("checkpoint" in names and not locations.is_folder(state))
        or any(map(is_part_of_checkpoint, names))
        or locations.exists(index_file(locations.join(location, "variables", "variables")))
    ):
        if any(map(is_event_file, names)):
            warnings.warn(f"{location}: also holds logs, which --from logs reads", stacklevel=1)
        return read_checkpoint(request)
    files = locations.files_under(location)
    if any(map(is_event_file, files)):
        return read_logs(request)
    # TF Serving keeps each version of a model in a folder of its own.
    models = [folder for folder, name in map(locations.split, files) if name in SAVED_MODEL_FILES]
    hint = (
        f"did you mean {max(models, key=lambda m: (len(m), m))}?" if models else "name a file in it"
    )
    raise DecodeError(f"{location}: is a folder with no SavedModel, checkpoint or logs; {hint}")


def is_part_of_checkpoint(location: str) -> bool:
    """Whether a file is an index or a data file. A `.meta` file stands for itself."""
    name = locations.split(location)[1]
    return MEMBER.fullmatch(name) is not None and not name.endswith(".meta")


def saved_model_file(folder: str) -> str:
    return next(filter(locations.exists, (locations.join(folder, n) for n in SAVED_MODEL_FILES)))


def checkpoint_files(prefix: str) -> Iterator[str]:
    """Yield the index, the data and the meta graph of a prefix, and the state file beside them."""
    folder, stem = locations.split(prefix)
    for name in locations.list_folder(folder):
        member = MEMBER.fullmatch(name)
        if name in (stem, "checkpoint") or (member and member[1] == stem):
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
    from tfmsgs.io._events.reader import event_files

    yield from map(str, event_files(sources.expand(location)))
