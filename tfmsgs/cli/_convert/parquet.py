"""The writer of Parquet."""

from collections.abc import Iterator

from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.kinds import RecordFiles
from tfmsgs.cli._output.targets import Target
from tfmsgs.io._examples import ExampleFiles, write_parquet
from tfmsgs.io._files import Progress
from tfmsgs.io._records import Block


def write(source: RecordFiles, target: Target, options: Options, progress: Progress) -> None:
    if source.type is None:
        next(source.messages(Progress()), None)  # which asks for the type, if there is a record
    size = sum(content.size for content in source.contents)

    def passes() -> Iterator[Iterator[Block]]:
        progress.total += size  # the bar counts the second pass from the start
        yield source.blocks(progress)
        progress.total -= size
        yield source.blocks(progress)

    has_sequences = Holds.SEQUENCE_EXAMPLES in source.holds
    files = ExampleFiles(source.name, size, passes().__next__, source.report, has_sequences)
    write_parquet(files, target.open, options.lists)
