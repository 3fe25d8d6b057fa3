"""The keys that stand for fields in JSON and dicts."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeAlias

from betterproto import Casing

from tfmsgs._runtime.fields import FieldInfo, MessageInfo, _camel_case
from tfmsgs._runtime.formats.reading import is_extension

KeyCasing: TypeAlias = Casing | Callable[..., str]


def key_of(field: FieldInfo, casing: KeyCasing) -> str:
    """Take both usual casings from the schema, since betterproto's own do not always lead back."""
    if casing is Casing.CAMEL or is_extension(field):
        return field.json_name
    return field.name if casing is Casing.SNAKE else str(casing(field.name))  # type: ignore[operator]


@functools.cache
def fields_by_key(info: MessageInfo) -> dict[str, FieldInfo]:
    """Return the field for every key that input may have."""
    return {
        **{_camel_case(old): field for field in info.fields for old in field.formerly},
        **info.by_name,
        **{field.json_name: field for field in info.fields},
    }
