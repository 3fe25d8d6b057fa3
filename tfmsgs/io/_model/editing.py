"""Writing a changed SavedModel, with all its files in step."""

from __future__ import annotations

import contextlib
import copy
import os
import shutil
from collections.abc import Iterable, Mapping

from tfmsgs._runtime.errors import DecodeError, EncodeError, located
from tfmsgs._runtime.extras import MissingExtraError
from tfmsgs._runtime.lazy import public
from tfmsgs.io import _fingerprint
from tfmsgs.io._checkpoint import needs, object_graph
from tfmsgs.io._checkpoint.files import SAVED_MODEL_FILES
from tfmsgs.io._checkpoint.variables import OBJECT_GRAPH_KEY, Selection, Variables
from tfmsgs.io._checkpoint.writer import draft_checkpoint
from tfmsgs.io._files import locations
from tfmsgs.io._files.atomic import Drafts
from tfmsgs.io._files.progress import OnProgress
from tfmsgs.io._messages.message_files import encode
from tfmsgs.io._model import assets, checks, warmup
from tfmsgs.io._model import signatures as renaming
from tfmsgs.io._model.files import files_by_name, is_of_variables, is_standard, saved_model_file
from tfmsgs.io._model.new_weights import NewWeights
from tfmsgs.io._model.saved_model import SavedModelDir
from tfmsgs.tensorflow import SavedModel


@public("tfmsgs.io")
def edit_saved_model(
    source: locations.Location | SavedModelDir,
    target: locations.Location,
    *,
    weights: Mapping[str, object] | None = None,
    signatures: Mapping[str, str] | None = None,
    progress: OnProgress | None = None,
) -> str:
    """Write a SavedModel with other weights or signatures, and return its folder.

    All files take their places together, or none does. `fingerprint.pb` is written anew, or left
    out where its rule is not known.

    Args:
        source: A model's folder or URL; or a `SavedModelDir`, with any change to its `message`.
        target: A new or empty folder, a model to replace, or the source itself.
        weights: Arrays by key, or by the names of `Checkpoint.named`. Each has the dtype and shape
            of its variable. Other variables stay.
        signatures: The old name for each new one. The rest are dropped, though their functions
            stay in the graph. A meta graph that has none of the old names keeps its own.
            Warm-up requests follow, and one that calls a dropped signature is an error.
        progress: Called with the bytes of variables done, and in all.

    Raises:
        EncodeError: A name, a shape or a dtype is not the model's. Nothing is written.
        DecodeError: The source is damaged.
    """
    for name, given in ("weights", weights), ("signatures", signatures):
        if not isinstance(given, Mapping | None):
            raise TypeError(f"{name} is a mapping, not {type(given).__name__}")
    stored = SavedModelDir(source.path if isinstance(source, SavedModelDir) else source)
    model, target = source if isinstance(source, SavedModelDir) else stored, os.fspath(target)
    _refuse_damage(model)
    message = copy.deepcopy(model.message)
    with located(model.path):
        variables = _with_weights(model, weights or {})
        if signatures is not None:
            renaming.rename(message, signatures)
            variables = _with_signatures(variables, message, signatures)
    new_message = None if message == stored.message else message
    has_new_variables = variables is not model.variables

    files = files_by_name(model.path)
    if files.keys().isdisjoint(SAVED_MODEL_FILES):
        raise DecodeError("cannot be listed, so its files cannot be copied", source=model.path)
    if has_new_variables and "variables/variables.index" not in files:
        raise EncodeError("has a V1 checkpoint, which cannot be written", source=model.path)
    requests = None
    if signatures is not None and warmup.NAME in files:
        requests = warmup.renamed(files[warmup.NAME], signatures)
    is_in_place = locations.same_file(model.path, target)
    if not is_in_place:
        _refuse_links_outside(model.path, files.values())
        if not has_new_variables:
            model.variables.verify(progress=progress)
    old_files = _replaceable_files(model.path, target)
    rewritten = {_fingerprint.NAME, *(filter(is_of_variables, files) if has_new_variables else ())}
    # A loader that waits for a new model looks for its message, so that comes last.
    names = sorted(files.keys() - rewritten, key=lambda name: (name in SAVED_MODEL_FILES, name))
    places = {name: locations.join(target, *name.split("/")) for name in {*files, *old_files}}

    with Drafts() as drafts:
        for folder in sorted({locations.split(place)[0] for place in places.values()}):
            drafts.make_folder(folder or os.curdir)
        index = None
        if has_new_variables:
            prefix = locations.join(target, "variables", "variables")
            index = draft_checkpoint(drafts, prefix, variables, {}, message, progress)
        if new_message is not None or index is not None or not is_in_place:
            _fingerprint.draft(drafts, model.path, target, new_message, index)
        for name in sorted(old_files - files.keys() - {_fingerprint.NAME}):
            if not (has_new_variables and is_of_variables(name)):
                drafts.remove(places[name])
        for name in names:
            if name in SAVED_MODEL_FILES and new_message is not None:
                with drafts.open(places[name]) as file:
                    file.write(encode(message, "text" if "txt" in name else "binary", name=name))
            elif name == warmup.NAME and requests is not None:
                with drafts.open(places[name]) as file:
                    file.write(requests)
            elif not is_in_place:
                with locations.open_binary(files[name]) as old, drafts.open(places[name]) as file:
                    shutil.copyfileobj(old, file)
    return target


