"""Files of many records: framing, compression, damage, and JSON Lines."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from . import json_lines, names
    from .blocks import Block, Records, blocks_of
    from .containers import starts_with_a_record
    from .damage import SKIP_IT, OnDamage, RecordError, Report, reporter, searching, warn
    from .files import audited_files, data_files, is_record_file, with_broken_members, without_notes
    from .framing import find_header, split_records
    from .json_lines import JsonLinesWriter
    from .scanner import Scanner
    from .sets.audit import NAME_A_PART, as_glob, audit, is_tfds_folder, settle
    from .sets.tfds_info import file_format
    from .shards import Run, replaced_files, runs_of, shard_paths, write_runs, write_shards
    from .writer import compression_of_name
else:
    __getattr__, __dir__ = exports(
        __name__,
        "json_lines names",
        blocks="Block Records blocks_of",
        containers="starts_with_a_record",
        damage="SKIP_IT RecordError OnDamage Report reporter searching warn",
        files="audited_files data_files is_record_file with_broken_members without_notes",
        framing="find_header split_records",
        json_lines="JsonLinesWriter",
        scanner="Scanner",
        shards="Run replaced_files runs_of shard_paths write_runs write_shards",
        writer="compression_of_name",
        **{
            "sets.audit": "NAME_A_PART as_glob audit is_tfds_folder settle",
            "sets.tfds_info": "file_format",
        },
    )
