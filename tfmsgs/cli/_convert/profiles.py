"""The writer of a profile's op times, as CSV or Parquet."""

from tfmsgs._runtime.errors import located
from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._output import sheets
from tfmsgs.cli._output.targets import Target
from tfmsgs.ext.profiles import OpTime
from tfmsgs.io._files import Progress


def write_op_times(source: Input, target: Target, options: Options, progress: Progress) -> None:
    write = sheets.write_parquet if target.format == "parquet" else sheets.write_csv
    [space] = source.messages(progress)
    with located(source.name):
        rows = space.op_times()
    columns = {
        name: {number: row[at] for number, row in enumerate(rows)}
        for at, name in enumerate(OpTime._fields)
    }
    with target.open() as file:
        write(columns, len(rows), file)
