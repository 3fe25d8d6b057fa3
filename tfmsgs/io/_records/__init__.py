"""Files of many records: framing, compression, damage, and JSON Lines."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from . import json_lines, names
    from .blocks import Block, blocks_of
    from .containers import starts_with_a_record
    from .damage import OnDamage, Report, reporter, searching, warn
    from .files import is_data_file, is_record_file, record_files
    from .framing import find_header, split_records
    from .json_lines import JsonLinesWriter
    from .scanner import Scanner
    from .shards import Run, runs_of, shard_paths, write_runs, write_shards
    from .writer import compression_of_name
else:
    __getattr__, __dir__ = exports(
        __name__,
        "json_lines names",
        blocks="Block blocks_of",
        containers="starts_with_a_record",
        damage="OnDamage Report reporter searching warn",
        files="is_data_file is_record_file record_files",
        framing="find_header split_records",
        json_lines="JsonLinesWriter",
        scanner="Scanner",
        shards="Run runs_of shard_paths write_runs write_shards",
        writer="compression_of_name",
    )
