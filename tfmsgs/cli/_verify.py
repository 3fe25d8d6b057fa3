"""`tfmsgs verify`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from tfmsgs._runtime.errors import Error
from tfmsgs.cli import _exits, _options
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.progress import working
from tfmsgs.cli._output.units import counted

if TYPE_CHECKING:
    from tfmsgs._operations.verify import Verdict


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_options.LOCATION)
@click.option("--json", "as_json", is_flag=True, help="Write JSON Lines, for scripts.")
def verify(paths: tuple[str, ...], as_json: bool) -> int:
    """Check every checksum of records, logs and checkpoints.

    A folder stands for all such files under it. The exit status is 0 if all are intact, 1 for
    damage, and 2 if a PATH cannot be read or has no checksums.

    \b
    Examples:
      tfmsgs verify data/*.tfrecord
      tfmsgs verify training/ my_model/
    """
    status = 0
    for path in paths:
        try:
            for verdict in _verdicts(path):
                status = max(status, _exits.FOUND if verdict.problems else 0)
                if as_json:
                    terminal.line(terminal.to_json(verdict._asdict(), indent=None))
                else:
                    _print(verdict)
        except BrokenPipeError:
            raise
        except (Error, OSError) as error:
            _exits.complain(error)
            status = _exits.TROUBLE
    return status


def _verdicts(path: str) -> Iterator[Verdict]:
    """Each file has a bar of its own, which is gone before its verdict is written."""
    from tfmsgs._operations.verify import checks

    for check in checks(path):
        with working("Verifying") as progress:
            verdict = check(progress)
        yield verdict


def _print(verdict: Verdict) -> None:
    intact = counted(verdict.intact, verdict.unit)
    if not verdict.problems:
        return terminal.line(f"ok       {verdict.path}: {intact}")
    problems = counted(len(verdict.problems), "problem")
    terminal.line(f"DAMAGED  {verdict.path}: {problems}, {intact} intact", fg="red")
    for problem in verdict.problems:
        terminal.line(f"  {problem}")
