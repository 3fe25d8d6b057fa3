"""Build the model of one field: betterproto's declaration, and all that it leaves out."""

from collections.abc import Mapping

from betterproto.plugin.models import FieldCompiler
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FeatureSet, FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool

from .. import model, names
from ..comments import Comment
from .options import is_redacted, read_options

_TYPE_NAMES: dict[int, str] = {number: name for name, number in FieldDescriptorProto.Type.items()}
_SCALARS = {
    FieldDescriptor.CPPTYPE_BOOL: "bool",
    FieldDescriptor.CPPTYPE_DOUBLE: "float",
    FieldDescriptor.CPPTYPE_FLOAT: "float",
    FieldDescriptor.CPPTYPE_STRING: "str",
}
_ITEM_PAYLOAD = 3  # the field that holds an extension in an item of a message set
_WRAPPERS = frozenset(
    f"google.protobuf.{kind}Value"
    for kind in ("Bool", "Bytes", "Double", "Float", "Int32", "Int64", "String", "UInt32", "UInt64")
)
_TIMES = {
    "google.protobuf.Duration": "datetime:timedelta",
    "google.protobuf.Timestamp": "datetime:datetime",
}


def read_field(
    field: FieldDescriptor,
    proto: FieldDescriptorProto,
    declared: FieldCompiler,
    *,
    file: FileDescriptorProto,
    pool: DescriptorPool,
    attribute: str,
    comment: Comment,
    symbols: Mapping[str, str],
) -> model.Field:
    """Describe a field. `field` has the editions features resolved; `proto` is as written."""
    key, value = _key_and_value(field)
    named = value.message_type or value.enum_type
    of = symbols[named.full_name] if named else None
    is_repeated = proto.label == proto.LABEL_REPEATED
    plain = None if is_repeated else _plain_type(field)

    if key:
        # The compiler finds a map's entry by a name that two fields can share.
        arguments = [f"betterproto.{_TYPE_NAMES[part.type]}" for part in (key, value)]
    else:
        # It also unwraps the items of a list, and takes google.protobuf.EnumValue for a wrapper.
        arguments = [a for a in declared.betterproto_field_args if plain or "wraps=" not in a]

    optional = bool(plain or declared.optional or field.containing_oneof)
    repeated = is_repeated and not key
    packable = field.cpp_type not in (field.CPPTYPE_STRING, field.CPPTYPE_MESSAGE)
    has_text = any(part and part.type == field.TYPE_STRING for part in (key, value))
    name, json_name, text_name = _spellings(field)
    settings = read_options(proto, pool)
    number = _ITEM_PAYLOAD if _is_in_a_set(field) else field.number
    options = [
        ("repeated", True, repeated),
        ("packed", False, repeated and packable and not field.is_packed),
        ("presence", True, field.has_presence and not field.message_type and not optional),
        ("default", field.has_default_value and field.default_value, field.has_default_value),
        ("name", name, attribute != name),
        ("json_name", json_name, json_name != names.camel_case(name)),
        ("text_name", text_name, text_name != name),
        ("delimited", True, field.type == field.TYPE_GROUP),
        ("utf8", False, has_text and not _validates_utf8(proto, file)),
        ("formerly", comment.formerly, comment.formerly),
        ("retired", True, comment.retired),
        ("required", True, _is_required(proto)),
        ("debug_redact", True, is_redacted(proto, pool)),
        ("options", settings, settings),
    ]
    return model.Field(
        attribute=attribute,
        doc=comment.doc(proto.options.deprecated),
        function=f"{declared.field_type}_field",
        arguments=[str(number), *arguments],
        item=plain or of or _scalar_type(value),
        plain_item=_plain_type(value) if is_repeated else None,
        key=_scalar_type(key) if key else None,
        of=of,
        optional=optional,
        has_placeholder=bool(field.message_type) and not (is_repeated or optional),
        options={keyword: setting for keyword, setting, applies in options if applies},
        former_attributes=[],
    )


def _spellings(field: FieldDescriptor) -> tuple[str, str, str]:
    """Return a field's name in the schema, in JSON and in the text format."""
    held = field.message_type.full_name if field.message_type else ""
    if field.is_extension:
        bracketed = f"[{field.full_name}]"
        by_type = _is_in_a_set(field) and field.full_name == f"{held}.message_set_extension"
        return bracketed, bracketed, f"[{held}]" if by_type else bracketed
    # A delimited field that could have been written as a proto2 group goes by its type's name.
    scope, _, type_name = held.rpartition(".")
    is_group = field.type == field.TYPE_GROUP and field.full_name == f"{scope}.{type_name.lower()}"
    return field.name, field.json_name, type_name if is_group else field.name


def _is_required(proto: FieldDescriptorProto) -> bool:
    """Only a field itself can say so; older descriptors have no `is_required`."""
    by_feature = proto.options.features.field_presence == FeatureSet.LEGACY_REQUIRED
    return by_feature or proto.label == proto.LABEL_REQUIRED


def _is_in_a_set(field: FieldDescriptor) -> bool:
    extended = field.containing_type
    return bool(extended and extended.GetOptions().message_set_wire_format)


def _key_and_value(field: FieldDescriptor) -> tuple[FieldDescriptor | None, FieldDescriptor]:
    entry = field.message_type
    if entry and entry.GetOptions().map_entry:
        return entry.fields_by_name["key"], entry.fields_by_name["value"]
    return None, field


def _scalar_type(field: FieldDescriptor) -> str:
    name = "bytes" if field.type == field.TYPE_BYTES else _SCALARS.get(field.cpp_type, "int")
    return f"builtins:{name}"


def _plain_type(field: FieldDescriptor) -> str | None:
    """Return the type that stands for a wrapper, a Duration or a Timestamp."""
    if not field.message_type:
        return None
    if field.message_type.full_name in _WRAPPERS:
        return _scalar_type(field.message_type.fields_by_name["value"])
    return _TIMES.get(field.message_type.full_name)


def _validates_utf8(field: FieldDescriptorProto, file: FileDescriptorProto) -> bool:
    if file.syntax != "editions":
        return file.syntax == "proto3"
    setting = field.options.features.utf8_validation or file.options.features.utf8_validation
    return setting != FeatureSet.NONE
