"""Examples as columns: batches, features, data sets and Parquet."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from .cuts import Cut, some_features, some_rows
    from .parquet_reader import ExampleRows, Losses, holds_sequences
    from .parquet_tables import ParquetTable
    from .parquet_writer import ExampleFiles, copy_parquet, write_parquet
    from .parsers import as_sequence
    from .profiles import FeatureProfile, Profile, profile
else:
    __getattr__, __dir__ = exports(
        __name__,
        cuts="Cut some_features some_rows",
        parquet_reader="ExampleRows Losses holds_sequences",
        parquet_tables="ParquetTable",
        parquet_writer="ExampleFiles copy_parquet write_parquet",
        parsers="as_sequence",
        profiles="FeatureProfile Profile profile",
    )
