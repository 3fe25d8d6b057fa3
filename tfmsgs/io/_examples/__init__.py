"""Examples as columns: batches, features, data sets and Parquet."""

from typing import TYPE_CHECKING

from tfmsgs.io._exports import exports

if TYPE_CHECKING:
    from .parquet import ExampleFiles, read_parquet, write_parquet
    from .tally import FeatureFacts, tally_examples, tally_sequences
else:
    __getattr__, __dir__ = exports(
        __name__,
        parquet="ExampleFiles read_parquet write_parquet",
        tally="FeatureFacts tally_examples tally_sequences",
    )
