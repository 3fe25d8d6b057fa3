"""The writer of TFRecord files, one or several."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from tfmsgs._runtime.errors import EncodeError
from tfmsgs.io._records.shards import Run, runs_of, shard_paths, write_runs, write_shards
from tfmsgs.io._records.writer import compression_of_name

if TYPE_CHECKING:
    from tfmsgs._operations.convert.options import Options
    from tfmsgs._operations.inputs.kinds import Input
    from tfmsgs._operations.inputs.parquet import ParquetFiles
    from tfmsgs._operations.outputs import Target
    from tfmsgs.io._files.progress import Progress


def write(source: Input, target: Target, options: Options, progress: Progress) -> None:
    try:
        paths = shard_paths(target.location, options.shards or 1)
    except ValueError as error:
        raise EncodeError(str(error)) from None
    if paths == [target.location]:
        with target.open() as file:
            write_runs(file, _runs(source, progress), compression_of_name(target.name))
    else:
        target.claim(paths)
        write_shards(target.location, paths, _runs(source, progress), None)


def _runs(source: Input, progress: Progress) -> Iterator[Run]:
    if source.format == "parquet":  # a table is encoded with its frames
        return cast("ParquetFiles", source).runs(progress)
    return runs_of(source.blocks(progress))
