"""The writer of TFRecord files, one or several."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from tfmsgs._runtime.errors import EncodeError
from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._convert.records_parts import on_a_part
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._output.targets import Target
from tfmsgs.io._files import STANDARD_STREAM, Progress
from tfmsgs.io._records import (
    Run,
    compression_of_name,
    names,
    replaced_files,
    runs_of,
    shard_paths,
    write_runs,
    write_shards,
)

if TYPE_CHECKING:
    from tfmsgs.cli._inputs.parquet import ParquetFiles


@on_a_part
def write(source: Input, target: Target, options: Options, progress: Progress) -> None:
    if names.is_read_only(target.name):
        problem = "ArrayRecord, Snappy and raw deflate are only read"
        raise EncodeError(problem, source=target.name, advice="write .tfrecord or .tfrecord.gz")
    try:
        paths = shard_paths(target.location, options.shards or 1)
    except ValueError as error:
        raise EncodeError(str(error)) from None
    old = [] if target.location == STANDARD_STREAM else replaced_files(paths)
    if paths == [target.location] and not old:
        with target.open() as file:
            write_runs(file, _runs(source, progress), compression_of_name(target.name))
    else:
        target.claim([*paths, *old])
        write_shards(target.location, paths, _runs(source, progress), None)


def _runs(source: Input, progress: Progress) -> Iterator[Run]:
    if source.format == "parquet":  # a table is encoded with its frames
        return cast("ParquetFiles", source).runs(progress)
    return runs_of(source.blocks(progress))
