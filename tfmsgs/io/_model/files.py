"""The files of a SavedModel."""

import contextlib
from collections.abc import Iterator

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._checkpoint.files import SAVED_MODEL_FILES, checkpoint_files, find_prefix
from tfmsgs.io._files import locations


def saved_model_file(folder: str) -> str:
    return next(filter(locations.exists, (locations.join(folder, n) for n in SAVED_MODEL_FILES)))


def model_files(location: str) -> Iterator[str]:
    """Yield the files that go with a SavedModel's folder, or with a message beside a checkpoint."""
    if locations.is_folder(location):
        yield saved_model_file(location)
        yield locations.join(location, "fingerprint.pb")
        if locations.is_folder(assets := locations.join(location, "assets")):
            yield from locations.files_under(assets)
    with contextlib.suppress(DecodeError, FileNotFoundError):  # the variables were not copied
        yield from checkpoint_files(find_prefix(location))
