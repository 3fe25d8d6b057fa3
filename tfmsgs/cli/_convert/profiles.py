"""The writer of a profile's op times, as CSV or Parquet."""

from tfmsgs._runtime.errors import located
from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._output import terminal
from tfmsgs.cli._output.targets import Target
from tfmsgs.cli._scalars.tables import Csv, Parquet
from tfmsgs.ext.profiles import OpTime
from tfmsgs.io._files import Progress


def write_op_times(source: Input, target: Target, options: Options, progress: Progress) -> None:
    parquet = Parquet() if target.format == "parquet" else None
    [space] = source.messages(progress)
    with located(source.name):
        rows = space.op_times()
    columns = {name: [row[at] for row in rows] for at, name in enumerate(OpTime._fields)}
    with target.open() as file:
        if parquet:
            parquet.table(columns, file)
        else:
            file.write(Csv(terminal.plain).table(columns))
