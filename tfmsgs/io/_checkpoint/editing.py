"""Renaming and dropping the keys of a checkpoint, with its object graph kept true."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from tfmsgs._runtime.errors import EncodeError, suggestion
from tfmsgs._runtime.lazy import public
from tfmsgs.io._checkpoint import names, object_graph
from tfmsgs.io._checkpoint.checkpoint import Checkpoint
from tfmsgs.io._checkpoint.object_edits import Objects, leading_parts, renamed
from tfmsgs.io._checkpoint.object_graph import ATTRIBUTES, SLOT, TRAINED, path_of
from tfmsgs.io._checkpoint.variables import OBJECT_GRAPH_KEY, Selection, Variables
from tfmsgs.io._checkpoint.writer import write_checkpoint
from tfmsgs.io._files import locations
from tfmsgs.io._files.progress import OnProgress


@public("tfmsgs.io")
def edit_checkpoint(
    source: locations.Location | Checkpoint,
    prefix: locations.Location,
    *,
    rename: Mapping[str, str] | None = None,
    drop: str | Iterable[str] = (),
    optimizer: bool = True,
    progress: OnProgress | None = None,
) -> str:
    """Copy a checkpoint with some keys renamed or dropped, and return the new prefix.

    `rename` and `drop` take leading parts of the source's keys, cut at `/`. The object graph is
    rewritten to match, so the copy restores into objects that are arranged the new way.
    `optimizer=False` drops the state of optimizers, and never a weight of the model.

    The longest part in `rename` wins, and all apply at once, so two can swap; `""` is the root. A
    variable's slots go with it. A weight that Keras 3 stores under its optimizer also answers to
    its path through the model, and gets that key when the optimizer goes.

    Raises:
        EncodeError: A part matches no key, or two keys collide. Nothing is written.
    """
    checkpoint = source if isinstance(source, Checkpoint) else Checkpoint(source)
    parts = [drop] if isinstance(drop, str) else drop
    variables = edited(checkpoint, rename=rename or {}, drop=parts, optimizer=optimizer)
    return write_checkpoint(prefix, variables, progress=progress)


def edited(
    source: Variables,
    *,
    rename: Mapping[str, str],
    drop: Iterable[str] = (),
    drop_keys: Iterable[str] = (),
    optimizer: bool = True,
) -> Variables:
    """Return a view of some variables as `edit_checkpoint` writes them."""
    moves = _trimmed(rename)
    parts, gone = {part.rstrip("/") for part in drop}, set(drop_keys)
    if not (moves or parts or gone) and optimizer:
        return source
    graph = None if OBJECT_GRAPH_KEY in parts | gone else object_graph.read(source)
    objects = graph and Objects(graph)
    # Where a key leads through an optimizer, the path through the model stands for it too.
    homes = object_graph.homes(graph.nodes) if graph else {}
    keys = [key for key in source if not (objects and key == OBJECT_GRAPH_KEY)]
    if objects:
        moves = dict(map(_as_paths, moves.items()))
    known = {part for key in (*keys, *homes.values()) for part in leading_parts(key)}
    _refuse_unmatched("drop", parts - (known - {""}), known)
    _refuse_unmatched("rename", moves.keys() - known, known)

    gone.update(key for key in keys if is_dropped(key, homes.get(key, key), parts))
    if not optimizer:
        gone |= names.optimizer_keys(source)
    kept = [key for key in keys if key not in gone]
    if not objects:
        return Selection(source, _inverted({key: renamed(key, moves) for key in kept}))
    objects.drop(gone, parts, optimizers=not optimizer)
    objects.move(moves)
    new_keys = objects.settle(kept, moves)
    return Selection(source, _inverted(new_keys), {OBJECT_GRAPH_KEY: bytes(objects.graph)})


def is_dropped(key: str, home: str, parts: set[str]) -> bool:
    """Dropping an optimizer never takes the weights that it trains, whose home is the model."""
    own = (part for part in leading_parts(key) if key == home or f"{TRAINED}/" in part)
    return not parts.isdisjoint([*own, *leading_parts(home)])


def renamed_keys(keys: Collection[str], rename: Mapping[str, str]) -> dict[str, str]:
    """Return the old key for each new one, where there is no object graph."""
    if moves := _trimmed(rename):
        known = {part for key in keys for part in leading_parts(key)}
        _refuse_unmatched("rename", moves.keys() - known, known)
    return _inverted({key: renamed(key, moves) for key in keys})


def _trimmed(rename: Mapping[str, str]) -> dict[str, str]:
    return {old.rstrip("/"): new.rstrip("/") for old, new in rename.items()}


def _inverted(new_names: Mapping[str, str]) -> dict[str, str]:
    """Return the old name for each new one, and refuse two that collide."""
    old_names: dict[str, str] = {}
    for old, new in new_names.items():
        if not new:
            raise EncodeError(f"{old!r} would be left without a name")
        if old_names.setdefault(new, old) != old:
            raise EncodeError(f"{old_names[new]!r} and {old!r} would collide, both named {new!r}")
    return old_names


def _as_paths(move: tuple[str, str]) -> tuple[str, str]:
    """A whole key stands for its object."""
    if any(SLOT.rstrip("/") in side for side in move):
        problem = f"cannot rename {move[0]!r} to {move[1]!r}"
        raise EncodeError(problem, advice="a slot follows its variable and its optimizer")
    old, new = (side.removesuffix(ATTRIBUTES.rstrip("/")) for side in move)
    return path_of(old), path_of(new)


def _refuse_unmatched(option: str, unmatched: set[str], known: set[str]) -> None:
    if unmatched:
        part = min(unmatched)
        problem = f"{option}: {part!r} matches nothing: no key starts with it, up to a '/'"
        raise EncodeError(problem, advice=suggestion(part, known))
