"""The files of a SavedModel."""

import contextlib
import re
from collections.abc import Iterator

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._checkpoint.files import SAVED_MODEL_FILES, checkpoint_files, find_prefix
from tfmsgs.io._files import locations, sources

KERAS_METADATA = "keras_metadata.pb"
DEBUG_INFO = "debug/saved_model_debug_info.pb"


def saved_model_file(folder: str) -> str:
    return next(filter(locations.exists, (locations.join(folder, n) for n in SAVED_MODEL_FILES)))


def files_by_name(folder: str) -> dict[str, str]:
    """Return the files of a model's folder by their names in it. Only assets may be hidden."""
    files = sources.files_in(folder)
    if locations.is_folder(assets := locations.join(folder, "assets")):
        files += locations.files_under(assets)
    depth = len(locations.absolute_parts(folder))
    named = {"/".join(locations.absolute_parts(file)[depth:]): file for file in files}
    return dict(sorted(named.items()))


def is_standard(name: str) -> bool:
    """Whether TensorFlow or Keras gives a file of this name a meaning."""
    folders = ("assets/", "assets.extra/", "variables/", "debug/")
    return name.startswith(folders) or name in (
        *SAVED_MODEL_FILES,
        "fingerprint.pb",
        KERAS_METADATA,
    )


def is_of_variables(name: str) -> bool:
    return re.fullmatch(r"variables/variables(\.index|(\.data)?-\d+-of-\d+)?", name) is not None


def model_files(location: str) -> Iterator[str]:
    """Yield the files that go with a SavedModel's folder, or with a message beside a checkpoint."""
    if locations.is_folder(location):
        yield from (file for name, file in files_by_name(location).items() if is_standard(name))
    with contextlib.suppress(DecodeError, FileNotFoundError):  # the variables were not copied
        yield from checkpoint_files(find_prefix(location))
