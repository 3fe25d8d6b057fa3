"""The base of every generated message."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from types import MethodType
from typing import TYPE_CHECKING, Any, Never, Self, TypeVar, overload

import betterproto
from betterproto import SIZE_DELIMITED, Casing

from tfmsgs._runtime import copies, registry, upward
from tfmsgs._runtime.binary import attributes, codec, values, wire
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.lazy import public
from tfmsgs._runtime.pb2_names import GooglesNames

if TYPE_CHECKING:
    from _typeshed import SupportsRead, SupportsWrite

Bytes = bytes | bytearray | memoryview
G = TypeVar("G", bound="upward.pb2.GoogleMessage")


class _ClassOrInstanceMethod:
    """A method that gets the class when it is called on the class, and else the instance."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        codec.share(self, function, type(self), type(self).__get__)

    def __get__(self, instance: object, cls: type[Any]) -> Callable[..., Any]:
        return MethodType(self.function, cls if instance is None else instance)


class _Signature:
    """Gives `inspect.signature` the fields, unless a subclass has a constructor of its own."""

    def __get__(self, instance: object, cls: type[Message]) -> inspect.Signature | None:
        is_own = cls.__init__ is not codec.Storage.__init__ or cls.__new__ is not Message.__new__
        if instance is not None or is_own or not hasattr(cls, "_tfmsgs_info"):
            return None
        return upward.introspection.signature(cls)


class _PydanticSerializer:
    """Makes pydantic write ProtoJSON also where no annotation names the class, as in a default."""

    def __get__(self, instance: object, cls: type[Message]) -> object:
        if instance is None or "pydantic_core" not in sys.modules:
            raise AttributeError("__pydantic_serializer__")
        return upward.pydantic_schema.SERIALIZER


class DataclassFields:
    """A class's `__dataclass_fields__`. Those of a message leave out its absent sub-messages."""

    def __init__(self, fields: Mapping[str, dataclasses.Field[Any]]) -> None:
        self.fields = fields

    def __get__(self, instance: Message | None, cls: type) -> Mapping[str, dataclasses.Field[Any]]:
        if instance is None:
            return self.fields
        return upward.as_data.dataclass_fields(instance, sys._getframe().f_back)


class _StockTables:
    """betterproto's account of a class, in a form that `help` and `inspect` can get past."""

    class Tables(betterproto.ProtoClassMetadata):
        # Without this, `inspect` asks betterproto's own base for them too, which fails.
        __objclass__ = betterproto.Message

    def __get__(self, instance: object, cls: type[Message]) -> betterproto.ProtoClassMetadata:
        if not dataclasses.is_dataclass(cls):
            raise AttributeError(f"{cls.__qualname__} has no fields")
        if "_betterproto_meta" not in vars(cls):
            cls._betterproto_meta = self.Tables(cls)
        return cls._betterproto_meta


if TYPE_CHECKING:
    # Both kinds of call have the type of a class method.
    from builtins import classmethod as hybridmethod

    class _Base(codec.Storage, betterproto.Message):
        # Without this, checkers would let any misspelt attribute be assigned.
        def __setattr__(self, attr: Never, value: Never) -> None: ...  # type: ignore[misc,override]
else:
    hybridmethod = _ClassOrInstanceMethod

    class _Base(codec.Storage, betterproto.Message, GooglesNames):
        __signature__ = _Signature()
        __pydantic_serializer__ = _PydanticSerializer()
        _betterproto = _StockTables()
        __dict__ = property(lambda self: upward.as_data.Attributes(self))
        _tfmsgs_original = copies.carry_over  # see `attributes.ORIGINAL`
        # An annotated attribute that holds a dataclass, for Polars: see `interop/as_data.py`.
        _tfmsgs_nested: dict[str, object] = {"": type("Empty", (), {"__dataclass_fields__": {}})()}  # noqa: RUF012


