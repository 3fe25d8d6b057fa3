from typing import Any, TypeAlias

from typing_extensions import Buffer

from tfmsgs.io._examples.columns import Found
from tfmsgs.io._examples.encoding import Column

_Found: TypeAlias = dict[str, Found | None]

def crc32c(buffer: Buffer, crc: int = 0, /) -> int: ...
def split_records(buffer: bytes | bytearray, /) -> tuple[list[bytes], int]: ...
def record_ends(buffer: bytes | bytearray, base: int, /) -> bytearray: ...
def read_records_at(descriptor: int, starts: Buffer, ends: Buffer, /) -> list[bytes | None]: ...
def example_columns(records: list[bytes], kinds: dict[str, int], room: int, /) -> _Found | None: ...
def context_columns(records: list[bytes], kinds: dict[str, int], room: int, /) -> _Found | None: ...
def list_columns(records: list[bytes], kinds: dict[str, int], room: int, /) -> _Found | None: ...
def example_tallies(
    records: list[bytes], kinds: dict[str, int], room: int, /
) -> dict[str, tuple[int, int, int, int, int]] | None: ...
def encode_examples(
    columns: tuple[Column, ...],
    start: int,
    stop: int,
    size: int,
    /,
) -> tuple[bytearray, int]: ...
def add_scalars(
    records: list[bytes] | bytearray,
    start: int,
    routes: dict[str, int],
    rows: bytearray,
    values: list[Any],
    plugin: bytes,
    plugin_field: int,
    /,
) -> tuple[int, int]: ...
def reserve_pages(buffer: memoryview, /) -> None: ...
