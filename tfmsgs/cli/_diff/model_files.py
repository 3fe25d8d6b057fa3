"""The differences between the files of two SavedModels, other than their graphs and variables."""

import json
from collections.abc import Iterator

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._diff.checkpoints import unnumbered
from tfmsgs.cli._diff.folders import digest
from tfmsgs.cli._diff.messages import Difference, by_key
from tfmsgs.io import _model
from tfmsgs.io._files import locations
from tfmsgs.io._model import SavedModelDir

_NAMES_OF_LAYERS = ("name", "inbound_nodes", "input_layers", "output_layers")
_LONGEST_VALUE = 100
_DEEPEST = 100
_ABSENT = object()


def file_differences(a: SavedModelDir, b: SavedModelDir, *, exact: bool) -> Iterator[Difference]:
    for name, *files in sorted(by_key(_other_files(a), _other_files(b))):
        left, right = (file and digest(file) for file in files)
        if left == right:
            continue
        if name == _model.KERAS_METADATA and left and right:
            lines = _keras_differences(a, b, exact)
            if lines is not None and (lines or not exact):
                yield from lines
                continue
        folder, _, rest = name.partition("/")
        path = f"assets[{rest!r}]" if folder == "assets" and rest else f"files[{name!r}]"
        yield Difference(path, left, right)


def _other_files(model: SavedModelDir) -> dict[str, str]:
    """The fingerprint follows from the rest, but for a random number."""
    own = locations.split(_model.saved_model_file(model.path))[1]
    return {
        name: file
        for name, file in _model.files_by_name(model.path).items()
        if name not in (own, "fingerprint.pb") and not _model.is_of_variables(name)
    }


def _keras_differences(a: SavedModelDir, b: SavedModelDir, exact: bool) -> list[Difference] | None:
    """Compare the configuration of each layer, unless one cannot be read."""
    try:
        ours, theirs = _layers(a), _layers(b)
    except (DecodeError, TypeError, ValueError, RecursionError):
        return None
    # Keras describes a layer again in each model that holds it.
    alike: dict[tuple[object, ...], list[Difference]] = {}
    for path, left, right in by_key(ours, theirs):
        for each in _json(f"keras[{path!r}]", left or _ABSENT, right or _ABSENT, (), exact):
            place = each.path if exact else each.path.rpartition(".")[2]
            alike.setdefault((place, each.a, each.b), []).append(each)
    return [
        min(own, key=lambda each: each.path.count("."))._replace(
            note=f"in {len(own):,} places" if own[1:] else None
        )
        for own in alike.values()
    ]


def _layers(model: SavedModelDir) -> dict[str, dict[str, object]]:
    metadata = _model.keras_metadata(model.path)
    nodes = [] if metadata is None else metadata.nodes
    layers = {
        node.node_path: {**dict(json.loads(node.metadata)), "<identifier>": node.identifier}
        for node in nodes
    }
    if len(layers) < len(nodes):
        raise ValueError("two layers have one path")
    return layers


def _json(
    path: str, a: object, b: object, keys: tuple[str, ...], exact: bool
) -> Iterator[Difference]:
    if isinstance(a, dict) and isinstance(b, dict) and len(keys) < _DEEPEST:
        for key in {**a, **b}:
            if exact or key != "shared_object_id":  # a counter
                inner = f"{path}.{key}" if key.isidentifier() else f"{path}[{key!r}]"
                yield from _json(
                    inner, a.get(key, _ABSENT), b.get(key, _ABSENT), (*keys, key), exact
                )
    elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b) and len(keys) < _DEEPEST:
        for number, pair in enumerate(zip(a, b, strict=True)):
            yield from _json(f"{path}[{number}]", *pair, (*keys, ""), exact)
    elif (texts := [None if each is _ABSENT else json.dumps(each) for each in (a, b)])[0] != texts[
        1
    ]:
        is_name = not exact and any(key in _NAMES_OF_LAYERS for key in keys)
        if not (
            is_name and isinstance(a, str) and isinstance(b, str) and unnumbered(a) == unnumbered(b)
        ):
            yield Difference(path, *(text and _clipped(text) for text in texts))


def _clipped(text: str) -> str:
    if len(text) <= _LONGEST_VALUE:
        return text
    return f"{text[:_LONGEST_VALUE]}... ({len(text):,} characters)"
