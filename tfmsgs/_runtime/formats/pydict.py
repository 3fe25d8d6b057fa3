"""Messages to and from nested dicts of the fields' own Python values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from tfmsgs._runtime import extensions
from tfmsgs._runtime.binary import codec, values
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.formats import reading, transcoding
from tfmsgs._runtime.formats.keys import KeyCasing, fields_by_key, key_of
from tfmsgs._runtime.formats.reading import Fault, M, Skipped, check_depth
from tfmsgs._runtime.message import Message


def to_pydict(message: Message, casing: KeyCasing, defaults: bool) -> dict[str, Any]:
    if (built := transcoding.to_pydict(message, defaults, casing)) is not None:
        return built
    codec.encoded_size(message)  # raises for a bad item or a cycle, with its path

    def as_dict(message: Message) -> dict[str, Any]:
        present = dict(codec.set_fields(message))
        owned = [
            (message, field)
            for field in (describe(message).fields if defaults else present)
            if field in present or not field.retired
        ]
        owned += [(holder, ext.field) for ext, holder in extensions.split(message)[0]]
        return {
            key_of(field, casing): contents(field, getattr(owner, field.attribute))
            for owner, field in owned
        }

    def contents(field: FieldInfo, value: Any) -> object:
        if field.repeated:
            return [item(field, each) for each in value]
        if field.key_type:
            return {values.checked_key(field, k): item(field, each) for k, each in value.items()}
        return value if value is None or field._plain_type else item(field, value)

    def item(field: FieldInfo, value: Any) -> object:
        clean = values.checked(field, value)
        return as_dict(clean) if field.type == "message" else clean

    return as_dict(message)


def from_pydict(target: M | type[M], value: object) -> M:
    if (message := transcoding.read_dict(target, value, False)) is not None:
        return message

    def fill(message: Message, skipped: Skipped) -> None:
        try:
            _fill(message, value, skipped, 0)
        except Fault as fault:
            raise fault.decode_error(type(message)) from None

    return reading.read_into(target, fill, False, "")


def _fill(message: M, members: object, skipped: Skipped, depth: int) -> M:
    check_depth(depth)
    fields = fields_by_key(describe(message))
    seen: dict[object, FieldInfo] = {}
    owner: Message | None
    for key, value in _items(members):
        owner, field = message, fields.get(key)
        if field is None and (owner := reading.extension_holder(message, key)) is not None:
            [field] = describe(owner).fields
        if owner is None or field is None:
            skipped.field(type(message), str(key))
        elif value is not None:
            slot = field.oneof or field
            if slot in seen:
                raise reading.given_twice(field, seen[slot])
            seen[slot] = field
            earlier = codec.stored(owner, field.index)
            setattr(owner, field.attribute, _contents(field, earlier, value, skipped, depth))
    return message


def _contents(field: FieldInfo, earlier: Any, value: object, skipped: Skipped, depth: int) -> Any:
    def item(value: object, depth: int, earlier: Any = None) -> Any:
        if field.type != "message" or field._plain_type:
            return values.checked(field, value)
        return _fill(field.of() if earlier is None else earlier, value, skipped, depth + 1)

    place = None
    try:
        if field.repeated:
            items = []
            for place, each in enumerate(values._list(value)):  # noqa: B007 (a fault names it)
                items.append(item(each, depth))
            return items
        if field.key_type:
            entries = {}
            for place, each in _items(value):
                entries[values.checked_key(field, place)] = item(each, depth + 1)
            return entries
        return item(value, depth, earlier)
    except (Fault, TypeError, ValueError) as error:
        fault = error if isinstance(error, Fault) else Fault(str(error))
        fault.steps.append((field, place))
        raise fault from None


def _items(value: object) -> Iterable[tuple[Any, Any]]:
    if not isinstance(value, Mapping):
        raise Fault(f"expected a dict, got {type(value).__qualname__}")
    return value.items()
