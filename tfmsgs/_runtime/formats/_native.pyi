from typing import Any, Literal, final, overload

from tfmsgs._runtime.formats.tables import Tables

SLACK: int

@final
class Table: ...  # a capsule

def new_type() -> Table: ...
def fill_type(
    table: Table,
    cls: type | None,
    form: str,
    closed: bool,
    rows: list[Any],
    json_names: dict[str, int],
    text_names: dict[str, int],
    /,
) -> None: ...
@overload
def to_json(
    tables: Tables,
    table: Table,
    data: bytes,
    for_file: Literal[False],
    indent: bytes | None,
    defaults: bool,
    /,
) -> str | None: ...
@overload
def to_json(
    tables: Tables,
    table: Table,
    data: bytes,
    for_file: Literal[True],
    indent: bytes | None,
    defaults: bool,
    /,
) -> tuple[bytes, bool] | None: ...
@overload
def to_text(
    tables: Tables, table: Table, data: bytes, for_file: Literal[False], /
) -> str | None: ...
@overload
def to_text(
    tables: Tables, table: Table, data: bytes, for_file: Literal[True], /
) -> tuple[bytes, bool] | None: ...
def to_objects(
    tables: Tables, table: Table, data: bytes, defaults: bool, /
) -> list[Any] | None: ...
def from_json(tables: Tables, table: Table, text: str | bytes, /) -> bytes | None: ...
def from_text(tables: Tables, table: Table, text: str | bytes, /) -> bytes | None: ...
def convert_lines(
    tables: Tables, table: Table, items: tuple[bytes, ...], start: int, to_json: bool, /
) -> tuple[bytes, bytes]: ...
