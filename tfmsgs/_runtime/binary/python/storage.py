"""Where a message keeps its fields, and the rules of presence and oneofs."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Protocol, Self, TypeVar

from betterproto import PLACEHOLDER

from tfmsgs._runtime.binary import attributes, values, wire
from tfmsgs._runtime.binary.values import Value
from tfmsgs._runtime.fields import FieldInfo, MessageInfo, describe
from tfmsgs._runtime.limits import MAX_DEPTH

M = TypeVar("M", bound="Storage")
_first_use = threading.RLock()


class UnknownStore(Protocol):
    """Stands for a message's unknown fields, as live extensions do."""

    def __bool__(self) -> bool: ...
    def __bytes__(self) -> bytes: ...
    def __iadd__(self, records: bytes, /) -> Self: ...


class State:
    """The content of one message."""

    __slots__ = ("constructed", "plain", "slots", "unknown", "written")

    def __init__(self) -> None:
        self.slots: dict[int, Value] = {}
        self.unknown: bytearray | UnknownStore = bytearray()
        self.plain: object = None  # what it last read as; see `read`
        self.constructed = False  # by a call of its class: no mere placeholder
        self.written = False  # parsed into or assigned to

    def keep_unknown(self, records: bytes) -> None:
        self.unknown = self.unknown.__iadd__(records)


class Storage:
    __slots__ = ("__dict__", "_tfmsgs_kept", "_tfmsgs_state")

    if TYPE_CHECKING:
        _tfmsgs_state: State
        _tfmsgs_kept: Value  # lives as long as the message, and is no part of it
        _tfmsgs_info: ClassVar[MessageInfo]

        def __post_init__(self) -> None: ...

    def __init__(self, /, *positional: object, **fields: object) -> None:
        describe(self)  # raises for a class that has no schema
        if positional:
            raise attributes.positional_arguments(type(self))
        self._tfmsgs_state.constructed = True
        for name, value in fields.items():
            field = self._tfmsgs_info._by_keyword.get(name)
            if field is None:
                if attributes.other_keyword(self, name, fields):
                    break
                continue
            if value is not None and value is not PLACEHOLDER:
                rival = _chosen_member(self, field)
                if rival:
                    raise attributes.rival_members(rival, field)
            _assign(self, field, value)
        if type(self).__post_init__ is not attributes.no_post_init:
            self.__post_init__()

    if not TYPE_CHECKING:
        __getattribute__ = object.__getattribute__  # betterproto's is 40 times slower

        def __getattr__(self, name: str) -> object:
            # The state is made on first use, because other libraries only allocate an object.
            if name == "_tfmsgs_state":
                with _first_use:
                    try:
                        return object.__getattribute__(self, name)
                    except AttributeError:
                        object.__setattr__(self, name, State())
            return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name not in self._tfmsgs_info._by_keyword:
            attributes.check_other_attribute(type(self), name)
        object.__setattr__(self, name, value)

    def __bool__(self) -> bool:
        return _is_present(self, 0)


def new(cls: type[M]) -> M:
    """Return a message that is absent until something is put in it."""
    describe(cls)  # raises for a class that has no schema
    message = object.__new__(cls)
    object.__setattr__(message, "_tfmsgs_state", State())
    return message


def _is_present(message: Storage, depth: int) -> bool:
    return message._tfmsgs_state.constructed or is_filled(message, depth)


def is_filled(message: Storage, depth: int = 0, /) -> bool:
    """Return whether a message was written to, or a container or child of it holds something."""
    state = message._tfmsgs_state
    if state.written or depth > MAX_DEPTH:
        return True
    fields = message._tfmsgs_info.fields
    if any(_counts(fields[i], value, depth + 1) for i, value in list(state.slots.items())):
        return True
    try:
        return bool(state.unknown)
    except Exception:
        return True  # writing the message reports it


def _counts(field: FieldInfo, value: Value, depth: int = 0) -> bool:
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


def put(message: Storage, field: FieldInfo, value: Value) -> None:
    """Store a clean value, in place of any other member of its oneof."""
    slots = message._tfmsgs_state.slots
    rival = _chosen_member(message, field)
    old = slots.pop(rival.index, None) if rival else None
    slots[field.index] = value
    del old  # last, because freeing it can run any code


