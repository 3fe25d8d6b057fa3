"""The tree of columns of a message type, and their types in Arrow."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any

from tfmsgs._runtime.binary import wire
from tfmsgs._runtime.fields import _PLAIN_TYPES, FieldInfo, describe
from tfmsgs._runtime.interop.arrow.arrays import DataType, pa
from tfmsgs._runtime.message import Message

MOST_LEVELS = 20
"""Of messages. A map makes three levels of one, and Arrow exchanges at most 64."""
MOST_COLUMNS = 20_000
"""Types that hold each other would otherwise unfold into any number of columns."""

TYPE_KEY = b"tfmsgs.message"
"""In a table's metadata, the full name of its messages' type."""

TIMESTAMP, DURATION = "google.protobuf.Timestamp", "google.protobuf.Duration"
BILLION = 10**9

DTYPES = {
    **dict.fromkeys(("int32", "sint32", "sfixed32", "enum"), "int32"),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), "int64"),
    **dict.fromkeys(("uint32", "fixed32"), "uint32"),
    **dict.fromkeys(("uint64", "fixed64"), "uint64"),
    "float": "float32",
    "double": "float64",
    "bool": "bool",
}
"""The names of the types of numbers, which numpy and Arrow share."""


@dataclass(eq=False, slots=True)
class Column:
    """A field at one place in a table. A map is a list of messages with a key and a value."""

    name: str
    kind: str
    of: Any = None
    """The class of a message or an enum."""
    number: int = 0
    has_presence: bool = False
    utf8: bool = True
    info: FieldInfo | None = None
    """`None` for the table itself, and for the keys and values of a map."""
    children: list[Column] | None = field(default=None, repr=False)
    """`None` for a scalar, and for a message that stays bytes."""

    @property
    def is_map(self) -> bool:
        return bool(self.info and self.info.key_type)

    @property
    def is_list(self) -> bool:
        return bool(self.info and (self.info.repeated or self.info.key_type))

    @property
    def packed(self) -> bool:
        return bool(self.info and self.info.packed)

    @property
    def wire_type(self) -> int:
        """That of one item."""
        is_group = self.info and self.info.delimited and not self.is_map
        return wire.GROUP if is_group else wire.WIRE_TYPES[self.kind]

    @property
    def plain_type(self) -> str | None:
        """The name of a time's or a wrapper's type, which is a column of plain values."""
        name = describe(self.of).full_name if self.of and self.number else None
        return name if name in _PLAIN_TYPES else None

    @property
    def unknown_name(self) -> str:
        name = "_unknown_fields"
        while name in describe(self.of).by_name:
            name += "_"
        return name


def column_of(info: FieldInfo) -> Column:
    """Return the column of a field, with no children but a map's key and value."""
    if not info.key_type:
        return Column(
            info.name, info.type, info.of, info.number, info.has_presence, info.utf8, info
        )
    key = Column("key", info.key_type, None, 1, utf8=info.utf8)
    value = Column("value", info.type, info.of, 2, utf8=info.utf8)
    return Column(info.name, "message", None, info.number, info=info, children=[key, value])


@functools.lru_cache(maxsize=32)
def tree_of(cls: type[Message]) -> Column:
    """Unfold a type level by level, for as long as the limits allow."""
    root = Column("", "message", cls)
    level: list[tuple[Column, tuple[object, ...]]] = [(root, ())]
    count = 0
    for depth in range(MOST_LEVELS + 1):
        count += sum(len(describe(column.of).fields) for column, _ in level)
        if depth and count > MOST_COLUMNS:
            break
        below = []
        for column, outer in level:
            outer = (*outer, describe(column.of))
            column.children = list(map(column_of, describe(column.of).fields))
            for child in column.children:
                item = child.children[1] if child.children else child
                if item.kind == "message" and describe(item.of) not in outer:
                    below.append((item, outer))
        level = below
    return root


def count_columns(column: Column) -> int:
    return sum(map(count_columns, column.children)) if column.children else 1


class SettledError(Exception):
    """A value needs a column that a settled shape lacks."""


class Shape:
    """The types of a table's columns, which widen for the rare values that are met."""

    def __init__(self, cls: type[Message]) -> None:
        self.root = tree_of(cls)
        self.with_unknown: set[Column] = set()
        self.unfit: set[Column] = set()
        """Times that nanoseconds cannot hold, and strings that are not UTF-8."""
        self._met: set[Column] = set()
        self._is_settled = self._is_pruned = False
        self._types: dict[Column, DataType] = {}
        if not self.root.children:  # a table with no column forgets its length in a file
            self.with_unknown.add(self.root)

    def widen(self, column: Column, reason: set[Column]) -> None:
        if self._is_settled and column not in reason:
            raise SettledError
        reason.add(column)
        self._types.clear()

    def meet(self, column: Column) -> None:
        """Note that some row has a message in a column."""
        if self._is_pruned and column not in self._met:
            raise SettledError
        self._met.add(column)

    def settle(self, prune: bool) -> None:
        """Allow no more change. With `prune`, messages that were never met get the type null."""
        self._is_settled, self._is_pruned = True, prune
        self._types.clear()

    def is_usual(self, column: Column) -> bool:
        return column not in self.with_unknown and column not in self.unfit

    def schema(self) -> Any:
        name = describe(self.root.of).full_name
        return pa.schema(self.members(self.root), {TYPE_KEY: name})

    def members(self, column: Column) -> list[tuple[str, DataType]]:
        members = [(child.name, self.type_of(child)) for child in column.children or ()]
        if column in self.with_unknown:
            members.append((column.unknown_name, pa.binary()))
        return members

    def type_of(self, column: Column) -> DataType:
        if column not in self._types:
            if self._is_pruned and column.children and column not in self._met:
                self._types[column] = pa.null()
            elif column.is_map:
                self._types[column] = pa.map_(*(type for _, type in self.members(column)))
            else:
                item = self.item_type(column)
                self._types[column] = pa.list_(item) if column.is_list else item
        return self._types[column]

    def item_type(self, column: Column) -> DataType:
        if column.kind in ("enum", "string"):
            return pa.string() if self.is_usual(column) else pa.binary()
        if column.children is None:
            return pa.type_for_alias(DTYPES.get(column.kind, "binary"))
        if self.is_usual(column):
            if not column.children:  # Parquet and DuckDB have no struct without members
                return pa.bool_()
            if column.plain_type == TIMESTAMP:
                return pa.timestamp("ns", "UTC")
            if column.plain_type == DURATION:
                return pa.duration("ns")
            if column.plain_type:
                return self.type_of(column.children[0])
        return pa.struct(self.members(column))
