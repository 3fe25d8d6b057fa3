"""`tfmsgs diff`."""

from __future__ import annotations

import itertools
import sys
from typing import TYPE_CHECKING, Any

import click

from tfmsgs.cli import _exits, _options
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.progress import working

if TYPE_CHECKING:
    from tfmsgs.cli._diff.messages import Difference
    from tfmsgs.cli._inputs.identify import Opener

_MOST_ON_SCREEN = 200


@click.command()
@click.argument("a", type=_options.LOCATION)
@click.argument("b", type=_options.LOCATION)
@_options.reading
@click.option("--exact", is_flag=True, help="Compare models and XLA's files field by field.")
@_options.whole
@click.option("--json", "as_json", is_flag=True, help="Write JSON Lines, for scripts.")
@click.option("-q", "--quiet", is_flag=True, help="Only set the exit status.")
def diff(
    a: str,
    b: str,
    cls: Any,
    opener: Opener,
    exact: bool,
    whole: bool,
    as_json: bool,
    quiet: bool,
) -> int:
    """Compare two messages, data sets, models, logs or XLA dumps.

    The two may be in different formats. Each line gives a field's path after - (only in A), + (only
    in B) or ~ (changed). Nodes and functions are matched by name. The exit status is 0 for the
    same, 1 for different and 2 for trouble.

    \b
    Examples:
      tfmsgs diff before.pb after.pbtxt
      tfmsgs diff training/ckpt-11 training/ckpt-12
      tfmsgs diff train.tfrecord train.jsonl --quiet
    """
    from tfmsgs.cli._diff.pairs import differences, open_pair

    if a == b == "-":
        raise click.UsageError("only one of A and B can be standard input")
    with working("Comparing") as progress:
        pair = open_pair(opener, a, b, cls)
        for source in () if cls or quiet else pair:
            terminal.took(source.name, source.title)
        found = differences(*pair, progress, exact=exact)
        if (first := next(found, None)) is None or quiet:
            return _exits.FOUND if first else 0
        progress.stop_for_output()
        most = _MOST_ON_SCREEN if sys.stdout.isatty() and not (whole or as_json) else None
        for difference in itertools.islice(itertools.chain([first], found), most):
            if as_json:
                terminal.line(terminal.to_json(difference._asdict(), indent=None))
            else:
                _print(difference)
        if next(found, None):
            terminal.line("... and more; --all shows everything.", dim=True)
    return _exits.FOUND


def _print(difference: Difference) -> None:
    path, a, b, note = difference
    end = f" ({note})" if note else ""
    if a is None:
        terminal.line(f"+ {path}: {b}{end}", fg="green")
    elif b is None:
        terminal.line(f"- {path}: {a}{end}", fg="red")
    else:
        terminal.line(f"~ {path}: {a if a == b else f'{a} -> {b}'}{end}", fg="yellow")
