"""`tfmsgs scan`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from tfmsgs._runtime.errors import Error
from tfmsgs.cli import _exits, _options
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.units import counted

if TYPE_CHECKING:
    from tfmsgs.cli._scan.findings import Finding
    from tfmsgs.cli._scan.reports import Report

_MOST_ENTRIES = 8


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_options.LOCATION)
@_options.message_type
@click.option("--json", "as_json", is_flag=True, help="Write JSON Lines, for scripts.")
def scan(paths: tuple[str, ...], cls: type[Any] | None, as_json: bool) -> int:
    """List what models can do besides arithmetic.

    A finding is an op that reads or writes files, reaches the network, calls Python, or is not
    one of TensorFlow's. Nothing is run. A folder stands for all models under it. The exit status
    is 0 for no findings, 1 for some, and 2 for trouble. No findings is no guarantee: run a model
    that you do not trust in a sandbox.

    \b
    Examples:
      tfmsgs scan downloaded_model/
      tfmsgs scan models/ frozen.pb --json
    """
    from tfmsgs.cli._inputs.identify import Opener
    from tfmsgs.cli._scan import reports

    opener, status = Opener(), 0
    for location in (model for path in paths for model in reports.models_at(path)):
        try:
            report = reports.scan(opener, location, cls)
        except (Error, OSError) as error:
            _exits.complain(error)
            status = _exits.TROUBLE
            continue
        status = max(status, _exits.FOUND if report.findings else 0)
        if as_json:
            findings = [finding._asdict() for finding in report.findings]
            terminal.line(terminal.to_json({**report._asdict(), "findings": findings}, indent=None))
        else:
            _print(report)
    return status


def _print(report: Report) -> None:
    extent = f"{counted(report.nodes, 'node')} and {counted(report.functions, 'function')}"
    if not report.findings:
        return terminal.line(f"{report.path}: no findings in {extent}")
    terminal.line(
        f"{report.path}: {counted(len(report.findings), 'finding')} in {extent}", fg="red"
    )
    has_tag_sets = len({tuple(finding.tags) for finding in report.findings if finding.tags}) > 1
    for finding in report.findings:
        strings = f" ({', '.join(map(repr, finding.strings))})" if finding.strings else ""
        terminal.line(f"  {finding.effect}: {finding.op}{strings}", bold=True)
        tags = f", tagged {','.join(finding.tags)}" if has_tag_sets and finding.tags else ""
        terminal.line(f"    {_place(finding)}{tags}")
        entries = finding.reached_by[:_MOST_ENTRIES] or ["no signature or initialiser"]
        rest = len(finding.reached_by) - _MOST_ENTRIES
        terminal.line(f"    reached by {', '.join(entries)}" + f" and {rest:,} more" * (rest > 0))


def _place(finding: Finding) -> str:
    if finding.op == "Lambda" and finding.effect == "calls Python":
        return f"Keras layer {finding.node!r}"
    where = "the graph" if finding.function is None else f"function {finding.function!r}"
    return f"node {finding.node!r} of {where}"