def _refuse_damage(model: SavedModelDir) -> None:
    """A new fingerprint would vouch for whatever had happened to the files."""
    for error in checks.damage(model):
        raise error
    with contextlib.suppress(MissingExtraError):  # and then none is written
        for error in checks.changes_since_saving(model.path):
            raise error


def _with_weights(model: SavedModelDir, weights: Mapping[str, object]) -> Variables:
    if not weights:
        return model.variables
    wanted = {need.key: need for each in model.message.meta_graphs for need in needs.of_saver(each)}
    return NewWeights(model.variables, weights, wanted)


def _with_signatures(
    variables: Variables, message: SavedModel, old_names: Mapping[str, str]
) -> Variables:
    """The checkpoint has a copy of the object graph, and so has the model's saver."""
    if (graph := object_graph.read(variables)) is None:
        return variables
    before = bytes(graph)
    renaming.rename_children(graph, old_names)
    if (after := bytes(graph)) == before:
        return variables
    for node in (node for each in message.meta_graphs for node in each.graph_def.node):
        tensor = node.attr["value"].tensor if "value" in node.attr else None
        if tensor is not None and tensor.string_val == [before]:
            tensor.string_val = [after]
    keys = {key: key for key in variables if key != OBJECT_GRAPH_KEY}
    return Selection(variables, keys, {OBJECT_GRAPH_KEY: after})


def _refuse_links_outside(folder: str, files: Iterable[str]) -> None:
    """The copy would hold whatever private file a downloaded model points to."""
    model_file = saved_model_file(folder)
    for file in files:
        if assets.is_linked_outside(model_file, file):
            raise DecodeError("is a link that leads outside the model", source=file)


def _replaceable_files(source: str, target: str) -> set[str]:
    """Return the names of the files that make up the model at the target, if there is one."""
    ours, theirs = map(locations.absolute_parts, (source, target))
    is_inside = theirs[:-1][: len(ours)] == ours
    if is_inside and locations.is_url(source) == locations.is_url(target):
        raise EncodeError("lies inside the model", source=target, advice="name another folder")
    if not locations.exists(target):
        return set()
    files = files_by_name(target) if locations.is_folder(target) else None
    if files is None or (files and files.keys().isdisjoint(SAVED_MODEL_FILES)):
        advice = "name a new folder, or a model to replace"
        raise EncodeError("exists, and is no SavedModel's folder", source=target, advice=advice)
    if not locations.is_url(target):
        inside = os.path.join(os.path.realpath(target), "")
        for file in files.values():
            if not os.path.realpath(file).startswith(inside):
                problem = "is a link to a file that other models may share"
                raise EncodeError(problem, source=file, advice="name a new folder")
    return set(filter(is_standard, files))
