"""The writer of Parquet."""

from collections.abc import Iterator

from tfmsgs._runtime.errors import EncodeError
from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._convert.records_parts import UnknownFields, on_a_part
from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._inputs.parquet import ParquetFiles
from tfmsgs.cli._inputs.records import EXAMPLE_TYPES, DataSet
from tfmsgs.cli._output.targets import Target
from tfmsgs.io import _tables
from tfmsgs.io._examples import ExampleFiles, copy_parquet, write_parquet
from tfmsgs.io._files import Progress
from tfmsgs.io._records import Records


@on_a_part
def write(source: Input, target: Target, options: Options, progress: Progress) -> None:
    if isinstance(source, ParquetFiles) and source.has_features and not options.lists:
        source.settle()
        return copy_parquet(source.table, source.cut, target.open, progress)
    if source.type is None:
        next(source.messages(Progress()), None)  # which asks for the type, if there is a record
    size = sum(content.size for content in source.contents) if isinstance(source, DataSet) else 0

    def passes() -> Iterator[Iterator[Records]]:
        progress.total += size  # the bar counts the second pass from the start
        yield source.blocks(progress)
        progress.total -= size
        yield source.blocks(progress)

    if source.type and source.type_name not in EXAMPLE_TYPES:
        if options.lists:
            raise EncodeError(f"--lists does not apply to {source.title}", source=source.name)
        write_table = _tables.write_message_table
        return write_table(source.name, passes().__next__, source.type, source.report, target.open)
    has_sequences = Holds.SEQUENCE_EXAMPLES in source.holds
    on_unknown = UnknownFields(source, target)
    files = ExampleFiles(source.name, passes().__next__, source.report, on_unknown, has_sequences)
    write_parquet(files, target.open, options.lists)
