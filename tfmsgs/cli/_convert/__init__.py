"""`tfmsgs convert`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from tfmsgs.cli import _options
from tfmsgs.cli._inputs import formats
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.progress import working

if TYPE_CHECKING:
    from tfmsgs.cli._inputs.identify import Opener


def _pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> object:
    if not all("=" in value for value in values):
        raise click.BadParameter("give OLD=NEW")
    return tuple(value.partition("=")[::2] for value in values)


@click.command()
@click.argument("location", metavar="IN", type=_options.LOCATION)
@click.argument("output", metavar="OUT", type=_options.LOCATION)
@click.option(
    "--to",
    type=click.Choice(formats.WRITTEN),
    metavar="FORMAT",
    help=f"The output's format, where its name does not tell: {', '.join(formats.WRITTEN)}.",
)
@_options.reading
@click.option("--shards", type=click.IntRange(1), metavar="N", help="Records: write N files.")
@click.option("--lists", is_flag=True, help="Parquet: make even a single value a list.")
@click.option("--names", is_flag=True, help="Weights: use the variables' own names, not the keys.")
@click.option("--no-optimizer", is_flag=True, help="Weights: leave out the optimizer's state.")
@click.option("--only", multiple=True, metavar="GLOB", help="Weights: keep these; repeatable.")
@click.option("--drop", multiple=True, metavar="GLOB", help="Weights: leave these out; repeatable.")
@click.option(
    "--rename",
    multiple=True,
    metavar="OLD=NEW",
    callback=_pairs,
    help="Weights: change the start of names; repeatable.",
)
@click.option(
    "--depth", type=click.IntRange(1), metavar="N", help="Drawings: open N levels of name scopes."
)
@click.option("--signature", metavar="NAME", help="Drawings: the signature to draw.")
@click.option("--run", multiple=True, metavar="GLOB", help="Images: only these runs; repeatable.")
@click.option("--tag", multiple=True, metavar="GLOB", help="Images: only these tags; repeatable.")
def convert(
    location: str, output: str, to: str | None, opener: Opener, cls: Any, **options: Any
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
    from tfmsgs.cli._convert import conversion
    from tfmsgs.cli._convert.options import Options
    from tfmsgs.cli._inputs.folders import holding
    from tfmsgs.cli._output.targets import Target

    output = terminal.dash_for_stdout(output)
    with working("Converting") as progress:
        source = opener.open(location, cls)
        if wanted := formats.FORMATS.get(to or formats.of_name(output) or ""):
            source = holding(source, wanted.inputs)
        format = conversion.choose_format(source, output, to)
        if output == "-":
            progress.stop_for_output()
        if cls is None:
            terminal.took(source.name, source.title)
        target = Target(
            output,
            format.name,
            lambda: terminal.output(output, is_text=format.is_text),
            source.files,
        )
        conversion.convert(source, target, format, Options(**options), progress)
