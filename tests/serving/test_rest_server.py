"""The stand-in's JSON, on the cases of TF Serving's util/json_tensor_test.cc."""

import json
import math

import pytest
from grpclib import GRPCError

from tests.oracle import google_class
from tests.serving import rest_server

pytestmark = pytest.mark.once

FLOAT, INT32, STRING, COMPLEX64, BOOL = 1, 3, 7, 8, 10


def tensor(dtype, shape, **values):
    dims = [{"size": size} for size in shape]
    return google_class("tensorflow.TensorProto")(dtype=dtype, tensor_shape={"dim": dims}, **values)


def inputs(columns, **dtypes):
    request = google_class("tensorflow.serving.PredictRequest")()
    rest_server.fill_inputs(request, {"inputs": columns}, dtypes)
    return dict(request.inputs)


def test_columns_may_have_any_shapes():
    columns = {"a": [[[1, 2], [3, 4], [5, 6]]], "b": ["foo", "bar"], "c": {"b64": "aGVsbG8="}}
    assert inputs(columns, a=INT32, b=STRING, c=STRING) == {
        "a": tensor(INT32, [1, 3, 2], int_val=[1, 2, 3, 4, 5, 6]),
        "b": tensor(STRING, [2], string_val=[b"foo", b"bar"]),
        "c": tensor(STRING, [], string_val=[b"hello"]),
    }


def test_a_float_tensor_takes_any_number_and_rounds_it():
    expected = tensor(FLOAT, [4], float_val=[1, 1435774336, math.inf, 0])
    assert inputs([1, 1435774380, 1e308, 1e-308], x=FLOAT) == {"x": expected}


@pytest.mark.parametrize(
    ("nested", "dtype"),
    [
        ([[1, 2], [5, 6, 7]], INT32),
        ([[1, 2], [[5, 6]]], INT32),
        ([1, [1]], INT32),
        ([[1, 2], ["a", "b"]], INT32),
        ([1.0], INT32),
        ([2**31], INT32),
        ([1], BOOL),
        ([None], FLOAT),
        ([{"b64": "", "more": 1}], STRING),
    ],
)
def test_a_value_of_another_shape_or_type_is_refused(nested, dtype):
    with pytest.raises(GRPCError, match="INVALID_ARGUMENT"):
        inputs(nested, x=dtype)


def test_floats_are_written_with_six_digits_if_those_are_enough():
    values = [9000000, 999999, 0.0003, 0.00003, 555557.5, math.nan, -math.inf]
    text = rest_server.outputs_json({"y": tensor(FLOAT, [7], float_val=values)})
    assert text == '{"outputs": [9e+06, 999999.0, 0.0003, 3e-05, 555557.5, NaN, -Infinity]}'


def test_only_an_output_named_for_bytes_is_base64():
    hello = tensor(STRING, [1], string_val=[b"hello"])
    text = rest_server.outputs_json({"a": hello, "a_bytes": hello})
    assert json.loads(text) == {"outputs": {"a": ["hello"], "a_bytes": [{"b64": "aGVsbG8="}]}}


@pytest.mark.parametrize("outputs", [{}, {"y": COMPLEX64}])
def test_some_outputs_cannot_be_written(outputs):
    with pytest.raises(GRPCError, match="INVALID_ARGUMENT"):
        rest_server.outputs_json({name: tensor(dtype, [1]) for name, dtype in outputs.items()})
