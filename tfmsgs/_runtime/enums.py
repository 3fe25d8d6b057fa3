"""The base of every generated enum."""

from __future__ import annotations

import enum
import operator
from typing import Any, Self

from tfmsgs._runtime import pickles
from tfmsgs._runtime.errors import did_you_mean
from tfmsgs._runtime.fields import describe


class Enum(enum.IntEnum):
    """An `IntEnum` that can also hold a number from a newer schema."""

    __module__ = "tfmsgs"

    @classmethod
    def try_value(cls, value: int = 0) -> Self:
        """Return the member with this number, or a nameless one that keeps the number."""
        member: Any = cls._value2member_map_.get(value)
        if member is None:
            # Not cached: a file could otherwise grow the class without bound.
            member = int.__new__(cls, operator.index(value))
            member._name_, member._value_ = None, int(member)
        return member  # type: ignore[no-any-return]

    @classmethod
    def from_string(cls, name: str) -> Self:
        """Return the member with this name."""
        member = describe(cls).by_name.get(name, cls.__members__.get(name))
        if member is None:
            hint = did_you_mean(name, describe(cls).by_name)
            raise ValueError(f"{cls.__qualname__} has no member {name[:100]!r}{hint}")
        return cls(member)

    def or_default(self) -> Self:
        """Return this member, or the enum's default if the schema has no name for its number."""
        return self if self._name_ else next(iter(type(self)))

    def __repr__(self) -> str:
        owner = type(self).__qualname__
        return f"{owner}.{self._name_}" if self._name_ else f"{owner}.try_value({int(self)})"

    def __str__(self) -> str:
        return self._name_ or str(int(self))

    def __format__(self, spec: str) -> str:
        as_number = spec and spec[-1] in "bcdeEfFgGnoxX%"
        return format(int(self) if as_number else str(self), spec)

    def __hash__(self) -> int:
        return int.__hash__(self)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return pickles.restore_enum, (pickles.reference(type(self)), int(self))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self