def _assign(message: Storage, field: FieldInfo, value: Value) -> None:
    value = None if value is PLACEHOLDER else values.assignable(field, value)
    if value is None:
        clear_field(message, field.index)
    else:
        put(message, field, value)
        message._tfmsgs_state.written = True


def read(message: Storage, field: FieldInfo) -> Value:
    """Return what an attribute reads as. Containers and sub-messages appear on first read."""
    slots = message._tfmsgs_state.slots
    value = slots.get(field.index)
    if value is not None:
        if not field._plain_type:
            return value
        # Keep it alive: orjson lets go of a dataclass's attribute before it uses it.
        plain = value._tfmsgs_state.plain = values.plain(field, value)
        return plain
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

    def __get__(self, message: Storage | None, cls: object = None) -> Value:
        if message is None:
            return self
        return read(message, message._tfmsgs_info.fields[self.index])

    def __set__(self, message: Storage, value: Value) -> None:
        _assign(message, message._tfmsgs_info.fields[self.index], value)

    def __delete__(self, message: Storage) -> None:
        clear_field(message, self.index)


class OneofAccessor:
    """The value, or the name, of the chosen member of the oneof that a field is in."""

    def __init__(self, index: int, gives_name: bool) -> None:
        self.index = index
        self.gives_name = gives_name

    def __get__(self, message: Storage | None, cls: object = None) -> Value:
        if message is None:
            return self
        field = _chosen_member(message, message._tfmsgs_info.fields[self.index])
        if field is None:
            return None
        return field.attribute if self.gives_name else read(message, field)

    def __set__(self, message: Storage, value: object) -> None:
        name = attributes.oneof_member(message, self.index, self.gives_name, value)
        if name:
            object.__setattr__(message, name, value)
        elif chosen := _chosen_member(message, message._tfmsgs_info.fields[self.index]):
            clear_field(message, chosen.index)

    def __delete__(self, message: Storage) -> None:
        self.__set__(message, None)


class LazyLayout:
    """Only the C codec needs tables of its own."""

    def __init__(self, cls: type) -> None:
        pass


def stored(message: Storage, index: int, /) -> Value:
    """Return the stored value of a field, or `None` if it is absent."""
    value = message._tfmsgs_state.slots.get(index)
    if value is None or not _counts(message._tfmsgs_info.fields[index], value):
        return None
    return value


def has_field(message: Storage, index: int, /) -> bool:
    return stored(message, index) is not None


def set_fields(message: Storage, /) -> list[tuple[FieldInfo, Value]]:
    """Return the present fields with their stored values, by number."""
    slots, fields = message._tfmsgs_state.slots.copy(), message._tfmsgs_info.fields
    held = [(fields[index], slots[index]) for index in sorted(slots)]
    return [(field, value) for field, value in held if _counts(field, value)]


def boxed(
    cls: type[M], values: dict[str, object], convert: Callable[[str, object], M], /
) -> dict[str, M]:
    """Convert each value to a box: a message, like Feature, whose fields each hold one list.

    The C codec itself boxes an `int`, `float`, `bytes` or ASCII `str`, and a list of one of the
    first three, in the first field whose list takes them. `convert` must do the same.
    """
    return {name: convert(name, value) for name, value in values.items()}


def payload(message: Storage, index: int, /) -> memoryview | None:
    """Return a view of a bytes or packed field that is still only bytes. Here, none is."""
    return None


def is_all_known(message: Storage, /) -> bool:
    """Return whether a message is still only bytes, with no unknown field. Here, none is."""
    return False


def clear_field(message: Storage, index: int, /) -> None:
    message._tfmsgs_state.slots.pop(index, None)


def set_written(message: Storage, written: bool, /) -> None:
    message._tfmsgs_state.written = written


def set_constructed(message: Storage, /) -> None:
    message._tfmsgs_state.constructed = True


def unknown_fields(message: Storage, /) -> bytes:
    return bytes(message._tfmsgs_state.unknown)


def set_unknown_fields(message: Storage, data: bytes | bytearray | UnknownStore, /) -> None:
    """Replace the unknown fields. A store is kept as it is, and merges add to it."""
    message._tfmsgs_state.unknown = bytearray(data) if isinstance(data, bytes | bytearray) else data


def unknown_store(message: Storage, /) -> UnknownStore | None:
    """Return the store that `set_unknown_fields` was last given, if it was one."""
    unknown = message._tfmsgs_state.unknown
    return None if isinstance(unknown, bytearray) else unknown
