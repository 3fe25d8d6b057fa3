"""The checks of SavedModels and checkpoints."""

import contextlib
from collections.abc import Iterator
from functools import partial

from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.extras import MissingExtraError
from tfmsgs.cli._verify.verdicts import Check, Verdict
from tfmsgs.io import _checkpoint, _model
from tfmsgs.io._checkpoint import MEMBER, SAVED_MODEL_FILES
from tfmsgs.io._files import STANDARD_STREAM, Progress, locations

_SIDE_FILES = ("fingerprint.pb", "keras_metadata.pb")


class Models:
    """Finds the checks for the files under one path. Each model and checkpoint gets one."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._seen: set[tuple[str, ...]] = set()

    def owns(self, file: str) -> bool:
        """Whether a file is a part of a SavedModel or a checkpoint, which `check_of` covers."""
        if file == STANDARD_STREAM:
            return False
        folder, name = locations.split(file)
        if name in _SIDE_FILES:
            return file != self._location and _is_model(folder)
        is_message = name in SAVED_MODEL_FILES
        return is_message or _checkpoint.is_state_file(file) or _prefix_of(file) is not None

    def check_of(self, file: str) -> Check | None:
        folder, name = locations.split(file)
        if name in _SIDE_FILES:
            return None
        if name in SAVED_MODEL_FILES:
            self._is_new(locations.join(folder, "variables", "variables"))
            is_new = self._is_new(locations.join(folder, SAVED_MODEL_FILES[0]))
            return partial(_saved_model, file) if is_new else None
        try:
            prefix = _prefix_of(file) or _checkpoint.find_prefix(file)
        except DecodeError as error:  # in a state file
            return partial(_damaged, file, error)
        if not self._is_new(prefix):
            return None
        model = _checkpoint.model_folder(prefix)
        if model is not None and self._holds(model) and (missing := _model.missing_message(prefix)):
            return partial(_damaged, model or ".", missing)
        return partial(_one_checkpoint, file, prefix)

    def _is_new(self, prefix: str) -> bool:
        parts = tuple(locations.absolute_parts(prefix))
        is_new = parts not in self._seen
        self._seen.add(parts)
        return is_new

    def _holds(self, folder: str) -> bool:
        depth = len(locations.absolute_parts(self._location))
        return depth <= len(locations.absolute_parts(folder))


def _is_model(folder: str) -> bool:
    return any(locations.exists(locations.join(folder, name)) for name in SAVED_MODEL_FILES)


def _prefix_of(file: str) -> str | None:
    if _checkpoint.is_part_of_checkpoint(file) and not _checkpoint.is_another_index(file):
        folder, name = locations.split(file)
        return locations.join(folder, MEMBER.sub(r"\1", name))
    return _checkpoint.v1_prefix(file)


def _damaged(path: str, error: DecodeError, progress: Progress) -> Verdict:
    return Verdict(path, "variable", 0, [str(error)])


def _one_checkpoint(location: str, prefix: str, progress: Progress) -> Verdict:
    try:
        checkpoint = _checkpoint.Checkpoint(location)
    except DecodeError as error:
        return _damaged(prefix, error, progress)
    intact, errors = _checkpoint.problems(checkpoint, progress)
    errors = errors or _checkpoint.unmet_needs(checkpoint)
    with _noting(errors):
        _checkpoint.names.meta_graph_beside(checkpoint.prefix)
    return Verdict(checkpoint.prefix, "variable", intact, list(map(str, errors)))


def _saved_model(file: str, progress: Progress) -> Verdict:
    folder = locations.split(file)[0] or "."
    if file.endswith(".cpb"):
        _model.SavedModelDir(file)  # which says that it cannot be read: that is no damage
    intact = 0
    errors: list[DecodeError] = []
    with _noting(errors):
        model = _model.SavedModelDir(file)
        errors += _model.damage(model)
        intact, unreadable = _checkpoint.problems(model.variables, progress)
        errors += unreadable
        try:
            errors += _model.changes_since_saving(folder)
        except MissingExtraError:
            if not errors:
                raise
    return Verdict(folder, "variable", intact, list(dict.fromkeys(map(str, errors))))


@contextlib.contextmanager
def _noting(errors: list[DecodeError]) -> Iterator[None]:
    try:
        yield
    except DecodeError as error:
        errors.append(error)
