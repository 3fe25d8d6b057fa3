"""`tfmsgs show`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from tfmsgs.cli import _options
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.progress import working

if TYPE_CHECKING:
    from tfmsgs.cli._inputs.identify import Opener


@click.command()
@click.argument("path", type=_options.LOCATION)
@click.option(
    "--rows", type=click.IntRange(1), metavar="N", help="Print the first N records, and no summary."
)
@_options.reading
@_options.whole
@_options.as_json
def show(path: str, rows: int | None, opener: Opener, cls: Any, whole: bool, as_json: bool) -> None:
    """Sum up a model, a checkpoint, records, logs or any message.

    PATH is a file, a folder, a checkpoint's prefix, a quoted glob of record files, a URL, or - for
    standard input. The first line says what it was taken for.

    \b
    Examples:
      tfmsgs show my_model/                    signatures
      tfmsgs show training/ckpt-12             variables
      tfmsgs show 'train-*.tfrecord'           features and their statistics
      tfmsgs show train.tfrecord --rows 5      the first records
      tfmsgs show logs/                        runs and their scalars
      tfmsgs show config.pb --type ConfigProto
      tfmsgs show graph.pb --json | jq .ops
    """
    from tfmsgs.cli._output.tables import Page
    from tfmsgs.cli._show.kinds import first_rows, lay_out, summarise

    with working("Reading") as progress:
        source = opener.open(path, cls)
        summary = first_rows(source, rows, progress) if rows else summarise(source, progress)
    if as_json:
        terminal.print_json(summary)
    else:
        terminal.line(f"{source.name}: {source.title}", bold=True)
        lay_out(page := Page(whole), summary)
        page.end()
