"""`tfmsgs verify`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from tfmsgs._runtime.errors import Error
from tfmsgs.cli import _exits, _options
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.progress import working
from tfmsgs.cli._output.units import counted

if TYPE_CHECKING:
    from tfmsgs.cli._verify.verdicts import Verdict


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_options.LOCATION)
@click.option("--json", "as_json", is_flag=True, help="Write JSON Lines, for scripts.")
def verify(paths: tuple[str, ...], as_json: bool) -> int:
    """Check that data sets, logs, checkpoints and models are whole.

    Every checksum is verified, and every other file that tfmsgs knows is read to its end. A folder
    stands for all that is under it. The exit status is 0 if all is intact, 1 for damage, and 2 if
    a PATH cannot be read.

    \b
    Examples:
      tfmsgs verify data/*.tfrecord
      tfmsgs verify training/ my_model/
    """
    statuses = [0]
    for path in paths:
        with _going_on(statuses):
            for verdict in _verdicts(path, statuses):
                statuses.append(_exits.FOUND if verdict.problems else 0)
                _print(verdict, as_json)
    return max(statuses)


def _verdicts(path: str, statuses: list[int]) -> Iterator[Verdict]:
    """Each file has a bar of its own, which is gone before its verdict is written."""
    from tfmsgs.cli._verify.checks import checks

    for check in checks(path):
        with _going_on(statuses):
            with working("Verifying") as progress:
                verdict = check(progress)
            yield verdict


@contextlib.contextmanager
def _going_on(statuses: list[int]) -> Iterator[None]:
    """Trouble with one file must not hide damage in the next."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (Error, OSError) as error:
        _exits.complain(error)
        statuses.append(_exits.TROUBLE)


def _print(verdict: Verdict, as_json: bool) -> None:
    if as_json:
        return terminal.line(terminal.to_json(verdict._asdict(), indent=None))
    intact = counted(verdict.intact, verdict.unit)
    if not verdict.problems:
        return terminal.line(f"ok       {verdict.path}: {intact}")
    problems = counted(len(verdict.problems), "problem")
    terminal.line(f"DAMAGED  {verdict.path}: {problems}, {intact} intact", fg="red")
    for problem in verdict.problems:
        terminal.line(f"  {problem}")
