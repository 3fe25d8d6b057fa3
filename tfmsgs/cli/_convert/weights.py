"""Weights, chosen and renamed, written as a checkpoint, safetensors or npz."""

import fnmatch
import re
from collections.abc import Collection, Iterable

from tfmsgs._runtime.errors import EncodeError, suggestion
from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._inputs.kinds import Input, MessageFile
from tfmsgs.cli._output.targets import Target
from tfmsgs.io import _weights
from tfmsgs.io._checkpoint import (
    OBJECT_GRAPH_KEY,
    Selection,
    Variables,
    data_file,
    editing,
    index_file,
    leading_parts,
    names,
    object_graph,
    writer,
)
from tfmsgs.io._files import Progress

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")


def write_safetensors(source: Input, target: Target, options: Options, progress: Progress) -> None:
    stored = _weights_of(source, options)
    metadata = stored.metadata if isinstance(stored, _weights.SafetensorsFile) else {}
    weights = _as_arrays(stored, options)
    with target.open() as file:
        _weights.write_safetensors(weights, file, progress, target.name, metadata)


def write_npz(source: Input, target: Target, options: Options, progress: Progress) -> None:
    weights = _as_arrays(_weights_of(source, options), options)
    with target.open() as file:
        _weights.write_weights_as_npz(weights, file, progress, target.name)


def write_checkpoint(source: Input, target: Target, options: Options, progress: Progress) -> None:
    prefix = re.sub(r"(?i)\.index\Z", "", target.location)
    target.claim([index_file(prefix), data_file(prefix, 0, 1)])
    weights = _weights_of(source, options)
    weights = _as_arrays(weights, options) if options.names else _as_objects(weights, options)

    def report(done: int, total: int) -> None:
        progress.total = total
        progress.advance(done - progress.done)

    writer.write_checkpoint(prefix, weights, progress=report)


def _weights_of(source: Input, options: Options) -> Variables:
    """Refuse a model whose weights lie elsewhere than where they would be taken from."""
    weights = source.weights()
    if isinstance(source, MessageFile) and source.type_name == "tensorflow.GraphDef":
        if not options.only and any(node.op in _VARIABLES for node in source.message.node):
            problem = "is not frozen, so it lacks the values of its variables"
            advice = "convert its checkpoint, or take constants with --only"
            raise EncodeError(problem, source=source.name, advice=advice)
    elif isinstance(source, MessageFile) and not set(weights) - {OBJECT_GRAPH_KEY}:
        raise EncodeError("has no variables", source=source.name)
    return weights


def _as_arrays(weights: Variables, options: Options) -> Variables:
    """Apply the options to plain names. The object graph stays only if they change nothing."""
    own = {key: key for key in weights}
    if options.names:
        own |= names.of_keys(weights)
    homes = {} if options.names else _homes(weights, options)
    spelt = {*own.values(), *homes.values()}
    left_out = _outside(weights, options.only, own.values(), homes)
    dropped = _matches(weights, "--drop", options.drop, spelt)
    of_optimizer = names.optimizer_keys(weights) if options.no_optimizer else set()
    kept = {
        name: key
        for key, name in own.items()
        if key not in of_optimizer and name not in left_out
        if not editing.is_dropped(name, homes.get(name, name), dropped)
    }
    _refuse_nothing(weights, kept.keys() - {OBJECT_GRAPH_KEY})
    if options.names or options.rename or len(kept) < len(own):
        kept.pop(OBJECT_GRAPH_KEY, None)
    new_names = editing.renamed_keys(kept, _moves(options))
    return Selection(weights, {new: kept[old] for new, old in new_names.items()})


def _as_objects(weights: Variables, options: Options) -> Variables:
    """Apply the options as `edit_checkpoint` does."""
    keys = [key for key in weights if key != OBJECT_GRAPH_KEY]
    homes = _homes(weights, options)
    edited = editing.edited(
        weights,
        rename=_moves(options),
        drop=_matches(weights, "--drop", options.drop, [*weights, *homes.values()]),
        drop_keys=_outside(weights, options.only, keys, homes),
        optimizer=not options.no_optimizer,
    )
    _refuse_nothing(weights, set(edited) - {OBJECT_GRAPH_KEY})
    return edited


def _homes(weights: Variables, options: Options) -> dict[str, str]:
    """A weight that Keras 3 stores under its optimizer answers to its path in the model too."""
    graph = object_graph.read(weights) if options.only or options.drop else None
    return object_graph.homes(graph.nodes) if graph else {}


def _outside(
    weights: Variables, globs: Iterable[str], spelt: Collection[str], homes: dict[str, str]
) -> set[str]:
    """Return the names that `--only` leaves out."""
    only = _matches(weights, "--only", globs, [*spelt, *homes.values()])
    parts = ((name, [*leading_parts(name), *leading_parts(homes.get(name, ""))]) for name in spelt)
    return {name for name, own in parts if only.isdisjoint(own)} if only else set()


def _matches(weights: Variables, flag: str, globs: Iterable[str], spelt: Iterable[str]) -> set[str]:
    """Return, of each name that a glob matches whole or up to a `/`, the shortest such part."""
    found = set()
    for glob in globs:
        if not (own := _matching(glob, spelt)):
            advice = suggestion(glob, {part for name in spelt for part in leading_parts(name)})
            if _matching(glob, names.of_keys(weights).values()):
                advice = "it matches the variables' own names, which --names selects"
            raise EncodeError(f"{flag} {glob!r} matches nothing", advice=advice)
        found |= own
    return found


def _matching(glob: str, spelt: Iterable[str]) -> set[str]:
    glob = glob.rstrip("/")
    fits = re.compile(fnmatch.translate(glob)).match
    starts = (reversed(list(leading_parts(name))[:-1]) for name in spelt)
    return {
        next((part for part in parts if part == glob or fits(part)), "") for parts in starts
    } - {""}


def _moves(options: Options) -> dict[str, str]:
    moves: dict[str, str] = {}
    for old, new in options.rename:
        if moves.setdefault(old, new) != new:
            raise EncodeError(f"--rename gives {old!r} two names, {moves[old]!r} and {new!r}")
    return moves


def _refuse_nothing(weights: Variables, kept: Collection[str]) -> None:
    if not kept and any(key != OBJECT_GRAPH_KEY for key in weights):
        raise EncodeError("the options leave no variable to write")
