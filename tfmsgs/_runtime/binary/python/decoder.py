"""From bytes to fields."""

from __future__ import annotations

from typing import Any

from tfmsgs._runtime.binary import error_paths, wire
from tfmsgs._runtime.binary.python import storage
from tfmsgs._runtime.binary.wire import BYTES, END_GROUP, GROUP, VARINT, WIRE_TYPES, Damage
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.limits import MAX_DEPTH, MAX_SIZE


def decode(target: Any, /, data: Any) -> Any:
    """Return a new message if `target` is a class; else merge into `target` and return it."""
    data = data if type(data) is bytes else bytes(memoryview(data))
    cls = target if isinstance(target, type) else type(target)
    message = storage.new(cls)
    try:
        if len(data) > MAX_SIZE:
            raise Damage(error_paths.TOO_LARGE, 0)
        _merge(message, data, 0, len(data), 0)
    except Damage as damage:
        raise error_paths.decode_error(cls, data, damage.offset, damage.reason) from None
    if target is cls:
        return message
    _merge(target, data, 0, len(data), 0)  # only now that it cannot fail
    return target


def _merge(message: Any, data: bytes, start: int, end: int, depth: int) -> None:
    state, fields = message._tfmsgs_state, message._tfmsgs_info.by_number
    state.written = True
    while start < end:
        number, wire_type, value, stop = wire.read_record(data, start, end)
        field = fields.get(number)
        if wire_type in (GROUP, END_GROUP):
            stop, known = _skip_group(data, start, end, depth), False
        elif field is None:
            known = False
        elif wire_type != BYTES:
            known = _merge_number(message, field, wire_type, value)
        else:
            known = _merge_payload(message, field, data, start, value, stop, depth)
        if not known:
            state.unknown += data[start:stop]
        start = stop


def _deeper(depth: int, offset: int) -> int:
    if depth >= MAX_DEPTH:
        raise Damage(error_paths.TOO_DEEP, offset)
    return depth + 1


def _skip_group(data: bytes, start: int, end: int, depth: int) -> int:
    number, wire_type, _, position = wire.read_record(data, start, end)
    if wire_type == GROUP:
        depth = _deeper(depth, start)
        while position < end:
            inner, wire_type, _, stop = wire.read_record(data, position, end)
            if wire_type == END_GROUP and inner == number:
                return stop
            in_group = wire_type in (GROUP, END_GROUP)
            position = _skip_group(data, position, end, depth) if in_group else stop
    raise Damage(error_paths.BAD_GROUP, start)


def _number(field: FieldInfo, bits: int) -> Any:
    """Return a field's value, or `None` for a number that its closed enum lacks."""
    value = wire.from_bits(field.type, bits)
    if field.type != "enum":
        return value
    member = field.of.try_value(value)
    return None if member._name_ is None and describe(member).closed else member


def _text(kind: str, utf8: bool, payload: bytes, offset: int) -> str | bytes:
    try:
        errors = "strict" if utf8 else "surrogateescape"
        return payload.decode("utf-8", errors) if kind == "string" else payload
    except UnicodeDecodeError:
        raise Damage(error_paths.BAD_UTF8, offset) from None


def _add(message: Any, field: FieldInfo, value: Any) -> None:
    if field.repeated:
        storage.read(message, field).append(value)
    else:
        storage.put(message, field, value)


def _merge_number(message: Any, field: FieldInfo, wire_type: int, bits: int) -> bool:
    if field.key_type or wire_type != WIRE_TYPES[field.type]:
        return False
    value = _number(field, bits)
    if value is not None:
        _add(message, field, value)
    return value is not None


def _merge_payload(
    message: Any, field: FieldInfo, data: bytes, offset: int, start: int, end: int, depth: int
) -> bool:
    if field.key_type:
        entry = _map_entry(field, data, start, end, _deeper(depth, offset))
        if entry is None:
            return False
        storage.read(message, field)[entry[0]] = entry[1]
    elif field.type == "message":
        child = None if field.repeated else message._tfmsgs_state.slots.get(field.index)
        if child is None:
            _add(message, field, child := storage.new(field.of))
        _merge(child, data, start, end, _deeper(depth, offset))
    elif WIRE_TYPES[field.type] == BYTES:
        _add(message, field, _text(field.type, field.utf8, data[start:end], offset))
    elif field.repeated:
        try:
            _merge_packed(message, field, data, start, end)
        except Damage:
            raise Damage(error_paths.BAD_PACKED, offset) from None
    else:
        return False
    return True


def _merge_packed(message: Any, field: FieldInfo, data: bytes, start: int, end: int) -> None:
    items, wire_type = storage.read(message, field), WIRE_TYPES[field.type]
    while start < end:
        bits, start = wire.read_number(data, start, end, wire_type)
        value = _number(field, bits)
        if value is None:
            tag = wire.varint(field.number << 3 | VARINT)
            message._tfmsgs_state.unknown += tag + wire.varint(bits)
        else:
            items.append(value)


def _map_entry(
    field: FieldInfo, data: bytes, start: int, end: int, depth: int
) -> tuple[Any, Any] | None:
    """Return a key and value; or `None` if the entry holds more, and so is unknown as a whole."""
    assert field.key_type
    key: Any = "" if field.key_type == "string" else wire.from_bits(field.key_type, 0)
    item = field.default
    if field.type == "message":
        storage.set_written(item := storage.new(field.of), True)
    known = True
    while start < end:
        number, wire_type, value, stop = wire.read_record(data, start, end)
        if wire_type in (GROUP, END_GROUP):
            stop, known = _skip_group(data, start, end, depth), False
        elif (number, wire_type) == (1, WIRE_TYPES[field.key_type]):
            if wire_type == BYTES:
                key = _text("string", field.utf8, data[value:stop], start)
            else:
                key = wire.from_bits(field.key_type, value)
        elif (number, wire_type) != (2, WIRE_TYPES[field.type]):
            known = False
        elif field.type == "message":
            _merge(item, data, value, stop, _deeper(depth, start))
        elif wire_type == BYTES:
            item = _text(field.type, field.utf8, data[value:stop], start)
        else:
            item = _number(field, value)
            known = known and item is not None
        start = stop
    return (key, item) if known else None
