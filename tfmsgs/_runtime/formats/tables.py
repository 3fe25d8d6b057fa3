"""The tables of names and types that the C works from. Imported only with the C codec."""

from __future__ import annotations

from collections.abc import Mapping
from json.encoder import encode_basestring_ascii as format_string
from typing import TYPE_CHECKING, NamedTuple

from tfmsgs._runtime import registry
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.binary.native import KINDS
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.formats import _native, payloads, well_known
from tfmsgs._runtime.formats.keys import KeyCasing, fields_by_key, key_of

if TYPE_CHECKING:
    from tfmsgs._runtime.enums import Enum
    from tfmsgs._runtime.formats._native import Table
    from tfmsgs._runtime.message import Message

# As FORMS in c/types.c names them. Any other special form is "rare".
_FORMS = {
    **dict.fromkeys(well_known.ONLY_FIELD_FORMS, "only field"),
    "google.protobuf.Duration": "duration",
    "google.protobuf.Timestamp": "timestamp",
    payloads.ANY: "any",
    well_known.VALUE: "value",
}


class _Row(NamedTuple):
    """What `fill_member` in c/types.c reads."""

    number: int
    label: bytes
    name: bytes
    key: str
    kind: int = 0
    of: Table | None = None
    oneof: int = 0
    repeated: bool = False
    is_map: bool = False
    packed: bool = False
    has_presence: bool = True
    has_default: bool = False


def _padded(text: str) -> bytes:
    return text.encode() + bytes(_native.SLACK)


class Tables(dict[type, "Table"]):
    """The table of each class, made on first use, with the keys of one casing."""

    def __init__(self, casing: KeyCasing) -> None:
        self._casing = casing
        self._kept: list[object] = []  # the C only borrows what its tables point to

    def __missing__(self, cls: type[Message]) -> Table:
        # Others see the tables only when all are filled. Two threads may each make their own.
        builder = _Builder(self, self._casing)
        table = builder.table_of(cls)
        builder.fill_all()
        self._kept += builder.kept
        self.update(builder.made)
        return table

    # The C calls these two for an Any.

    def payload_type(self, url: bytes, in_text: bool) -> Table | None:
        try:
            text = url.decode()
        except UnicodeDecodeError:
            return None
        cls = (
            None
            if in_text and not payloads.TYPE_URL.fullmatch(text)
            else registry.class_of_url(text)
        )
        return None if cls is None else self[cls]

    def canonical(self, cls: type[Message], data: bytes) -> bytes | None:
        try:
            return codec.encode(codec.decode(cls, data))
        except DecodeError:
            return None


class _Builder:
    """Makes the tables of a class and of all that it can hold."""

    def __init__(self, ready: Mapping[type, Table], casing: KeyCasing) -> None:
        self.ready = ready
        self.casing = casing
        self.made: dict[type, Table] = {}
        self.empty: list[type[Message | Enum]] = []
        self.kept: list[object] = []

    def table_of(self, cls: type[Message | Enum]) -> Table:
        table = self.ready.get(cls) or self.made.get(cls)
        if table is None:
            table = self.made[cls] = _native.new_type()
            self.empty.append(cls)
        return table

    def fill_all(self) -> None:
        while self.empty:
            cls = self.empty.pop()
            if issubclass(cls, int):
                self.fill_enum(cls)
            else:
                self.fill_message(cls)

    def fill(
        self,
        table: Table,
        cls: type | None,
        form: str,
        closed: bool,
        rows: list[_Row],
        json_names: dict[str, int],
        text_names: dict[str, int],
    ) -> None:
        self.kept.append((table, cls, rows, json_names, text_names))
        _native.fill_type(table, cls, form, closed, rows, json_names, text_names)

    def fill_enum(self, cls: type[Enum]) -> None:
        info = describe(cls)
        rows = sorted(
            _Row(number % 2**32, _padded(f'"{name}"'), _padded(name), name)
            for number, name in info.names.items()
        )
        indices = {row.number: index for index, row in enumerate(rows)}
        names = {name: indices[member % 2**32] for name, member in info.by_name.items()}
        form = "null" if info.full_name == well_known.NULL_VALUE else "plain"
        self.fill(self.made[cls], cls, form, info.closed, rows, names, names)

    def fill_message(self, cls: type[Message]) -> None:
        info = describe(cls)
        form = "plain"
        if info.full_name in well_known.SPECIAL_FORMS:
            # The C relies on their fields, so it takes no other class of such a name.
            form = _FORMS.get(info.full_name, "rare") if registry.is_ours(cls) else "rare"
        oneofs = [None, *info.oneofs]
        rows = [self.row(field, oneofs.index(field.oneof)) for field in info.fields]
        json_names = {
            key: field.index
            for key, field in fields_by_key(info).items()
            if not field.delimited and format_string(key)[1:-1] == key  # it reads no escapes there
        }
        text_names = {name: f.index for name, f in info.by_name.items() if not f.delimited}
        self.fill(self.made[cls], cls, form, info.extendable, rows, json_names, text_names)

    def row(self, field: FieldInfo, oneof: int) -> _Row:
        key, is_map = key_of(field, self.casing), field.key_type is not None
        of = self.table_of(field.of) if field.of else None
        return _Row(
            field.number,
            _padded(f"{format_string(key)}: "),
            _padded(field.name),
            key,
            kind=KINDS.index(None if field.delimited else "message" if is_map else field.type),
            of=self.entry_table(field, of) if is_map else of,
            oneof=oneof,
            repeated=field.repeated or is_map,
            is_map=is_map,
            packed=field.packed,
            has_presence=field.has_presence,
            has_default=not (field.has_presence or field.retired),
        )

    def entry_table(self, field: FieldInfo, of: Table | None) -> Table:
        rows = [
            _Row(1, _padded(""), _padded("key"), "", KINDS.index(field.key_type)),
            _Row(2, _padded(""), _padded("value"), "", KINDS.index(field.type), of),
        ]
        table = _native.new_type()
        self.fill(table, None, "entry", True, rows, {}, {"key": 0, "value": 1})
        return table
