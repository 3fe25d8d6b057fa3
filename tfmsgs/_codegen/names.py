"""Python names for proto names. Each keeps its spelling unless Python cannot have it."""

import keyword
from collections.abc import Callable, Container, Iterable

# The public attributes of tfmsgs.Message. A field may replace one, but checkers must be told.
MESSAGE_METHODS = frozenset(
    {
        *("FromString", "SerializeToString", "parse", "merge", "dump", "load"),
        *("from_dict", "from_json", "from_pydict", "from_text"),
        *("to_dict", "to_json", "to_pydict", "to_text"),
        *("clear", "clear_field", "has_field", "is_set", "list_fields", "unknown_fields"),
        *("discard_unknown", "extensions", "from_pb2", "to_pb2"),
    }
)

# The private attributes of tfmsgs.Message, which a field must leave alone.
MESSAGE_INTERNALS = frozenset(
    {
        *("_abc_impl", "_Message__raw_get", "_betterproto", "_betterproto_meta", "_cls_for"),
        *("_from_dict_init", "_get_field_default", "_get_field_default_gen", "_group_current"),
        *("_include_default_value_for_oneof", "_postprocess_single", "_serialized_on_wire"),
        *("_type_hint", "_type_hints", "_unknown_fields", "_validate_field_groups"),
    }
)

# What members of tfmsgs.Enum and the class itself have, in any supported Python.
ENUM_INTERNALS = frozenset(
    {
        *("name", "value", "mro", "from_string", "or_default", "try_value"),
        *("as_integer_ratio", "bit_count", "bit_length", "conjugate", "denominator"),
        *("from_bytes", "imag", "is_integer", "numerator", "real", "to_bytes"),
    }
)

# What betterproto's ServiceStub stores on the instance.
STUB_INTERNALS = frozenset({"channel", "deadline", "metadata", "timeout"})


def usable(name: str) -> bool:
    # A class mangles names that start with "__", and checkers know TYPE_CHECKING by its name.
    return not (keyword.iskeyword(name) or name.startswith("__") or name == "TYPE_CHECKING")


def usable_in_module(name: str) -> bool:
    return usable(name) and name != "annotations"  # which each module imports from __future__


def usable_in_message(name: str) -> bool:
    return usable(name) and name not in MESSAGE_INTERNALS and not name.startswith("_tfmsgs_")


def usable_in_enum(name: str) -> bool:
    # The enum module keeps _sunder_ names, and checkers take other private ones for non-members.
    return usable(name) and name not in ENUM_INTERNALS and not name.startswith("_")


def unique(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def escaped(name: str) -> str:
    """Return what stands for an unusable name: `from_` for `from`, `x_` for `__x`."""
    bare = name.lstrip("_")
    return f"{bare}_" if bare[:1].isalpha() else f"x{name}_"


def python_names(names: Iterable[str], allowed: Callable[[str], bool]) -> dict[str, str]:
    """Name the things of one namespace. An escaped name gives way to one that is spelt so."""
    ordered = sorted(set(names))
    chosen = {name: name for name in ordered if allowed(name)}
    for name in ordered:
        if name not in chosen:
            chosen[name] = unique(escaped(name), chosen.values())
    return chosen


def camel_case(name: str) -> str:
    """Return the JSON name that protoc gives a field."""
    first, *rest = name.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in rest)


def join(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name
