"""Names that Python or the generated code already uses still make working classes."""

import typing
from datetime import datetime, timedelta

import pytest

import tfmsgs
from tfmsgs._codegen import names
from tfmsgs.google.protobuf import Duration, Empty, Int64Value


@pytest.fixture(scope="module")
def odd(sample):
    return sample("odd.in_.async_")


def test_keywords_get_an_underscore_and_keep_their_proto_name(odd):
    message = odd.Keywords(from__=1, from_=2, lambda_=odd.class_(), self=4)
    assert bytes(message) == b"\x08\x01\x10\x02\x1a\x00\x20\x04"
    assert tfmsgs.describe(message).by_name["from"].attribute == "from__"


def test_private_names_change_only_where_python_or_the_runtime_would_take_them(odd):
    message = odd.Keywords(mangled_=1, _private=2, unknown_fields_=3)
    assert bytes(message) == b"\x28\x01\x30\x02\x38\x03"


def test_a_field_wins_over_the_case_of_a_oneof(odd):
    message = odd.Keywords(else_="x", is_case="mine")
    assert (message.is_, message.is_case) == ("x", "mine")


def test_enum_members_leave_the_enum_its_own_attributes(odd):
    assert list(odd.Words.__members__) == [
        *("None__", "None_", "name_", "value_", "mro_", "real_", "try_value_"),
        *("sunder__", "private_", "x_9_", "SAME", "NEGATIVE"),
    ]
    assert odd.Words.from_string("name").value == 2


def test_hints_see_past_fields_named_like_builtins(odd):
    hints = typing.get_type_hints(odd.Builtins)
    assert (hints["bytes"], hints["list"], hints["dict"]) == (bytes, list[int], dict[str, float])
    assert (hints["timedelta"], hints["datetime"]) == (timedelta | None, datetime | None)


def test_fields_may_be_named_like_what_declares_them(odd):
    message = odd.Helpers(field=[1], message=odd.Helpers.Message(), betterproto={2: 3})
    assert bytes(message) == bytes.fromhex("0a0101 1200 220408021003")


def test_types_of_one_name_stay_apart(odd, sample):
    hints = typing.get_type_hints(odd.Types)
    items = odd.Item, sample("odd.a").Item, sample("odd.b").Item
    assert (hints["Item"], hints["a"], hints["b"]) == items
    assert (hints["outer"], hints["inner"]) == (odd.Keywords, odd.Types.Keywords)


def test_a_real_type_wins_over_a_flat_alias(odd):
    assert tfmsgs.describe(odd.TypesKeywords).full_name == "odd.in.async.TypesKeywords"
    assert odd.HelpersEnum is odd.Helpers.Enum


def test_only_singular_wrappers_and_times_read_as_plain_values(odd, sample):
    hints = typing.get_type_hints(odd.Lookalikes)
    assert hints["wrapper"] == int | None
    assert hints["wrappers"] == list[Int64Value]
    assert hints["durations"] == dict[str, Duration]
    assert hints["not_a_wrapper"] is sample("google.protobuf").EnumValue


def test_types_without_a_package_are_in_the_root(sample):
    assert sample().Bare is tfmsgs.find("Bare")
    assert sample().register is tfmsgs.find("register")


def test_the_generator_knows_every_attribute_of_the_base_classes():
    inherited = {name for name in dir(Empty) if not name.startswith("__")}
    present = {name for name in inherited if hasattr(Empty, name)}  # Google's names only raise
    assert {name for name in present if names.usable_in_message(name)} == names.MESSAGE_METHODS
    of_enums = {name for base in tfmsgs.Enum.__mro__ for name in vars(base)}
    assert set(filter(names.usable_in_enum, of_enums)) == {"Name", "Value"}  # they only raise


def test_a_member_may_have_the_name_of_one_of_googles_methods():
    class Kind(tfmsgs.Enum):
        Name = 0
        Value = 1

    assert (Kind.Name, Kind.Value, len(Kind)) == (0, 1, 2)
