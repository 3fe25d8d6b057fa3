import json
import math
import random

import numpy as np
import pytest
from betterproto import Casing
from google.protobuf import json_format

from tests.random_messages import random_message
from tfmsgs import DecodeError, EncodeError
from tfmsgs.google.protobuf import Any, Duration, Timestamp, Value
from tfmsgs.tensorflow import AttrValue, DataType, GraphDebugInfo, GraphDef, NodeDef

URL = "type.googleapis.com/"


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("0801", '{"kind": "KIND_REDZONE"}'),
        ("0863", '{"kind": 99}'),
        ("08ffffffffffffffffff01", '{"kind": "OFF"}'),
        ("2dcdcccc3d", '{"f": 0.1}'),
        ("2d0000c07f", '{"f": "NaN"}'),
        ("6801", '{"bufferAddress": "1"}'),
        ("8201020801", '{"w": "1"}'),
        ("da01050a01611001", '{"si": {"a": "1"}}'),
        ("92010408071200", '{"im": {"7": {}}}'),
        ("720310e807", '{"dur": "0.000001s"}'),
        ("ba010408011001", '{"ts": "1970-01-01T00:00:01.000000001Z"}'),
        ("e00101", '{"dim1Size": 1}'),
        ("f2010161", '{"from": "a"}'),
        (
            "7a130a0d782f666f726d6174732e4b657912020801",
            '{"any": {"@type": "x/formats.Key", "algorithm": "1"}}',
        ),
    ],
)
def test_values_have_their_standard_form_both_ways(M, GoogleM, pool, data, expected):
    google = GoogleM.FromString(bytes.fromhex(data))
    assert json_format.MessageToJson(google, indent=None, descriptor_pool=pool) == expected
    assert M.parse(bytes.fromhex(data)).to_json() == expected
    assert bytes(M.from_json(expected)).hex() == data
    assert bytes(M.from_dict(json.loads(expected))).hex() == data


@pytest.mark.parametrize(
    "text",
    [
        '{"i32": "1"}',
        '{"i32": 1e3}',
        '{"u64": 18446744073709551615}',
        '{"buffer_address": "-5"}',
        '{"dim_1_size": 1, "camelName": 2}',
        '{"raw": "-_8"}',
        '{"raw": "YQ"}',
        '{"kind": 1, "kinds": [2, "OFF", "1"]}',
        '{"byFlag": {"true": 1, "false": "OFF"}}',
        '{"d": "-Infinity", "f": "1.5"}',
        '{"i32": null, "conv": null, "packed": null, "value": null}',
        '{"referenceConv": null, "referenceGemm": {}}',
        '{"ts": "1969-12-31T23:00:00.5-01:30"}',
        '{"value": {"a": [1, "b", null, true, {}]}}',
        '{"mask": "a.bC,d"}',
        '{"any": {"value": "1s", "@type": "x/google.protobuf.Duration"}}',
    ],
)
def test_other_spellings_read_as_google_reads_them(M, GoogleM, pool, text):
    expected = json_format.Parse(text, GoogleM(), descriptor_pool=pool)
    assert GoogleM.FromString(bytes(M.from_json(text))) == expected
    assert GoogleM.FromString(bytes(M.from_dict(json.loads(text)))) == expected


def test_an_enum_number_reads_as_its_member(M, sample):
    assert M.from_json('{"kind": 1}').kind is sample.Kind.KIND_REDZONE


