"""The codec in plain Python: the specification of the C one, and its stand-in without a compiler.

It decodes everything at once. Nothing that a user can observe differs, except time and memory.
"""

from tfmsgs._runtime.binary.python import copier, equality
from tfmsgs._runtime.binary.python.decoder import decode
from tfmsgs._runtime.binary.python.encoder import encode, encoded_size, serialize
from tfmsgs._runtime.binary.python.storage import (
    FieldAccessor,
    LazyLayout,
    M,
    OneofAccessor,
    Storage,
    boxed,
    clear_field,
    has_field,
    is_all_known,
    is_filled,
    payload,
    set_constructed,
    set_fields,
    set_unknown_fields,
    set_written,
    stored,
    unknown_fields,
    unknown_store,
)

__all__ = [
    "FieldAccessor",
    "LazyLayout",
    "OneofAccessor",
    "Storage",
    "boxed",
    "clear_field",
    "decode",
    "encode",
    "encoded_size",
    "has_field",
    "is_all_known",
    "is_filled",
    "merge",
    "payload",
    "serialize",
    "set_constructed",
    "set_fields",
    "set_unknown_fields",
    "set_written",
    "share",
    "stored",
    "unknown_fields",
    "unknown_store",
]


def merge(message: M, other: M, /) -> M:
    """Merge a copy of a message of the same type."""
    return decode(message, encode(other))


def share(*objects: object) -> None:
    """Say that every thread uses these to the end. Without the GIL, the C makes them immortal."""


# Here, because these modules need the storage.
Storage.__bytes__ = serialize  # type: ignore[attr-defined]
Storage.__len__ = encoded_size  # type: ignore[attr-defined]
Storage.__eq__ = equality.equal  # type: ignore[method-assign,assignment]
Storage.__deepcopy__ = copier.deep_copy  # type: ignore[attr-defined]
