"""Typed access to extensions, which are kept among a message's unknown fields."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cached_property
from typing import Any, Generic, TypeVar, cast, overload

from tfmsgs._runtime import declare, extension_registry, limits, registry
from tfmsgs._runtime.binary import codec, extension_records, extension_values
from tfmsgs._runtime.errors import EncodeError, did_you_mean, import_name
from tfmsgs._runtime.fields import FieldInfo, MessageInfo, describe
from tfmsgs._runtime.message import Message

if codec.COMPILED:
    from tfmsgs._runtime import _native

V = TypeVar("V")

# The stores that are being encoded. Each starts the codec anew, so the codec cannot see a cycle.
_encoding: ContextVar[tuple[_Store, ...]] = ContextVar("encoding", default=())


class Extension(Generic[V]):
    """A field that a schema adds to a message from outside: a key of `message.extensions`.

    Args:
        full_name: The extension's name in the schema.
        number: Its field number.
        extends: Returns the class of the extended message. For a custom option it is the full
            name of that message, whose class is then imported only on use.
        declaration: What `tfmsgs.field` returned for it.
    """

    __module__ = "tfmsgs"

    full_name: str
    number: int

    def __init__(
        self,
        full_name: str,
        number: int,
        extends: Callable[[], type[Message]] | str,
        declaration: Any,
    ) -> None:
        self.full_name = full_name
        self.number = number
        self._extends = extends
        self._declaration = declaration
        self._attribute = sys.intern(f"extensions[{full_name}]")  # of its holder
        self._extended: MessageInfo | None = None  # once it is known

    @property
    def extends(self) -> type[Message]:
        """The class of the extended message."""
        return registry.find(self._extends) if isinstance(self._extends, str) else self._extends()

    @property
    def field(self) -> FieldInfo:
        """Its type and default. The names in JSON and text have their brackets."""
        return describe(self._holder).fields[0]

    @cached_property
    def _holder(self) -> type[Message]:
        """A message with this extension as its only field, named so that errors read well."""
        body = {
            "__annotations__": {self._attribute: Any},
            "__module__": __name__,
            "__qualname__": self.extends.__qualname__,
            self._attribute: self._declaration,
        }
        return declare.message(self.full_name)(type("Holder", (Message,), body))

    def _decode(self, records: bytes) -> V:
        return cast(V, getattr(self._holder.FromString(records), self._attribute))

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.extends, self.full_name)

    def __repr__(self) -> str:
        return f"<extension {self.full_name} = {self.number}>"


class Extensions:
    """The extensions of one message, by their `Extension` or their full name.

    They read and are assigned as fields are. Iteration gives those that are present, by number.
    """

    __module__ = "tfmsgs"
    __slots__ = ("_message",)

    def __init__(self, message: Message) -> None:
        self._message = message

    @overload
    def __getitem__(self, key: Extension[V]) -> V: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    def __getitem__(self, key: Extension[Any] | str) -> Any:
        extension = self._extension(key)
        return getattr(_store(self._message).holder(extension), extension._attribute)

    @overload
    def __setitem__(self, key: Extension[V], value: V) -> None: ...
    @overload
    def __setitem__(self, key: str, value: object) -> None: ...
    def __setitem__(self, key: Extension[Any] | str, value: object) -> None:
        extension = self._extension(key)
        setattr(_store(self._message).holder(extension), extension._attribute, value)
        codec.set_written(self._message, True)

    def __delitem__(self, key: Extension[Any] | str) -> None:
        Message.clear(_store(self._message).holder(self._extension(key)))

    def __contains__(self, key: Extension[Any] | str) -> bool:
        return codec.has_field(_store(self._message).holder(self._extension(key)), 0)

    def __iter__(self) -> Iterator[Extension[Any]]:
        return (extension for extension, _ in split(self._message)[0])

    def __len__(self) -> int:
        return len(split(self._message)[0])

    def __repr__(self) -> str:
        return f"<extensions [{', '.join(extension.full_name for extension in self)}]>"

    def _extension(self, key: Extension[Any] | str) -> Extension[Any]:
        if type(key) is Extension and key._extended is self._message._tfmsgs_info:
            return key
        if isinstance(key, str):
            return _named(type(self._message), key)
        if not isinstance(key, Extension):
            raise TypeError(f"a key is an Extension or its full name, not {type(key).__qualname__}")
        if describe(key.extends) is not describe(self._message):
            raise KeyError(
                f"{key.full_name} extends {import_name(key.extends)}, "
                f"not {import_name(type(self._message))}"
            )
        key._extended = describe(self._message)
        return key


def find(info: MessageInfo, key: int | str) -> Extension[Any] | None:
    """Return a message's extension with a number or a name. In a set, its type's name will do."""
    found = extension_registry.find(info, key)
    if found is None and info.message_set and isinstance(key, str):
        found = extension_registry.find(info, f"{key}.message_set_extension")
    return cast("Extension[Any] | None", found)


def _named(cls: type[Message], name: str) -> Extension[Any]:
    if extension := find(describe(cls), name):
        return extension
    hint = did_you_mean(name, extension_registry.names(describe(cls)))
    raise KeyError(f"{cls.__qualname__} has no known extension {name[:200]!r}{hint}")


def split(message: Message) -> tuple[list[tuple[Extension[Any], Message]], bytes]:
    """Return the present extensions, each with a copy in its holder, and the bytes of the rest."""
    info, unknown = describe(message), codec.unknown_fields(message)
    if not info.extendable:
        return [], unknown
    holders, others = extension_values.holders(info, unknown)
    present, rest = [], [others]
    for extension, holder in holders:
        rest.append(codec.unknown_fields(holder))  # a wrong wire type, or a closed enum's stranger
        codec.set_unknown_fields(holder, b"")
        if codec.has_field(holder, 0):
            present.append((cast("Extension[Any]", extension), holder))
    return present, b"".join(rest)


def holder_of(message: Message, extension: Extension[Any]) -> Message:
    """Return the holder of an extension. What is done to its field is done to the message."""
    return _store(message).holder(extension)


def handed_out(message: Message) -> list[Message]:
    """Return the holders of the extensions that were read or assigned, without encoding them."""
    store = codec.unknown_store(message)
    return store.holders() if isinstance(store, _Store) else []


def keep_only_known(message: Message) -> list[Message]:
    """Drop the unknown fields that are no known extension, and return the holders of the others."""
    store = _store(message)
    for extension, _ in split(message)[0]:
        store.holder(extension)
    return store.keep_only_holders()


def _store(message: Message) -> _Store:
    store = codec.unknown_store(message)
    if type(store) is not _Store:
        store = _Store(codec.unknown_fields(message), message._tfmsgs_info.message_set)
        codec.set_unknown_fields(message, store)
    return store


class _Store:
    """Unknown fields of which some were handed out as objects, and may change at any time.

    The bytes stay as they came until a value changes, so reading an extension changes nothing.
    """

    __slots__ = ("_data", "_holders", "_message_set")

    def __init__(self, data: bytes, message_set: bool) -> None:
        self._data = bytearray(data)
        self._message_set = message_set
        # By number, each holder and what it encoded to when it last agreed with the data.
        self._holders: dict[int, tuple[Message, bytes]] = {}

    def holder(self, extension: Extension[Any]) -> Message:
        held = self._holders.get(extension.number)
        if held is None:
            _, own, _ = self._split_at(bytes(self._data), extension.number)
            holder = codec.decode(extension._holder, own)
            held = self._holders.setdefault(extension.number, (holder, codec.encode(holder)))
        return held[0]

    def _split_at(self, data: bytes, number: int) -> tuple[bytes, bytes, bytes]:
        if codec.COMPILED and not self._message_set:
            return _native.split_at(data, number)
        return extension_records.split_at(data, number, self._message_set)

    def keep_only_holders(self) -> list[Message]:
        self._data.clear()
        self._holders = {number: (held, b"") for number, (held, _) in self._holders.items()}
        return self.holders()

    def holders(self) -> list[Message]:
        return [held for held, _ in list(self._holders.values())]

    def __bool__(self) -> bool:
        # To encode here as well as on writing would double the time with each level of nesting.
        if any(codec.has_field(holder, 0) for holder in self.holders()):
            return True
        return bool(self._data and bytes(self))

    def __bytes__(self) -> bytes:
        if self in (outer := _encoding.get()):
            raise EncodeError(limits.TOO_DEEP)
        token = _encoding.set((*outer, self))
        try:
            return self._with_changes(self._holders.copy())
        finally:
            _encoding.reset(token)

    def _with_changes(self, holders: dict[int, tuple[Message, bytes]]) -> bytes:
        """Return the data, with new records for each of these holders that has changed."""
        data = bytes(self._data)
        for number in sorted(holders):
            holder, agreed = holders[number]
            if (encoded := codec.encode(holder)) != agreed:
                before, _, after = self._split_at(data, number)
                own = extension_records.from_holder(number, encoded, self._message_set)
                data = before + own + after
        return data

    def __iadd__(self, more: bytes) -> _Store:
        """Take the unknown fields of a merge, which the holders that are out must see too."""
        parts = list(extension_records.by_number(bytes(more), self._message_set))
        touched = {n: self._holders[n] for n, _, _ in parts if n in self._holders}
        if touched:
            self._data = bytearray(self._with_changes(touched))
        for number, encoded, _ in parts:
            if number in touched:
                codec.decode(touched[number][0], encoded)
        self._holders |= {n: (held, codec.encode(held)) for n, (held, _) in touched.items()}
        self._data += more
        return self
