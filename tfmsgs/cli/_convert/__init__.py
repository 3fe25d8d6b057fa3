"""`tfmsgs convert`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import click

from tfmsgs.cli import _options
from tfmsgs.cli._inputs import formats
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.progress import working

if TYPE_CHECKING:
    from tfmsgs.cli._inputs.identify import Opener


_choosing = _options.group("For features and variables")
_records = _options.group("For records and tables")
_weights = _options.group("For weights")
_pictures = _options.group("For pictures")
_logs = _options.group("For logs and their images")


def _span(_: click.Context, __: click.Parameter, value: str | None) -> object:
    if value is None:
        return None
    if not (ends := re.fullmatch(r"\s*(-?\d{1,19})?\s*:\s*(-?\d{1,19})?\s*", value)):
        raise click.BadParameter("give FIRST:LAST; either may be left out")
    if all(ends.groups()) and int(ends[1]) > int(ends[2]):
        raise click.BadParameter("FIRST is after LAST")
    return tuple(end and int(end) for end in ends.groups())


def _pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> object:
    if not all("=" in value for value in values):
        raise click.BadParameter(f"give {option.metavar}")
    return tuple(value.partition("=")[::2] for value in values)


@click.command(cls=_options.GroupedCommand)
@click.argument("location", metavar="IN", type=_options.LOCATION)
@click.argument("output", metavar="OUT", type=_options.LOCATION)
@click.option(
    "--to",
    type=click.Choice(formats.WRITTEN),
    metavar="FORMAT",
    help=f"The output's format, where its name does not tell: {', '.join(formats.WRITTEN)}.",
)
@_options.reading
@_choosing("--only", multiple=True, metavar="GLOB", help="Keep these features or variables.")
@_choosing("--drop", multiple=True, metavar="GLOB", help="Leave these out.")
@_records("--limit", type=click.IntRange(0), metavar="N", help="Stop after N records.")
@_records(
    "--sample",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="FRACTION",
    help="Keep each record with this chance.",
)
@_records("--seed", type=click.IntRange(0), metavar="N", help="Make --sample repeatable.")
@_records("--split", metavar="SPLIT", help="The part of a TFDS data set, such as 'train[:10%]'.")
@_records(
    "--cast",
    multiple=True,
    metavar="GLOB=DTYPE",
    callback=_pairs,
    help="Store these columns of Parquet as int64 or float32.",
)
@_records("--shards", type=click.IntRange(1), metavar="N", help="Deal them out evenly to N files.")
@_records("--lists", is_flag=True, help="In Parquet, make even a single value a list.")
@_weights("--names", is_flag=True, help="Use the variables' own names, not the keys.")
@_weights("--no-optimizer", is_flag=True, help="Leave out the optimizer's state.")
@_weights(
    "--rename", multiple=True, metavar="OLD=NEW", callback=_pairs, help="Change the start of names."
)
@_pictures(
    "--depth", type=click.IntRange(1), metavar="N", help="Open N levels of scopes or fusions."
)
@_pictures("--signature", metavar="NAME", help="The signature to draw.")
@_logs("--run", multiple=True, metavar="GLOB", help="Keep these runs.")
@_logs("--tag", multiple=True, metavar="GLOB", help="Keep these tags.")
@_logs(
    "--steps", metavar="FIRST:LAST", callback=_span, help="Keep these steps, both ends included."
)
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
      tfmsgs convert module.hlo.pb module.hlo
      tfmsgs convert 'caches/*.textproto' merged.textproto
    """
    from tfmsgs.cli._convert import conversion
    from tfmsgs.cli._convert.options import Options
    from tfmsgs.cli._inputs.folders import holding
    from tfmsgs.cli._output.targets import Target

    output = terminal.dash_for_stdout(output)
    with working("Converting") as progress:
        source = opener.open(location, cls)
        if wanted := formats.inputs_of(to or formats.of_name(output)):
            source = holding(source, wanted)
        format = conversion.choose_format(source, output, to)
        if output == "-":
            progress.stop_for_output()
        if cls is None:
            terminal.took(source.name, source.title)
        target = Target(
            output,
            format.name,
            lambda: terminal.output(output, is_text=format.is_text, packs=format.name != "records"),
            source.files,
            opener.choices.ignore_unknown,
        )
        conversion.convert(source, target, format, Options(**options), progress)
