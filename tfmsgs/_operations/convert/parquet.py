"""Examples as a Parquet table, with a column for each feature."""

from __future__ import annotations

import warnings
from typing import IO, Any

import numpy as np

from tfmsgs._operations.inputs.content import Progress
from tfmsgs._operations.inputs.kinds import RecordFiles
from tfmsgs._operations.summaries.records import examples
from tfmsgs._runtime.errors import EncodeError
from tfmsgs._runtime.extras import require
from tfmsgs.io._examples.batch import Batch

_ROW_GROUP_BYTES = 2**26


def write(files: RecordFiles, file: IO[bytes], progress: Progress, *, lists: bool) -> None:
    """A feature that never has more than one value becomes a plain column, unless `lists`.

    The files are read twice, as Parquet needs every column before the first row.
    """
    arrow = require("pyarrow", extra="arrow", purpose="Writing Parquet")
    parquet = require("pyarrow.parquet", extra="arrow", purpose="Writing Parquet")
    if files.type is None:
        next(files.messages(Progress()), None)  # which asks for the type, unless there is no record
    size = sum(content.size for content in files.contents)
    progress.total += size
    found = examples(files, progress)
    progress.total -= size
    if found["records"] and not found["features"]:
        raise EncodeError(f"{files.name}: the Examples have no features, and a table needs one")

    types = {"bytes": arrow.large_binary(), "float32": arrow.float32(), "int64": arrow.int64()}
    columns = {}
    for feature in found["features"]:
        item = types.get(feature["dtype"], arrow.null())
        is_list = lists or feature["max_length"] > 1
        columns[feature["name"]] = arrow.large_list(item) if is_list else item
    schema = arrow.schema(columns)

    with parquet.ParquetWriter(file, schema) as writer, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the first pass has said it all
        pending, pending_bytes = [], 0
        for batch in files.batches(progress):
            pending.append(_table(arrow, batch, schema))
            pending_bytes += pending[-1].nbytes
            if pending_bytes >= _ROW_GROUP_BYTES:
                writer.write_table(arrow.concat_tables(pending))
                pending, pending_bytes = [], 0
        if pending:
            writer.write_table(arrow.concat_tables(pending))


def _table(arrow: Any, batch: Batch, schema: Any) -> Any:
    """Fit a batch to the schema: it knows only the features, and the types, seen so far."""
    columns = []
    for field in schema:
        is_list = arrow.types.is_large_list(field.type)
        item = field.type.value_type if is_list else field.type
        ragged = batch.get(field.name)
        if ragged is not None and len(ragged.values):
            values, offsets = arrow.array(ragged.values, item), ragged.offsets
        else:
            values, offsets = arrow.nulls(0, item), np.zeros(batch.num_rows + 1, np.int64)
        if is_list:
            columns.append(arrow.LargeListArray.from_arrays(offsets, values))
        else:
            columns.append(values.take(arrow.array(offsets[:-1], mask=np.diff(offsets) == 0)))
    return arrow.Table.from_arrays(columns, schema=schema)
