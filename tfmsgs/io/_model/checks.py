"""What keeps a SavedModel from loading as it was saved."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.io import _fingerprint
from tfmsgs.io._checkpoint.checkpoint import absent_files, unmet_needs
from tfmsgs.io._checkpoint.files import SAVED_MODEL_FILES
from tfmsgs.io._checkpoint.references import model_folder
from tfmsgs.io._checkpoint.sstable import CUT_SHORT
from tfmsgs.io._files import lfs, locations
from tfmsgs.io._messages.message_files import load
from tfmsgs.io._model import assets, warmup
from tfmsgs.io._model.files import (
    DEBUG_INFO,
    KERAS_METADATA,
    files_by_name,
    is_of_variables,
    is_standard,
)
from tfmsgs.io._model.saved_model import SavedModelDir

if TYPE_CHECKING:
    from tfmsgs.tensorflow import MetaGraphDef
    from tfmsgs.third_party.tensorflow.python.keras.protobuf import SavedMetadata


def damage(model: SavedModelDir) -> list[DecodeError]:
    """Return what is missing, cut short or of the wrong shape. No weight is read."""
    checks = [_of_variables(model)]
    checks += (_of_assets(model.path, each) for each in model.message.meta_graphs)
    checks += (
        _of_file(model.path, name, location)
        for name, location in files_by_name(model.path).items()
        if is_standard(name) and not (name in SAVED_MODEL_FILES or is_of_variables(name))
    )
    if locations.exists(requests := locations.join(model.path, *warmup.NAME.split("/"))):
        checks.append(warmup.damage(requests, model.message))
    errors: list[DecodeError] = []
    for check in checks:
        try:
            errors += check
        except DecodeError as error:
            errors.append(error)
    return list({str(error): error for error in errors}.values())


def missing_message(prefix: str) -> DecodeError | None:
    """Return an error if a checkpoint lies where a model's variables would, and there is none."""
    if (folder := model_folder(prefix)) is None:
        return None
    files = [locations.join(folder, name) for name in SAVED_MODEL_FILES]
    return None if any(map(locations.exists, files)) else DecodeError("is missing", source=files[0])


def changes_since_saving(folder: str) -> Iterator[DecodeError]:
    """Yield an error for the message, and one for the index, if the fingerprint is of another."""
    if (fingerprint := _fingerprint.read(folder)) is None:
        return
    for name, fits in (
        ("saved_model.pb", _fingerprint.fits_message),
        ("variables/variables.index", _fingerprint.fits_index),
    ):
        if locations.exists(location := locations.join(folder, *name.split("/"))):
            with locations.open_binary(location) as file:
                if not fits(fingerprint, file.read()):
                    problem = f"has changed since {_fingerprint.NAME} was written"
                    advice = f"if that is meant, delete {_fingerprint.NAME}"
                    yield DecodeError(problem, source=location, advice=advice)


def keras_metadata(folder: str) -> SavedMetadata | None:
    """Return the configurations from which Keras 2 rebuilds a model and its layers."""
    if not locations.exists(location := locations.join(folder, KERAS_METADATA)):
        return None
    from tfmsgs.third_party.tensorflow.python.keras.protobuf import SavedMetadata

    metadata = load(location, SavedMetadata, format="binary")
    if not metadata.nodes:
        raise DecodeError("describes no layer", source=location, advice=CUT_SHORT)
    return metadata


def _of_variables(model: SavedModelDir) -> Iterator[DecodeError]:
    yield from absent_files(model.variables) or unmet_needs(model.variables, model.message)


def _of_file(folder: str, name: str, location: str) -> Iterator[DecodeError]:
    try:
        lfs.refuse_pointer(location)
        if name == _fingerprint.NAME:
            _fingerprint.read(folder)
        elif name == KERAS_METADATA:
            keras_metadata(folder)
        elif name == DEBUG_INFO:
            from tfmsgs.tensorflow import GraphDebugInfo

            load(location, GraphDebugInfo, format="binary", ignore_unknown=True)
    except DecodeError as error:
        yield error


def _of_assets(folder: str, meta_graph: MetaGraphDef) -> Iterator[DecodeError]:
    with located(folder):
        listed = assets.listed(meta_graph)
        places = {each.filename: assets.location_of(folder, each.filename) for each in listed}
    # Some old exports name an asset that they neither copied nor read.
    has_folder = locations.is_folder(locations.join(folder, "assets"))
    for asset in listed:
        location = places[asset.filename]
        if not locations.exists(location) and (
            has_folder or not assets.is_only_named(meta_graph, asset)
        ):
            yield DecodeError("the asset is missing", source=location)
    for name, wanted in assets.vocabulary_sizes(meta_graph):
        if locations.exists(location := places[name]) and not locations.is_folder(location):
            lfs.refuse_pointer(location)
            with locations.open_binary(location) as file:
                lines = sum(1 for _ in itertools.islice(file, wanted))
            if lines < wanted:
                problem = (
                    f"has {lines:,} of the {wanted:,} lines of its table" if lines else "is empty"
                )
                yield DecodeError(problem, source=location, advice=CUT_SHORT)
