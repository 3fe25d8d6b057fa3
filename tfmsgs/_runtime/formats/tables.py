"""Adds the names that JSON and text need to the C's tables. Imported only with the C codec."""

from __future__ import annotations

import threading
from json.encoder import encode_basestring_ascii as format_string
from typing import TYPE_CHECKING

from betterproto import Casing

from tfmsgs._runtime import _native, extensions, registry
from tfmsgs._runtime._native import Layout
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.formats import payloads, well_known
from tfmsgs._runtime.formats.keys import KeyCasing, fields_by_key, key_of

if TYPE_CHECKING:
    from tfmsgs._runtime._native import Spellings
    from tfmsgs._runtime.enums import Enum
    from tfmsgs._runtime.message import Message

# As FORMS in c/formats/names.c names them. Any other special form is "rare".
_FORMS = {
    **dict.fromkeys(well_known.ONLY_FIELD_FORMS, "only field"),
    "google.protobuf.Duration": "duration",
    "google.protobuf.Timestamp": "timestamp",
    payloads.ANY: "any",
    well_known.VALUE: "value",
}
_lock = threading.RLock()
_named: set[Layout] = set()
"""Those that have their names, as has all that they can hold."""


class Tables(dict[type, Layout]):
    """The layout of each class, named on first use; and the keys of one casing."""

    def __init__(self, casing: KeyCasing) -> None:
        self.has_own_casing = casing is not Casing.CAMEL
        self._casing = casing
        self._spellings: dict[Layout, Spellings] = {}

    def __missing__(self, cls: type[Message]) -> Layout:
        layout: Layout = cls._tfmsgs_layout  # type: ignore[attr-defined]
        with _lock:
            _name_all(layout)
        self[cls] = layout
        return layout

    # The C calls these four.

    def spellings(self, layout: Layout) -> Spellings:
        known = self._spellings  # the C only borrows them, so none is ever replaced
        return known.get(layout) or known.setdefault(layout, _spell(layout.cls, self._casing))

    def payload_table(self, url: bytes, in_text: bool) -> Layout | None:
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

    def extension_holder(
        self, cls: type[Message], number: int, name: bytes | None
    ) -> Layout | None:
        info, text = describe(cls), (name or b"").decode(errors="replace")
        found = extensions.find(info, number if name is None else text[1:-1])
        if found is None or info.message_set:
            return None
        if name is not None and (found.field.delimited or text != found.field.text_name):
            return None  # only Python reads a group
        return self[found._holder]

    def canonical(self, cls: type[Message], data: bytes) -> bytes | None:
        try:
            return codec.encode(codec.decode(cls, data))
        except DecodeError:
            return None


def _name_all(root: Layout) -> None:
    seen, waiting = set(), [root]
    while waiting:
        layout = waiting.pop()
        if layout in seen or layout in _named:
            continue
        seen.add(layout)
        waiting += [part for row in layout.rows for part in (row.child, row.entry) if part]
        if layout.cls is None:
            spellings = _native.new_spellings(((b"", b"key", ""), (b"", b"value", "")))
            _native.set_names(layout, "entry", spellings, {}, {"key": 0, "value": 1})
        elif issubclass(layout.cls, int):
            _name_enum(layout, layout.cls)
        else:
            _name_message(layout, layout.cls)
    _named.update(seen)


def _name_enum(layout: Layout, cls: type[Enum]) -> None:
    info = describe(cls)
    indices = {row.initial: index for index, row in enumerate(layout.rows)}
    names = [info.names[member] for member in indices]
    spellings = _native.new_spellings(tuple((f'"{n}"'.encode(), n.encode(), n) for n in names))
    by_name = {name: indices[member] for name, member in info.by_name.items()}
    form = "null" if info.full_name == well_known.NULL_VALUE else "plain"
    _native.set_names(layout, form, spellings, by_name, by_name)


def _name_message(layout: Layout, cls: type[Message]) -> None:
    info = describe(cls)
    form = "plain"
    if info.full_name in well_known.SPECIAL_FORMS:
        # The C relies on their fields, so it takes no other class of such a name.
        form = _FORMS.get(info.full_name, "rare") if registry.is_ours(cls) else "rare"
    json_names = {
        key: field.index
        for key, field in fields_by_key(info).items()
        if not field.delimited and format_string(key)[1:-1] == key  # it reads no escapes there
    }
    text_names = {name: f.index for name, f in info.by_name.items() if not f.delimited}
    _native.set_names(layout, form, _spell(cls, Casing.CAMEL), json_names, text_names)


def _spell(cls: type[Message], casing: KeyCasing) -> Spellings:
    keys = [(field.text_name, key_of(field, casing)) for field in describe(cls).fields]
    return _native.new_spellings(
        tuple((f"{format_string(key)}: ".encode(), name.encode(), key) for name, key in keys)
    )
