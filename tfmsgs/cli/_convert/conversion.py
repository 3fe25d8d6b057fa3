"""One input, written in another format."""

import pkgutil

from tfmsgs._runtime.errors import EncodeError
from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._inputs import formats
from tfmsgs.cli._inputs.formats import FORMATS, Format, Holds
from tfmsgs.cli._inputs.kinds import Input, MessageFile
from tfmsgs.cli._output.targets import Target, refuse_overwriting
from tfmsgs.io import _model
from tfmsgs.io._files import STANDARD_STREAM, Progress, locations
from tfmsgs.io._records import compression_of_name


def choose_format(source: Input, target: str, wanted: str | None) -> Format:
    """Return the format to write: the one asked for, or else the one that the name implies."""
    writers = formats.writers(source.holds)
    possible = list(writers)
    advice = "try `tfmsgs scalars`" if source.holds == Holds.LOGS else None
    if not possible:
        raise EncodeError(f"cannot convert {source.title}", source=source.name, advice=advice)
    format = wanted or formats.of_name(target)
    if not format and target == STANDARD_STREAM and FORMATS[possible[0]].is_text:
        format = possible[0]
    if not format and Holds.RECORDS in source.holds and compression_of_name(target) != "none":
        # `a.gz` holds records, but `a.jsonl.gz` means something else.
        stem = locations.split(target)[1].rpartition(".")[0]
        format = None if formats.of_name(stem) else "records"
    choices = ", ".join(possible)
    if not format:
        advice = f"give --to ({choices})" + (f", or {advice}" if advice else "")
        raise EncodeError("the name does not tell the format", source=target, advice=advice)
    if format not in possible:
        problem = f"cannot write {source.title} as {format}, only as {choices}"
        raise EncodeError(problem, source=source.name, advice=advice)
    return writers[format]


def convert(
    source: Input, target: Target, format: Format, options: Options, progress: Progress
) -> None:
    """Write an input in a format from `choose_format`."""
    _check_options(options, format)
    if Holds.MESSAGE in format.inputs and isinstance(source, MessageFile) and source.model:
        problem = f"{format.name} cannot hold a SavedModel's variables and assets"
        advice = f"name {_model.saved_model_file(source.name)} for the message alone"
        raise EncodeError(problem, source=source.name, advice=advice)
    if not (format.is_lossless and source.is_all_in(target.location)):
        refuse_overwriting([target.location], source.files())
    pkgutil.resolve_name(f"{__package__}.{format.writer}")(source, target, options, progress)


def _check_options(options: Options, format: Format) -> None:
    for option in options.given():
        if option not in format.options:
            takers = [row.name for row in FORMATS.values() if option in row.options]
            takers = [] if format.name in takers else takers  # but from another kind of input
            problem = f"--{option.replace('_', '-')} does not apply to {format.name}"
            problem += f", only to {', '.join(takers)}" if takers else ""
            raise EncodeError(problem)
