"""The differences between two sets of variables."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfmsgs.cli._diff.arrays import array_difference, chunk_difference
from tfmsgs.cli._diff.messages import Difference, by_key
from tfmsgs.io._files import Progress

if TYPE_CHECKING:
    from tfmsgs.io._checkpoint import Variables


def unnumbered(name: str) -> str:
    """Return a name without what Keras adds to one that the process has used before."""
    return re.sub(r"_\d+(?=/|\Z)", "", name)


def checkpoint_differences(a: Variables, b: Variables, progress: Progress) -> Iterator[Difference]:
    """Compare variables key by key."""
    progress.total += sum(info.nbytes for info in a.info.values())
    for key, left, right in by_key(a.info, b.info):
        yield from _variable(key, a, key if left else None, b, key if right else None, progress)


def named_differences(a: Variables, b: Variables, progress: Progress) -> Iterator[Difference]:
    """Compare variables under their own names, wherever among the objects they were saved."""
    from tfmsgs.io._checkpoint import OBJECT_GRAPH_KEY, Checkpoint

    if OBJECT_GRAPH_KEY not in a and OBJECT_GRAPH_KEY not in b:
        yield from checkpoint_differences(a, b, progress)
        return
    progress.total += sum(info.nbytes for info in a.info.values())
    ours, theirs = _names(a), _names(b)
    are_objects = OBJECT_GRAPH_KEY in a and OBJECT_GRAPH_KEY in b
    is_alike = True
    for left, right in _paired(ours, theirs):
        name = theirs[right or ""] if left is None else ours[left]
        yield from _variable(name, a, left, b, right, progress)
        if left is not None and right is not None:
            if unnumbered(name) != unnumbered(theirs[right]) and are_objects:
                yield Difference(f"variables[{name!r}].name", repr(name), repr(theirs[right]))
            if left != right and are_objects:
                yield Difference(f"variables[{name!r}].key", repr(left), repr(right))
        is_alike &= left == right
    if not are_objects and isinstance(a, Checkpoint) and isinstance(b, Checkpoint):
        one, other = ("string []" if OBJECT_GRAPH_KEY in side else None for side in (a, b))
        note = "TensorFlow 2 restores by it"
        yield Difference(f"variables[{OBJECT_GRAPH_KEY!r}]", one, other, note)
    if are_objects and is_alike and _objects(a) != _objects(b):
        note = "the objects around the variables differ"
        yield Difference(f"variables[{OBJECT_GRAPH_KEY!r}]", "string []", "string []", note)


def _names(variables: Variables) -> dict[str, str]:
    from tfmsgs.io._checkpoint import OBJECT_GRAPH_KEY, names

    own = names.of_keys(variables)
    return {key: own.get(key, key) for key in variables if key != OBJECT_GRAPH_KEY}


def _paired(a: dict[str, str], b: dict[str, str]) -> Iterator[tuple[str | None, str | None]]:
    """Pair keys by their variables' names, then by themselves."""
    if a.keys() == b.keys() and all(
        unnumbered(name) == unnumbered(b[key]) for key, name in a.items()
    ):
        yield from ((key, key) for key in a)
        return
    by_name = {name: key for key, name in b.items()}
    pairs = {key: by_name[name] for key, name in a.items() if name in by_name}
    taken = set(pairs.values())
    pairs |= {key: key for key in a if key not in pairs and key in b and key not in taken}
    taken.update(pairs.values())
    yield from ((key, pairs.get(key)) for key in a)
    yield from ((None, key) for key in b if key not in taken)


def _objects(variables: Variables) -> set[tuple[str, str, str]]:
    """Return the edges by which TensorFlow finds the values, as paths and names."""
    from tfmsgs.io._checkpoint import object_graph

    graph = object_graph.read(variables)
    nodes = graph.nodes if graph else []
    paths = object_graph.paths(nodes) if nodes else {}
    return {
        # Keras 3 lists these in the order of a set.
        (path, "" if path == "_all_variables" else child.local_name, paths[child.node_id])
        for number, path in paths.items()
        for child in nodes[number].children
        if child.node_id in paths
    }


def _variable(
    name: str, a: Variables, ours: str | None, b: Variables, theirs: str | None, progress: Progress
) -> Iterator[Difference]:
    from tfmsgs.io._checkpoint import type_name

    left, right = (
        None if key is None else f"{type_name(side, key)} {list(side.info[key].shape)}"
        for side, key in ((a, ours), (b, theirs))
    )
    if ours is None or theirs is None or left != right:
        yield Difference(f"variables[{name!r}]", left, right)
    elif note := _values(a, ours, b, theirs):
        yield Difference(f"variables[{name!r}]", left, right, note)
    progress.advance(0 if ours is None else a.info[ours].nbytes)


def _values(a: Variables, ours: str, b: Variables, theirs: str) -> str | None:
    from tfmsgs.ext.dtypes import numpy_dtype
    from tfmsgs.io._checkpoint import OBJECT_TYPES, chunks
    from tfmsgs.io._weights import Listed

    if (dtype := a.info[ours].dtype) in OBJECT_TYPES:
        return array_difference(a[ours], b[theirs])
    if not dtype and isinstance(a, Listed) and isinstance(b, Listed):  # one that TensorFlow lacks
        is_same = a.info[ours] == b.info[theirs] and not chunk_difference(
            zip(a.stored_bytes(ours), b.stored_bytes(theirs), strict=True)
        )
        return None if is_same else "the bytes differ"
    # Being strict takes both to their ends, where their checksums are checked.
    pairs = zip(chunks(a, ours), chunks(b, theirs), strict=True)
    return chunk_difference(
        (x.view(numpy_dtype(dtype)), y.view(numpy_dtype(dtype))) for x, y in pairs
    )
