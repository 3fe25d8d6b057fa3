"""From bytes to fields."""

from __future__ import annotations

from tfmsgs._runtime.binary import error_paths, extension_checks, wire
from tfmsgs._runtime.binary.python import storage
from tfmsgs._runtime.binary.python.storage import M, Storage
from tfmsgs._runtime.binary.values import Value
from tfmsgs._runtime.binary.wire import BYTES, END_GROUP, GROUP, VARINT, WIRE_TYPES, Damage
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.limits import MAX_DEPTH, MAX_SIZE


def decode(target: type[M] | M, /, data: bytes | bytearray | memoryview) -> M:
    """Return a new message if `target` is a class; else merge into `target` and return it."""
    data = data if type(data) is bytes else bytes(memoryview(data))
    cls = target if isinstance(target, type) else type(target)
    message, decoder = storage.new(cls), _Decoder(data)
    try:
        if len(data) > MAX_SIZE:
            raise Damage(error_paths.TOO_LARGE, 0)
        decoder.merge(message, 0, len(data), 0)
    except Damage as damage:
        raise error_paths.decode_error(cls, data, damage) from None
    if decoder.extended:
        extension_checks.check(cls, data)
    if isinstance(target, type):
        return message
    decoder.merge(target, 0, len(data), 0)  # only now that it cannot fail
    return target


class _Decoder:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.extended = False  # an extendable message has unknown fields

    def merge(
        self, message: Storage, start: int, end: int, depth: int, group: int | None = None
    ) -> int:
        """Return `end`; or, inside the group whose tag is at `group`, the end of that group."""
        data, state, info = self.data, message._tfmsgs_state, message._tfmsgs_info
        state.written = True
        while start < end:
            number, wire_type, value, stop = wire.read_record(data, start, end)
            field = info.by_number.get(number)
            if wire_type == GROUP and field and field.delimited:
                inside = _deeper(depth, start)
                stop, known = self.merge(_child(message, field), stop, end, inside, start), True
            elif wire_type in (GROUP, END_GROUP):
                if group is not None and wire_type == END_GROUP and _opens(data, group, number):
                    return stop
                stop, known = _skip_group(data, start, end, depth), False
            elif field is None or field.delimited:
                known = False
            elif wire_type != BYTES:
                known = _merge_number(message, field, wire_type, value)
            else:
                known = self.merge_payload(message, field, start, value, stop, depth)
            if not known:
                self.extended |= info.extendable and field is None
                state.keep_unknown(data[start:stop])
            start = stop
        if group is not None:
            raise Damage(error_paths.BAD_GROUP, group)
        return end

    def merge_payload(
        self, message: Storage, field: FieldInfo, offset: int, start: int, end: int, depth: int
    ) -> bool:
        data = self.data
        if field.key_type:
            entry = self.map_entry(field, start, end, _deeper(depth, offset))
            if entry is None:
                return False
            storage.read(message, field)[entry[0]] = entry[1]
        elif field.type == "message":
            self.merge(_child(message, field), start, end, _deeper(depth, offset))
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

    def map_entry(
        self, field: FieldInfo, start: int, end: int, depth: int
    ) -> tuple[Value, Value] | None:
        """Return a key and value; or `None` if the entry holds more, and so is unknown."""
        assert field.key_type
        key: Value = "" if field.key_type == "string" else wire.from_bits(field.key_type, 0)
        item = field.default
        if field.type == "message":
            storage.set_written(item := storage.new(field.of), True)
        data, known = self.data, True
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
                self.merge(item, value, stop, _deeper(depth, start))
            elif wire_type == BYTES:
                item = _text(field.type, field.utf8, data[value:stop], start)
            else:
                item = _number(field, value)
                known = known and item is not None
            start = stop
        return (key, item) if known else None


def _opens(data: bytes, start: int, number: int) -> bool:
    return wire.read_tag(data, start, len(data))[0] == number


def _child(message: Storage, field: FieldInfo) -> Storage:
    """Return the message that a record of this field merges into."""
    child: Storage | None = None if field.repeated else message._tfmsgs_state.slots.get(field.index)
    if child is None:
        _add(message, field, child := storage.new(field.of))
    return child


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


def _number(field: FieldInfo, bits: int) -> Value:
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


def _add(message: Storage, field: FieldInfo, value: Value) -> None:
    if field.repeated:
        storage.read(message, field).append(value)
    else:
        storage.put(message, field, value)


def _merge_number(message: Storage, field: FieldInfo, wire_type: int, bits: int) -> bool:
    if field.key_type or wire_type != WIRE_TYPES[field.type]:
        return False
    value = _number(field, bits)
    if value is not None:
        _add(message, field, value)
    return value is not None


def _merge_packed(message: Storage, field: FieldInfo, data: bytes, start: int, end: int) -> None:
    items, wire_type = storage.read(message, field), WIRE_TYPES[field.type]
    while start < end:
        bits, start = wire.read_number(data, start, end, wire_type)
        value = _number(field, bits)
        if value is None:
            tag = wire.varint(field.number << 3 | VARINT)
            message._tfmsgs_state.keep_unknown(tag + wire.varint(bits))
        else:
            items.append(value)
