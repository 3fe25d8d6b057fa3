"""Writing JSON Lines: one message of ProtoJSON on each line."""

from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._convert.records_parts import UnknownFields, on_a_part
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._output.targets import Target
from tfmsgs.io._files import Progress
from tfmsgs.io._records import JsonLinesWriter


@on_a_part
def write(source: Input, target: Target, options: Options, progress: Progress) -> None:
    with target.open() as file:
        writer = JsonLinesWriter(file, target.name, source.report, UnknownFields(source, target))
        for block in source.blocks(progress):
            if source.type is None:
                raise source.unclear_type()
            writer.write(block, source.type)
            del block  # or two large records would be held at once
