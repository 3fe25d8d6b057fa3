import ml_dtypes
import numpy as np
import pytest
from google.protobuf import text_format

from tests.oracle import google_class
from tfmsgs.tensorflow import Example, Feature, SequenceExample


def wire(name, text):
    return text_format.Parse(text, google_class(f"tensorflow.{name}")()).SerializeToString()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "int64_list { value: 0 }"),
        (True, "int64_list { value: 1 }"),
        ([np.int8(-1), np.True_, 2**63 - 1], "int64_list { value: [-1, 1, 9223372036854775807] }"),
        (range(2), "int64_list { value: [0, 1] }"),
        (np.array([[1, 2], [3, 4]], ">u2").T, "int64_list { value: [1, 3, 2, 4] }"),
        (2.0, "float_list { value: 2 }"),
        ((1, 0.5), "float_list { value: [1, 0.5] }"),
        (np.float32(0.5), "float_list { value: 0.5 }"),
        (np.array([0.5], ml_dtypes.bfloat16), "float_list { value: 0.5 }"),
        ("é", r'bytes_list { value: "\303\251" }'),
        (b"", 'bytes_list { value: "" }'),
        ([b"a\0", "b", bytearray(b"c")], r'bytes_list { value: ["a\0", "b", "c"] }'),
        (np.array(["a", "bc"]), 'bytes_list { value: ["a", "bc"] }'),
        (np.zeros(0, "f4"), "float_list {}"),
        (np.zeros(0, "i4"), "int64_list {}"),
        (np.zeros(0, object), "bytes_list {}"),
        ([], ""),
        (None, ""),
    ],
)
def test_a_value_chooses_its_list(value, text):
    assert bytes(Feature.from_python(value)) == wire("Feature", text)


@pytest.mark.parametrize(
    ("value", "error"),
    [
        ([1, "a"], TypeError),
        ([1, None], TypeError),
        ([[1], [2]], TypeError),
        ({1, 2}, TypeError),
        ({"a": 1}, TypeError),
        (1j, TypeError),
        (np.array([1], "M8[ns]"), TypeError),
        ([np.datetime64(1, "ns")], TypeError),
        (2**63, ValueError),
        (np.array([2**63], "u8"), ValueError),
        ("\ud800", ValueError),
    ],
)
def test_a_bad_value_names_its_feature(value, error):
    with pytest.raises(error, match="feature 'bad'"):
        Example.from_features({"good": 1, "bad": value})


def test_an_example_gives_a_list_for_every_feature():
    example = Example.from_features({"a": 3, "b": ["x", "y"], "c": None, "d": Feature()})
    expected = {"a": [3], "b": [b"x", b"y"], "c": [], "d": []}
    assert Example.parse(bytes(example)).to_features() == expected
    assert Example().to_features() == {}


def test_lists_are_not_shared_with_the_example():
    values = [1]
    example = Example.from_features({"a": values})
    values.append(2)
    example.to_features()["a"].append(3)
    assert example.to_features() == {"a": [1]}


def test_a_sequence_has_one_feature_for_each_step():
    example = SequenceExample.from_features({"id": 7}, {"x": np.array([[1, 2], [3, 4]])})
    assert bytes(example) == wire(
        "SequenceExample",
        """context { feature { key: "id" value { int64_list { value: 7 } } } }
        feature_lists { feature_list { key: "x" value {
            feature { int64_list { value: [1, 2] } } feature { int64_list { value: [3, 4] } }
        } } }""",
    )
    assert example.to_features() == ({"id": [7]}, {"x": [[1, 2], [3, 4]]})


@pytest.mark.parametrize(
    ("steps", "kind"),
    [([1, [0.5], []], "float_list"), ([[], 1], "int64_list"), (["a", None], "bytes_list")],
)
def test_all_steps_have_one_kind(steps, kind):
    example = SequenceExample.from_features(feature_lists={"x": steps})
    assert {step.kind_case for step in example.feature_lists.feature_list["x"].feature} == {kind}


@pytest.mark.parametrize("steps", ["word", 3, [1, "a"]])
def test_bad_steps_name_their_list(steps):
    with pytest.raises(TypeError, match="feature list 'x'"):
        SequenceExample.from_features(feature_lists={"x": steps})


@pytest.mark.parametrize(
    ("value", "written"),
    [
        *[(1, "1a030a0101"), ([1, 300], "1a050a0301ac02"), (True, "1a030a0101")],
        *[(0.5, "12060a040000003f"), ([1, 0.5], "120a0a080000803f0000003f")],
        *[(b"a", "0a030a0161"), ("a", "0a030a0161"), ("é", "0a040a02c3a9"), ("", "0a020a00")],
        *[([b"a", "b"], "0a060a01610a0162"), ([], ""), (None, "")],
        (-(2**63), "1a0c0a0a80808080808080808001"),
    ],
)
def test_from_features_gives_each_value_its_kind(value, written):
    feature = Example.from_features({"x": value}).features.feature["x"]
    assert bytes(feature).hex() == written
    assert feature == Feature.from_python(value)


def test_from_features_copies_lists_and_keeps_floats_unrounded():
    values = {"x": [0.1]}
    example = Example.from_features(values)
    values["x"].append(0.2)
    assert (example.to_features(), values) == ({"x": [0.1]}, {"x": [0.1, 0.2]})
    with pytest.raises(ValueError, match=r"feature 'y': \d+ does not fit int64"):
        Example.from_features({"x": 1, "y": 2**63})
