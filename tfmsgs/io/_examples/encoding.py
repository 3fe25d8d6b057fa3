"""Columns to framed Examples: the layout that the C loop takes, and that loop's twin."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs._runtime.binary.wire import varint
from tfmsgs._runtime.errors import EncodeError
from tfmsgs._runtime.limits import MAX_SIZE, TOO_LARGE
from tfmsgs.io._examples.columns import Kind
from tfmsgs.io._records.framing import framed
from tfmsgs.io._records.shards import Run

_RUN_BYTES = 2**18


class Column(NamedTuple):
    key: bytes
    """The name in UTF-8."""
    kind: int
    values: NDArray[Any] | list[bytes]
    """Numbers are contiguous: little-endian float32, or int64."""
    offsets: NDArray[np.int64]
    present: NDArray[np.bool_]
    """False for each null."""


def encoded(columns: tuple[Column, ...], rows: int, first: int) -> Iterator[Run]:
    """Yield the rows of some columns as Examples. Errors count the rows from `first`."""
    done = 0
    while done < rows:
        loop = encode_examples if COMPILED else python_encode_examples
        data, stop = loop(columns, done, rows, _RUN_BYTES)
        if stop == done:
            raise EncodeError(TOO_LARGE, path=f"row {first + done}")
        yield Run(stop - done, data)
        done = stop


def python_encode_examples(
    columns: tuple[Column, ...], row: int, stop: int, enough: int, /
) -> tuple[bytearray, int]:
    """Frame rows until there are `enough` bytes or one is too large. Return the next row too."""
    out = bytearray()
    while row < stop and len(out) < enough:
        entries = (_entry(column, row) for column in columns if column.present[row])
        example = field(1, b"".join(entries))
        if len(example) > MAX_SIZE:
            break
        out += framed(example)
        row += 1
    return out, row


def _entry(column: Column, row: int) -> bytes:
    values = column.values[column.offsets[row] : column.offsets[row + 1]]
    if isinstance(values, list):
        items = values
    elif column.kind == Kind.float_list:
        items = [values.tobytes()] if len(values) else []
    else:
        items = [b"".join(map(varint, values.view(np.uint64).tolist()))] if len(values) else []
    feature = field(column.kind, b"".join(field(1, i) for i in items)) if column.kind else b""
    return field(1, field(1, column.key) + field(2, feature))


def field(number: int, payload: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(payload)) + payload


if COMPILED:
    from tfmsgs._runtime._native import encode_examples
