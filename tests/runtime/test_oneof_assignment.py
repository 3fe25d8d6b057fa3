"""Assigning to a oneof sets the member that the value's type names."""

import dataclasses

import numpy as np
import pytest

import tfmsgs
from tests.runtime.samples import Color, ConvKey, GemmKey, M, Old, google
from tfmsgs.tensorflow import AttrValue, DataType, Event, TensorShapeProto
from tfmsgs.tensorflow.profiler import XStat


@pytest.mark.parametrize(
    ("cls", "oneof", "value", "member"),
    [
        (M, "key", GemmKey(), "reference_gemm"),
        (M, "key", ConvKey(algorithm=1), "reference_conv"),
        (AttrValue, "value", True, "b"),
        (AttrValue, "value", np.False_, "b"),
        (AttrValue, "value", 0, "i"),
        (AttrValue, "value", np.int32(3), "i"),
        (AttrValue, "value", 0.5, "f"),
        (AttrValue, "value", np.float32(0.5), "f"),
        (AttrValue, "value", b"", "s"),
        (AttrValue, "value", bytearray(b"a"), "s"),
        (AttrValue, "value", "DT_FLOAT", "placeholder"),
        (AttrValue, "value", DataType.DT_FLOAT, "type"),
        (AttrValue, "value", TensorShapeProto(), "shape"),
        (Old, "choice", Color.RED, "chosen_color"),
        (Event, "what", "brain.Event:2", "file_version"),
    ],
)
def test_the_type_of_a_value_chooses_the_member(cls, oneof, value, member):
    message = cls()
    setattr(message, oneof, value)
    assert google(cls).FromString(bytes(message)).WhichOneof(oneof) == member
    assert getattr(message, oneof) == value


def test_a_new_member_displaces_the_old_and_none_clears_it():
    message = M.parse(b"\x5a\x02\x08\x01")
    message.key = key = GemmKey()
    assert (bytes(message), message.key is key) == (b"\x62\x00", True)
    message.key = None
    assert (bytes(message), message.key_case) == (b"", None)
    message = M.parse(b"\x5a\x02\x08\x01")
    del message.key
    assert bytes(message) == b""


@pytest.mark.parametrize(
    ("message", "name", "value", "error", "words"),
    [
        (XStat(double_value=1), "value", 1, TypeError, "several.*uint64_value, int64_value"),
        (Old(chosen_text="a"), "choice", 1, TypeError, "several.*chosen_color, chosen_double"),
        (M(reference_conv=ConvKey()), "key", M(), TypeError, r"M\.key: no member.*reference_gemm"),
        (AttrValue(b=True), "value", 2**63, ValueError, r"AttrValue\.i: .* out of range"),
        (AttrValue(b=True), "value_case", "i", AttributeError, "read-only; assign one of list"),
    ],
)
def test_a_value_that_names_no_one_member_changes_nothing(message, name, value, error, words):
    before = bytes(message)
    with pytest.raises(error, match=words):
        setattr(message, name, value)
    assert bytes(message) == before


def test_a_oneof_s_name_works_in_the_constructor():
    assert (bytes(M(key=GemmKey(), i32=1)), bytes(M(key=None))) == (b"\x18\x01\x62\x00", b"")
    assert AttrValue(value=False).value_case == "b"
    assert M(reference_conv=ConvKey(), key=None).key_case == "reference_conv"
    with pytest.raises(TypeError, match="no member takes the type int"):
        M(key=1)
    with pytest.raises(TypeError, match="no field 'key_case'"):
        M(key_case="reference_conv")


@pytest.mark.parametrize("order", [list, reversed])
def test_a_oneof_and_a_member_of_it_in_one_call_raise(order):
    with pytest.raises(ValueError, match="both members"):
        M(**dict(order([("key", GemmKey()), ("reference_conv", ConvKey())])))


@pytest.mark.parametrize("replace", [tfmsgs.replace, dataclasses.replace])
def test_replace_switches_or_clears_a_oneof_by_its_name_or_a_member_s(replace):
    message = M(i32=1, reference_conv=ConvKey())
    assert bytes(replace(message, key=GemmKey())) == b"\x18\x01\x62\x00"
    assert bytes(replace(message, reference_gemm=GemmKey())) == b"\x18\x01\x62\x00"
    assert bytes(replace(message, key=None)) == b"\x18\x01"
    assert bytes(replace(message, reference_gemm=None)) == bytes(message) == b"\x18\x01\x5a\x00"
