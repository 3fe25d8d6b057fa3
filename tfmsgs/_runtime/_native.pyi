"""All the C. Beyond what is here, it has the functions and classes of the Python codec."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, final, overload

from typing_extensions import Buffer

# c/messages/

CONSTANTS: Mapping[str, int]

class Layout:
    cls: Any
    rows: tuple[Any, ...]
    def fill(
        self,
        cls: type | None,
        rows: tuple[object, ...],
        by_keyword: dict[str, int],
        extendable: bool = False,
        holds_required: bool = False,
        holds_extensions: bool = False,
        /,
    ) -> None: ...
    def take_over_class(self) -> None: ...

def encode(message: Any, sort_maps: bool = False, one_nan: bool = False, /) -> bytes: ...
def on_collection(phase: str, info: dict[str, int], /) -> None: ...
def split_at(data: bytes, number: int, /) -> tuple[bytes, bytes, bytes]: ...
def share(*objects: object) -> None: ...
def set_hooks(hooks: Mapping[str, object], /) -> None: ...

# c/formats/

@final
class Spellings: ...  # a capsule

def new_spellings(rows: tuple[tuple[bytes, bytes, str], ...], /) -> Spellings: ...
def set_names(
    layout: Layout, form: str, spellings: Spellings, json: dict[str, int], text: dict[str, int], /
) -> None: ...
@overload
def to_json(
    tables: object,
    layout: Layout,
    data: bytes,
    for_file: Literal[False],
    indent: bytes | None,
    defaults: bool,
    has_own_casing: bool,
    /,
) -> str | None: ...
@overload
def to_json(
    tables: object,
    layout: Layout,
    data: bytes,
    for_file: Literal[True],
    indent: bytes | None,
    defaults: bool,
    has_own_casing: bool,
    /,
) -> tuple[bytes, bool] | None: ...
@overload
def to_text(
    tables: object, layout: Layout, data: bytes, for_file: Literal[False], /
) -> str | None: ...
@overload
def to_text(
    tables: object, layout: Layout, data: bytes, for_file: Literal[True], /
) -> tuple[bytes, bool] | None: ...
def to_objects(
    tables: object, layout: Layout, data: bytes, defaults: bool, has_own_casing: bool, /
) -> list[Any] | None: ...
def from_json(tables: object, layout: Layout, text: str | bytes, /) -> bytes | None: ...
def from_text(tables: object, layout: Layout, text: str | bytes, /) -> bytes | None: ...
def convert_lines(
    tables: object, layout: Layout, items: tuple[bytes, ...], start: int, to_json: bool, /
) -> tuple[bytes, bytes]: ...

# c/dicts/

def to_pydict(
    tables: object,
    layout: Layout,
    message: object,
    data: bytes,
    defaults: bool,
    has_own_casing: bool,
    /,
) -> dict[str, Any] | None: ...
def from_objects(
    tables: object, layout: Layout, value: object, is_json: bool, /
) -> tuple[bytes, list[list[Any]] | None] | None: ...

# c/arrow/

def split_columns(
    data: bytes, spans: Buffer, fields: tuple[tuple[int, int, bool, bool], ...], /
) -> list[tuple[bytes, bytes, bytes] | None] | None: ...
def join_columns(rows: int, fields: tuple[Any, ...], /) -> tuple[bytes, bytes]: ...

# c/files/

_Found: TypeAlias = dict[
    str, tuple[int, Sequence[object], bytearray, bytearray | None, bytearray | None] | None
]
_Column: TypeAlias = tuple[bytes, int, object, object, object]

def crc32c(buffer: Buffer, crc: int = 0, /) -> int: ...
def split_records(buffer: bytes | bytearray, /) -> tuple[list[bytes], int]: ...
def record_ends(buffer: bytes | bytearray, base: int, /) -> bytearray: ...
def read_records_at(descriptor: int, starts: Buffer, ends: Buffer, /) -> list[bytes | None]: ...
def example_columns(records: list[bytes], kinds: dict[str, int], room: int, /) -> _Found | None: ...
def context_columns(records: list[bytes], kinds: dict[str, int], room: int, /) -> _Found | None: ...
def list_columns(records: list[bytes], kinds: dict[str, int], room: int, /) -> _Found | None: ...
def example_tallies(
    records: list[bytes],
    kinds: dict[str, int],
    room: int,
    part: int = 0,
    statistics: bool = False,
    /,
) -> dict[str, tuple[Any, ...]] | None: ...
def encode_examples(
    columns: tuple[_Column, ...],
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
