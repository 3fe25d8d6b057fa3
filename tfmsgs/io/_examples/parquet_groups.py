"""One row group of Parquet, read in bounded memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from tfmsgs._runtime.extras import require

_BATCH_ROWS = 4096
_BATCH_BYTES = 2**23
# Past this size, a row group may hide enough large rows in a row to break the bound on memory.
_LARGE_GROUP = 2**25
_CAUTIOUS_ROWS = 32
READING = {"buffer_size": 2**20, "pre_buffer": False, "page_checksum_verification": True}


def pyarrow(module: str = "") -> Any:
    return require(f"pyarrow{module}", extra="arrow", purpose="Parquet")


def group_batches(
    file: Any, stream: Any, group: int, columns: list[str] | None, safe_rows: int
) -> Iterator[Any]:
    """Yield a row group in batches that stay small, however unevenly its bytes are spread.

    Large columns are read a few rows at a time. The rest follow in whole batches, for speed.
    That is not needed where any run of `safe_rows` is known to be small.
    """
    facts = file.metadata.row_group(group)
    if not facts.num_rows:
        return
    if safe_rows > _CAUTIOUS_ROWS:
        yield from file.iter_batches(
            min(safe_rows, _BATCH_ROWS), [group], columns, use_threads=False
        )
        return
    most = min(_BATCH_ROWS, _BATCH_BYTES // (_longest_entry(file, stream, group) + 1) + 1)
    sizes, names = _varying_bytes(file, facts), columns or file.schema_arrow.names
    if not can_be_chosen(file.schema_arrow.names):
        yield from _joined(_pieces(file, group, None, sum(sizes.values()), most), most)
        return
    small, large = sorted(names, key=lambda name: sizes[name]), []
    while sum(sizes[name] for name in small) > _LARGE_GROUP:
        large.append(small.pop())
    pieces = _pieces(
        file, group, large if large and small else names, sum(sizes[name] for name in large), most
    )
    if not (large and small):
        yield from _joined(pieces, most)
        return
    again = _reopened(file, stream)
    others = None
    for batch in _joined(pieces, most):
        again.reader.set_batch_size(len(batch))
        others = others or again.iter_batches(len(batch), [group], small, use_threads=False)
        for field, column in zip((rest := next(others)).schema, rest.columns, strict=True):
            batch = batch.append_column(field, column)
        yield batch.select(names)


def can_be_chosen(names: list[str]) -> bool:
    """pyarrow takes a dot in a name for nesting."""
    return len(set(names)) == len(names) and not any("." in name for name in names)


def _reopened(file: Any, stream: Any, **options: object) -> Any:
    return pyarrow(".parquet").ParquetFile(stream, metadata=file.metadata, **READING, **options)


def _pieces(
    file: Any, group: int, columns: list[str] | None, left: int, most: int
) -> Iterator[Any]:
    """`left` is how many bytes the columns have in strings and in lists."""
    rows_left = file.metadata.row_group(group).num_rows
    most = min(most, _CAUTIOUS_ROWS) if left > _LARGE_GROUP else most
    for piece in file.iter_batches(1, [group], columns, use_threads=False):
        yield piece
        size = piece.get_total_buffer_size() + 1
        left, rows_left = left - size, rows_left - len(piece)
        # Rows like these would leave most bytes unexplained, so far larger ones lie ahead.
        is_skewed = left > max(_LARGE_GROUP, 4 * size * rows_left // len(piece))
        fitting = 4 if is_skewed else len(piece) * _BATCH_BYTES // size + 1
        file.reader.set_batch_size(min(most, fitting, 4 * len(piece)))


def _varying_bytes(file: Any, facts: Any) -> Counter[str]:
    """Return about how many bytes each column of a row group has in strings and in lists."""
    sizes = Counter[str]()
    for at in range(facts.num_columns):
        chunk = facts.column(at)
        name = chunk.path_in_schema.partition(".")[0]
        if chunk.physical_type == "BYTE_ARRAY":
            sizes[name] += chunk.total_uncompressed_size
        if file.schema.column(at).max_repetition_level:
            sizes[name] += 8 * chunk.num_values
    return sizes


def _longest_entry(file: Any, stream: Any, group: int) -> int:
    """A dictionary stores a string once, however many rows have it. The first row brings it all."""
    facts, arrow = file.metadata.row_group(group), pyarrow()
    chunks = map(facts.column, range(facts.num_columns))
    paths = [
        chunk.path_in_schema
        for chunk in chunks
        if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
        if _BATCH_BYTES // _BATCH_ROWS < chunk.total_uncompressed_size <= _LARGE_GROUP
    ]
    if not paths:
        return 0
    again = _reopened(file, stream, read_dictionary=paths)
    arrays = next(again.iter_batches(1, [group], paths, use_threads=False)).columns
    longest = 0
    while arrays:
        if arrow.types.is_dictionary((array := arrays.pop()).type):
            sizes = pyarrow(".compute").binary_length(array.dictionary)
            longest = max(longest, pyarrow(".compute").max(sizes).as_py() or 0)
        elif arrow.types.is_struct(array.type):
            arrays += array.flatten()
        elif hasattr(array, "values"):
            arrays.append(array.values)
    return longest


def _joined(pieces: Iterator[Any], most: int) -> Iterator[Any]:
    held: list[Any] = []
    rows = size = 0
    for piece in pieces:
        own = piece.get_total_buffer_size()
        if held and (rows + len(piece) > most or size + own > _BATCH_BYTES):
            yield _emptied(held)
            rows = size = 0
        held.append(piece)
        rows, size = rows + len(piece), size + own
        del piece
        if size > _BATCH_BYTES:  # or two large rows would be held at once
            yield _emptied(held)
            rows = size = 0
    if held:
        yield _emptied(held)


def _emptied(held: list[Any]) -> Any:
    if len(held) == 1:
        return held.pop()
    (batch,) = pyarrow().Table.from_batches(held).combine_chunks().to_batches()
    held.clear()
    return batch
