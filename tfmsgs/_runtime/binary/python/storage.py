"""Where a message keeps its fields, and the rules of presence and oneofs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

from betterproto import PLACEHOLDER

from tfmsgs._runtime.binary import values, wire
from tfmsgs._runtime.fields import FieldInfo, MessageInfo, describe
from tfmsgs._runtime.limits import MAX_DEPTH


class State:
    """The content of one message."""

    __slots__ = ("constructed", "slots", "unknown", "written")

    def __init__(self) -> None:
        self.slots: dict[int, Any] = {}
        self.unknown = bytearray()
        self.constructed = False  # by a call of its class: no mere placeholder
        self.written = False  # parsed into or assigned to


class Storage:
    __slots__ = ("_tfmsgs_state",)

    if TYPE_CHECKING:
        _tfmsgs_state: State
        _tfmsgs_info: ClassVar[MessageInfo]

    def __new__(cls, /, *args: Any, **fields: Any) -> Self:
        describe(cls)  # type: ignore[arg-type]
        self = object.__new__(cls)
        object.__setattr__(self, "_tfmsgs_state", State())
        return self

    def __init__(self, /, *positional: Any, **fields: Any) -> None:
        if positional:
            raise values.positional_arguments(type(self))
        self._tfmsgs_state.constructed = True
        for name, value in fields.items():
            field = self._tfmsgs_info._by_keyword.get(name)
            if field is None:
                raise values.unexpected_keyword(type(self), name)
            if value is not None and value is not PLACEHOLDER:
                rival = _chosen_member(self, field)
                if rival:
                    raise values.rival_members(rival, field)
            _assign(self, field, value)

    if not TYPE_CHECKING:
        __getattribute__ = object.__getattribute__  # betterproto's is 40 times slower

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._tfmsgs_info._by_keyword:
            values.check_other_attribute(type(self), name)
        object.__setattr__(self, name, value)

    def __bool__(self) -> bool:
        return _is_present(self, 0)


def new(cls: Any) -> Any:
    """Return a message that is absent until something is put in it."""
    return Storage.__new__(cls)


def _is_present(message: Storage, depth: int) -> bool:
    return message._tfmsgs_state.constructed or is_filled(message, depth)


def is_filled(message: Any, depth: int = 0, /) -> bool:
    """Return whether a message was written to, or a container or child of it holds something."""
    state = message._tfmsgs_state
    if state.written or depth > MAX_DEPTH:
        return True
    fields = message._tfmsgs_info.fields
    return any(_counts(fields[i], value, depth + 1) for i, value in list(state.slots.items()))


def _counts(field: FieldInfo, value: Any, depth: int = 0) -> bool:
    """Return whether a field that holds this value is present."""
    if field.repeated or field.key_type:
        return len(value) > 0
    if field.type == "message":
        return field.optional or _is_present(value, depth)
    if field.has_presence:
        return True
    return bool(wire.to_bits(field.type, value) if isinstance(value, float) else value)


def _chosen_member(message: Storage, member: FieldInfo) -> FieldInfo | None:
    if member.oneof:
        for field in message._tfmsgs_info.oneofs[member.oneof]:
            if field.index in message._tfmsgs_state.slots:
                return field
    return None


def put(message: Storage, field: FieldInfo, value: Any) -> None:
    """Store a clean value, in place of any other member of its oneof."""
    slots = message._tfmsgs_state.slots
    rival = _chosen_member(message, field)
    old = slots.pop(rival.index, None) if rival else None
    slots[field.index] = value
    del old  # last, because freeing it can run any code


def _assign(message: Storage, field: FieldInfo, value: Any) -> None:
    value = None if value is PLACEHOLDER else values.assignable(field, value)
    if value is None:
        clear_field(message, field.index)
    else:
        put(message, field, value)
        message._tfmsgs_state.written = True


def read(message: Storage, field: FieldInfo) -> Any:
    """Return what an attribute reads as. Containers and sub-messages appear on first read."""
    slots = message._tfmsgs_state.slots
    value = slots.get(field.index)
    if value is not None:
        return values.plain(field, value) if field._plain_type else value
    if field.optional:
        return None
    if field.repeated or field.key_type:
        return slots.setdefault(field.index, [] if field.repeated else {})
    if field.type == "message":
        return slots.setdefault(field.index, new(field.of))
    return field.default


class FieldAccessor:
    def __init__(self, index: int) -> None:
        self.index = index

    def __get__(self, message: Storage | None, cls: object = None) -> Any:
        if message is None:
            return self
        return read(message, message._tfmsgs_info.fields[self.index])

    def __set__(self, message: Storage, value: Any) -> None:
        _assign(message, message._tfmsgs_info.fields[self.index], value)

    def __delete__(self, message: Storage) -> None:
        clear_field(message, self.index)


class OneofAccessor:
    """Reads the value, or the name, of the chosen member of the oneof that a field is in."""

    def __init__(self, index: int, gives_name: bool) -> None:
        self.index = index
        self.gives_name = gives_name

    def __get__(self, message: Storage | None, cls: object = None) -> Any:
        if message is None:
            return self
        field = _chosen_member(message, message._tfmsgs_info.fields[self.index])
        if field is None:
            return None
        return field.attribute if self.gives_name else read(message, field)


class LazyLayout:
    """Only the C codec needs tables of its own."""

    def __init__(self, cls: type[Any]) -> None:
        pass


def stored(message: Any, index: int, /) -> Any:
    """Return the stored value of a field, or `None` if it is absent."""
    value = message._tfmsgs_state.slots.get(index)
    if value is None or not _counts(message._tfmsgs_info.fields[index], value):
        return None
    return value


def has_field(message: Any, index: int, /) -> bool:
    return stored(message, index) is not None


def _filled(message: Any) -> list[tuple[FieldInfo, Any]]:
    slots, fields = message._tfmsgs_state.slots.copy(), message._tfmsgs_info.fields
    return [(fields[index], slots[index]) for index in sorted(slots)]


def set_fields(message: Any, /) -> list[tuple[FieldInfo, Any]]:
    """Return the present fields with their stored values, by number."""
    return [(field, value) for field, value in _filled(message) if _counts(field, value)]


def split(message: Any, /) -> tuple[bytes, list[tuple[FieldInfo, Any]]]:
    """Return the bytes that no object stands for, and the fields that do hold an object."""
    return unknown_fields(message), _filled(message)


def payload(message: Any, index: int, /) -> memoryview | None:
    """Return a view of a bytes or packed field that is still only bytes. Here, none is."""
    return None


def clear_field(message: Any, index: int, /) -> None:
    message._tfmsgs_state.slots.pop(index, None)


def set_written(message: Any, written: bool, /) -> None:
    message._tfmsgs_state.written = written


def unknown_fields(message: Any, /) -> bytes:
    return bytes(message._tfmsgs_state.unknown)


def set_unknown_fields(message: Any, data: bytes, /) -> None:
    message._tfmsgs_state.unknown = bytearray(data)
