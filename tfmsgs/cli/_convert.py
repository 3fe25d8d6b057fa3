"""`tfmsgs convert`."""

from __future__ import annotations

from typing import Any

import click

from tfmsgs._operations import formats
from tfmsgs.cli import _options
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.progress import working


@click.command()
@click.argument("location", metavar="IN", type=_options.LOCATION)
@click.argument("target", metavar="OUT", type=_options.LOCATION)
@_options.message_type
@_options.input_format
@click.option(
    "--to",
    type=click.Choice(formats.WRITTEN),
    metavar="FORMAT",
    help=f"The output's format, where its name does not tell: {', '.join(formats.WRITTEN)}.",
)
@_options.ignore_unknown
@click.option("--lists", is_flag=True, help="In Parquet, make even a single value a list.")
def convert(
    location: str,
    target: str,
    cls: Any,
    format: str | None,
    to: str | None,
    ignore_unknown: bool,
    lists: bool,
) -> None:
    """Write a message, records or a checkpoint in another format.

    IN is anything that `show` takes. The name of OUT gives the format, and an existing file is
    replaced only on success. With - for OUT, a message is shown as text and records as JSON Lines.

    \b
    Examples:
      tfmsgs convert graph.pb graph.pbtxt
      tfmsgs convert log.json log.pb --type xla.AutotuningLog
      tfmsgs convert train.tfrecord - | head -1
      tfmsgs convert train.jsonl train.tfrecord.gz
      tfmsgs convert 'train-*.tfrecord' train.parquet
      tfmsgs convert my_model/ weights.safetensors
      tfmsgs convert host.xplane.pb host.trace.json
    """
    from tfmsgs._operations.convert import conversion
    from tfmsgs._operations.inputs.identify import Opener

    with working("Converting") as progress:
        source = Opener(format, ignore_unknown).open(location, cls)
        to = conversion.choose_format(source, target, to)
        if target == "-":
            progress.stop_for_output()
        if cls is None:
            terminal.took(source.name, source.title)
        with terminal.output(target, is_text=to in formats.TEXTUAL) as file:
            name = "<stdout>" if target == "-" else target
            conversion.convert(source, file, to, progress, name=name, lists=lists)
