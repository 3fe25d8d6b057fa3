"""The base of every generated enum."""

from __future__ import annotations

import enum
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Self

from tfmsgs._runtime import registry, upward
from tfmsgs._runtime.errors import did_you_mean
from tfmsgs._runtime.lazy import public
from tfmsgs._runtime.pb2_names import missing

if TYPE_CHECKING:
    from tfmsgs._runtime.options import Options


def options_of(kind: str, settings: Mapping[str, object] | None, owner: type) -> Options:
    """Return the options that generated code gave to a class, or to a part of it."""
    from tfmsgs._runtime.options import Options  # importing a class does not need it

    return Options(kind, settings, owner.__module__)


class EnumInfo:
    """An enum type, as `describe` gives it."""

    __module__ = "tfmsgs"

    full_name: str
    closed: bool
    """Whether numbers that the schema does not name are refused."""
    by_name: Mapping[str, Enum]
    """Members by every proto name, aliases included."""
    names: Mapping[int, str]
    """The first proto name of each number."""

    def __init__(
        self,
        full_name: str,
        cls: type[Enum],
        closed: bool,
        renamed: Mapping[str, str],
        options: Mapping[str, object] | None = None,
        value_options: Mapping[str, Mapping[str, object]] | None = None,
    ) -> None:
        self._class = cls
        self._options = options
        self._value_options = value_options
        self.full_name = full_name
        self.closed = closed
        self.by_name = {renamed.get(name, name): m for name, m in cls.__members__.items()}
        self.names = {int(member): renamed.get(member.name, member.name) for member in cls}

    @property
    def options(self) -> Options:
        """The options that the schema sets on the enum, custom ones included."""
        return options_of("EnumOptions", self._options, self._class)

    @property
    def value_options(self) -> Mapping[str, Options]:
        """The options of each member, by its proto name."""
        given = self._value_options or {}
        return {n: options_of("EnumValueOptions", given.get(n), self._class) for n in self.by_name}

    def __repr__(self) -> str:
        return f"<enum {self.full_name}>"


class Enum(enum.IntEnum):
    """An `IntEnum` that can also hold a number from a newer schema."""

    __module__ = "tfmsgs"

    if TYPE_CHECKING:
        _tfmsgs_info: ClassVar[EnumInfo]

    @classmethod
    def try_value(cls, value: int = 0) -> Self:
        """Return the member with this number, or a nameless one that keeps the number."""
        member = cls._value2member_map_.get(value)
        if member is None:
            # Not cached: a file could otherwise grow the class without bound.
            member = int.__new__(cls, operator.index(value))
            member._name_, member._value_ = None, int(member)  # type: ignore[assignment]
        return member  # type: ignore[return-value]

    @classmethod
    def from_string(cls, name: str) -> Self:
        """Return the member with this name."""
        member = cls._tfmsgs_info.by_name.get(name, cls.__members__.get(name))
        if member is None:
            hint = did_you_mean(name, cls._tfmsgs_info.by_name)
            raise ValueError(f"{cls.__qualname__} has no member {name[:100]!r}{hint}")
        return cls(member)

    def or_default(self) -> Self:
        """Return this member, or the enum's default if the schema has no name for its number."""
        return self if self._name_ else next(iter(type(self)))

    if not TYPE_CHECKING:
        # Google's names. They raise when called: Python 3.11 drops the text of a failed look-up.

        @classmethod
        def Name(cls, number):
            raise missing(cls, "Name", "member.name")

        @classmethod
        def Value(cls, name):
            raise missing(cls, "Value", f"{cls.__qualname__}[name]")

        @classmethod
        def __get_pydantic_core_schema__(cls, source, handler):
            return upward.pydantic_schema.schema(cls)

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

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        reference = registry.pickled(type(self), self._tfmsgs_info.full_name)
        return _restore_enum, (reference, int(self))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


@public("tfmsgs")
def _restore_enum(reference: type | str, number: int) -> Enum:
    """Stored pickles name this function."""
    cls: type[Enum] = registry.unpickled(reference)
    return cls.try_value(number)
