"""The options that a schema sets on a field, a message, an enum, a service or a method."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Protocol, TypeVar, overload

from tfmsgs._runtime import extension_registry, registry

V = TypeVar("V")
V_co = TypeVar("V_co", covariant=True)


class _Custom(Protocol[V_co]):
    """An `Extension`, as a key."""

    @property
    def full_name(self) -> str: ...
    def _decode(self, records: bytes) -> V_co: ...


class Options(Mapping[str, Any]):
    """The options that are set, as a read-only mapping.

    A key is a standard option's name, such as `"deprecated"`, or a custom option's full name, such
    as `"google.api.http"`. The `Extension` that is generated for a custom option is a key too, and
    gives the value its type.

    Args:
        kind: The message of `descriptor.proto` that holds such options, such as `"FieldOptions"`.
        settings: Each option's value or, where that needs a class, its records on the wire.
        module: The generated module that sets them. Custom options get its package's classes.
    """

    __module__ = "tfmsgs"

    def __init__(self, kind: str, settings: Mapping[str, object] | None, module: str) -> None:
        self._kind = f"google.protobuf.{kind}"
        self._settings = settings or {}
        self._module = module

    @overload
    def __getitem__(self, key: _Custom[V]) -> V: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    def __getitem__(self, key: _Custom[Any] | str) -> Any:
        setting = self._settings[getattr(key, "full_name", key)]  # type: ignore[arg-type]
        if not isinstance(setting, bytes):
            return setting
        if not isinstance(key, str):
            return key._decode(setting)
        [(_, value)] = self._holder(key).FromString(setting).list_fields()
        return value

    @overload
    def get(self, key: _Custom[V], default: None = None) -> V | None: ...
    @overload
    def get(self, key: _Custom[V], default: V) -> V: ...
    @overload
    def get(self, key: str, default: object = None) -> Any: ...
    def get(self, key: Any, default: object = None) -> Any:
        """Return an option's value, or `default` if it is not set."""
        return self[key] if key in self else default  # noqa: SIM401

    def __contains__(self, key: object) -> bool:
        return getattr(key, "full_name", key) in self._settings

    def __iter__(self) -> Iterator[str]:
        return iter(self._settings)

    def __len__(self) -> int:
        return len(self._settings)

    def __repr__(self) -> str:
        return f"<options {dict(self)}>"

    def to_dict(self) -> dict[str, Any]:
        """Return the options by name, each value as in ProtoJSON."""
        values = dict(self._settings)
        for name, setting in self._settings.items():
            if isinstance(setting, bytes):
                [values[name]] = self._holder(name).FromString(setting).to_dict().values()
        return values

    def _holder(self, name: str) -> Any:
        """Return a message class that has this option as a field."""
        custom = extension_registry.nearest(self._kind, name, self._module)
        return custom._holder if custom else registry.find(self._kind)
