"""Pickling. Stored pickles name this module and its `restore_*` functions: never move them."""

from __future__ import annotations

from typing import Any

from tfmsgs._runtime import registry
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.fields import describe


def reference(cls: type[Any]) -> Any:
    """Refer to our classes by proto name, so that their modules may move; to others as usual."""
    return describe(cls).full_name if registry.is_ours(cls) else cls


def _resolve(stored: Any) -> Any:
    return registry.find(stored) if isinstance(stored, str) else stored


def restore_message(cls: Any, data: bytes, attributes: dict[str, Any] | None = None) -> Any:
    message = codec.decode(_resolve(cls), data)
    if attributes:
        vars(message).update(attributes)
    return message


def restore_enum(cls: Any, number: int) -> Any:
    return _resolve(cls).try_value(number)