def test_a_whole_number_with_a_point_loses_no_digit(M):
    assert M.from_json('{"u64": 18446744073709551615.0}').u64 == 2**64 - 1


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('{"mgs": ""}', "1:2: M has no field 'mgs'; did you mean 'msg'?"),
        (
            '{"BufferAddress": 1}',
            "1:2: M has no field 'BufferAddress'; did you mean 'bufferAddress'?",
        ),
        ('{"i32": 1, "i32": 2}', "1:12: M: the key 'i32' is given twice"),
        ('{"dim1Size": 1, "dim_1_size": 2}', "1:17: M: the field 'dim_1_size' is given twice"),
        (
            '{"referenceConv": {}, "referenceGemm": {}}',
            "1:23: M: 'reference_conv' and 'reference_gemm' are both",
        ),
        ('{"d": NaN}', '1:7: M.d: JSON has no NaN; write "NaN" in quotes'),
        ('{"bufferAddress": 1.5}', "1:19: M.buffer_address: expected an integer, found 1.5"),
        ('{"i32": 4294967296}', "1:9: M.i32: 4294967296 is out of range for int32"),
        ('{"i32": true}', "1:9: M.i32: expected an integer, found true"),
        ('{"msg": 1}', "1:9: M.msg: expected a string, found 1"),
        ('{"msg": "\\ud800"}', "1:9: M.msg: the string is not valid Unicode"),
        ('{"flag": "false"}', "1:10: M.flag: expected true or false, found 'false'"),
        ('{"f": 1e39}', "1:7: M.f: 1e+39 is out of range for float"),
        ('{"d": 1e999}', "1:7: M.d: the number is out of range for double"),
        ('{"raw": "a"}', "1:9: M.raw: expected a string of base64"),
        ('{"dur": "15"}', "1:9: M.dur: expected a duration such as \"1.5s\", found '15'"),
        ('{"ts": "2023-02-30T00:00:00Z"}', "1:8: M.ts: '2023-02-30T00:00:00Z' is not a time"),
        ('{"w": []}', "1:7: M.w: expected an integer, found an array"),
        (
            '{"kind": "REDZONE"}',
            "1:10: M.kind: Kind has no member 'REDZONE'; did you mean 'KIND_REDZONE'?",
        ),
        ('{"packed": 1}', "1:12: M.packed: expected an array, found 1"),
        ('{"packed": [1, null]}', "1:16: M.packed[1]: expected an integer, found null"),
        ('{"im": {"x": {}}}', "1:9: M.im: expected an integer, found 'x'"),
        ('{"ss": {"a": "", "a": ""}}', "1:18: M.ss: the key 'a' is given twice"),
        (
            '{"kids": [{},\r\n {"im": {"7": {"algorithm": []}}}]}',
            "2:29: M.kids[1].im[7].algorithm: ",
        ),
        ('{"any": {"algorithm": 1}}', "1:9: M.any: an Any needs the key '@type'"),
        (
            '{"any": {"@type": "x/no.Such"}}',
            "1:19: M.any: the Any holds the unknown type 'no.Such'",
        ),
        ('{"any": {"@type": "x/formats.Kind"}}', "1:19: M.any: the Any holds the unknown type"),
        ('{"any": {"@type": "x/formats.Key", "z": 1}}', "1:36: M.any: Key has no field 'z'"),
        ("\n []", "2:2: M: expected an object, found an array"),
        ('{"i32": 1,\n}', "JSON does not allow a trailing comma"),
        ('{\n// why\n"i32": 1}', "2:1: M: JSON does not allow comments"),
        ('{"i32": 1', "1:10: M: the JSON ends too early"),
        ("{} {}", "1:4: M: invalid JSON: extra data"),
        (b'{"msg":\n "\xe9"}', "2:3: M: the text is not UTF-8"),
    ],
)
def test_an_error_gives_line_column_and_path(M, text, error):
    with pytest.raises(DecodeError) as caught:
        M.from_json(text)
    assert str(caught.value).startswith(error) or str(caught.value).endswith(f"M: {error}")


def test_an_error_in_a_dict_gives_the_path(M):
    with pytest.raises(DecodeError, match=r"^M\.kids\[0\]\.raw: expected .* type bytes"):
        M.from_dict({"kids": [{"raw": b"a"}]})


