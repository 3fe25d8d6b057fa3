"""Messages as an Arrow table, and back. pyarrow and numpy are imported on the first call."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

from tfmsgs._runtime.lazy import public
from tfmsgs._runtime.message import Message

M = TypeVar("M", bound=Message)


@public("tfmsgs")
def to_arrow(messages: Iterable[Message], type: type[Message] | None = None) -> Any:
    """Return a `pyarrow.Table` with a row for each message. Needs the extra `arrow`.

    Columns have the schema's names and types, and `from_arrow` gives the same messages back.
    Null means absent, so an unset field with no presence is 0, `""` or `[]`.

    | Field | Column |
    |---|---|
    | a message, a list, a map | a struct, a list, a map |
    | an enum | its name; the digits of a number that has none |
    | `Timestamp`, `Duration` | a timestamp in UTC or a duration, in nanoseconds |
    | a wrapper, such as `Int64Value` | its value |
    | a message with no fields | `True` |
    | a message inside one of its own type | its bytes |

    Messages are bytes too below level 20, and below the last level that keeps the table within
    20,000 columns.

    Three things change a column, and only if some row has them. Unknown fields and extensions
    add a last binary column, `_unknown_fields`, to their table or struct. A time that 64 bits of
    nanoseconds cannot hold (they span the years 1678 to 2261) makes its column a struct of
    `seconds` and `nanos`. A proto2 string that is not UTF-8 makes its column binary.

    DuckDB's intervals end at microseconds. To keep nanoseconds there, cast a duration to `int64`.

    Args:
        messages: Messages of one type.
        type: Their class. It is needed only if there may be no message.
    """
    from tfmsgs._runtime.interop.arrow import writer

    return writer.table_of(list(messages), type)


@public("tfmsgs")
def from_arrow(table: Any, type: type[M]) -> list[M]:
    """Return a message for each row of a table. Needs the extra `arrow`.

    It reads what `to_arrow` gives, also after a query. A null or a missing column leaves its field
    unset. A column may have any type that holds its values exactly, an enum may be a number, and
    any message may be its bytes.

    pandas' default types cannot hold maps, large integers beside a null, or NaN beside a null.
    Keep a frame exact with `table.to_pandas(types_mapper=pandas.ArrowDtype)`.

    Args:
        table: A `pyarrow.Table`, or what `pyarrow.table` takes: a frame of pandas or Polars, a
            DuckDB relation, a record batch or a dict of columns.
        type: The class of the messages.

    Raises:
        DecodeError: A column has no field, or a value does not fit its field.
    """
    from tfmsgs._runtime.interop.arrow import reader

    return reader.messages_of(table, type)
