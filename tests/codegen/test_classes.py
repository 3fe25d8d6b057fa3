"""Each generated class says what Google's protobuf says of the same schema."""

import dataclasses
import typing

import betterproto
import pytest
from google.protobuf import descriptor_pb2

import tfmsgs
from tests import oracle
from tests.codegen.conftest import PROTOS
from tfmsgs._codegen.generate import SHIPPED_SCHEMA
from tfmsgs._codegen.protoc import compile_protos
from tfmsgs._codegen.sources import find_protos

pytestmark = pytest.mark.once


@pytest.fixture(scope="module", params=["ours", "samples"])
def types(request):
    """Google's descriptors of the messages and of the enums of a schema."""
    if request.param == "ours":
        files, pool = oracle.schema_files().file, oracle.schema_pool()
    else:
        request.getfixturevalue("sample")
        files = compile_protos(PROTOS, find_protos(PROTOS), SHIPPED_SCHEMA)
        pool = oracle.pool_of(descriptor_pb2.FileDescriptorSet(file=files))
    messages, enums = [], []
    for file in files:
        if file.name != "google/protobuf/descriptor.proto":
            described = pool.FindFileByName(file.name)
            messages += described.message_types_by_name.values()
            enums += described.enum_types_by_name.values()
    for message in messages:
        messages += [m for m in message.nested_types if not m.GetOptions().map_entry]
        enums += message.enum_types
    assert messages
    assert enums
    return messages, enums


def parts(field):
    entry = field.message_type
    return entry.fields if entry and entry.GetOptions().map_entry else (None, field)


def type_name(field):
    return field and descriptor_pb2.FieldDescriptorProto.Type.Name(field.type)[5:].lower()


def googles_account(field):
    key, value = parts(field)
    named = value.message_type or value.enum_type
    oneof = field.containing_oneof
    return {
        "name": field.name,
        "json_name": field.json_name,
        "type": type_name(value).replace("group", "message"),
        "delimited": value.type == value.TYPE_GROUP,
        "key_type": type_name(key),
        "repeated": field.is_repeated and not key,
        "packed": field.is_packed,
        "has_presence": field.has_presence,
        "oneof": oneof.name if oneof and not oneof.name.startswith(("_", "X_")) else None,
        "of": named and tfmsgs.find(named.full_name),
    } | ({} if field.is_repeated or field.message_type else {"default": field.default_value})


def test_fields_match_the_descriptors(types):
    for message in types[0]:
        ours = {
            field.number: field for field in tfmsgs.describe(tfmsgs.find(message.full_name)).fields
        }
        for field in message.fields:
            expected, found = googles_account(field), ours.pop(field.number)
            assert {key: getattr(found, key) for key in expected} == expected, field.full_name
        assert not ours


def test_enums_match_the_descriptors(types):
    for enum in types[1]:
        info = tfmsgs.describe(tfmsgs.find(enum.full_name))
        assert (info.full_name, info.closed) == (enum.full_name, enum.is_closed)
        assert info.by_name.items() >= {value.name: value.number for value in enum.values}.items()
        assert info.names == {value.number: value.name for value in reversed(enum.values)}


def test_type_hints_resolve_to_what_a_new_message_holds(types):
    for message in types[0]:
        cls = tfmsgs.find(message.full_name)
        hints, new = typing.get_type_hints(cls), cls()
        for field in tfmsgs.describe(cls).fields:
            hint, value = hints[field.attribute], getattr(new, field.attribute)
            assert isinstance(value, typing.get_origin(hint) if value in ([], {}) else hint), field
            assert (value is None) == (type(None) in typing.get_args(hint)), field
            if field.of and not tfmsgs.describe(field.of).full_name.startswith("google."):
                assert field.of in (hint, *typing.get_args(hint)), field


@pytest.mark.slow
def test_betterproto_can_read_every_class(types):
    for message in types[0]:
        cls = tfmsgs.find(message.full_name)
        assert issubclass(cls, betterproto.Message)
        numbers = {field.number for field in message.fields}
        assert set(cls._betterproto.field_name_by_number) == numbers


def test_asdict_invents_no_sub_message_in_any_class(types):
    for message in types[0]:
        cls = tfmsgs.find(message.full_name)
        names = [field.attribute for field in tfmsgs.describe(cls).fields]
        plain = {name for name in names if not isinstance(getattr(cls(), name), tfmsgs.Message)}
        assert dataclasses.asdict(cls()).keys() == plain