def test_a_dict_may_hold_python_and_numpy_numbers(M):
    values = {"i32": np.int8(3), "f": np.float32(0.5), "d": math.inf, "im": {7: {}}, "packed": (1,)}
    assert M.from_dict(values).to_dict() == {
        "i32": 3,
        "f": 0.5,
        "d": "Infinity",
        "im": {"7": {}},
        "packed": [1],
    }


@pytest.mark.parametrize("indent", [None, 0, 2, "\t"])
def test_the_layout_is_that_of_json_dumps(M, GoogleM, indent):
    for seed in range(10):
        message = M.parse(random_message(GoogleM, random.Random(seed)).SerializeToString())
        expected = json.dumps(message.to_dict(include_default_values=True), indent=indent)
        assert message.to_json(indent, include_default_values=True) == expected


def test_the_options_mean_what_googles_do(M, GoogleM):
    assert M(child=M()).to_dict(Casing.SNAKE, True) == json_format.MessageToDict(
        GoogleM(child={}),
        always_print_fields_with_no_presence=True,
        preserving_proto_field_name=True,
    )


def test_casing_may_be_any_function(M):
    assert M(buffer_address=1).to_dict(str.upper) == {"BUFFER_ADDRESS": "1"}


def test_fields_set_through_placeholders_are_written(M):
    message = M()
    message.kids.append(M())
    message.kids[0].conv.algorithm = 1
    assert message.conv.algorithm == 0
    assert message.to_dict() == {"kids": [{"conv": {"algorithm": "1"}}]}


def test_list_items_are_written_as_their_field_holds_them():
    values = AttrValue.ListValue(f=[1, np.float32(0.1)], type=["DT_HALF", 1, DataType.DT_BOOL])
    assert values.to_dict() == {"f": [1.0, 0.1], "type": ["DT_HALF", "DT_FLOAT", "DT_BOOL"]}


def test_a_bad_list_item_is_reported_with_its_path():
    with pytest.raises(EncodeError, match=r"GraphDef\.node\[0\]\.input\[1\]"):
        GraphDef(node=[NodeDef(input=["a", 1])]).to_json()


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"any": Any(type_url=URL + "no.Such")}, r"any: the Any holds the unknown type 'no\.Such'"),
        ({"any": Any(type_url=URL + "formats.Key", value=b"\x80")}, "any: .* damaged bytes"),
        ({"durs": [Duration(), Duration(seconds=1, nanos=-1)]}, r"durs\[1\]: .* valid Duration"),
        ({"ts": Timestamp(seconds=2**40)}, "ts: .* valid Timestamp"),
        ({"value": Value(number_value=math.nan)}, "value: the Value is nan"),
    ],
)
def test_what_json_cannot_hold_is_refused_and_survives_as_text(M, fields, error):
    message = M(**fields)
    with pytest.raises(EncodeError, match=rf"^M\.{error}"):
        message.to_json()
    assert M.from_text(message.to_text()) == message


def test_a_proto2_string_that_is_not_utf8_is_refused():
    with pytest.raises(EncodeError, match="files: the string is not valid Unicode"):
        GraphDebugInfo.parse(b"\x0a\x01\xff").to_json()


def test_a_null_value_of_an_unknown_number_does_not_become_a_number(M, GoogleM):
    data = bytes.fromhex("fa01020840")
    assert M.parse(data).to_dict() == json_format.MessageToDict(GoogleM.FromString(data))
    assert M.parse(data).to_json() == '{"value": null}'


def test_minus_zero_keeps_its_sign_without_a_point(M):
    assert bytes(M.from_json('{"d": -0}')).hex() == "310000000000000080"


@pytest.mark.parametrize("sign", [1, -1])
def test_google_reads_the_largest_float_back(M, GoogleM, sign):
    largest = sign * float.fromhex("0x1.fffffep127")
    assert json_format.Parse(M(f=largest).to_json(), GoogleM()).f == largest
    assert json_format.ParseDict(M(fs=[largest]).to_dict(), GoogleM()).fs == [largest]
