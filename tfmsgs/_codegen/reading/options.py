"""The options that a schema sets on one of its parts, as generated code spells them."""

from collections.abc import Iterator, MutableSequence
from typing import Any

from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass


def read_options(proto: Any, pool: DescriptorPool) -> dict[str, object]:
    """Return a descriptor's options by name, as `tfmsgs.Options` takes them.

    A standard option that is a bool or a string is itself; any other is its records on the wire.
    """
    options = _with_custom(proto, pool)
    settings: dict[str, object] = {}
    for field, value in options.ListFields():
        if not field.is_extension and isinstance(value, bool | str):
            settings[field.name] = value
            continue
        alone = type(options).FromString(options.SerializePartialToString())
        for other, _ in alone.ListFields():
            if other.number == field.number:
                continue
            if other.is_extension:
                alone.ClearExtension(other)
            else:
                alone.ClearField(other.name)
        alone.DiscardUnknownFields()
        name = field.full_name if field.is_extension else field.name
        settings[name] = alone.SerializePartialToString(deterministic=True)
    return settings


def is_redacted(field: Any, pool: DescriptorPool) -> bool:
    """Return whether a field has `debug_redact`, or an option whose enum value has it."""
    return field.options.debug_redact or any(
        value.GetOptions().debug_redact for value in _enum_values(_with_custom(field, pool))
    )


def _with_custom(proto: Any, pool: DescriptorPool) -> Any:
    """Return the options in the schema's own class, the only one that knows its custom options."""
    data = proto.options.SerializePartialToString()
    try:
        own = pool.FindMessageTypeByName(proto.options.DESCRIPTOR.full_name) if data else None
    except KeyError:  # nothing imports descriptor.proto, so nothing extends it
        own = None
    return GetMessageClass(own).FromString(data) if own else proto.options


def _enum_values(message: Any) -> Iterator[Any]:
    for field, value in message.ListFields():
        is_map = field.message_type and field.message_type.GetOptions().map_entry
        for item in () if is_map else value if isinstance(value, MutableSequence) else [value]:
            if field.message_type:
                yield from _enum_values(item)
            elif field.enum_type and item in field.enum_type.values_by_number:
                yield field.enum_type.values_by_number[item]
