"""JSON, text and dicts in C, straight to and from wire bytes.

The C takes only what is usual and valid. On anything else these functions return `None`, and the
Python code, which is the specification, does the job or words the error.
"""

from __future__ import annotations

import functools
from typing import Any

from betterproto import Casing

from tfmsgs._runtime.binary import codec, extension_checks
from tfmsgs._runtime.formats.keys import KeyCasing
from tfmsgs._runtime.formats.reading import M, is_empty
from tfmsgs._runtime.message import Message

_CAMEL = Casing.CAMEL

enabled = codec.COMPILED
"""Whether the C is used. Tests turn it off, to compare."""

if enabled:
    from tfmsgs._runtime import _native
    from tfmsgs._runtime.formats.tables import Tables

    _usual = Tables(Casing.CAMEL)
    _tables_for = functools.lru_cache(maxsize=8)(Tables)


def to_json(message: Message, indent: str | None, defaults: bool, casing: KeyCasing) -> str | None:
    if not enabled:
        return None
    tables = _usual if casing is _CAMEL else _tables_for(casing)
    try:
        margin = None if indent is None else indent.encode()
    except UnicodeEncodeError:
        return None
    layout, data = tables[type(message)], codec.encode(message)
    return _native.to_json(
        tables, layout, data, False, margin, bool(defaults), tables.has_own_casing
    )


def to_dict(message: Message, defaults: bool, casing: KeyCasing) -> list[Any] | None:
    """The value comes in a list, since that of a `google.protobuf.Value` may be `None`."""
    if not enabled:
        return None
    tables = _usual if casing is _CAMEL else _tables_for(casing)
    layout, data = tables[type(message)], codec.encode(message)
    return _native.to_objects(tables, layout, data, bool(defaults), tables.has_own_casing)


def to_pydict(message: Message, defaults: bool, casing: KeyCasing) -> dict[str, Any] | None:
    if not enabled:
        return None
    tables = _usual if casing is _CAMEL else _tables_for(casing)
    layout, data = tables[type(message)], codec.encode(message)
    return _native.to_pydict(tables, layout, message, data, bool(defaults), tables.has_own_casing)


def to_text(message: Message) -> str | None:
    if not enabled:
        return None
    return _native.to_text(_usual, _usual[type(message)], codec.encode(message), False)


def json_file(message: Message, indent: str | None) -> tuple[bytes, bool] | None:
    if not enabled:
        return None
    margin = None if indent is None else indent.encode()
    return _native.to_json(
        _usual, _usual[type(message)], codec.encode(message), True, margin, False, False
    )


def text_file(message: Message) -> tuple[bytes, bool] | None:
    if not enabled:
        return None
    return _native.to_text(_usual, _usual[type(message)], codec.encode(message), True)


def read(target: M | type[M], text: str | bytes | bytearray, is_json: bool) -> M | None:
    """Make a message of a class, or fill an empty one. Only Python merges into any other."""
    if isinstance(target, type):
        cls = target
    elif not is_empty(target):
        return None
    else:
        cls = type(target)
    if isinstance(text, bytearray):  # it could change while the GIL is released
        text = bytes(text)
    if not (enabled and isinstance(text, (str, bytes))):
        return None
    data = (_native.from_json if is_json else _native.from_text)(_usual, _usual[cls], text)
    return None if data is None else _decode(target, data)


def read_dict(target: M | type[M], value: object, is_json: bool) -> M | None:
    """As `read`, for what `from_dict` takes, or else `from_pydict`."""
    is_class = isinstance(target, type)
    if not (enabled and (is_class or is_empty(target))):  # type: ignore[arg-type]
        return None
    layout = _usual[target if isinstance(target, type) else type(target)]
    found = _native.from_objects(_usual, layout, value, is_json)
    if found is None:
        return None
    message = _decode(target, found[0])
    if found[1] and is_class:  # merging rounds them
        _restore_floats(message, found[1])
    return message


def _decode(target: M | type[M], data: bytes) -> M:
    if not target._tfmsgs_info._holds_extensions:
        return codec.decode(target, data)
    with extension_checks.skipped():  # the C wrote them
        return codec.decode(target, data)


def _restore_floats(root: Message, rounded: list[list[Any]]) -> None:
    """A float field reads as the double that it was given. Each comes with its way up."""
    for value, (attribute, _), *steps in rounded:
        owner: Any = root
        for name, place in reversed(steps):
            owner = getattr(owner, name) if place is None else getattr(owner, name)[place]
        if type(value) is list:
            value = list(map(float, value))
        elif type(value) is dict:
            value = {key: float(item) for key, item in value.items()}
        setattr(owner, attribute, value)


def lines(
    cls: type[Message], items: tuple[bytes, ...], start: int, to_json: bool
) -> tuple[bytes, list[int]]:
    """Convert items from `start` until one is given up. Return the output, and each one's end."""
    if not enabled:
        return b"", []
    output, ends = _native.convert_lines(_usual, _usual[cls], items, start, to_json)
    return output, memoryview(ends).cast("Q").tolist()
