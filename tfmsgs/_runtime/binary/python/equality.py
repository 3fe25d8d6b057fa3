"""`==`, field by field, as far as the first difference."""

from __future__ import annotations

from collections.abc import Iterable
from types import NotImplementedType

from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import values
from tfmsgs._runtime.binary.python import storage
from tfmsgs._runtime.binary.python.encoder import Encoder, canonical_unknown, encode
from tfmsgs._runtime.binary.python.storage import Storage
from tfmsgs._runtime.binary.values import Value
from tfmsgs._runtime.fields import FieldInfo

_record = Encoder(sort_maps=True, one_nan=True).record

Equal = dict[tuple[int, int], object]
"""The pairs of messages that were found equal, by their ids: shared children come again."""


def equal(a: Storage, b: object) -> bool | NotImplementedType:
    """Return whether both would be written alike, but for the order of maps and NaNs' bits."""
    if not isinstance(b, Storage) or a._tfmsgs_info is not b._tfmsgs_info:
        return NotImplemented  # type: ignore[no-any-return]
    try:
        return _same_messages(a, b, 0, {})
    except (TypeError, ValueError):
        pass  # the encoder words the error
    return encode(a, True, True) == encode(b, True, True)


def _same_messages(a: Storage, b: Storage, depth: int, known: Equal) -> bool:
    if a is b or (id(a), id(b)) in known:
        return True
    if depth > limits.MAX_DEPTH:
        raise ValueError(limits.TOO_DEEP)
    ours, theirs = dict(storage.set_fields(a)), dict(storage.set_fields(b))
    if ours.keys() != theirs.keys():
        return False
    for field, value in ours.items():
        pairs = _pairs(field, value, theirs[field])
        if pairs is None:
            return False
        for x, y in pairs:
            if not _same_items(field, x, y, depth, known):
                return False
    known[id(a), id(b)] = a, b  # which keeps their ids theirs; a difference ends the walk
    if storage.unknown_fields(a) == storage.unknown_fields(b):
        return True
    return canonical_unknown(a, True) == canonical_unknown(b, True)


def _pairs(field: FieldInfo, a: Value, b: Value) -> Iterable[tuple[object, object]] | None:
    """Return the items that must be equal, or `None` if the sizes or keys differ."""
    if field.repeated:
        return zip(a, b, strict=False) if len(a) == len(b) else None
    if not field.key_type:
        return [(a, b)]
    a, b = _by_written_key(field, a), _by_written_key(field, b)
    return [(a[key], b[key]) for key in a] if a.keys() == b.keys() else None


def _by_written_key(field: FieldInfo, entries: dict[object, object]) -> dict[bytes, object]:
    assert field.key_type
    written = {
        _record(1, field.key_type, values.checked_key(field, key), 0): item
        for key, item in dict(entries).items()
    }
    if len(written) != len(entries):
        raise ValueError("two keys are written alike")
    return written


def _same_items(field: FieldInfo, a: object, b: object, depth: int, known: Equal) -> bool:
    x, y = values.checked(field, a), values.checked(field, b)
    if field.type == "message":
        return _same_messages(x, y, depth + 1, known)
    if field.type == "bytes":
        return bool(x == y)
    return _record(1, field.type, x, 0) == _record(1, field.type, y, 0)
