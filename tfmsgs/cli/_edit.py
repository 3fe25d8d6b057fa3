"""`tfmsgs edit`."""

import click

from tfmsgs.cli import _options
from tfmsgs.cli._output.progress import working


def _old_names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> object:
    names: dict[str, str] = {}
    for value in values:
        new, has_both, old = value.partition("=")
        if new in names:
            raise click.BadParameter(f"{new!r} is given twice")
        names[new] = old if has_both else new
    return names or None


@click.command()
@click.argument("model", type=_options.LOCATION)
@click.argument("output", metavar="OUT", type=_options.LOCATION)
@click.option(
    "--weights",
    "location",
    type=_options.LOCATION,
    metavar="FILE",
    help="New values, by key or by name: safetensors, npz or a checkpoint. Others stay.",
)
@click.option(
    "--signature",
    "signatures",
    multiple=True,
    metavar="NEW=OLD",
    callback=_old_names,
    help="Keep a signature under a new name, or just give its name; repeatable. Others go.",
)
def edit(model: str, output: str, location: str | None, signatures: dict[str, str] | None) -> None:
    """Write a SavedModel with other weights or signatures.

    OUT is a new folder, a model to replace, or MODEL itself. Its files are replaced together, and
    only on success. A weight has the dtype and shape of its variable.

    \b
    Examples:
      tfmsgs convert my_model/ weights.safetensors --names
      tfmsgs edit my_model/ tuned/ --weights weights.safetensors
      tfmsgs edit my_model/ my_model/ --signature serving_default=classify
    """
    from tfmsgs._runtime.errors import DecodeError
    from tfmsgs.cli._inputs.formats import Holds
    from tfmsgs.cli._inputs.identify import Opener
    from tfmsgs.io._model import edit_saved_model

    if output == "-":
        raise click.UsageError("OUT is a folder, so it cannot be standard output")
    with working("Editing") as progress:
        source = None if location is None else Opener().open(location)
        if source and Holds.WEIGHTS not in source.holds:
            raise DecodeError(f"has no weights: it is {source.title}", source=source.name)

        def report(done: int, total: int) -> None:
            progress.total = total
            progress.advance(done - progress.done)

        weights = source.weights() if source else None
        edit_saved_model(model, output, weights=weights, signatures=signatures, progress=report)