class Message(_Base):
    """A protobuf message: a dataclass, and a `betterproto.Message`.

    `parse` and the `from_*` methods return a new message when they are called on the class. Called
    on a message, they merge into it and return it; if they fail, it is as it was.

    A field wins over a method of the same name. Call `Message.clear(m)` there.

    A subclass may add methods and attributes, and may be a dataclass; one that hides a field is a
    `TypeError`. As in any dataclass, `__post_init__` runs after the constructor and `replace`, but
    not for a message that is parsed or copied.
    """

    __module__ = "tfmsgs"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__slots__" not in vars(cls):
            # The class is made, so this is only a sign: without it, orjson writes `vars(message)`.
            setattr(cls, "__slots__", ())  # noqa: B010
        if hasattr(cls, "_tfmsgs_info"):
            upward.subclasses.adopt(cls)
        for watcher in registry.watchers:
            watcher(cls)

    # Bytes

    @hybridmethod
    def parse(cls, data: Bytes) -> Self:
        """Read the binary format.

        Raises:
            DecodeError: The bytes are damaged anywhere, even in a part that is never read.
        """
        return codec.decode(cls, data)

    @classmethod
    def FromString(cls, data: Bytes) -> Self:
        """Read the binary format into a new message."""
        return codec.decode(cls, data)

    def SerializeToString(self, *, deterministic: bool = False) -> bytes:
        """Return `bytes(self)`; with `deterministic`, maps are sorted by key.

        Raises:
            EncodeError: An item of a list or dict is wrong, or a `required` field is unset.
        """
        return codec.serialize(self, deterministic)

    def dump(self, stream: SupportsWrite[bytes], delimit: bool | int = False) -> None:
        """Write the bytes to a stream; with `SIZE_DELIMITED` or `True`, their size first."""
        data = codec.serialize(self)
        if delimit:
            stream.write(wire.varint(len(data)))
        stream.write(data)

    @hybridmethod
    def load(cls, stream: SupportsRead[bytes], size: int | None = None) -> Self:
        """Read from a stream: to its end, `size` bytes, or one `SIZE_DELIMITED` message."""
        if size == SIZE_DELIMITED:
            size = upward.streams.read_size(stream)
            if size is None:
                raise _EndOfStream("the stream holds no further message")
        elif size is not None and size < 0:
            raise ValueError(f"size must be SIZE_DELIMITED or at least 0, not {size}")
        data = stream.read() if size is None else upward.streams.read_exactly(stream, size)
        return codec.decode(cls, data)

    def merge(self, other: Self) -> Self:
        """Merge a copy of another message into this one, and return this one.

        Its scalars replace ours, its lists extend ours, and its sub-messages merge in turn.
        """
        if describe(other) is not describe(self):
            raise TypeError(
                f"cannot merge {type(other).__qualname__} into {type(self).__qualname__}"
            )
        return codec.merge(self, other)

    # JSON and text

    def to_json(
        self,
        indent: int | str | None = None,
        include_default_values: bool = False,
        casing: Casing | Callable[..., str] = Casing.CAMEL,
    ) -> str:
        """Return ProtoJSON. `Casing.SNAKE` writes the schema's field names."""
        return upward.json_writer.to_json(self, indent, include_default_values, casing)

    def to_dict(
        self,
        casing: Casing | Callable[..., str] = Casing.CAMEL,
        include_default_values: bool = False,
    ) -> dict[str, Any]:
        """Return ProtoJSON as the objects that `json.dumps` takes."""
        return upward.json_writer.to_dict(self, casing, include_default_values)  # type: ignore[no-any-return]

    def to_pydict(
        self,
        casing: Casing | Callable[..., str] = Casing.CAMEL,
        include_default_values: bool = False,
    ) -> dict[str, Any]:
        """Return nested dicts of the fields' own Python values, such as `bytes` and `int`."""
        return upward.pydict.to_pydict(self, casing, include_default_values)

    def to_text(self) -> str:
        """Return protobuf's text format, as in a `.pbtxt` file."""
        return upward.text_writer.to_text(self)

    @hybridmethod
    def from_json(cls, value: str | bytes, *, ignore_unknown: bool = False) -> Self:
        """Read ProtoJSON. `ignore_unknown` skips, with a warning, names that the schema lacks."""
        return upward.json_reader.from_json(cls, value, ignore_unknown)

    @hybridmethod
    def from_dict(cls, value: Mapping[str, Any], *, ignore_unknown: bool = False) -> Self:
        """Read ProtoJSON from the objects that `json.loads` gives."""
        return upward.json_reader.from_dict(cls, value, ignore_unknown)

    @hybridmethod
    def from_pydict(cls, value: Mapping[str, Any]) -> Self:
        """Read what `to_pydict` gives."""
        return upward.pydict.from_pydict(cls, value)

    @hybridmethod
    def from_text(cls, value: str | bytes, *, ignore_unknown: bool = False) -> Self:
        """Read the text format. `ignore_unknown` skips, with a warning, names the schema lacks."""
        return upward.text_reader.from_text(cls, value, ignore_unknown)

    # Google's classes

    @hybridmethod
    def from_pb2(cls, message: upward.pb2.GoogleMessage) -> Self:
        """Copy a message of the same type from one of Google's `_pb2` classes.

        TensorBoard's copy of a TensorFlow type, and a type's former name, count as the same type.
        """
        data = upward.pb2.to_bytes(cls if isinstance(cls, type) else type(cls), message)
        return codec.decode(cls, data)

    @overload
    def to_pb2(self, type: type[G]) -> G: ...
    @overload
    def to_pb2(self, type: None = None) -> Any: ...
    def to_pb2(self, type: type[G] | None = None) -> G:
        """Return a copy in one of Google's classes: `type`, or the one that is already imported.

        Raises:
            UnknownTypeError: No class is given, and no `_pb2` module that has one is imported.
        """
        return upward.pb2.to_pb2(self, type)

    # Fields

    def has_field(self, name: str) -> bool:
        """Return whether a field, or any member of a oneof, is present and so would be written."""
        return any(
            codec.has_field(self, field.index)
            for field in attributes.fields_named(type(self), name)
        )

    def is_set(self, name: str) -> bool:
        """The same as `has_field`, under betterproto's name."""
        return Message.has_field(self, name)

    def clear_field(self, name: str) -> None:
        """Unset a field, or a oneof."""
        for field in attributes.fields_named(type(self), name):
            codec.clear_field(self, field.index)

    def clear(self) -> None:
        """Unset every field, and drop the unknown ones."""
        for field in describe(self).fields:
            codec.clear_field(self, field.index)
        codec.set_unknown_fields(self, b"")

    def discard_unknown(self) -> None:
        """Drop the unknown fields at every depth. Known extensions and an Any's bytes stay."""
        upward.unknown_fields.discard(self)

    def list_fields(self) -> list[tuple[FieldInfo, Any]]:
        """Return the present fields with their values, in the order of their numbers."""
        return [
            (field, values.plain(field, value) if field._plain_type else value)
            for field, value in codec.set_fields(self)
        ]

    @property
    def extensions(self) -> upward.extensions.Extensions:
        """The values of the extensions, by their `Extension` or their full name."""
        return upward.extensions.Extensions(self)

    @property
    def unknown_fields(self) -> bytes:
        """The bytes of the fields that the schema does not know. They are written back last."""
        return codec.unknown_fields(self)

    # Python's protocols

    if TYPE_CHECKING:
        # The codec's own, with no Python frame in between.
        def __eq__(self, other: object) -> bool: ...
        def __deepcopy__(self, memo: dict[int, Any]) -> Self: ...  # type: ignore[override]

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return upward.display.short_repr(self)

    def __rich_repr__(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        return upward.display.shown_fields(self)

    def __copy__(self) -> Self:  # type: ignore[override]
        return copies.shallow(self)

    def __reduce__(self) -> tuple[object, ...]:
        state = registry.pickled(type(self), describe(self).full_name), codec.encode(self)
        own = copies.own_attributes(self)
        if not codec.is_filled(self):
            return _restore_message, (*state, own, bool(self))
        return _restore_message, (*state, own) if own else state

    if not TYPE_CHECKING:
        # The same as above, without a Python frame between the caller and the codec.
        parse, FromString = hybridmethod(codec.decode), classmethod(codec.decode)
        SerializeToString = vars(codec.Storage).get("SerializeToString", SerializeToString)
        has_field = vars(codec.Storage).get("has_field", has_field)
        is_set = vars(codec.Storage).get("is_set", is_set)
        clear_field = vars(codec.Storage).get("clear_field", clear_field)
        clear = vars(codec.Storage).get("clear", clear)
        list_fields = vars(codec.Storage).get("list_fields", list_fields)

    # What pydantic looks for. Checkers need not know, since a project may lack pydantic.

    if not TYPE_CHECKING:

        @classmethod
        def __get_pydantic_core_schema__(cls, source, handler):
            return upward.pydantic_schema.schema(cls)

    # What betterproto's own functions, and stock messages that hold ours, look for

    if not TYPE_CHECKING:
        _unknown_fields = unknown_fields
        # False for a bare `M()`, which is how a stock parent makes its placeholders.
        _serialized_on_wire = property(codec.is_filled, codec.set_written)
        _group_current = property(lambda self: _ChosenMembers(self))

    if TYPE_CHECKING:

        def __post_init__(self) -> None: ...
    else:
        __post_init__ = attributes.no_post_init


@public("tfmsgs")
def _restore_message(
    reference: type | str,
    data: bytes,
    own: Mapping[str, object] | None = None,
    present: bool | None = None,
) -> Message:
    """Stored pickles name this function. `present` is given for a message with no content."""
    message: Message = codec.decode(registry.unpickled(reference), data)
    if own:
        copies.own_attributes(message).update(own)
    if present is not None:
        copies.mark_untouched(message, present=present)
    return message


class _EndOfStream(DecodeError, EOFError):
    """Loops written for betterproto stop on EOFError."""


class _ChosenMembers:
    def __init__(self, message: Message) -> None:
        self.message = message

    def get(self, oneof: str) -> str | None:
        members = describe(self.message).oneofs.get(oneof)
        if members is None:
            raise ValueError(f"{type(self.message).__qualname__} has no oneof {oneof!r}")
        return next((f.attribute for f in members if codec.has_field(self.message, f.index)), None)
