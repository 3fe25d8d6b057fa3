"""The attributes of Google's classes that ours lack. Each raises an error with our spelling."""

from __future__ import annotations

from typing import NoReturn


def missing(cls: type, name: str, spelling: str) -> AttributeError:
    # With a name but no object, Python adds no guess of its own.
    return AttributeError(
        f"{cls.__qualname__} has no attribute {name!r}, which Google's classes have; "
        f"in tfmsgs, write {spelling}",
        name=name,
        obj=None,
    )


class Instead:
    """An attribute that is absent. A `__getattr__` would do, but it slows down every field."""

    def __init__(self, spelling: str) -> None:
        self.__doc__ = f"Google's name. In tfmsgs, write {spelling}."
        self._spelling = spelling

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise missing(owner, self._name, self._spelling)


class GooglesNames:
    __slots__ = ()

    ByteSize = Instead("len(m)")
    Clear = Instead("m.clear()")
    ClearExtension = Instead("del m.extensions[extension]")
    ClearField = Instead("m.clear_field(name)")
    CopyFrom = Instead("m = copy.deepcopy(other), or in place m.clear() and then m.merge(other)")
    DESCRIPTOR = Instead("tfmsgs.describe(M), or give m.to_pb2() to code that wants theirs")
    DiscardUnknownFields = Instead("m.discard_unknown()")
    Extensions = Instead("m.extensions")
    FindInitializationErrors = Instead("bytes(m), whose EncodeError names an unset required field")
    HasExtension = Instead("extension in m.extensions")
    HasField = Instead("m.has_field(name)")
    IsInitialized = Instead("bytes(m), which raises EncodeError for an unset required field")
    ListFields = Instead("m.list_fields()")
    MergeFrom = Instead("m.merge(other)")
    MergeFromString = Instead("m.parse(data)")
    Pack = Instead("Any.pack(m)")
    ParseFromString = Instead("m = M.parse(data)")
    SerializePartialToString = Instead("bytes(m), or pickle a message that lacks a required field")
    SetInParent = Instead("parent.child = Child()")
    UnknownFields = Instead("m.unknown_fields")
    Unpack = Instead("packed.unpack(M)")
    WhichOneof = Instead("m.key_case for the oneof named key; m.key is its value")
