"""The differences between two inputs that hold weights: models, checkpoints or files of arrays."""

import contextlib
from collections.abc import Iterator

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._diff.checkpoints import checkpoint_differences, named_differences
from tfmsgs.cli._diff.messages import Difference, by_key, message_differences
from tfmsgs.cli._inputs.kinds import CheckpointFiles, Input, MessageFile
from tfmsgs.io import _checkpoint, _model
from tfmsgs.io._files import Progress


def of_models(
    a: MessageFile, b: MessageFile, progress: Progress, *, exact: bool
) -> Iterator[Difference]:
    """Compare two graphs, meta graphs or SavedModels. One that cannot load equals none."""
    if (a.model is None) != (b.model is None):
        folder = a.name if a.model else b.name
        advice = f"name {_model.saved_model_file(folder)} to compare the messages alone"
        raise DecodeError("cannot compare a model's folder with one message", advice=advice)
    damage = [
        Difference("damage", str(e), None) for e in (_model.damage(a.model) if a.model else ())
    ]
    damage += (
        Difference("damage", None, str(e)) for e in (_model.damage(b.model) if b.model else ())
    )
    yield from damage
    with contextlib.suppress(*[DecodeError] if damage else []):  # which is then that damage again
        yield from _models(a, b, progress, exact)


def _models(
    a: MessageFile, b: MessageFile, progress: Progress, exact: bool
) -> Iterator[Difference]:
    from tfmsgs.cli._diff.model_files import file_differences
    from tfmsgs.cli._diff.models import model_differences

    if not exact:
        yield from model_differences(a, b, progress)
        return
    yield from message_differences("", a.message, b.message)
    if a.model and b.model:
        yield from checkpoint_differences(a.weights(), b.weights(), progress)
        yield from file_differences(a.model, b.model, exact=True)


def of_weights(a: Input, b: Input, progress: Progress, *, exact: bool) -> Iterator[Difference]:
    """Compare variables, and what both sides keep with them: a meta graph, or metadata."""
    ours, theirs = a.weights(), b.weights()
    yield from (checkpoint_differences if exact else named_differences)(ours, theirs, progress)
    if isinstance(a, CheckpointFiles) and isinstance(b, CheckpointFiles):
        left, right = (_checkpoint.names.meta_graph_beside(each.name) for each in (a, b))
        if left is None or right is None:
            if left is not right and a.folder and b.folder:  # a prefix stands for its variables
                sides = (None if each is None else "a .meta file" for each in (left, right))
                yield Difference("meta_graph", next(sides), next(sides))
        elif left != right:
            graphs = (MessageFile(".meta", each, format="binary") for each in (left, right))
            found = _models(next(graphs), next(graphs), progress, exact)
            yield from (each._replace(path=f"meta_graph.{each.path}") for each in found)
    if a.format == b.format == "safetensors":
        for key, *texts in by_key(*(getattr(each, "metadata", {}) for each in (ours, theirs))):
            if texts[0] != texts[1] and key != "format":  # which only names the writer
                yield Difference(
                    f"metadata[{key!r}]", *(t if t is None else repr(t) for t in texts)
                )
